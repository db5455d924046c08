"""The export's columns, in order, with what each means. The CSV headers and codebook.md both come from here."""

MEASURES = {
    "coverage": "Accepted while reading / (that + accepted among the unread). "
    "Missing unless the trial is complete and something was accepted.",
    "coverage_gain": "coverage - percent_read / 100. Showing sentences blindly gives 0. Missing when coverage is.",
    "advantage": "(Accepted length read - accepted length within the article's first L characters) / all accepted "
    "length. L is the length read or, if the model ran out of sentences short of a budget, the budget. It is the gain "
    "over reading as much from the top, so the control's is 0. Missing when coverage is.",
    "percent_read": "100 x n_read / n_sentences. Missing while reading is unfinished.",
    "acceptance_rate": "n_accepted / n_read. Missing while reading is unfinished, or if nothing was read.",
    "percent_hidden": "Of the sentences that the reader passed, those hidden. Missing while reading is unfinished.",
    "reading_seconds": "The sum of `seconds` over the sentences read. Missing if one of them is, or while reading is "
    "unfinished.",
    "quiz": "The share of the article's quiz questions answered rightly. Missing until all are answered.",
}
_PERSON = {"participant": "A random code, the one that /privacy shows the volunteer."}
_SOURCE = "The source whose link brought the person; `direct` without one, `rehearsal` if simulated."
_SIMULATED = "1 for a simulated volunteer, 0 for a person."
_TRIAL = {**_PERSON, "trial": "The trial's key: the participant and the order."}

TRIAL_DESIGN = {
    **_TRIAL,
    "order": "1 for a person's first article, and so on; 0 for the practice article.",
    "source": _SOURCE,
    "article": "The article's permanent id.",
    "model": "The arm's name; `practice` for the practice article.",
    "parameters": "The model's parameters, as JSON.",
    "seed": "The seed of the model's random choices.",
    "study_version": "The version of the study that the whole trial ran under. study.json holds each.",
    "status": "`complete`, `interrupted` (by a fault), or the stage reached: `reading`, `rating`, `labelling`.",
    "ended_by": "`stop` (the reader did) or `end` (the model had no more). Missing while reading is unfinished.",
    "started_at": "When the article was assigned.",
    "finished_at": "When the trial was completed or interrupted.",
    "longest_pause": "The longest wait for an answer, in seconds, from the first sentence on.",
    "n_sentences": "Sentences in the article.",
    "n_read": "Sentences accepted or rejected while reading. The one on screen at Stop is unread.",
}
TRIAL_DETAIL = {
    "algorithm": "The model that the arm runs.",
    "model_variant": "1, 2, ...: rises when the arm's model, parameters, source code or encoder changed "
    "under the same name. Do not pool variants without thought.",
    "article_version": "The article's text and features in this trial: a key into study.json and features/.",
    "simulated": _SIMULATED,
    "excluded": "Why the rules in study.toml leave this trial out of the analysis. Empty if it counts.",
    "after_debrief": "1 if the person had been shown the debrief, and came back for this trial.",
    "n_accepted": "Sentences accepted while reading.",
    "n_labelled": "Unread sentences labelled so far.",
    "n_missed": "Unread sentences accepted so far.",
    "median_seconds": "The median of `seconds` over the sentences read.",
    "ratings_not_asked": "Ratings skipped because too little was read, joined by `;`.",
}
SENTENCES = {
    **_TRIAL,
    "article": TRIAL_DESIGN["article"],
    "model": TRIAL_DESIGN["model"],
    "position": "The sentence's place in the article, from 0.",
    "text": "The sentence.",
    "state": "`read`, `hidden` (by the model) or `unreached` (on screen at Stop, or after it).",
    "accepted": "1 or 0: the answer while reading or, for an unread sentence, while labelling.",
    "seconds": "From the question's commit to its answer's arrival, delivery included. Missing if it was "
    "sent more than once, the bot restarted or lost its connection, or the clock was set.",
}
PARTICIPANTS = {
    **_PERSON,
    "source": _SOURCE,
    "consented_at": "When they agreed.",
    "consent": "The text that they agreed to: a key into study.json.",
    "stage": "Where they are in the conversation.",
    "finished": "1 once they have done all that the study asks of them.",
    "trials": "Trials begun, without the practice article.",
    "simulated": _SIMULATED,
    "comprehension": "`passed` within two tries, or `failed`. Missing if not asked or not finished.",
    "attention_failed": "Attention checks answered wrongly.",
}
WITHDRAWALS = {
    "model": "The arm that they were in. Missing outside a trial.",
    "stage": "Where they were.",
    "count": "People who withdrew there. Nothing else of theirs remains.",
}
RECRUITMENT = {
    "source": "The source whose link brought the person.",
    "id": "Their id on the recruiting platform. **Do not publish this file.**",
    "finished": PARTICIPANTS["finished"],
    "duplicate": "1 if more than one Telegram account gave this id.",
}
RESERVED_COLUMNS = frozenset({*TRIAL_DESIGN, *MEASURES, *TRIAL_DETAIL, *PARTICIPANTS})

_PREAMBLE = """\
# Codebook

The files are UTF-8. An empty cell is missing, never zero. Times are UTC. Text that begins with `=`, `+`, `-` or `@`
has an apostrophe put before it, so that a spreadsheet does not run it as a formula.

study.json holds every version of the study's design, its articles and the consent texts. features/ holds each
article's embeddings, concepts and rankings.
"""


def codebook(contents: str, files: dict[str, dict[str, str]]) -> str:
    parts = [_PREAMBLE, f"**{contents}**\n"]
    for file, columns in files.items():
        rows = (
            f"| `{name}` | {' '.join(meaning.split()).replace('|', '&#124;')} |\n" for name, meaning in columns.items()
        )
        parts.append(f"## {file}\n\n| Column | Meaning |\n|---|---|\n{''.join(rows)}")
    return "\n".join(parts)
