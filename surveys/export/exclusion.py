"""Which trials count. The rules in study.toml are applied only here. They mark trials, and delete nothing."""

from surveys.study.design import PRACTICE_ARM, Analysis


def reasons(
    rules: Analysis,
    arm: str,
    comprehension: str | None,
    attention_failed: int,
    median_seconds: float | None,
    median_labelling_seconds: float | None = None,
    one_button: bool | None = None,
    repeat: bool = False,
) -> str:
    """A trial's `excluded` cell: the reasons to leave it out of the analysis. It is empty if the trial counts."""
    medians = (seconds for seconds in (median_seconds, median_labelling_seconds) if seconds is not None)
    applies = {
        "practice article": arm == PRACTICE_ARM,
        "failed comprehension": rules.exclude_failed_comprehension and comprehension == "failed",
        "failed attention check": rules.exclude_failed_attention and attention_failed > 0,
        "too fast": any(seconds < (rules.min_median_seconds or 0) for seconds in medians),
        "one button": rules.exclude_one_button and one_button == 1,
        "repeat": repeat == 1,
    }
    return "; ".join(reason for reason in applies if applies[reason])
