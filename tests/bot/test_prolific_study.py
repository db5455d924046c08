"""The guide's Prolific study, from start to payment, with its source and its commands as they are written there."""

import re
import shlex

import pytest

from tests.support.browser import served
from tests.support.people import read_rows
from tests.support.process import ROOT
from tests.support.studies import short_study

GUIDE = (ROOT / "docs/experimenters.md").read_text("utf-8")
STEPS = GUIDE[GUIDE.index("## 6. A Prolific study") : GUIDE.index("### SONA")]
CAREFUL, CARELESS, DROPOUT, RETURNED = (f"5f3c9a1e0b7d4c2a8e6f1b0{n}" for n in (1, 2, 4, 3))


@pytest.mark.slow
async def test_the_guides_prolific_study_followed_to_the_letter(tmp_path):
    source, setting = re.findall(r"```toml\n(.*?)```", STEPS, re.S)
    design = f'arms = [{{ model = "control" }}]\n{setting}{source}'
    check, *commands = (shlex.split(line) for line in re.findall(r"(?m)^\$ hare (.*)", STEPS))
    async with served(short_study(tmp_path / "study", design, count=4)) as site:
        link = re.search(rf"{site.url}\?start=\S+", await site.bot.command(*check))[0]
        people = {}
        for recruit in (CAREFUL, CARELESS, DROPOUT, RETURNED):
            people[recruit] = person = site.volunteer(articles=3)
            added_by_prolific = f"&PROLIFIC_PID={recruit}&STUDY_ID=1&SESSION_ID=s{recruit}"
            await person.go(link.replace("{{%PROLIFIC_PID%}}", recruit) + added_by_prolific)
            await person.reach("read")
        people[CARELESS].choose = lambda screen: screen.labels[0]
        for recruit in (CAREFUL, CARELESS):
            await people[recruit].take_part()
            assert people[recruit].page.link("Confirm") == "https://app.prolific.com/submissions/complete?cc=C0DE1234"

        printed = {" ".join(command[:2]): await site.bot.command(*command) for command in commands}
        assert all(recruit in printed["status --people"] for recruit in people)
        sheet = read_rows(site.bot.home / "payment/recruitment.csv")
        assert [(row["id"], row["finished"], row["articles"], row["one_button"]) for row in sheet] == [
            (CAREFUL, "1", "3", "0"),
            (CARELESS, "1", "3", "1"),
            (DROPOUT, "0", "0", ""),
        ]
        export = await site.bot.export("--private")
        assert {row["participant"] for row in read_rows(export / "trials.csv")} == {row["participant"] for row in sheet}
        assert not any(b"5f3c9a1e" in file.read_bytes() for file in export.glob("*.*"))
