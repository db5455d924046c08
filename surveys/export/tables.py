"""Writing the export's files."""

import csv
import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hare_core.errors import InputError
from surveys.conversation.states import Cohort
from surveys.export import codebook
from surveys.export.rows import Rows
from surveys.export.variants import Variants, number_variants
from surveys.store.records import Records
from surveys.study.design import PRACTICE_ARM, Design
from surveys.study.sources import DIRECT
from surveys.study.version import Study, article_version


@dataclass(frozen=True)
class Exported:
    # The [analysis] section came from the study folder, not from the database.
    folder_rules: bool
    # The title in the database, if the folder's was not used for having another.
    other_title: str | None = None
    people: int = 0
    trials: int = 0
    simulated: int = 0
    excluded: int = 0
    practice: int = 0


def write_export(records: Records, folder: Path, pilot: bool, edited: Design | None, private: bool) -> Exported:
    """Into an empty folder."""
    if not (newest := records.newest()):
        raise InputError("No study has run on this database yet. Check DATABASE_URL and HARE_STUDY.")
    studies, design, other_title = records.studies(), newest.design, None
    if edited and (records.in_study_folder or edited.title == design.title):
        design = design.model_copy(update={"analysis": edited.analysis})
    elif edited and edited.analysis != design.analysis:
        other_title = design.title
    variants = number_variants([*studies, newest])
    files = codebook.files([*studies, newest], variants, private)

    with ExitStack() as stack:
        out = {}
        for name, columns in files.items():
            # Without the byte order mark, Excel garbles accents. pandas and R drop it.
            out[name] = csv.writer(stack.enter_context((folder / name).open("w", encoding="utf-8-sig", newline="")))
            out[name].writerow(columns)
        totals = _write_rows(records, Rows(studies, variants, design.analysis), files, out)

    study = _describe_study(records, design, newest, studies, variants, pilot)
    (folder / "study.json").write_text(json.dumps(study, ensure_ascii=False, indent=1), encoding="utf-8")
    (folder / "features").mkdir()
    for version, article in {article_version(a): a for s in [*studies, newest] for a in s.articles.values()}.items():
        (folder / "features" / f"{version}.npz").write_bytes(article.features)
    contents = "Pilots only, no real trials." if pilot else "Real trials only."
    if totals["simulated"]:
        contents += f" {totals['simulated']} of the {totals['trials']} trials are SIMULATED, not people's."
    (folder / "codebook.md").write_text(codebook.codebook(contents, files), encoding="utf-8")
    return Exported(design != newest.design, other_title, **totals)


def _write_rows(records: Records, rows: Rows, files: dict[str, codebook.Columns], out: dict[str, Any]) -> Counter[str]:
    totals, recruits = Counter[str](), []
    for record in records:
        person = rows.participant(record)
        out["participants.csv"].writerow(map(person.get, files["participants.csv"]))
        totals["people"] += 1
        for trial in record.trials:
            row, sentences, quiz = rows.trial(record, trial, person)
            out["trials.csv"].writerow(map(row.get, files["trials.csv"]))
            out["sentences.csv"].writerows(sentences)
            if quiz:
                out["quiz.csv"].writerows(quiz)
            if trial.arm == PRACTICE_ARM:
                totals["practice"] += 1
            else:
                totals.update(trials=1, simulated=row["simulated"], excluded=bool(row["excluded"]))
        if "comments.csv" in out:
            out["comments.csv"].writerows(rows.comments(record))
            if record.person.terms.source != DIRECT and record.person.cohort is not Cohort.SIMULATED:
                recruits.append(rows.recruit(record, person))
    out["withdrawals.csv"].writerows(records.withdrawals())
    uses = Counter(str(row[1]).lower() for row in recruits if row[1])
    for source, key, finished, *rest in sorted(recruits):
        out["recruitment.csv"].writerow((source, key, finished, int(uses[str(key).lower()] > 1), *rest))
    return totals


def _describe_study(
    records: Records, design: Design, newest: Study, studies: list[Study], variants: Variants, pilot: bool
) -> dict[str, object]:
    def public(design: Design) -> dict[str, Any]:
        # An export gets shared, and these are worth money.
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
