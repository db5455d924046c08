"""Creating a new study folder."""

from pathlib import Path

import articles
from hare_core.errors import InputError
from surveys.study.wording import Wording


def create_study(folder: Path, sample: bool) -> None:
    """Write study.toml from the template and create texts/, which with `sample` gets the sample articles."""
    path = folder / "study.toml"
    if path.exists():
        raise InputError(f"{path} already exists, and was left as it is. Choose another folder for a new study.")
    (folder / "texts").mkdir(parents=True, exist_ok=True)
    if sample:
        articles.copy_sample(folder)
    template = Path(__file__).with_name("template.toml").read_text(encoding="utf-8")
    path.write_text(template + _default_wording(), encoding="utf-8")


def _default_wording() -> str:
    """Every default text as commented-out TOML, for the experimenter to uncomment and edit."""
    settings = (
        f'{name} = """\n{text}"""\n' if "\n" in text else f'{name} = "{text}"'
        # The consent text and the other screens come first, and the pages' fixed words after them.
        for name, text in sorted(Wording().model_dump().items(), key=lambda item: item[0].startswith("page_"))
    )
    return "".join(f"# {line}".rstrip() + "\n" for setting in settings for line in setting.split("\n"))
