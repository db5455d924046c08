"""The export: flat CSV files, made from the database alone."""

from surveys.export.destination import export
from surveys.export.tables import Exported

__all__ = ["Exported", "export"]
