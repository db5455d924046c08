"""People at the web pages, each on a connection of their own. They cost little enough to share the server's cores."""

import asyncio
import random
import re
import secrets

from benchmarks.load import Load

# As many and as long as Chrome's, since the server has to parse them.
HEADERS = (
    "Host: 127.0.0.1\r\nConnection: keep-alive\r\nAccept: */*\r\nAccept-Encoding: gzip, deflate, br, zstd\r\n"
    "Accept-Language: en-GB,en;q=0.9\r\nContent-Type: application/x-www-form-urlencoded\r\nOrigin: http://127.0.0.1\r\n"
    'Referer: http://127.0.0.1/\r\nsec-ch-ua: "Chromium";v="140", "Not=A?Brand";v="24"\r\nsec-ch-ua-mobile: ?1\r\n'
    'sec-ch-ua-platform: "Android"\r\nSec-Fetch-Dest: empty\r\nSec-Fetch-Mode: cors\r\nSec-Fetch-Site: same-origin\r\n'
    "User-Agent: Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile\r\n"
)
LENGTH, COOKIE = re.compile(r"Content-Length: (\d+)"), re.compile(r"Set-Cookie: ([^;]+)")
TOKEN, CHOICE = re.compile(r'name="token" value="(.*?)"'), re.compile(r'name="choice" value="(.*?)"')
COLUMN, WHO = re.compile(r'data-column="(.*?)"'), re.compile(r'name="who" value="(.*?)"')


class Tab:
    """Sends what the page's script would or, without it, what a plain form would."""

    def __init__(self, script: bool) -> None:
        self.script, self.cookie, self.page, self.token, self.who = script, "", "", "", ""

    async def open(self, port: int) -> None:
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", port)
        await self._request("GET")

    def close(self) -> None:
        self._writer.close()

    @property
    def choices(self) -> list[str]:
        return CHOICE.findall(self.page)

    async def answer(self, choice: str) -> bool:
        """Whether it was taken. The server refuses one that comes too soon."""
        asked, body, header = (
            self.token,
            f"who={self.who}&token={self.token}&serial={secrets.token_hex(4)}&choice={choice}",
            "",
        )
        if self.script:
            body, header = f"{body}&seconds=0.5", f"X-Column: {''.join(COLUMN.findall(self.page)) or 'none'}\r\n"
        await self._request("POST", header, body)
        return self.token != asked

    async def _request(self, method: str, header: str = "", body: str = "") -> None:
        path = f"/?who={self.who}" if self.who else "/"
        head = f"{method} {path} HTTP/1.1\r\n{HEADERS}{header}Cookie: {self.cookie}\r\n"
        head += f"Content-Length: {len(body)}\r\n\r\n"
        self._writer.write((head + body).encode())
        head = (await self._reader.readuntil(b"\r\n\r\n")).decode()
        page = (await self._reader.readexactly(int(LENGTH.findall(head)[0]))).decode()
        if head.startswith("HTTP/1.1 503"):
            # The server has fallen behind. The page would try again, and its reader would wait.
            return await self._request(method, header, body)
        assert head.startswith("HTTP/1.1 200"), head
        if "Set-Cookie" in head:
            self.cookie, self.who = COOKIE.findall(head)[0], WHO.findall(page)[0]
        self.page, self.token = page, "".join(TOKEN.findall(page))


async def seat(port: int, load: Load, number: int, script: bool) -> None:
    """Whoever finishes the study makes room for a newcomer."""
    rng = random.Random(number)

    async def answer() -> None:
        choices = tab.choices
        choice = rng.choices(choices, [11, 8, 1][: len(choices)])[0] if "accept" in choices else choices[0]
        while not await tab.answer(choice):
            await asyncio.sleep(0.5)

    while True:
        await asyncio.sleep(rng.uniform(0, load.pace))
        await (tab := Tab(script)).open(port)
        try:
            await asyncio.sleep(load.pace / 4)
            while tab.choices:
                await load.tap(answer, rng)
        finally:
            tab.close()
