"""The figures. Each fits one column of a paper or, with `wide`, two."""

from analysis.figures.article_map import article
from analysis.figures.curves import coverage_against_reading, power
from analysis.figures.means import benefits, choice, differences, figure4
from analysis.figures.shares import article_choice, missed, ratings

__all__ = [
    "article",
    "article_choice",
    "benefits",
    "choice",
    "coverage_against_reading",
    "differences",
    "figure4",
    "missed",
    "power",
    "ratings",
]
