"""The query-based model in docs/models.md, in a running study."""

import re

import pytest

from surveys.conversation.events import Typed
from tests.hare_core.documents import documented_code
from tests.support.process import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def location(sample_study):
    return sample_study / "responses.db"


@pytest.mark.parametrize("sham", [False, True])
async def test_the_query_reaches_the_model_also_after_a_restart_unless_the_arm_is_sham(run, sham):
    for text in (run.folder / "texts").iterdir():
        if text.stem != "comet-probe":
            text.unlink()
    (run.folder / "query.py").write_text(documented_code()[2], encoding="utf-8")
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/models.md").read_text("utf-8"), re.DOTALL)
    await run.restart(blocks[1] + f"sham = {str(sham).lower()}")
    person = await run.joined()
    await person.go_to("comment")
    await person.send(Typed("Is the probe OK?"))
    await person.go_to("reading")
    await run.restart()
    shown = []
    while person.stage == "reading":
        shown.append(person.reply.state.item)
        await person.tap("Reject")

    matching = [
        i for i, text in enumerate(run.study.articles["comet-probe"].sentences) if re.search(r"\bprobe\b", text)
    ]
    assert len(matching) > 1 and shown == (list(range(20)) if sham else sorted({0, *matching}))
