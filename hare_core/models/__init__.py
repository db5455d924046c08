"""The built-in models, by the names that study.toml uses. docs/method.md gives each rule."""

from hare_core.model import Model
from hare_core.models.coverage_opt import CoverageOpt
from hare_core.models.forecast.model import Forecast
from hare_core.models.generic import GenDynamic, GenFixed
from hare_core.models.heuristics import Control, HideAllSimilar, HideNext, HideNextSimilar, ShowModulo
from hare_core.models.logistic import DecreasingLogistic, GreedyLogistic
from hare_core.models.lookahead.model import Lookahead

MODELS: dict[str, type[Model]] = {
    "control": Control,
    "show_modulo": ShowModulo,
    "hide_next": HideNext,
    "hide_next_similar": HideNextSimilar,
    "hide_all_similar": HideAllSimilar,
    "gen_fixed": GenFixed,
    "gen_dynamic": GenDynamic,
    "lr": GreedyLogistic,
    "lr_decreasing": DecreasingLogistic,
    "coverage_opt": CoverageOpt,
    "lookahead": Lookahead,
    "forecast": Forecast,
}
