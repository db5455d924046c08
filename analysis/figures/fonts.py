"""The figures' fonts."""

import io
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.font_manager import FontEntry, fontManager, get_font_names

from articles.files import write_whole

_LATIN = "DejaVu Sans Latin"
_CHARACTERS = "".join(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x100)])) + "–—‘’“”…−"
# For the scripts that matplotlib's own font lacks, where the computer has them.
_FALLBACKS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI")


@cache
def families() -> list[str]:
    """In the order in which a character is sought.

    Each PDF embeds a subset of its fonts, and cutting that from the whole of DejaVu Sans takes longer than all the
    drawing. So its Latin letters are cut out once, and come first.
    """
    for weight, file in {400: "DejaVuSans.ttf", 700: "DejaVuSans-Bold.ttf"}.items():
        latin = Path(matplotlib.get_cachedir(), f"hare-latin-{matplotlib.__version__}-{file}")
        if not latin.exists():
            write_whole(latin, _cut_out(Path(matplotlib.get_data_path(), "fonts", "ttf", file)))
        fontManager.ttflist.append(FontEntry(str(latin), name=_LATIN, weight=weight, size="scalable"))
    return [_LATIN, "DejaVu Sans", *(font for font in _FALLBACKS if font in get_font_names())]


def _cut_out(file: Path) -> bytes:
    from fontTools import subset  # needed on the first run only

    options = subset.Options(hinting=False, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    subsetter, content = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text=_CHARACTERS)
    with subset.load_font(file, options) as font:
        subsetter.subset(font)
        font.save(content)
    return content.getvalue()
