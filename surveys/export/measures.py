"""The measures are defined in surveys/study/measures.py. Import them from there."""

from surveys.study.measures import trial_measures

__all__ = ["trial_measures"]
