"""Writes drafts as files in a study's texts/, refusing duplicates. An existing file is never overwritten."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import shorten

from articles import texts
from articles.files import write_atomically
from articles.folder import read_texts
from articles.ingest import drafts
from articles.ingest.drafts import Draft
from articles.ingest.splitting import letters
from articles.texts import Text
from hare_core.errors import InputError

_DUPLICATE_SHARE = 0.9  # two articles are duplicates if they share this much of the longer one's sentences
_OVERLAP_SHARE = 0.5  # a draft is flagged for review if they share this much of the shorter one's
_SLUG_CHARACTERS = 32


class TextFolder:
    """A study's texts/ folder, indexed by fingerprint and by sentence so that duplicates can be found."""

    def __init__(self, study: Path) -> None:
        self._folder = study / "texts"
        self._used_names = {path.stem.lower() for path in self._folder.glob("*")}
        self._by_fingerprint: dict[str, Text] = {}
        self._by_sentence: defaultdict[str, list[Text]] = defaultdict(list)
        for text in read_texts(study)[0]:
            self._index(text)

    def add_all(self, found: Iterable[Draft | InputError]) -> tuple[set[str], list[InputError]]:
        """Adds each draft. Returns the ids of those that were added, and the errors of the rest."""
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
        """Writes the draft under an unused id, and returns it. Raises InputError if it is invalid or a duplicate."""
        drafts.check(draft)
        # The fingerprint is a hash of the text as it arrived, so a second copy is recognised even after edits.
        fingerprint = hashlib.sha256(" ".join(map(letters, draft.sentences)).encode()).hexdigest()[:12]
        if existing := self._by_fingerprint.get(fingerprint):
            raise _duplicate_error(draft, existing)
        review = [*draft.review, *self._overlaps(draft)]
        title = draft.title
        if not title:
            title = shorten(draft.sentences[0], 60, placeholder="…").rstrip("…") or draft.sentences[0][:30]
            review.append("no title")
        name = self._free_name(_slug(draft.name) or _slug(title) or f"article-{fingerprint[:6]}")
        fields = {
            "id": name,
            "title": title[: texts.MAX_TITLE],
            "source": draft.attribution.url or Path(draft.origin).name,
            "license": draft.attribution.license,
            "credit": draft.attribution.credit,
            "fingerprint": fingerprint,
            "review": "; ".join(review),
        }
        header = {key: value for key, value in fields.items() if value}
        text = Text(self._folder / f"{name}.txt", header, draft.sentences)
        write_atomically(text.path, texts.render(header, text.sentences, draft.left_out).encode())
        self._index(text)
        return text

    def _index(self, text: Text) -> None:
        self._used_names |= {text.id, text.path.stem.lower()}
        self._by_fingerprint[text.header.get("fingerprint", "")] = text
        for sentence in _distinct(text.sentences):
            self._by_sentence[sentence].append(text)

    def _overlaps(self, draft: Draft) -> list[str]:
        """Returns a review note if the draft shares many sentences with a text. Raises InputError for a duplicate."""
        ours = _distinct(draft.sentences)
        holders = [text for sentence in sorted(ours) for text in self._by_sentence.get(sentence, ())]
        for name, shared in Counter(text.id for text in holders).most_common(1):
            other = next(text for text in holders if text.id == name)
            sizes = len(ours), len(_distinct(other.sentences))
            if shared >= _DUPLICATE_SHARE * max(sizes):
                raise _duplicate_error(draft, other)
            if shared >= _OVERLAP_SHARE * min(sizes):
                return [f"shares {shared} sentences with {name}"]
        return []

    def _free_name(self, slug: str) -> str:
        names = (slug, *(f"{slug}-{number}" for number in range(2, len(self._used_names) + 3)))
        return next(name for name in names if name not in self._used_names)


def _duplicate_error(draft: Draft, existing: Text) -> InputError:
    return InputError(
        f"{draft.origin}: a duplicate of texts/{existing.path.name}, which is kept as it is. "
        "To start that article afresh, delete its file first."
    )


def _distinct(sentences: Iterable[str]) -> set[str]:
    return set(map(letters, sentences))


def _slug(name: str) -> str:
    """Returns an id made from `name`, or "" if that id would be unsuitable.

    An id is unsuitable if it looks like a hash, if a spreadsheet would read it as a number or a missing value, or if
    Windows reserves it for a device (such as CON).
    """
    plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    words: Sequence[str] = re.findall("[a-z0-9]+", plain.replace("'", ""))
    slug = "-".join(shorten(" ".join(words), _SLUG_CHARACTERS, placeholder="").split())
    unsuitable = r"[\d-]*|\d+e\d+|[0-9a-f-]{16,}|na|nan|null|none|inf|true|false|con|prn|aux|nul|(?:com|lpt)\d"
    return "" if re.fullmatch(unsuitable, slug) else slug
