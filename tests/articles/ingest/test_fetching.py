import socket
import ssl
import subprocess
import threading
import time
from email.utils import formatdate

import pytest

from articles.files import MAX_BYTES
from articles.ingest.drafts import Draft
from articles.ingest.fetching import AT_ONCE
from tests.articles.stories import MOSS, news_page, prose
from tests.support.site import Site


def test_pages_are_fetched_at_the_same_time(take, site):
    everyone = threading.Barrier(AT_ONCE, timeout=10)
    urls = [site.put(f"/{n}", prose(MOSS), "text/plain", before=everyone.wait) for n in range(AT_ONCE)]
    assert [draft.sentences for draft in take(*urls)] == [MOSS.sentences] * AT_ONCE


def test_each_failing_source_has_its_reason_and_spoils_no_other(take, tmp_path, site):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        reasons = {
            site.url("/gone"): "404",
            site.put("/forbidden", "", status=403): "save the page",
            site.put("/paper", b"%PDF-1.7", "application/octet-stream"): "PDF",
            site.put("/photo", b"\xff\xd8", "image/jpeg"): "not a page",
            site.put("/loop", "", status=302, Location="/loop"): "redirects",
            site.put("/huge", "", **{"Content-Length": str(MAX_BYTES + 1)}): "20 MB",
            site.put_compressed("/swollen", b" " * (MAX_BYTES + 1)): "20 MB",
            site.put("/cut", "<html>", **{"Content-Length": "999"}): "connection failed",
            f"http://127.0.0.1:{unheard.getsockname()[1]}/": "connection failed",
            "http://127.0.0.1:port/": "not a valid",
            str(tmp_path / "missing.txt"): "no such file",
        }
        moved = site.put("/moved", "", status=301, Location=site.put("/good", news_page(MOSS)))
        *failures, good = take(*reasons, moved)
    for (source, reason), failure in zip(reasons.items(), failures, strict=True):
        assert str(failure).startswith(source)
        assert reason in str(failure)
    assert isinstance(good, Draft)


def test_a_server_that_never_answers_is_given_up(take, site):
    [failure] = take(site.put("/slow", "", before=site.closing.wait), timeout=0.2)
    assert "timed out after 0.2 s" in str(failure)


@pytest.mark.slow
def test_a_certificate_that_cannot_be_trusted_is_named(take, tmp_path):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out site.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "site.pem", tmp_path / "key.pem")
    with Site(tls) as site:
        [failure] = take(site.put("/a", news_page(MOSS)))
    assert "certificate could not be verified (self" in str(failure)


@pytest.mark.parametrize("cookie", ["pass=YQ==/b+c:d", "pass=a,b@c", 'pass="quoted"'])
def test_a_cookie_goes_back_as_it_came(take, site, cookie):
    story = site.put("/story", prose(MOSS), "text/plain")
    take(site.put("/gate", "", status=302, Location=story, **{"Set-Cookie": f"{cookie}; Path=/"}))
    assert site.cookies == [None, cookie]


def test_a_cookie_goes_only_to_its_own_path_and_with_its_latest_quoting(take, site):
    last = site.put("/elsewhere", prose(MOSS), "text/plain")
    third = site.put("/in/third", "", status=302, Location=last)
    second = site.put("/in/second", "", status=302, Location=third, **{"Set-Cookie": "pass=a; Path=/in"})
    take(site.put("/first", "", status=302, Location=second, **{"Set-Cookie": 'pass="a"; Path=/in'}))
    assert site.cookies == [None, 'pass="a"', "pass=a", None]


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("/a%3Ab%2Fc?next=https%3A%2F%2Fexample.org%2F&sign=%7e%2c", None),
        ("/a b/é?q=é#part", "/a%20b/%C3%A9?q=%C3%A9"),
    ],
)
def test_an_address_is_asked_for_as_browsers_do_whether_given_or_redirected_to(take, site, written, sent):
    site.put(sent or written, prose(MOSS), "text/plain")
    moved = site.put("/moved", "", status=302, Location=written.encode().decode("latin-1"))
    assert [draft.sentences for draft in take(moved, site.url(written))] == [MOSS.sentences] * 2


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_a_busy_server_is_asked_again_no_sooner_than_it_says(take, site, status, as_date):
    ready = int(time.time()) + 2

    def open_when_ready():
        if time.time() >= ready:
            site.put("/a", prose(MOSS), "text/plain")

    wait = formatdate(ready, usegmt=True) if as_date else "2"
    [draft] = take(site.put("/a", "", status=status, before=open_when_ready, **{"Retry-After": wait}))
    assert draft.sentences == MOSS.sentences
    assert len(site.requested) <= 2


@pytest.mark.parametrize(("wait", "told", "requests"), [("3600", "3,600 s", 1), ("0", "busy", 5), ("soon", "429", 1)])
def test_a_server_that_stays_busy_is_given_up(take, site, wait, told, requests):
    [failure] = take(site.put("/a", "", status=429, **{"Retry-After": wait}))
    assert (told in str(failure), len(site.requested)) == (True, requests)
