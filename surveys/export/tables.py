"""The one writer of an export's files. surveys/study/export_reader.py reads them back."""

import csv
import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hare_core.errors import InputError
from surveys.conversation.states import Cohort
from surveys.export.codebook import codebook, csv_files
from surveys.export.rows import Row, RowBuilder
from surveys.export.variants import Variants, number_variants
from surveys.store.records import Records
from surveys.study.columns import Columns
from surveys.study.design import PRACTICE_ARM, Design
from surveys.study.sources import DIRECT
from surveys.study.version import Study, article_version


@dataclass(frozen=True)
class ExportSummary:
    """What an export holds, for the message that `hare export` prints."""

    # Whether the [analysis] section came from the study folder, not from the database.
    folder_rules: bool
    # The database's title, if the folder's [analysis] was ignored because its title shows it to be another study.
    other_title: str | None = None
    people: int = 0
    trials: int = 0
    simulated: int = 0
    excluded: int = 0
    practice: int = 0


def write_export(records: Records, folder: Path, pilot: bool, edited: Design | None, private: bool) -> ExportSummary:
    """Write the export into an empty folder, and return what it holds.

    edited: the design that is now in the study folder. Its [analysis] section is applied if it is the same study.
    private: also write the files that may identify a person.
    """
    if not (newest := records.newest()):
        raise InputError("No study has run on this database yet. Check DATABASE_URL and HARE_STUDY.")
    studies, design, other_title = records.studies(), newest.design, None
    if edited and (records.in_study_folder or edited.title == design.title):
        design = design.model_copy(update={"analysis": edited.analysis})
    elif edited and edited.analysis != design.analysis:
        other_title = design.title
    variants = number_variants([*studies, newest])
    files = csv_files([*studies, newest], variants, private)

    totals = _write_csv_files(records, RowBuilder(studies, variants, design.analysis), files, folder)

    study = _describe_study(records, design, newest, studies, variants, pilot)
    (folder / "study.json").write_text(json.dumps(study, ensure_ascii=False, indent=1), encoding="utf-8")
    (folder / "features").mkdir()
    for version, article in {article_version(a): a for s in [*studies, newest] for a in s.articles.values()}.items():
        (folder / "features" / f"{version}.npz").write_bytes(article.features)
    contents = "Pilots only, no real trials." if pilot else "Real trials only."
    if totals["simulated"]:
        contents += f" {totals['simulated']} of the {totals['trials']} trials are SIMULATED, not people's."
    (folder / "codebook.md").write_text(codebook(contents, files), encoding="utf-8")
    return ExportSummary(design != newest.design, other_title, **totals)


def _write_csv_files(records: Records, rows: RowBuilder, files: dict[str, Columns], folder: Path) -> Counter[str]:
    """Write the files side by side, one person at a time, and return the counts for `ExportSummary`."""
    totals, recruits = Counter[str](), []
    with ExitStack() as stack:
        writers = {}
        for name, columns in files.items():
            # Without the byte order mark, Excel garbles accents. pandas and R drop it.
            writers[name] = csv.writer(stack.enter_context((folder / name).open("w", encoding="utf-8-sig", newline="")))
            writers[name].writerow(columns)

        def write(name: str, row: Row) -> None:
            writers[name].writerow(map(row.get, files[name]))

        for record in records:
            participant = rows.participant(record)
            write("participants.csv", participant)
            totals["people"] += 1
            for trial in record.trials:
                row, sentences, quiz = rows.trial(record, trial, participant)
                write("trials.csv", row)
                writers["sentences.csv"].writerows(sentences)
                if quiz:
                    writers["quiz.csv"].writerows(quiz)
                if trial.arm == PRACTICE_ARM:
                    totals["practice"] += 1
                else:
                    totals.update(trials=1, simulated=row["simulated"], excluded=bool(row["excluded"]))
            if "comments.csv" in files:
                writers["comments.csv"].writerows(rows.comments(record))
            was_recruited = record.person.terms.source != DIRECT and record.person.cohort is not Cohort.SIMULATED
            if "recruitment.csv" in files and was_recruited:
                recruits.append(rows.recruit(record, participant))
        writers["withdrawals.csv"].writerows(records.withdrawals())

        uses_of_id = Counter(row["id"].lower() for row in recruits if row["id"])
        # Sorted, so that the order of the rows does not link an id to a row of participants.csv.
        for row in sorted(recruits, key=lambda row: list(row.values())):
            write("recruitment.csv", row | {"duplicate": int(uses_of_id[row["id"].lower()] > 1)})
    return totals


def _describe_study(
    records: Records, design: Design, newest: Study, studies: list[Study], variants: Variants, pilot: bool
) -> dict[str, object]:
    """The contents of study.json, which `ExportedStudy` describes."""

    def public(design: Design) -> dict[str, Any]:
        # An export gets shared, and anyone who has a completion code or address can claim payment with it.
        return design.model_dump(mode="json", exclude={"sources": {"__all__": {"completion_code", "completion_url"}}})

    versions = {study.version: public(study.design) for study in studies}
    first = None if pilot else records.first_version()
    texts = {article_version(a): a for study in [*studies, newest] for a in study.articles.values()}
    return {
        "id": records.study_id(),
        "title": design.title,
        "pilot": pilot,
        "design": public(design),
        "declared": first and versions[first]["analysis"],
        "versions": versions,
        "variants": {
            version: {name: n for (of, part, name), n in variants.items() if (of, part) == (version, "question")}
            for version in versions
        },
        "articles": {key: {"id": a.id, "title": a.title, "sentences": a.sentences} for key, a in texts.items()},
        "current_articles": newest.scored,
        "consents": records.consents(),
    }
