"""From an export to intervals, figures and the report."""

from analysis import figures, prose
from analysis.export.folder import Export, read_export
from analysis.statistics import accounting, breakdowns, relabelling
from analysis.statistics.estimates import compare, intervals
from analysis.statistics.personalisation import with_personal_gain
from analysis.statistics.results import Results

__all__ = [
    "Export",
    "Results",
    "accounting",
    "breakdowns",
    "compare",
    "figures",
    "intervals",
    "prose",
    "read_export",
    "relabelling",
    "with_personal_gain",
]
