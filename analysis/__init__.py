"""From an export to intervals, figures and the report."""

from analysis.estimates import compare, intervals
from analysis.export import Export, read_export

__all__ = ["Export", "compare", "intervals", "read_export"]
