import gzip
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """A web site on loopback. `before` runs ahead of a page's answer, to hold it up or change it."""

    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Visit)
        self.pages = {}
        self.requested = []
        self.cookies = []
        self.closing = threading.Event()
        self.scheme = "https" if tls else "http"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def url(self, path):
        return f"{self.scheme}://127.0.0.1:{self.server_port}{path}"

    def put(self, path, body, content_type="text/html", status=200, before=lambda: None, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.pages[path] = (status, {"Content-Type": content_type, **headers}, body, before)
        return self.url(path)

    def put_compressed(self, path, body):
        return self.put(path, gzip.compress(body, 1), **{"Content-Encoding": "gzip"})


class Visit(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested.append(self.path)
        self.server.cookies.append(self.headers["Cookie"])
        missing = (404, {}, b"", lambda: None)
        self.server.pages.get(self.path, missing)[-1]()
        status, headers, body, _ = self.server.pages.get(self.path, missing)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
