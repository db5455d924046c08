"""The export: flat CSV files, made from the database alone."""

from surveys.export.files import Exported, export

__all__ = ["Exported", "export"]
