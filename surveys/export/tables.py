"""Writing the export's files."""

import csv
import html
import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hare_core.errors import InputError
from surveys.export.rows import Rows
from surveys.store.records import Records
from surveys.study import columns as codebook
from surveys.study.design import PRACTICE_ARM, Design
from surveys.study.questions import PAPER_RATINGS
from surveys.study.version import Study, article_version


@dataclass(frozen=True)
class Exported:
    # The [analysis] section came from the study folder, not from the database.
    folder_rules: bool
    people: int = 0
    trials: int = 0
    simulated: int = 0
    excluded: int = 0
    practice: int = 0


def write_export(records: Records, folder: Path, pilot: bool, edited: Design | None, private: bool) -> Exported:
    """Into an empty folder."""
    if not (newest := records.newest()):
        raise InputError("No study has run on this database yet. Check DATABASE_URL and HARE_STUDY.")
    studies, design = records.studies(), newest.design
    if edited and edited.title == design.title:
        design = design.model_copy(update={"analysis": edited.analysis})
    files, rows = _columns([*studies, newest]), Rows(studies, design.analysis)
    tally, recruits = Counter[str](), []

    with ExitStack() as stack:
        out: dict[str, Any] = {}
        for name, columns in files.items():
            out[name] = csv.writer(stack.enter_context((folder / name).open("w", encoding="utf-8", newline="")))
            out[name].writerow(columns)
        for record in records:
            person = rows.participant(record)
            out["participants.csv"].writerow(map(person.get, files["participants.csv"]))
            tally["people"] += 1
            if record.person.recruit_id:
                recruits.append((record.person.source, record.person.recruit_id, person["finished"]))
            for trial in record.trials:
                row, sentences = rows.trial(record, trial, person)
                out["trials.csv"].writerow(map(row.get, files["trials.csv"]))
                out["sentences.csv"].writerows(sentences)
                if trial.arm == PRACTICE_ARM:
                    tally["practice"] += 1
                else:
                    tally.update(trials=1, simulated=row["simulated"], excluded=bool(row["excluded"]))
        out["withdrawals.csv"].writerows(records.withdrawals())
        # Sorted, because the order of arrival would link an id to a row of participants.csv.
        accounts = Counter(key.lower() for _, key, _ in recruits)
        out["recruitment.csv"].writerows((*row, int(accounts[row[1].lower()] > 1)) for row in sorted(recruits))

    _write_study(folder, design, newest, studies, records.consents(), pilot)
    contents = "Pilots only, no real trials." if pilot else "Real trials only."
    if tally["simulated"]:
        contents += f" {tally['simulated']} of the {tally['trials']} trials are SIMULATED, not people's."
    (folder / "codebook.md").write_text(codebook.codebook(contents, files), encoding="utf-8")
    return Exported(folder_rules=design != newest.design, **tally)


def _columns(studies: list[Study]) -> dict[str, dict[str, str]]:
    ratings = dict.fromkeys(PAPER_RATINGS, "Not asked in this study.")
    choices: dict[str, str] = {}
    for design in (study.design for study in studies):
        for r in design.ratings:
            check = f" An attention check: {r.expect} is right." if r.expect else ""
            ratings[r.name] = (
                f"{r.text} 1 = {r.low}, {r.points} = {r.high}.{check} Missing if not asked or not answered."
            )
        choices |= {c.name: f"{c.text} Asked once: {', '.join(c.options)}." for c in design.choices}
    ratings, choices = (
        {name: html.escape(text, quote=False) for name, text in asked.items()} for asked in (ratings, choices)
    )

    def variants(questions: dict[str, str]) -> dict[str, str]:
        return {
            f"{name}_variant": f"1, 2, ...: rises when `{name}` was changed. study.json has each wording."
            for name in questions
        }

    return {
        "trials.csv": codebook.TRIAL_DESIGN
        | codebook.MEASURES
        | ratings
        | codebook.TRIAL_DETAIL
        | choices
        | variants(ratings | choices),
        "sentences.csv": codebook.SENTENCES,
        "participants.csv": codebook.PARTICIPANTS | choices | variants(choices),
        "withdrawals.csv": codebook.WITHDRAWALS,
        "recruitment.csv": codebook.RECRUITMENT,
    }


def _write_study(
    folder: Path, design: Design, newest: Study, studies: list[Study], consents: dict[str, str], pilot: bool
) -> None:
    texts = {article_version(a): a for study in [*studies, newest] for a in study.articles.values()}
    (folder / "features").mkdir()
    for version, article in texts.items():
        (folder / "features" / f"{version}.npz").write_bytes(article.features)

    def public(design: Design) -> dict[str, Any]:
        # An export gets shared, and a completion code is worth money.
        return design.model_dump(mode="json", exclude={"sources": {"__all__": {"completion_code"}}})

    study = {
        "title": design.title,
        "pilot": pilot,
        "design": public(design),
        "versions": {study.version: public(study.design) for study in studies},
        "articles": {key: {"id": a.id, "title": a.title, "sentences": a.sentences} for key, a in texts.items()},
        "current_articles": newest.scored,
        "consents": consents,
    }
    (folder / "study.json").write_text(json.dumps(study, ensure_ascii=False, indent=1), encoding="utf-8")
