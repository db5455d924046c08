"""The one writer of an export's files. surveys/study/export_reader.py reads them back."""

import csv
import json
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile

from hare_core.errors import InputError
from surveys.export.checks import Checks
from surveys.export.codebook import codebook, csv_files
from surveys.export.data_card import Totals, data_card
from surveys.export.labels_file import LabelsFile
from surveys.export.recruitment import RecruitmentSheet, was_recruited
from surveys.export.rows import Row, RowBuilder
from surveys.export.study_json import ExportedVersions, describe_study
from surveys.export.variants import number_variants
from surveys.store.records import Records
from surveys.study.columns import Columns
from surveys.study.design import Analysis, Design
from surveys.study.export_design import with_questions_renamed


@dataclass(kw_only=True)
class ExportSummary(Totals):
    """What an export holds, for the message that `hare export` prints.

    folder_rules: whether the [analysis] section came from the study folder, not from the database.
    other_title: the database's title, if the folder's [analysis] was ignored because it is another study's.
    unlicensed: the number of articles whose text was written although no licence for it is known.
    """

    folder_rules: bool
    other_title: str | None
    unlicensed: int


def write_export(
    records: Records, folder: Path, edited: Design | None, private: bool, with_texts: bool
) -> ExportSummary:
    """Write the export into an empty folder, and return what it holds.

    edited: the design that is now in the study folder. Its [analysis] section is applied if it is the same study.
    private: also write the files that may identify a person.
    with_texts: write the articles' sentences, and all that could give them away.
    """
    versions = _read_versions(records)
    if not with_texts:
        versions = versions.without_texts()
    design, other_title = versions.newest.design, None
    if edited:
        rules = with_questions_renamed(edited).analysis
        if records.in_study_folder or edited.title == design.title:
            design = design.model_copy(update={"analysis": rules})
            if records.pilot:
                design = _without_deleted_arms(design, edited)
        elif rules != design.analysis:
            other_title = design.title
    files = csv_files(versions.all, versions.variants, private)
    attributions = {article.id: versions.describe_article(article) for article in versions.articles.values()}
    unlicensed = [name for name, fields in attributions.items() if with_texts and not fields["license"]]
    summary = ExportSummary(
        folder_rules=design.analysis != versions.newest.design.analysis,
        other_title=other_title,
        unlicensed=len(unlicensed),
    )

    with TemporaryFile(dir=folder) as waiting:
        labels = LabelsFile(waiting)
        _write_csv_files(records, versions, design.analysis, files, folder, summary, labels)
        labels.write(folder / "labels.jsonl", versions)

    study = describe_study(records, versions, design)
    (folder / "study.json").write_text(json.dumps(study, ensure_ascii=False, indent=1), encoding="utf-8")
    if with_texts:  # A sentence can be largely rebuilt from its embedding.
        (folder / "features").mkdir()
        for version, article in versions.articles.items():
            (folder / "features" / f"{version}.npz").write_bytes(article.features)
    card = data_card(versions, design, summary, labels, records.pilot)
    (folder / "codebook.md").write_text(codebook(card, files), encoding="utf-8")
    return summary


def _read_versions(records: Records) -> ExportedVersions:
    if not (stored := records.newest()):
        raise InputError("No study has run on this database yet. Check DATABASE_URL and HARE_STUDY.")
    *met, newest = (
        replace(study, design=with_questions_renamed(study.design)) for study in (*records.studies(), stored)
    )
    return ExportedVersions(met, newest, number_variants([*met, newest]), with_texts=True)


def _without_deleted_arms(design: Design, edited: Design) -> Design:
    """The design, less the arms that are no longer in study.toml, which a report on pilots must not judge."""
    names = {arm.name for arm in edited.arms}
    kept = tuple(arm for arm in design.arms if arm.name in names)
    # A design needs an arm. The folder's parameters have not been checked for secrets, so they are left out.
    replacements = tuple(arm.model_copy(update={"parameters": {}}) for arm in edited.arms)
    return design.model_copy(update={"arms": kept or replacements})


def _write_csv_files(
    records: Records,
    versions: ExportedVersions,
    rules: Analysis,
    files: dict[str, Columns],
    folder: Path,
    totals: Totals,
    labels: LabelsFile,
) -> None:
    """Write the files side by side, one person at a time. Each person is also added to `totals` and `labels`."""
    rows, sheet = RowBuilder(versions, rules), RecruitmentSheet(records)
    studies = {study.version: study for study in versions.met}
    designs = {study.version: study.design for study in versions.met}
    with ExitStack() as stack:
        # Without the byte order mark, Excel garbles accents. pandas and R drop it.
        opened = {
            name: stack.enter_context((folder / name).open("w", encoding="utf-8-sig", newline="")) for name in files
        }
        writers = {name: csv.writer(file) for name, file in opened.items()}
        for name, columns in files.items():
            writers[name].writerow(columns)

        def write(name: str, row: Row) -> None:
            writers[name].writerow(map(row.get, files[name]))

        for record in records:
            checks = Checks.of(record, designs)
            participant = rows.participant(record, checks)
            write("participants.csv", participant)
            totals.add_participant(participant)
            for trial in record.trials:
                row, sentence_lines, quiz, final_labels = rows.trial(record, trial, participant, checks)
                write("trials.csv", row)
                totals.add_trial(row)
                opened["sentences.csv"].write("".join(sentence_lines))
                if quiz:
                    writers["quiz.csv"].writerows(quiz)
                if final_labels and not row["excluded"]:
                    article = studies[trial.version].articles[trial.article]
                    labels.add(article, row["participant"], final_labels, bool(row["simulated"]))
            if "comments.csv" in files:
                writers["comments.csv"].writerows(rows.comments(record))
            if "recruitment.csv" in files and was_recruited(record):
                sheet.add(record)

        withdrawals = records.withdrawals()
        writers["withdrawals.csv"].writerows(withdrawals)
        totals.withdrawn = sum(count for _, _, count in withdrawals)
        for row in sheet.rows():
            write("recruitment.csv", row)
