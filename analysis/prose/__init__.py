"""The results in words: the verdict, what to beware of, the methods, the model in R, and the size of a study."""

from analysis.prose.cautions import notes
from analysis.prose.findings import verdict
from analysis.prose.in_r import r_code
from analysis.prose.planning import sample_size, too_few_articles
from analysis.prose.protocol import methods

__all__ = ["methods", "notes", "r_code", "sample_size", "too_few_articles", "verdict"]
