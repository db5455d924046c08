import gzip
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Site(ThreadingHTTPServer):
    """A web site on loopback. `before` runs ahead of a page's answer, to hold it up."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Visit)
        self.pages = {}
        self.requested = []
        self.closing = threading.Event()

    def url(self, path):
        return f"http://127.0.0.1:{self.server_port}{path}"

    def put(self, path, body, content_type="text/html", status=200, before=lambda: None, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.pages[path] = (status, {"Content-Type": content_type, **headers}, body, before)
        return self.url(path)

    def put_compressed(self, path, body):
        return self.put(path, gzip.compress(body, 1), **{"Content-Encoding": "gzip"})


class Visit(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested.append(self.path)
        status, headers, body, before = self.server.pages.get(self.path, (404, {}, b"", lambda: None))
        before()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
