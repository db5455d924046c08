"""From an export to intervals, figures and the report."""

from analysis.estimates import compare, intervals
from analysis.export import Export, read_export
from analysis.results import Results

__all__ = ["Export", "Results", "compare", "intervals", "read_export"]
