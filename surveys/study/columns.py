"""The columns of the export's CSV files, in order: what each means, and what it may hold.

The writer (surveys/export) takes its headers and codebook.md from here, and the reader (export_reader.py) checks the
files against the same definitions. The measures' columns come from measures.py, and the questions' from the study.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import inf

from surveys.study.measures import MEASURES, STANDARD, Scale
from surveys.study.personal_gain import Gains
from surveys.study.questions import PAPER_RATINGS, Question, TextQuestion

_FROM_ZERO: Scale = (0, inf)
_FLAG: Scale = (0, 1)
# Fewer answers than this may well be all the same by chance. The shortest article has this many sentences.
ONE_BUTTON_MIN_ANSWERS = 4


@dataclass(frozen=True)
class Column:
    """One column of one file.

    meaning: its entry in the codebook.
    scale: the range of a column that is read as numbers. One without a scale is read as text.
    values: the only texts allowed, if they are limited.
    required: whether a file without the column is refused. Leave this off for a new column, so that exports written
        before it still open, with its values missing.
    never_empty: whether every row must have a value.
    is_typed: whether volunteers type its texts, so that "NA" or "n/a" is an answer and not a missing value.
    """

    meaning: str
    scale: Scale | None = None
    values: tuple[str, ...] = ()
    required: bool = False
    never_empty: bool = False
    is_typed: bool = False


Columns = Mapping[str, Column]


def _key(meaning: str, values: tuple[str, ...] = ()) -> Column:
    """A text that every row must have."""
    return Column(meaning, values=values, required=True, never_empty=True)


def _count(meaning: str) -> Column:
    """A number that every row must have."""
    return Column(meaning, _FROM_ZERO, required=True, never_empty=True)


_PARTICIPANT = _key("A random code, the one that /privacy shows the volunteer.")
_SOURCE = Column("The source whose link brought the person; `direct` without one, `rehearsal` if simulated.")
_SIMULATED = Column("1 for a simulated volunteer, 0 for a person.", _FLAG, required=True)
_CHANNEL = Column("`telegram` (the practice chat too), `browser` or `rehearsal`.")

TRIAL_DESIGN = {
    "participant": _PARTICIPANT,
    "trial": _key("The trial's key: the participant and the order."),
    "order": _count("1 for a person's first article, and so on; 0 for the practice article."),
    "source": _SOURCE,
    "article": _key("The article's permanent id."),
    "model": _key("The arm's name; `practice` for the practice article."),
    "parameters": Column("The model's parameters, as JSON."),
    "seed": _count("The seed of the model's random choices."),
    "study_version": _key("The version of the study that the whole trial ran under. study.json holds each."),
    "status": _key(
        "`complete`, `interrupted` (by a fault), or the stage reached: `reading`, `rating`, `labelling`.",
        ("complete", "interrupted", "reading", "rating", "labelling"),
    ),
    "ended_by": Column(
        "`stop` (the reader did), `end` (the model had no more) or `budget` (that much had been read). Missing "
        "while reading is unfinished.",
        values=("stop", "end", "budget"),
        required=True,
    ),
    "started_at": Column("When the article was assigned."),
    "finished_at": Column("When the trial was completed or interrupted."),
    "longest_pause": Column("The longest wait for an answer, in seconds, from the first sentence on.", _FROM_ZERO),
    "n_sentences": _count("Sentences in the article."),
    "n_read": _count("Sentences accepted or rejected while reading. The one on screen at Stop is unread."),
}
TRIAL_DETAIL = {
    "algorithm": Column("The model that the arm runs.", required=True),
    "model_variant": _count(
        "1, 2, ...: rises when the arm's model, parameters, source code, files, feedback or `sham` changed under "
        "the same name, or the study's encoder, budget or labelling. Do not pool variants without thought."
    ),
    "article_version": _key("The article's text and features in this trial: a key into study.json and features/."),
    "simulated": _SIMULATED,
    "excluded": Column(
        "Why this trial is left out of the analysis, by a rule in study.toml or as the `practice article` or a "
        "`repeat` (see participants.csv). Empty if it counts.",
        required=True,
    ),
    "after_debrief": Column("1 if the person had been shown the debrief, and came back for this trial.", _FLAG),
    "n_accepted": _count("Sentences accepted while reading."),
    "n_labelled": _count("Sentences labelled after the reading, so far."),
    "n_missed": Column("Unread sentences accepted so far. Missing if the study has no labelling.", _FROM_ZERO),
    "median_seconds": Column("The median of `seconds` over the sentences read.", _FROM_ZERO),
    "ratings_not_asked": Column("Ratings skipped because too little was read, joined by `;`."),
    "channel": _CHANNEL,
    "feedback": Column(
        "How the reader answered: `answer` (Accept or Reject), `reject_only` (moving on accepts) or `dwell` (staying "
        "longer than is usual for this person at that length accepts)."
    ),
    "n_hidden": Column("Sentences that the model hid, of those that the reader passed.", _FROM_ZERO),
    "wait_seconds": Column(
        "Time spent waiting for a plug-in, which is no part of any other time and may have given the arm away. 0 "
        "for the built-in models. Missing if a restart hid it.",
        _FROM_ZERO,
    ),
    "clock": Column("Which timed the sentences read: `server`, `page` or `mixed`. See sentences.csv."),
    "quiz_variant": Column("1, 2, ...: rises when this article's quiz was changed.", _FROM_ZERO),
    "offered": Column("Under `choose_from`: the ids of the articles to choose from, as shown, joined by `;`."),
    "sham": Column("1 if the model was told coin flips in place of the reader's answers.", _FLAG),
    "median_labelling_seconds": Column("The median time over the sentences labelled after the reading.", _FROM_ZERO),
}
SENTENCES = {
    "participant": _PARTICIPANT,
    "trial": TRIAL_DESIGN["trial"],
    "article": TRIAL_DESIGN["article"],
    "model": TRIAL_DESIGN["model"],
    "position": Column("The sentence's place in the article, from 0.", _FROM_ZERO, required=True),
    "text": Column("The sentence. Missing if the texts were left out."),
    "state": _key(
        "`read`, `hidden` (by the model) or `unreached` (on screen at Stop, or after it).",
        ("read", "hidden", "unreached"),
    ),
    "accepted": Column(
        "1 or 0: the reader's own answer, also in a `sham` arm, or the label of an unread sentence.",
        _FLAG,
        required=True,
    ),
    "seconds": Column("The time taken over `accepted`, by `clock`.", _FROM_ZERO, required=True),
    "accepted_later": Column(
        'A read sentence\'s label after the reading, under `labelling = "all"`. Measures use it.', _FLAG
    ),
    "seconds_later": Column("The time taken over `accepted_later`.", _FROM_ZERO),
    "wait_seconds": Column("How long the reader waited for a plug-in to show this sentence.", _FROM_ZERO),
    "clock": Column(
        "`page`: how long the sentence was visible in the browser. `server`: from the question's commit to its "
        "answer's arrival, delivery included; `seconds` is missing if it was sent late or more than once, the bot "
        "restarted or lost its connection, or the clock was set."
    ),
}
QUIZ = {
    "participant": _PARTICIPANT,
    "trial": TRIAL_DESIGN["trial"],
    "article": TRIAL_DESIGN["article"],
    "model": TRIAL_DESIGN["model"],
    "question": Column("The question's text."),
    "answer": Column("The option chosen."),
    "correct": Column("1 or 0."),
    "seconds": Column("The time taken."),
}
PARTICIPANTS = {
    "participant": _PARTICIPANT,
    "source": _SOURCE,
    "consented_at": Column("When they agreed."),
    "consent": Column("The text that they agreed to: a key into study.json."),
    "stage": _key("Where they are in the conversation."),
    "finished": Column("1 once they have done all that the study asks of them.", _FLAG),
    "trials": Column("Trials begun, without the practice article.", _FROM_ZERO),
    "simulated": _SIMULATED,
    "comprehension": Column("`passed` within two tries, or `failed`. Missing if not asked or not finished."),
    "attention_failed": Column(
        "Attention checks answered wrongly. Those after the practice article exclude nobody.", _FROM_ZERO
    ),
    "channel": _CHANNEL,
    "repeat": Column(
        "1 if this is not a further person, but another record of a recruiting id that is counted elsewhere. Of an "
        "id's records, the one with the most complete trials counts, or the earliest of those.",
        _FLAG,
    ),
    "one_button": Column(
        "1 if they gave every sentence the same answer, while reading and labelling, outside the practice article. "
        f"Missing before {ONE_BUTTON_MIN_ANSWERS} presses of Accept or Reject. Moving on, under `reject_only` or "
        "`dwell`, is no such press.",
        _FLAG,
    ),
}
WITHDRAWALS = {
    "model": Column("The arm that they were in. Missing outside a trial.", required=True),
    "stage": _key("Where they were."),
    "count": Column("People who withdrew there. Nothing else of theirs remains.", _FROM_ZERO, required=True),
}
RECRUITMENT = {
    "source": Column("The source whose link brought the person."),
    "id": Column("Their id on the recruiting platform, unless not given or erased. **Do not publish this file.**"),
    "finished": Column("1 once they have done all that the study asks of them, in any of the id's records."),
    "duplicate": Column("1 if this id started more than once, or is also in another row."),
    "articles": Column("Articles that they completed, without the practice article or interrupted ones."),
    "minutes": Column("From consent to their last answer. A pause of over 5 minutes counts as 5."),
    "failed_checks": Column(
        "Attention checks failed outside the practice article, and 1 for a failed comprehension check."
    ),
    "participant": Column("The code of the id's counted record, which this row describes. It joins the other files."),
    "quiz": Column("The share of their quiz answers that were right, outside the practice article."),
    "median_reading_seconds": Column("Their median time for a sentence while reading."),
    "median_labelling_seconds": Column("Their median time for a sentence while labelling."),
    "one_button": PARTICIPANTS["one_button"],
    "interrupted": Column("Articles that a fault of the study's interrupted, in any of the id's records."),
    "note": Column("What those faults did, such as letting them finish with fewer articles than were asked for."),
}
COMMENTS = {
    "participant": _PARTICIPANT,
    "trial": Column("The trial that it came before or after. Missing for a comment at the start or the end."),
    "name": Column("The comment's name in study.toml."),
    "question": Column("The question's text."),
    "text": Column("What they typed. **It may identify them: do not publish this file unread.**", is_typed=True),
}
# The names that the export and the analysis use. A question with one is exported under another (export_design.py).
STANDARD_NAMES = (
    frozenset({*TRIAL_DESIGN, *STANDARD, *Gains._fields, *TRIAL_DETAIL, *PARTICIPANTS}) - PAPER_RATINGS.keys()
)
# The names that study.toml refuses for a question. Add a new standard name to those that are taken away here, so that
# a study which already uses it still loads.
RESERVED_COLUMNS = STANDARD_NAMES - {
    "median_labelling_seconds",
    "offered",
    "one_button",
    "others_gain",
    "personal_gain",
    "repeat",
    "sham",
}

_WHEN_ASKED = {
    "start": "Asked once, at the start.",
    "before": "Asked after each article's title, before its first sentence.",
    "article": "Asked after each article.",
    "end": "Asked once, at the end.",
}


def trial_columns(wordings: Iterable[tuple[int, Question]]) -> Columns:
    """The columns of trials.csv, given each wording of the study's questions and that wording's number."""
    measures = {name: Column(measure.meaning, measure.scale) for name, measure in MEASURES.items()}
    answers = dict.fromkeys(PAPER_RATINGS, Column("Not asked in this study.", (1, 5))) | _answer_columns(wordings)
    numbers = {name: column for name, column in answers.items() if column.scale}
    return TRIAL_DESIGN | measures | numbers | TRIAL_DETAIL | answers | _variant_columns(answers)


def participant_columns(wordings: Iterable[tuple[int, Question]]) -> Columns:
    """The columns of participants.csv, which has only the questions that are asked once."""
    answers = _answer_columns((number, question) for number, question in wordings if not question.is_per_trial)
    return PARTICIPANTS | answers | _variant_columns(answers)


def with_comments(key: Column, comments: Iterable[TextQuestion]) -> Column:
    """The column by which comments.csv is joined, with these typed questions added to its meaning.

    They have no column of their own, and a reader of the shared files must still learn that they were asked.
    """
    asked = dict.fromkeys(f"`{each.name}`: {markdown_text(each.text)} {_WHEN_ASKED[each.when]}" for each in comments)
    joins = "It joins comments.csv, which only `hare export --private` writes, with the typed answers to:"
    return replace(key, meaning=" ".join([key.meaning, joins, *asked])) if asked else key


def _answer_columns(wordings: Iterable[tuple[int, Question]]) -> dict[str, Column]:
    """A column for each question that has one, the numeric ones first. It allows the answers of every wording."""
    descriptions = defaultdict[str, dict[int, str]](dict)
    cells = defaultdict[str, list[int | str]](list)
    for number, question in wordings:
        if name := question.column:
            description = f"{question.text} {question.describe_answers()} {_WHEN_ASKED[question.when]}"
            descriptions[name][number] = markdown_text(description)
            cells[name] += map(question.cell, question.answers)

    columns = {}
    for name, texts in descriptions.items():
        meaning = " ".join(f"Variant {number}: {text}" if len(texts) > 1 else text for number, text in texts.items())
        meaning += " Missing if not asked or not answered."
        numbers = [cell for cell in cells[name] if isinstance(cell, int)]
        if numbers == cells[name]:
            columns[name] = Column(meaning, (min(numbers), max(numbers)), required=True)
        else:
            columns[name] = Column(meaning, values=tuple(map(str, cells[name])), required=True)
    return dict(sorted(columns.items(), key=lambda item: item[1].scale is None))


def markdown_text(text: str) -> str:
    """The text, escaped so that in codebook.md it cannot become HTML, a link or an image."""
    return text.replace("<", "&lt;").replace("[", "&#91;")


def _variant_columns(answers: Columns) -> dict[str, Column]:
    return {
        f"{name}_variant": Column(f"1, 2, ...: rises when `{name}` was changed.", _FROM_ZERO, required=column.required)
        for name, column in answers.items()
    }
