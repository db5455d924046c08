"""What is measured in a trial, and on which scale."""

from dataclasses import dataclass

Scale = tuple[float, float]


@dataclass(frozen=True)
class Measure:
    """A column of the trials. `question` is the wording that volunteers saw, for a rating."""

    name: str
    scale: Scale
    question: str = ""

    @property
    def column(self) -> str:
        """Its name in the export: without a suffix such as " (wording 2)"."""
        return self.name.partition(" ")[0]

    @property
    def label(self) -> str:
        return self.name[0].upper() + self.name[1:].replace("_", " ")


# In the order of Figure 4's panels.
SCALES: dict[str, Scale] = {
    "coverage": (0, 1),
    "coherence": (1, 5),
    "percent_read": (0, 100),
    "acceptance_rate": (0, 1),
    "ease": (1, 5),
    "coverage_gain": (-1, 1),
}
RATINGS = ("coherence", "ease")
