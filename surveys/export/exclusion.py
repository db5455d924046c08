"""Which trials count. The rules in study.toml are applied only here. They mark trials, and delete nothing."""

from surveys.study.design import PRACTICE_ARM, Analysis

REASONS = "practice article", "failed comprehension", "failed attention check", "too fast"


def reasons(
    rules: Analysis, arm: str, comprehension: str | None, attention_failed: int, median_seconds: float | None
) -> str:
    """A trial's `excluded` cell: the reasons to leave it out of the analysis. It is empty if the trial counts."""
    too_fast = median_seconds is not None and median_seconds < (rules.min_median_seconds or 0)
    found = (
        arm == PRACTICE_ARM,
        rules.exclude_failed_comprehension and comprehension == "failed",
        rules.exclude_failed_attention and attention_failed > 0,
        too_fast,
    )
    return "; ".join(reason for reason, applies in zip(REASONS, found, strict=True) if applies)
