"""A draft is an article that has been split into sentences, and not yet written to the study's texts/."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from articles.attribution import Attribution
from articles.ingest import boilerplate, prose, splitting
from articles.ingest.boilerplate import Verdict
from articles.texts import MAX_SENTENCE, MAX_SENTENCES, MIN_SENTENCES, tidy
from hare_core.errors import InputError

_HEADLINE_CHARACTERS = 200
# Text in another alphabet that is wrongly read as Windows-1252 comes out as whole words of accented letters.
_WRONG_CODE_PAGE = re.compile("[\xa1-\xff]{6}")


@dataclass(frozen=True)
class Draft:
    origin: str  # the address, file or row that it came from, for messages
    title: str
    sentences: tuple[str, ...]
    name: str = ""  # the id that its source suggests
    attribution: Attribution = field(default_factory=Attribution)
    review: tuple[str, ...] = ()  # reasons for the experimenter to read it before volunteers do
    left_out: tuple[tuple[int, str], ...] = ()  # lines that are not story, each with its position among `sentences`


def from_text(origin: str, title: str, text: str, language: str) -> Draft:
    """Returns the draft of running text. If `title` is empty, a headline on the first line becomes the title."""
    title, paragraphs = tidy(title), prose.paragraphs(text)
    if paragraphs[1:] and (paragraphs[0] == title or (not title and _is_headline(paragraphs[0]))):
        title, *paragraphs = paragraphs
    return from_paragraphs(origin, title, boilerplate.mark_story(paragraphs), language)


def from_paragraphs(origin: str, title: str, paragraphs: Iterable[tuple[str, Verdict]], language: str) -> Draft:
    """Returns the draft of the paragraphs. Those that are not story go into `left_out`."""
    sentences: list[str] = []
    left_out: list[tuple[int, str]] = []
    n_doubtful = 0
    for paragraph, verdict in paragraphs:
        lines = _clean_sentences(islice(splitting.split_paragraph(paragraph, language), MAX_SENTENCES + 1))
        if verdict is Verdict.STORY:
            sentences += lines
            _check_count(origin, sentences)
        else:
            left_out += [(len(sentences), line) for line in lines]
            n_doubtful += len(lines) if verdict is Verdict.DOUBTFUL else 0
    review = (f"lines left out: {n_doubtful}",) if n_doubtful else ()
    return Draft(origin, title, tuple(sentences), review=review, left_out=tuple(left_out))


def from_sentences(origin: str, title: str, sentences: Sequence[str]) -> Draft:
    """Returns the draft of a text that is already split."""
    return Draft(origin, tidy(title), _clean_sentences(sentences))


def _clean_sentences(sentences: Iterable[str]) -> tuple[str, ...]:
    """Returns the non-empty sentences, tidied and without a leading "# ", which marks a comment in texts/."""
    return tuple(filter(None, (re.sub(r"^(?:#(?: |$))+", "", tidy(sentence)) for sentence in sentences)))


def check(draft: Draft) -> None:
    """Raises InputError if the draft is garbled, too short or too long."""
    count = len(draft.sentences)
    if sum(bool(_WRONG_CODE_PAGE.search(sentence)) for sentence in draft.sentences) > count / 2:
        raise InputError(f"{draft.origin}: its letters are garbled by an unknown encoding. Save it as UTF-8.")
    _check_count(draft.origin, draft.sentences)
    for sentence in draft.sentences:
        if len(sentence) > MAX_SENTENCE:
            raise InputError(
                f"{draft.origin}: the sentence “{sentence[:40]}…” is too long; the limit is "
                f"{MAX_SENTENCE:,} characters. Break it up."
            )
    if count < MIN_SENTENCES:
        raise InputError(
            f"{draft.origin}: too short, with {count} of the {MIN_SENTENCES} sentences needed. Give the full text."
        )


def _check_count(origin: str, sentences: Sequence[str]) -> None:
    if len(sentences) > MAX_SENTENCES:
        raise InputError(f"{origin}: too long; the limit is {MAX_SENTENCES:,} sentences. Shorten it.")


def _is_headline(line: str) -> bool:
    if line.endswith(("?", "!")):
        return boilerplate.is_heading(line.rstrip("?!")) and ". " not in line
    return len(line) <= _HEADLINE_CHARACTERS and not (splitting.ends_a_sentence(line) or line[-1] in ":,")
