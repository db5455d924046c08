"""The fonts of the figures.

For each PDF, matplotlib cuts the glyphs that it uses out of the font file. With the whole of DejaVu Sans, that nearly
doubles the time spent on figures. So a small copy with only the Latin characters is kept in matplotlib's cache folder
and is tried first. Any other character comes from the full font.
"""

import io
from functools import cache
from pathlib import Path

import matplotlib
from fontTools import subset
from matplotlib.font_manager import FontEntry, fontManager, get_font_names

from articles.files import write_atomically

_LATIN_FAMILY = "DejaVu Sans Latin"
_LATIN_CHARACTERS = bytes(range(0x20, 0x100)).decode("latin-1") + "–—‘’“”…−"
# For the scripts that DejaVu Sans lacks. Each is used only if the computer has it.
_FALLBACKS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI")


@cache
def families() -> list[str]:
    """The font families, in the order in which matplotlib should search them for a character."""
    for weight, file in {400: "DejaVuSans.ttf", 700: "DejaVuSans-Bold.ttf"}.items():
        latin = Path(matplotlib.get_cachedir(), f"hare-latin-{matplotlib.__version__}-{file}")
        if not latin.exists():
            write_atomically(latin, _latin_copy(Path(matplotlib.get_data_path(), "fonts", "ttf", file)))
        fontManager.ttflist.append(FontEntry(str(latin), name=_LATIN_FAMILY, weight=weight, size="scalable"))
    return [_LATIN_FAMILY, "DejaVu Sans", *(font for font in _FALLBACKS if font in get_font_names())]


def _latin_copy(file: Path) -> bytes:
    """The font with only its Latin characters, and without its hinting and layout tables."""
    options = subset.Options(hinting=False, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    subsetter, content = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text=_LATIN_CHARACTERS)
    with subset.load_font(file, options) as font:
        subsetter.subset(font)
        font.save(content)
    return content.getvalue()
