"""Moved to surveys/study/spreadsheet.py."""

from surveys.study.spreadsheet import escape, unescape

__all__ = ["escape", "unescape"]
