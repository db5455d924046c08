"""The way to the Bot API: proxies, certificates and limits."""

import asyncio
import os
import ssl
import subprocess
from contextlib import asynccontextmanager

import certifi
import pytest
from aiohttp import web
from telegram.error import NetworkError, RetryAfter

from bot.telegram.api import connect
from hare_core.errors import InputError
from tests.support.http import listening
from tests.support.telegram import faults
from tests.support.telegram.server import Telegram

pytestmark = pytest.mark.filterwarnings("ignore::telegram.warnings.PTBUserWarning")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Self-signed, with its key in the same file."""
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout - -addext"
    path.write_bytes(
        subprocess.check_output([*request.split(), "subjectAltName=IP:127.0.0.1"], stderr=subprocess.DEVNULL)
    )
    return path


@pytest.fixture
async def secure(certificate):
    telegram, app, context = Telegram(), web.Application(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    app.router.add_post("/bot{token}/{method}", telegram.handle)
    async with listening(app, tls=context) as telegram.url:
        yield telegram


@asynccontextmanager
async def tunnelling_proxy(port):
    """Yields its address and the requests that it got. It leads only to that port on loopback."""
    requests = []

    async def copy(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        requests.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", requests


async def get_me(telegram):
    async with connect(telegram.url, telegram.token) as api:
        return await api.call("getMe")


async def test_a_certificate_must_be_vouched_for_by_certifi_or_the_system(secure, certificate, monkeypatch):
    with pytest.raises(NetworkError, match="Certificate"):
        await get_me(secure)
    with monkeypatch.context() as patch:
        patch.setattr(certifi, "where", lambda: str(certificate))
        assert await get_me(secure) == secure.me
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert await get_me(secure) == secure.me


@pytest.mark.parametrize(
    ("environment", "proxied"),
    [
        ({"HTTPS_PROXY": "http://ann:p%40ss@{}"}, True),
        ({"https_proxy": "ann:p%40ss@{}", "NO_PROXY": "example.org"}, True),
        ({"ALL_PROXY": "http://ann:p%40ss@{}"}, True),
        ({"HTTP_PROXY": "http://{}"}, False),
        ({"HTTPS_PROXY": "http://{}", "NO_PROXY": "example.org, 127.0.0.1"}, False),
        ({"HTTPS_PROXY": "http://{}", "no_proxy": "*"}, False),
    ],
)
async def test_the_environments_proxy_is_used(secure, certificate, monkeypatch, environment, proxied):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    async with tunnelling_proxy(int(secure.url.rpartition(":")[2])) as (address, requests):
        for name, value in environment.items():
            monkeypatch.setenv(name, value.format(address))
        assert await get_me(secure) == secure.me
    assert ["Basic YW5uOnBAc3M=" in request for request in requests] == [True] * proxied


async def test_a_proxy_of_another_kind_is_refused_and_not_gone_around(secure, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    with pytest.raises(InputError, match="HTTP proxy"):
        await get_me(secure)


async def test_a_run_of_429s_is_logged_once(caplog):
    async with Telegram().running() as telegram, connect(telegram.url, telegram.token) as api:
        telegram.inject(faults.flood_wait(7), times=3)
        for _ in range(3):
            with pytest.raises(RetryAfter):
                await api.call("getMe")
    assert caplog.messages == ["Telegram is limiting this bot (429 on getMe), and asks it to wait 7 s."]
