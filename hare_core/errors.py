"""The one error that is shown to users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake that the user can correct. Each of its `problems` is a message that names the cause and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Returns a hint for a message about an unknown `word`: the closest known name, or else a list of them all.

    >>> suggestion("contorl", ["control", "lr"])
    "Did you mean 'control'?"
    """
    names = list(known)
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
