"""The export's columns, in order, with what each means. The CSV headers and codebook.md both come from here."""

from surveys.study.measures import MEASURES

_PERSON = {"participant": "A random code, the one that /privacy shows the volunteer."}
_SOURCE = "The source whose link brought the person; `direct` without one, `rehearsal` if simulated."
_SIMULATED = "1 for a simulated volunteer, 0 for a person."
_CHANNEL = "`telegram` (the practice chat too), `browser` or `rehearsal`."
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
    "ended_by": "`stop` (the reader did), `end` (the model had no more) or `budget` (that much had been read). "
    "Missing while reading is unfinished.",
    "started_at": "When the article was assigned.",
    "finished_at": "When the trial was completed or interrupted.",
    "longest_pause": "The longest wait for an answer, in seconds, from the first sentence on.",
    "n_sentences": "Sentences in the article.",
    "n_read": "Sentences accepted or rejected while reading. The one on screen at Stop is unread.",
}
TRIAL_DETAIL = {
    "algorithm": "The model that the arm runs.",
    "model_variant": "1, 2, ...: rises when the arm's model, parameters, source code, files or feedback changed "
    "under the same name, or the study's encoder, budget or labelling. Do not pool variants without thought.",
    "article_version": "The article's text and features in this trial: a key into study.json and features/.",
    "simulated": _SIMULATED,
    "excluded": "Why the rules in study.toml leave this trial out of the analysis. Empty if it counts.",
    "after_debrief": "1 if the person had been shown the debrief, and came back for this trial.",
    "n_accepted": "Accepts that the model heard.",
    "n_labelled": "Sentences labelled after the reading, so far.",
    "n_missed": "Unread sentences accepted so far.",
    "median_seconds": "The median of `seconds` over the sentences read.",
    "ratings_not_asked": "Ratings skipped because too little was read, joined by `;`.",
    "channel": _CHANNEL,
    "feedback": "What the model heard: `answer` (Accept or Reject), `reject_only` (moving on accepts) or `dwell` "
    "(staying longer than is usual for this person at that length accepts).",
    "n_hidden": "Sentences that the model hid, of those that the reader passed.",
    "wait_seconds": "Time spent waiting for a plug-in, which is no part of any other time and may have given the "
    "arm away. 0 for the built-in models. Missing if a restart hid it.",
    "clock": "Which timed the sentences read: `server`, `page` or `mixed`. See sentences.csv.",
    "quiz_variant": "1, 2, ...: rises when this article's quiz was changed.",
}
SENTENCES = {
    **_TRIAL,
    "article": TRIAL_DESIGN["article"],
    "model": TRIAL_DESIGN["model"],
    "position": "The sentence's place in the article, from 0.",
    "text": "The sentence.",
    "state": "`read`, `hidden` (by the model) or `unreached` (on screen at Stop, or after it).",
    "accepted": "1 or 0: what the model heard or, for an unread sentence, its label.",
    "seconds": "The time taken over `accepted`, by `clock`.",
    "accepted_later": 'A read sentence\'s label after the reading, under `labelling = "all"`. Measures use it.',
    "seconds_later": "The time taken over `accepted_later`.",
    "wait_seconds": "How long the reader waited for a plug-in to show this sentence.",
    "clock": "`page`: how long the sentence was visible in the browser. `server`: from the question's commit to its "
    "answer's arrival, delivery included; `seconds` is missing if it was sent late or more than once, the bot "
    "restarted or lost its connection, or the clock was set.",
}
QUIZ = {
    **_TRIAL,
    "article": TRIAL_DESIGN["article"],
    "model": TRIAL_DESIGN["model"],
    "question": "The question's text.",
    "answer": "The option chosen.",
    "correct": "1 or 0.",
    "seconds": "The time taken.",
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
    "attention_failed": "Attention checks answered wrongly. Those after the practice article exclude nobody.",
    "channel": _CHANNEL,
}
WITHDRAWALS = {
    "model": "The arm that they were in. Missing outside a trial.",
    "stage": "Where they were.",
    "count": "People who withdrew there. Nothing else of theirs remains.",
}
RECRUITMENT = {
    "source": "The source whose link brought the person.",
    "id": "Their id on the recruiting platform, unless not given or erased. **Do not publish this file.**",
    "finished": PARTICIPANTS["finished"],
    "duplicate": "1 if more than one participant gave this id.",
    "articles": "Articles that they saw through, without the practice article.",
    "minutes": "From consent to their last answer. A pause of over 5 minutes counts as 5.",
    "failed_checks": "Attention checks failed outside the practice article, and 1 for a failed comprehension check.",
}
COMMENTS = {
    **_PERSON,
    "trial": "The trial that it followed. Missing for a comment at the start or the end.",
    "name": "The comment's name in study.toml.",
    "question": "The question's text.",
    "text": "What they typed. **It may identify them: do not publish this file unread.**",
}
RESERVED_COLUMNS = frozenset({*TRIAL_DESIGN, *MEASURES, *TRIAL_DETAIL, *PARTICIPANTS})
