"""The model as R code that runs on the export."""

from analysis.statistics.results import Results
from surveys.study.export_reader import NOT_EXCLUDED

_READ_TRIALS = r"""library(lmerTest)
# Only an empty cell is missing: "NA" and "None" can be answers.
trials <- read.csv("trials.csv", na.strings = "", encoding = "UTF-8", check.names = FALSE)
names(trials) <- sub("^\ufeff", "", names(trials))
counts <- tolower(trimws(trials$excluded)) %in% c(NA, {kept})
trials <- subset(trials, counts & order > 0 & !is.na({measure}))"""
_SHARED_FIT = """fit <- lmer({measure} ~ {means} + (1 | participant) + (1 | article), data = trials)
means <- contest(fit, diag(length(fixef(fit))), joint = FALSE, level = {level})
print(cbind(model = sort(unique(trials$model)), means[c("Estimate", "lower", "upper")]))"""
_SEPARATE_FITS = """# The control's is 0 by definition. Each other arm is fitted by itself, as far as it allows:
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
    if results.channel and results.assigned["channel"].nunique() < results.export.trials["channel"].nunique():
        lines.append(f'trials <- subset(trials, channel == "{results.channel}")')
    if measure.wording:
        lines.append(f"trials <- subset(trials, {measure.column}_variant == {measure.wording})")
    if len(results.arms) > len(set(results.names.values())):
        lines.append("trials$model <- paste(trials$model, trials$model_variant)")
    lines.append(_SEPARATE_FITS if measure.zero_for_control else _SHARED_FIT)
    return "\n".join(lines).format(
        measure=measure.column,
        kept=", ".join(f'"{word}"' for word in NOT_EXCLUDED if word),
        means="1" if results.trials.dropna(subset=measure.name)["model"].nunique() == 1 else "0 + model",
        level=results.level,
    )
