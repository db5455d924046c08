"""The conversation's transitions as a table. A walk of every path must find these and no others."""

from dataclasses import replace

from surveys.conversation import flow
from surveys.conversation.context import Context
from surveys.conversation.events import Answered, Command, LinkOpened, Typed
from surveys.conversation.states import ChannelKind, ConsentStatus, SentComment, Stage
from surveys.study.version import load_study

STUDY = """
articles_per_person = 2
practice_article = "cup-final"
budget = 0.08
choose_from = 2
arms = [{ model = "control" }]
comprehension = { text = "Ready?", options = ["No", "Yes"], correct = "Yes" }
choices = [{ name = "age", text = "Age?", options = ["Young", "Old"] }]
ratings = [{ name = "ease", points = 2 }]
quiz = [{ article = "comet-probe", text = "Where?", options = ["Here", "There"], correct = "Here" }]
comments = [{ name = "hope", text = "Hopes?", when = "before" }, { name = "remarks", text = "Anything else?" }]
"""

# From, on, to. The runtime's part is in brackets.
STAGES = """
identifying    go          instructions
instructions   go          comprehension
comprehension  1           comprehension choices
comprehension  2           choices
choices        1 2         assigning
assigning      (assigned)  title
assigning      (offered)   picking
picking        1 2         assigning
title          go          comment
comment_saved  go          deciding
comment        (sent)      comment_saved finished
deciding       (shown)     reading
deciding       (no_more)   rating quiz briefing
reading        accept reject  deciding rating
reading        stop        rating quiz briefing
rating         1 2         quiz briefing
quiz           1 2         briefing
briefing       go          labelling
labelling      accept reject  labelling assigning between comment finished
between        next        assigning
between        finish      comment finished
comment        skip        deciding finished
finished       (opened)    between finished
title          (failed)    between
deciding       (failed)    between
"""


def steps(state, context):
    study = context.study
    for choice in flow.choices(state, study.design):
        yield choice, flow.advance(state, choice, None, context).state
    match state.stage:
        case Stage.ASSIGNING:
            article, arm = (
                (flow.unseen_articles(state, study)[0], "control") if state.history else ("cup-final", "practice")
            )
            if state.history and not state.picked:
                yield "(offered)", flow.offer_articles(state, study.scored[:2], study)
            yield "(assigned)", flow.begin_trial(state, article, arm, 0, study)
        case Stage.DECIDING:
            if state.trial.reached < 3:
                yield "(shown)", flow.apply_decision(state, state.trial.reached, 0.0, context).state
            yield "(no_more)", flow.apply_decision(state, None, 0.0, context).state
        case Stage.COMMENT:
            step = flow.advance(state, "typed", None, context)
            yield "(sent)", flow.await_more_text(step, SentComment(0, 1), context).state
        case Stage.FINISHED:
            yield "(opened)", flow.resume(state, context)
    # Each interruption leaves one more article to read, so the walk takes only one.
    if state.stage in (Stage.TITLE, Stage.DECIDING) and not state.interrupted:
        yield "(failed)", flow.interrupt(state, context).state


def test_every_change_of_stage_is_in_the_table(sample_study):
    (sample_study / "study.toml").write_text(STUDY)
    study = load_study(sample_study)
    context = Context.for_guest(study, ChannelKind.TELEGRAM)
    found, seen, todo = set(), set(), [flow.first_state(study, needs_id=True)]
    while todo:
        state = todo.pop()
        for on, after in steps(state, context):
            found.add((state.stage.value, on, after.stage.value))
            # What was answered changes no path, and would multiply them.
            after = replace(after, trial=after.trial and replace(after.trial, accepts=(), seconds=()))
            if after not in seen:
                seen.add(after)
                todo.append(after)

    stages, expected = {stage.value for stage in Stage}, set()
    for start, *rest in map(str.split, STAGES.strip().splitlines()):
        expected |= {(start, on, end) for on in rest if on not in stages for end in rest if end in stages}
    assert found == expected
    assert {start for start, _, _ in found} == stages


async def test_every_change_of_consent_status(run):
    await run.restart('sources = [{ name = "full", cap = 0 }, { name = "open" }]')
    person = run.person()
    for action, consent_status in [
        (Typed("hello"), ConsentStatus.STRANGER),
        (LinkOpened("full"), ConsentStatus.REFUSED),
        (Typed("hello"), ConsentStatus.REFUSED),
        (LinkOpened(), ConsentStatus.REFUSED),
        (LinkOpened("open"), ConsentStatus.INVITED),
        (LinkOpened("full"), ConsentStatus.REFUSED),
        (LinkOpened("open"), ConsentStatus.INVITED),
        (Command.WITHDRAW, ConsentStatus.INVITED),
        ("No thanks", ConsentStatus.DECLINED),
        (Answered("", "y"), ConsentStatus.DECLINED),
        (LinkOpened(), ConsentStatus.INVITED),
        ("I agree", ConsentStatus.ENROLLED),
        (Command.WITHDRAW, ConsentStatus.LEAVING),
        (Command.HELP, ConsentStatus.LEAVING),
        (Typed("hello"), ConsentStatus.LEAVING),
        ("keep my data", ConsentStatus.ENROLLED),
        (Command.WITHDRAW, ConsentStatus.LEAVING),
        (LinkOpened(), ConsentStatus.ENROLLED),
        (Command.WITHDRAW, ConsentStatus.LEAVING),
        ("erase my data", ConsentStatus.WITHDRAWN),
        (Answered("", "go"), ConsentStatus.WITHDRAWN),
        (LinkOpened(), ConsentStatus.INVITED),
    ]:
        reply = await person.send(person.button(action) if isinstance(action, str) else action)
        first = reply.screen.options[0].choice if reply.screen.options else None
        shown = {"y": ConsentStatus.INVITED, "go": ConsentStatus.ENROLLED, "erase": ConsentStatus.LEAVING}.get(first)
        assert (shown or ConsentStatus[reply.token]) is consent_status, action
