"""`python -m bot` with no token: where it listens, and what it says."""

import re
import socket

import aiohttp
import psutil
import pytest

from tests.support.process import BotProcess

pytestmark = pytest.mark.slow


async def test_a_busy_port_is_named_and_the_next_is_on_loopback_with_a_link_for_each_source(sample_study):
    with (sample_study / "study.toml").open("a") as design:
        design.write('\n[[sources]]\nname = "prolific"\nlink = "p"\nneeds_id = true\n')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = taken.getsockname()[1]
        async with BotProcess(sample_study, PORT=busy) as bot:
            port = int(re.search(rf"Port {busy} is busy.* Using (\d+) instead", bot.log)[1])
            sockets = psutil.Process(bot.process.pid).net_connections()
            assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", port)]
            assert f"prolific: http://127.0.0.1:{port}/?start=p " in bot.log
            assert "`open`, `cap` and `require_link`" in bot.log
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health") as reply:
                assert await reply.text() == "ok\n"
