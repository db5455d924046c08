"""The model as R code that runs on the export."""

import json
from collections.abc import Iterable

from analysis.statistics.estimates import FACTORS
from analysis.statistics.results import Results
from surveys.study.export_reader import NOT_EXCLUDED
from surveys.study.measures import PERSONAL_GAIN

_READ_TRIALS = r"""library(lmerTest)
# Only an empty cell is missing: "NA" and "None" can be answers.
trials <- read.csv("trials.csv", na.strings = "", encoding = "UTF-8", check.names = FALSE)
names(trials) <- sub("^\ufeff", "", names(trials))
counts <- tolower(trimws(trials$excluded)) %in% c(NA, {kept})
trials <- subset(trials, counts & order > 0)"""
_READ_PERSONAL_GAIN = """# personal_gain is not in the export. Put your report's folder here.
gains <- read.csv("../report/personal_gain.csv", na.strings = "", encoding = "UTF-8", check.names = FALSE)
trials <- cbind(trials, gains[match(trials$trial, gains[[1]]), c("personal_gain", "others_gain")])"""
_PSEUDO_VALUES = """# Readers of an article are scored on each other's summaries, so fit jackknife pseudo-values.
effect <- with(trials, personal_gain + others_gain - ave(others_gain, model, article))
centre <- ave(effect, trials$model, trials$article)
n <- ave(effect, trials$model, trials$article, FUN = length)
trials$personal_gain <- round(centre + (effect - centre) * (n - 1) / pmax(n - 2, 1), 12)"""
_PLAIN_FIT = """fit <- lm({measure} ~ {means}, data = trials)
print(data.frame(model = sort(unique(trials$model)), coef(fit), confint(fit, level = {level})))"""
_SHARED_FIT = """fit <- lmer({measure} ~ {means} + {intercepts}, data = trials)
means <- contest(fit, diag(length(fixef(fit))), joint = FALSE, level = {level})
print(cbind(model = sort(unique(trials$model)), means[c("Estimate", "lower", "upper")]))"""
_SEPARATE_FITS = """# Each arm whose values vary is fitted by itself, as far as it allows:
# {measure} ~ 1 + (1 | participant) + (1 | article)
for (arm in split(trials, trials$model)) {{
  if (arm$algorithm[1] == "control" || length(unique(arm${measure})) < 2) next
  recurs <- function(f) anyDuplicated(arm[[f]]) && length(unique(arm[[f]])) > 1
  terms <- sprintf("(1 | %s)", Filter(recurs, c("participant", "article")))
  fit <- (if (length(terms)) lmer else lm)(reformulate(c("1", terms), "{measure}"), data = arm)
  found <- coef(summary(fit))[1, ]
  df <- if (length(terms)) found[["df"]] else nrow(arm) - 1
  cat(arm$model[1], found[[1]] + c(0, -1, 1) * qt((1 + {level}) / 2, df) * found[[2]], "\\n")
}}"""


def r_code(results: Results) -> str:
    """R code that prints each arm's mean and interval on the primary measure, as with `method="pooled"`."""
    measure, lines = results.primary, [_READ_TRIALS]
    if measure == PERSONAL_GAIN:
        lines.append(_READ_PERSONAL_GAIN)
    lines.append("trials <- subset(trials, !is.na({measure}))")
    if len(results.abandoned):
        versions, arms = _strings(results.assigned["study_version"].unique()), _strings(results.current_labels)
        lines.append("# Only the pilots of the current design.")
        lines.append(f"trials <- subset(trials, study_version %in% c({versions}) & model %in% c({arms}))")
    if results.channel and results.assigned["channel"].nunique() < results.export.trials["channel"].nunique():
        lines.append(f'trials <- subset(trials, channel == "{results.channel}")')
    if measure.wording:
        lines.append(f"trials <- subset(trials, {measure.column}_variant == {measure.wording})")
    if len(results.arms) > len(set(results.names.values())):
        lines.append("trials$model <- paste(trials$model, trials$model_variant)")
    if measure == PERSONAL_GAIN:
        lines.append(_PSEUDO_VALUES)
    measured = results.trials.dropna(subset=measure.name)
    # lmer refuses an intercept for a factor that has one level, or a level for each trial.
    factors = [name for name in FACTORS if measured.empty or 1 < measured[name].nunique() < len(measured)]
    lines.append(_SEPARATE_FITS if measure.zero_for_control else _SHARED_FIT if factors else _PLAIN_FIT)
    return "\n".join(lines).format(
        measure=measure.column,
        kept=_strings(filter(None, NOT_EXCLUDED)),
        intercepts=" + ".join(f"(1 | {name})" for name in factors),
        means="1" if measured["model"].nunique() == 1 else "0 + model",
        level=results.level,
    )


def _strings(words: Iterable[str]) -> str:
    """The words as quoted arguments of an R function."""
    return ", ".join(map(json.dumps, words))
