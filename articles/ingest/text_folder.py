"""Drafts become files in texts/. A file that is there is never written again."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import shorten

from articles import texts
from articles.files import write_whole
from articles.folder import read_texts
from articles.ingest import drafts
from articles.ingest.drafts import Draft
from articles.ingest.splitting import letters
from articles.texts import Text
from hare_core.errors import InputError

_SAME = 0.9  # of the longer article's sentences
_OVERLAP = 0.5  # of the shorter one's
_SLUG_CHARACTERS = 32


class TextFolder:
    """A study's texts, indexed so that a new one can be told from those that it has."""

    def __init__(self, study: Path) -> None:
        self._folder = study / "texts"
        self._taken = {path.stem.lower() for path in self._folder.glob("*")}
        self._by_origin: dict[str, Text] = {}
        self._by_sentence: defaultdict[str, list[Text]] = defaultdict(list)
        for text in read_texts(study)[0]:
            self._index(text)

    def add_all(self, found: Iterable[Draft | InputError]) -> tuple[set[str], list[InputError]]:
        """The ids of those that went in, and why the others did not."""
        added, failures = set(), []
        for draft in found:
            try:
                if isinstance(draft, InputError):
                    raise draft
                added.add(self.add(draft).id)
            except InputError as error:
                failures.append(error)
        return added, failures

    def add(self, draft: Draft) -> Text:
        drafts.check(draft)
        # The fingerprint is of the text as it arrived, so its source is still known after any edit.
        fingerprint = hashlib.sha256(" ".join(map(letters, draft.sentences)).encode()).hexdigest()[:12]
        if twin := self._by_origin.get(fingerprint):
            raise _duplicate(draft, twin)
        review = [*draft.review, *self._overlaps(draft)]
        if draft.left_out:
            review.append(f"lines left out: {len(draft.left_out)}")
        title = draft.title
        if not title:
            title = shorten(draft.sentences[0], 60, placeholder="…").rstrip("…") or draft.sentences[0][:30]
            review.append("no title")
        name = self._free_name(_slug(draft.name) or _slug(title) or f"article-{fingerprint[:6]}")
        header = {
            "id": name,
            "title": title[: texts.MAX_TITLE],
            "source": draft.url or Path(draft.origin).name,
            "fingerprint": fingerprint,
            "review": "; ".join(review),
        }
        text = Text(self._folder / f"{name}.txt", header, draft.sentences)
        write_whole(text.path, texts.render(header, text.sentences, draft.left_out).encode())
        self._index(text)
        return text

    def _index(self, text: Text) -> None:
        self._taken |= {text.id, text.path.stem.lower()}
        self._by_origin[text.header.get("fingerprint", "")] = text
        for sentence in _distinct(text.sentences):
            self._by_sentence[sentence].append(text)

    def _overlaps(self, draft: Draft) -> list[str]:
        ours = _distinct(draft.sentences)
        holders = [text for sentence in sorted(ours) for text in self._by_sentence.get(sentence, ())]
        for name, shared in Counter(text.id for text in holders).most_common(1):
            other = next(text for text in holders if text.id == name)
            sizes = len(ours), len(_distinct(other.sentences))
            if shared >= _SAME * max(sizes):
                raise _duplicate(draft, other)
            if shared >= _OVERLAP * min(sizes):
                return [f"shares {shared} sentences with {name}"]
        return []

    def _free_name(self, slug: str) -> str:
        names = (slug, *(f"{slug}-{number}" for number in range(2, len(self._taken) + 3)))
        return next(name for name in names if name not in self._taken)


def _duplicate(draft: Draft, twin: Text) -> InputError:
    return InputError(
        f"{draft.origin}: a duplicate of texts/{twin.path.name}, which is kept as it is. "
        "To start that article afresh, delete its file first."
    )


def _distinct(sentences: Iterable[str]) -> set[str]:
    return set(map(letters, sentences))


def _slug(name: str) -> str:
    """Empty where it would be unreadable, a number or NA to a spreadsheet, or a device (CON) to Windows."""
    plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    words: Sequence[str] = re.findall("[a-z0-9]+", plain.replace("'", ""))
    slug = "-".join(shorten(" ".join(words), _SLUG_CHARACTERS, placeholder="").split())
    unfit = r"[\d-]*|\d+e\d+|[0-9a-f-]{16,}|na|nan|null|none|inf|true|false|con|prn|aux|nul|(?:com|lpt)\d"
    return "" if re.fullmatch(unfit, slug) else slug
