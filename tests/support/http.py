"""An aiohttp application on a loopback port."""

import socket
from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def listening(app, port=0, tls=None):
    """Yields its address. A caller that hangs up cancels its handler, and nobody is waited for at the end."""
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        listener = socket.create_server(("127.0.0.1", port))
        await web.SockSite(runner, listener, backlog=1024, ssl_context=tls).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        await runner.cleanup()
