"""The measures are defined in surveys/study/measures.py. Import them from there."""

from surveys.study.measures import ADDED_MEASURES as BENEFITS
from surveys.study.measures import STANDARD, Measure, Scale, as_asked
from surveys.study.measures import name_with_wording as worded

__all__ = ["BENEFITS", "STANDARD", "Measure", "Scale", "as_asked", "worded"]
