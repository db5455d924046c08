import re

import numpy as np
import pytest

from analysis import Results, intervals, prose
from analysis.report.page import write_report
from tests.support.programs import run

pytestmark = pytest.mark.slow


def in_r(results, more="", locale="C.UTF-8"):
    script = results.export.folder.parent / "model.R"
    script.write_text(f"{prose.r_code(results)}\n{more}", "utf-8")
    return run("Rscript", script, cwd=results.export.folder, LC_ALL=locale)


@pytest.mark.parametrize(
    ("measure", "study"),
    [("coverage", "edited"), ("trust", "edited"), ("advantage", "edited"), ("personal_gain", "twins")],
)
def test_the_r_code_finds_our_pooled_intervals(measure, study, altered, request):
    def exclude(trials):
        trials["excluded"] = trials["excluded"].replace("", "FALSE").mask(trials.index == 4, "asleep")

    folder = request.getfixturevalue(f"{study}_export")
    export = altered(folder, lambda s: s["design"]["analysis"].update(primary_measure=measure), trials=exclude)
    results = Results(export)
    if measure == "personal_gain":
        write_report(results, export.folder.parent / "report")
    ours = intervals(results.trials, results.primary.name, method="pooled", scale=(-99, 99))
    ours = ours[(ours["n"] > 0) & ~ours["method"].isin(["by definition", "same for every reader"])]
    ours = ours.sort_values("model")  # as R does
    printed = re.findall(r"(?m) (-?[\d.]+(?:e-\d+)?) +(\S+) +(\S+) ?$", in_r(results))
    np.testing.assert_allclose(np.array(printed, float), ours[["mean", "low", "high"]], atol=0.01)


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_r_reads_none_and_na_as_answers_in_any_locale(locale, full_export, altered):
    more = 'cat(sum(trials$fluency %in% c("None", "NA")), sum(is.na(trials$fluency)))'
    trials = (results := Results(altered(full_export))).trials.dropna(subset="advantage")
    assert in_r(results, more, locale).endswith(f"\n{trials['fluency'].isin(['None', 'NA']).sum()} 0")
