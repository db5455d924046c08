"""The pages over plain HTTP: where they are served, whom they take a person for, and what they refuse."""

import re
import sqlite3
from contextlib import closing

import aiohttp
import psutil
import pytest
from aiohttp import web

from bot.browser.channel import BODY_LIMIT
from bot.browser.pages import COLUMN_LIMIT
from tests.support.browser import WebVolunteer, served
from tests.support.export import exported_answers, rows, tapped_answers
from tests.support.http import listening
from tests.support.process import ROOT, BotProcess, free_port, until
from tests.support.studies import short_study

pytestmark = pytest.mark.slow

PAID = """
arms = [{ model = "control" }]

[[sources]]
name = "prolific"
link = "p"
needs_id = true
id_pattern = "[a-z]+"
articles_per_person = 1
completion_code = "C0DE&1"
completion_url = "https://platform.example/done?cc={code}&id={id}"
"""


@pytest.fixture
def study(tmp_path):
    return short_study(tmp_path / "study", PAID)


@pytest.fixture
async def site(study):
    async with served(study) as site:
        yield site


def key_of(person):
    (cookie,) = person.cookies
    return re.match(r"[\w-]+", cookie.value)[0]


async def personal_link(person):
    return (await person.fetch("help")).link("resume")


async def test_the_guides_sources_lead_from_the_links_that_check_prints_to_the_completion_urls(tmp_path):
    guide = (ROOT / "docs/experimenters.md").read_text("utf-8")
    sources = "".join(re.findall(r"```toml\n(\[\[sources.*?)```", guide, re.S))
    async with served(short_study(tmp_path / "study", f'arms = [{{ model = "control" }}]\n{sources}', count=4)) as site:
        links = re.findall(rf"{site.url}\?start=\S+", await site.bot.command("check"))
        ends = []
        for link in links:
            person = site.volunteer(articles=3)
            await person.go(link.replace("{{%PROLIFIC_PID%}}", "5f" * 12).replace("%SURVEY_CODE%", "1234"))
            await person.take_part()
            ends.append(person.page.link("Confirm"))
    assert ends[0] == "https://app.prolific.com/submissions/complete?cc=C0DE1234"
    assert ends[1].endswith("&survey_code=1234")


async def test_a_link_may_be_added_to_or_left_unfilled_and_the_computer_can_be_cleared(site):
    filled, unfilled = site.volunteer(), site.volunteer()
    await filled.go("?start=p_ada?PROLIFIC_PID=ada&STUDY_ID=1&key=2")
    await unfilled.go("?start=p_{{%PROLIFIC_PID%}}&STUDY_ID=1")
    assert (await unfilled.press("I agree")).labels == ["I have no ID"]
    mistyped = await unfilled.write('"<bob>')
    assert "does not look like" in mistyped.text and mistyped.form.fields["text"] == '"<bob>'
    await unfilled.write("bob")
    for person, name in ((filled, "ada"), (unfilled, "bob")):
        await person.take_part()
        assert person.page.link("Confirm") == f"https://platform.example/done?cc=C0DE%261&id={name}"
        assert person.page.form is None and "C0DE&1" in person.page.text

    await filled.follow("Clear this computer")
    link, left_open = filled.page.link("resume"), filled.last
    assert (await filled.press("Clear this computer")).kind == "consent"
    successor = await filled.reach("read")
    assert "does not hold the place" in (await filled.press("Clear this computer", left_open)).text
    assert (await filled.go()).screen == successor
    assert "C0DE&1" in (await site.volunteer().go(link)).text


async def test_a_recruiting_id_opens_nobodys_place_and_another_id_starts_another_person(site):
    ada, impostor = await site.reader("p_ada"), site.volunteer()
    place = ada.last[0]
    assert "another browser" in (await impostor.go("?start=p_ada")).text
    assert (await impostor.press("Start again")).kind == "consent"
    assert (await ada.go("?start=p_ada")).screen == place
    assert "start afresh" in (await ada.go("?start=p_bob")).text
    await ada.reach("read")
    recruits = rows(await site.bot.export("--private"), "recruitment")
    assert sorted(value for row in recruits for value in row.values() if value in ("ada", "bob")) == ["ada", "bob"]


async def test_a_personal_link_carries_a_person_but_replaces_nobody_unasked(site):
    ada, bob, laptop = await site.reader(), await site.reader(), site.volunteer()
    link, bobs_place = await personal_link(ada), bob.last[0]
    assert (await laptop.go(link)).screen == ada.last[0]
    assert key_of(ada) not in laptop.page.url and key_of(laptop) == key_of(ada)

    asked = await bob.go(link)
    assert key_of(ada) not in asked.url + asked.html
    assert (await bob.fetch()).screen == bobs_place
    assert await bob.press("Switch to the link's place") == ada.last[0]

    # The key of someone who has not enrolled, and so one that anybody could have made up.
    await (maker := site.volunteer()).go()
    assert (await (victim := site.volunteer()).go(f"resume?key={key_of(maker)}")).status == 404
    assert key_of(maker) not in [cookie.value for cookie in victim.cookies if not cookie.key.endswith("offer")]

    await ada.follow("Withdraw")
    assert ada.last[0].labels == ["Yes, erase my data", "No, keep my data"]
    assert (await ada.press("No, keep my data")).kind == "read"
    await ada.follow("Withdraw")
    await ada.press("Yes, erase my data")
    await ada.go()
    await ada.reach("read")
    assert (await site.volunteer().go(link)).status == 404


@pytest.mark.parametrize("next_by", ["link", "page left open"])
async def test_an_erased_persons_link_never_opens_the_next_person_on_either_device(site, next_by):
    ada, laptop = await site.reader("p_ada"), site.volunteer()
    await laptop.go(link := await personal_link(ada))
    await site.bot.command("erase", rows(await site.bot.export(), "participants")[0]["participant"])
    for device, name in ((ada, "bob"), (laptop, "cy")):
        await (device.go(f"?start=p_{name}") if next_by == "link" else device.press("Accept"))
        assert device.last[0].kind == "consent"
        await device.reach("read")
        assert (await site.volunteer().go(link)).status == 404
    source = "prolific" if next_by == "link" else "direct"
    assert [row["source"] for row in rows(await site.bot.export(), "participants")] == [source] * 2


async def test_no_get_answers_or_erases_and_a_prefetch_does_not_follow_a_link(site):
    person = await site.reader("p_ada")
    for path in ("help", "privacy", "withdraw", "clear", "resume", "?earlier", "?token=x&choice=accept"):
        await person.fetch(path)
    await person.fetch("", params=person.filled("Accept")[1])
    for header in ("Sec-Purpose", "Purpose", "X-Moz"):
        await person.fetch("?start=p_bob", headers={header: "prefetch"})
    await person.fetch("?start=p_bob", method="HEAD")
    assert (await person.fetch()).screen == person.last[0]


async def test_a_link_outlasts_a_restart_and_a_look_at_privacy_before_consent(site):
    await (person := site.volunteer()).go("?start=p_ada")
    await site.bot.kill()
    await site.bot.start()
    await person.follow("Privacy")
    await person.follow("Back to the study")
    await person.take_part()
    assert "id=ada" in person.page.link("Confirm")


async def test_what_is_refused_is_told_why_and_changes_nothing(site):
    person = await site.reader()
    action, fields = person.filled("Accept")
    foreign = [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}]
    for headers in (*foreign, {"Sec-Fetch-Site": "same-site"}, {"Sec-Fetch-Site": "cross-site"}):
        refused = await person.fetch(action, fields, headers=headers)
        assert (refused.status, "another site" in refused.text) == (403, True)
    cookieless = await site.volunteer().fetch(action, fields)
    assert "allow cookies" in cookieless.text and "Set-Cookie" not in cookieless.headers
    assert (await person.fetch(action, fields | {"text": "x" * BODY_LIMIT})).status == 413
    for body in (b"\xff\xfe", b"token=%00%ff&choice=%00&serial=a+b&seconds=x", b"text=%ed%a0%80", b"choice=erase"):
        assert (await person.fetch(action, body)).status == 200
    await person.fetch("?continue")
    assert (await person.fetch("withdraw", {"unnamed": "1"})).url.endswith("withdraw")
    assert "does not hold the place" in (await person.fetch("withdraw", {"who": "guess"})).text
    assert (await person.fetch()).screen == person.last[0]
    for seconds in ("nan", "-1", "1e9"):
        await person.press("Accept", seconds=seconds)
    assert [row["clock"] for row in rows(await site.bot.export(), "sentences")[1:3]] == ["server"] * 2


async def test_no_key_ip_address_or_user_agent_is_stored_or_logged(site, study):
    identifying_headers = {"User-Agent": "Telltale/1.0", "X-Forwarded-For": "203.0.113.77"}
    person = await site.reader()
    await person.go(*person.filled("Accept"), headers=identifying_headers)
    await site.volunteer().go(await personal_link(person), headers=identifying_headers)
    export = await site.bot.export("--private")
    kept = b"".join(file.read_bytes() for file in (*study.glob("responses.db*"), *export.glob("*.*")))
    for secret in (key_of(person), *identifying_headers.values()):
        assert secret.encode() not in kept and secret not in site.bot.log


async def test_a_page_holds_the_last_sentences_read_and_none_unshown(tmp_path):
    sentences = [f"Sentence {n:03} is here." for n in range(90)]
    design = 'arms = [{ model = "show_modulo", parameters = { k = 2 } }]'
    async with served(short_study(tmp_path / "study", design, sentences, title="A story")) as site:
        person, shown = await site.reader(), sentences[::2]
        for n in range(40):
            page = person.page
            assert re.findall(r"Sentence \d+ is here\.", page.html) == shown[max(0, n - COLUMN_LIMIT) : n + 1]
            assert re.findall(r"Sentence \d+ is here\.", page.form.text_content()) == [shown[n]]
            await person.press("Reject" if n == 1 else "Accept")
            assert not person.page.history
        whole = await person.follow("Show earlier")
        assert re.findall(r"Sentence \d+ is here\.", whole.html) == shown[:41]
        assert [p.text_content() for p in whole.tree.find_class("rejected")] == [f"Rejected: {shown[1]}"]


async def test_a_dwell_page_is_the_same_whatever_the_model_heard(tmp_path):
    async with served(short_study(tmp_path / "study", 'arms = [{ model = "control", feedback = "dwell" }]')) as site:
        pages = []
        for times in (["0.3", "0.9"], ["0.9", "0.3"]):
            await (person := site.volunteer()).go()
            for label in ("I agree", "Got it", "Start reading"):
                await person.press(label)
            for seconds in times:
                await person.press("Next", seconds=seconds)
            pages.append(re.sub(r'(name="(token|serial|who)" value|data-column)=".*?"|who=\w+', "", person.page.html))
        heard = [row["accepted"] for row in rows(await site.bot.export(), "sentences") if row["accepted"]]
    assert sorted(heard) == ["0", "1", "1", "1"] and pages[0] == pages[1]


async def test_while_the_database_is_out_a_page_says_so_and_can_send_the_answer_again(site, study):
    person = await site.reader()
    first = person.last[0]
    with closing(sqlite3.connect(study / "responses.db", isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        await person.press("Reject")
        assert person.page.status == 503 and "cannot save" in person.page.text
        assert (await person.fetch()).headers["Refresh"]
    await until(lambda: "The database is back" in site.bot.log)
    assert (await person.press("Try again")).sentence != first.sentence
    assert exported_answers(await site.bot.export()) == tapped_answers([person])


@pytest.mark.parametrize("strips", [True, False])
async def test_behind_a_proxy_under_a_path(study, strips):
    port = free_port()

    async def forward(request):
        path = request.path_qs.removeprefix("/reading" if strips else "").lstrip("/")
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        options = {"headers": headers, "data": await request.read() or None, "allow_redirects": False}
        async with aiohttp.request(request.method, f"http://127.0.0.1:{port}/{path}", **options) as got:
            return web.Response(status=got.status, headers=got.headers, body=await got.read())

    (proxy := web.Application()).router.add_route("*", "/reading{rest:(/.*)?}", forward)
    async with listening(proxy) as address, served(study, WEB_URL=f"{address}/reading", PORT=port) as site:
        page = await (person := site.volunteer()).go("/reading?start=p_ada")
        for asset in page.tree.xpath("//script/@src | //link[@rel='stylesheet']/@href"):
            assert (await person.fetch(asset)).status == 200
        await person.go(*person.filled("I agree"), headers={"Origin": address})
        assert (await person.fetch("/reading")).screen == person.last[0]
        await person.take_part()
        assert "C0DE&1" in (await site.volunteer().go(await personal_link(person))).text


async def test_each_study_has_a_cookie_of_its_own_and_only_a_public_address_is_served_to_others(study):
    cookies = []
    for url, interface in (("https://study.example/reading", "0.0.0.0"), ("http://localhost", "127.0.0.1")):
        for file in study.glob("responses.db*"):
            file.unlink()
        async with served(study, WEB_URL=url, HARE_SECRET=None) as site:
            sockets = psutil.Process(site.bot.process.pid).net_connections()
            assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == [interface]
            headers = (await WebVolunteer(site.bot.address).go()).headers
        assert headers["Cache-Control"] == "no-store" and "default-src 'none'" in headers["Content-Security-Policy"]
        name, *flags = headers["Set-Cookie"].split("; ")
        cookies.append((name.partition("=")[0], {flag for flag in flags if not flag.startswith("Max-Age")}))
    assert cookies[0][0] != cookies[1][0]
    assert cookies[0][1] == {"HttpOnly", "SameSite=Lax", "Secure", "Path=/reading"}
    assert cookies[1][1] == {"HttpOnly", "SameSite=Lax", "Path=/"}
    assert "HARE_SECRET" in await BotProcess.for_browsers(study).refusal()


async def test_the_practice_chat_links_to_a_preview_whose_trials_are_pilots(study):
    async with BotProcess(study, PORT=free_port()) as bot:
        person = WebVolunteer(bot.address)
        await person.go((await person.fetch()).link("Preview"))
        assert person.page.url in bot.log
        await person.take_part()
        assert rows(await bot.export(), "trials") == []
        assert [trial["channel"] for trial in rows(await bot.export("--pilot"), "trials")] == ["browser"]
