"""What `hare check` finds in a study folder: problems, which prevent a launch, and notes, which do not."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from articles import DEFAULT_ENCODER
from hare_core.errors import InputError, suggestion
from surveys.study.file import Key, StudyFile, read_study_file
from surveys.study.patterns import shortest_id
from surveys.study.questions import Question, Rating
from surveys.study.sources import PAYLOAD_LIMIT
from surveys.study.version import Study, load_study
from surveys.study.wording import STUDY_BLANKS, blanks_in

_DEFAULT_EASE_QUESTION = Rating.model_validate({"name": "ease"}).text


def examine(folder: Path, live: bool) -> tuple[Study | None, list[str]]:
    """The study, if it loads, and its problems. `live` is for a study that real people will see."""
    study, problems = None, list[str]()
    try:
        study = load_study(folder)
    except InputError as error:
        problems += error.problems
    if live and not (study and study.is_sample):
        with suppress(InputError):
            file = read_study_file(folder)
            if file.design.has_placeholder_contact and ("contact",) not in file.faults:
                remedy = "Volunteers must be able to reach you, so put your own address there before going live."
                problems.append(file.problem(("contact",), f"this is still the placeholder. {remedy}"))
    return study, problems


def check_only_problems(folder: Path) -> Iterator[str]:
    """The problems with each source's `id_pattern` and `completion_url`, and with the blanks in questions.

    They are not part of `examine`, so that they cannot keep a study that is under way from restarting.
    """
    file = read_study_file(folder)
    yield from _unknown_blanks(file)
    for i, source in enumerate(file.design.sources):
        if found := re.search(r"survey_code=(?!\{id\})[^&#]*|=X{4,}(?=$|[&#])", source.completion_url or "", re.I):
            remedy = "Write {id} after the = sign, and set needs_id = true"
            problem = f"with {found[0]!r} in it, this address would credit nobody. {remedy}."
            yield file.problem(("sources", file.place("sources", i), "completion_url"), problem)
        key = "sources", file.place("sources", i), "id_pattern"
        shortest = shortest_id(source.id_pattern)
        room = PAYLOAD_LIMIT - len(f"{source.link}_")
        if source.id_pattern.pattern != ".*" and not source.needs_id:
            yield file.problem(key, "has no effect, and no id is kept, unless you add needs_id = true.")
        elif shortest == math.inf:
            yield file.problem(key, "matches no id that a link can carry. An id is letters, digits, _ and - only.")
        elif shortest > room:
            remedy = "Shorten `link`, or use shorter ids"
            yield file.problem(
                key, f"such an id has {shortest} characters, and the link has room for {room}. {remedy}."
            )


def _unknown_blanks(file: StudyFile) -> Iterator[str]:
    """A problem for each blank in a question, such as {titel}, that volunteers would see as it is written."""
    design = file.design
    questions: dict[Key, Question] = {("comprehension",): design.comprehension} if design.comprehension else {}
    for section, listed in design.question_lists():
        questions |= {(section, file.place(section, i)): question for i, question in enumerate(listed)}
    for place, question in questions.items():
        for key, value in question.model_dump().items():
            for name in sorted(set(blanks_in(str(value))) - set(STUDY_BLANKS)):
                yield file.problem((*place, key), f"{{{name}}} cannot be filled in. {suggestion(name, STUDY_BLANKS)}")


def notes(study: Study, folder: Path) -> Iterator[str]:
    """A note on each setting that is allowed, but that the experimenter may not have meant."""
    design = study.design
    if design.encoder.rpartition("/")[2] != DEFAULT_ENCODER.rpartition("/")[2]:
        yield (
            f"the paper's thresholds were tuned for its encoder, {DEFAULT_ENCODER}. Similarities from "
            f"{design.encoder} run on another scale: `hare evaluate {folder} --grid` helps to choose new ones."
        )
    if design.has_placeholder_contact and study.is_sample:
        yield "with the placeholder contact, the sample study tells volunteers that it is a demonstration."
    elif study.sample_articles:
        yield (
            f"the fictional sample makes up {study.sample_articles} of the articles, and the consent screen says so. "
            "To leave them out, delete them from texts/."
        )
    for source in (None, *design.sources):  # None stands for the people who come without a source's link
        quota = study.quota(source)
        sets_quota = source is None or source.articles_per_person
        if sets_quota and quota and quota > len(study.scored):
            yield f"articles_per_person is {quota}, but there are only {len(study.scored)} articles."
        if source and source.pays and not quota:
            yield f"{source.name} has no articles_per_person, so its completion code can be had after one article."
    if design.analysis.exclude_failed_attention and not any(rating.is_check for rating in design.ratings):
        yield "exclude_failed_attention has no effect, as no rating has `expect`."
    if design.analysis.exclude_failed_comprehension and not design.comprehension:
        yield "exclude_failed_comprehension has no effect, as there is no [comprehension]."
    baseline_is_control = "control" in (design.baseline, design.arm(design.baseline).model)
    if not baseline_is_control and len(design.arms) > 1 and not design.analysis.baseline:
        yield f"no arm is the control, so {design.baseline} is the baseline. [analysis] can name another."
    if design.primary_measure != design.analysis.primary_measure:
        yield (
            f'with labelling = "none", {design.analysis.primary_measure} cannot be measured, '
            f"so the primary measure is {design.primary_measure}. [analysis] can name another."
        )
    asks_about_ease = any(rating.text == _DEFAULT_EASE_QUESTION for rating in design.ratings)
    if asks_about_ease and any(arm.feedback == "dwell" for arm in design.arms):
        yield "a rating asks how easy it was to accept or reject, which readers under `dwell` never do. Reword it."
    if design.quiz and (unasked := set(study.scored) - {quiz.article for quiz in design.quiz}):
        yield f"{len(unasked)} of the articles have no [[quiz]], so `quiz` will be missing for their trials."
