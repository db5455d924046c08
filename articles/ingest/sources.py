"""Reads the sources given to `hare add` (web addresses, files, lists of links and folders) into drafts.

Local sources are read first, and the links found in them are then downloaded together. A source that fails gives an
InputError in place of its draft, so that it does not stop the others.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from w3lib.encoding import html_to_unicode

from articles import texts
from articles.attribution import Attribution, public_address
from articles.files import decode, read_bytes
from articles.folder import is_hidden
from articles.ingest import drafts, markdown, tables
from articles.ingest.drafts import Draft
from hare_core.errors import InputError

if TYPE_CHECKING:
    from articles.ingest.fetching import Download

MAX_ARTICLES = 2_000

_PAGES = (".html", ".htm", ".xhtml")
_MARKDOWN = (".md", ".markdown")
_READABLE = (".txt", *_PAGES, *_MARKDOWN, *tables.CSV, *tables.JSON_LINES)
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".epub", ".mht", ".mhtml", ".webarchive")
_URL = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
_LISTED_URL = re.compile(
    rf"(?:[-*•] |\d+[.)] )?(?:(\[[^\]]*\]\()|[<\"])?(?P<url>{_URL.pattern}?)(?(1)\)|[>\"]?)[,;]?(?:\s+#.*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Link:
    """A page that is yet to be downloaded, with the title, id and attribution that a table gave it, if any."""

    url: str
    title: str = ""
    name: str = ""
    attribution: Attribution = field(default_factory=Attribution)


Found = Draft | Link | InputError


def read_sources(
    sources: Sequence[str],
    study: Path,
    language: str,
    timeout: float,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Draft | InputError]:
    """Returns, in the order given, a draft of each article or the error that prevented it."""
    found: list[Found] = []
    for source in sources:
        for item in _read_source(source.strip(), study, language):
            found.append(item)
            if len(found) > MAX_ARTICLES:
                raise InputError(f"{source}: over the limit of {MAX_ARTICLES:,} articles at a time. Give fewer.")
    urls = list(dict.fromkeys(item.url for item in found if isinstance(item, Link)))
    fetched = dict(zip(urls, _fetch(urls, language, timeout, progress), strict=True)) if urls else {}
    return [_with_link_details(item, fetched[item.url]) if isinstance(item, Link) else item for item in found]


def _fetch(
    urls: Sequence[str], language: str, timeout: float, progress: Callable[[int, int], None]
) -> list[Draft | InputError]:
    from articles.ingest.fetching import fetch_all

    def read(download: "Download") -> Draft:
        _refuse_pdf(download.data, download.url)
        _, content = html_to_unicode(download.content_type, download.data, url=download.url)
        kind = download.content_type.partition(";")[0].strip().lower()
        if kind in ("text/plain", "text/markdown") and not _is_html(content):
            return _read_prose(content, download.url, kind == "text/markdown", language)
        return _read_page(content, download.url, language)

    return fetch_all(urls, timeout, read, lambda done: progress(done, len(urls)))


def _with_link_details(link: Link, page: Draft | InputError) -> Draft | InputError:
    """Returns the downloaded page's draft with the link's details, which take precedence. An error is passed on."""
    if isinstance(page, InputError):
        return page
    attribution = link.attribution._replace(url=public_address(link.url)).completed_by(page.attribution)
    return replace(page, title=texts.tidy(link.title) or page.title, name=link.name, attribution=attribution)


def _link(address: str) -> Link:
    return Link(f"https://{address}" if address.lower().startswith("www.") else address)


def _read_source(source: str, study: Path, language: str) -> Iterator[Found]:
    if _URL.match(source) and ("://" in source or not Path(source).exists()):
        yield _link(source)
        return
    try:
        files = _list_files(Path(source).expanduser(), study)
    except InputError as error:
        yield error
        return
    except OSError as error:
        yield InputError(f"{source}: cannot be read ({error.strerror}). Check the path.")
        return
    for path in files:
        try:
            yield from _read_file(path, language)
        except InputError as error:
            yield error


def _list_files(path: Path, study: Path) -> list[Path]:
    """Returns the files that a path, a folder or a wildcard pattern stands for."""
    if path.is_dir():
        files = [file for file in _walk(path) if file.suffix.lower() in _READABLE + _WORKBOOKS + _DOCUMENTS]
        if not files:
            raise InputError(f"{path}: no articles in this folder. Give it .txt, .md, .html, .csv or .jsonl files.")
    elif path.exists():
        files = [path]
    elif not (files := sorted(path.parent.glob(path.name))):  # Windows shells leave *.txt to the program
        raise InputError(f"{path}: no such file or folder. Check the path; a web address starts with https://.")
    study_texts = (study / "texts").resolve()  # these are in the study already, and are prepared in any case
    return [file for file in files if file.resolve().parent != study_texts]


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if is_hidden(path):
            continue
        if not path.is_dir():
            yield path
        elif not (path.is_symlink() or _is_page_assets(path)):
            yield from _walk(path)


def _is_page_assets(folder: Path) -> bool:
    """Returns whether this is NAME_files, the folder in which a browser saves the frames and images of NAME.html."""
    page = folder.name.removesuffix("_files")
    return page != folder.name and any((folder.parent / f"{page}{suffix}").exists() for suffix in _PAGES)


def _read_file(path: Path, language: str) -> Iterable[Found]:
    """Returns the drafts or links in one file, whose format is told from its suffix and its content."""
    suffix, origin = path.suffix.lower(), str(path)
    if suffix in tables.CSV + tables.JSON_LINES:
        return (_read_row(row, language) for row in tables.scan_records(path, language))
    if suffix in _WORKBOOKS:
        raise InputError(f"{path}: a workbook cannot be read. Save the sheet as CSV and add that.")
    data = read_bytes(path)
    _refuse_pdf(data, origin)
    if suffix in _DOCUMENTS or data.startswith(rb"{\rtf"):
        raise InputError(f"{path}: this kind of document cannot be read. Save it as plain text (.txt).")
    content = html_to_unicode(None, data)[1] if suffix in _PAGES else decode(data, origin, language)
    if suffix in _PAGES or _is_html(content):
        draft = _read_page(content, origin, language)
    elif links := _read_links(content, path):
        return links
    elif texts.has_header(content):
        text = texts.parse(content, path)
        draft = Draft(origin, text.title, text.sentences, name=text.id, attribution=text.attribution)
    else:
        draft = _read_prose(content, origin, suffix in _MARKDOWN, language)
    stem = texts.tidy(re.sub("[-_]", " ", path.stem))
    return [replace(draft, title=draft.title or stem[:1].upper() + stem[1:])]


def _read_row(row: tables.Record | InputError, language: str) -> Found:
    if isinstance(row, InputError):
        return row
    if row.sentences:
        draft = drafts.from_sentences(row.origin, row.title, row.sentences)
    elif _URL.fullmatch(address := row.text or row.url):
        return replace(_link(address), title=row.title, name=row.id, attribution=row.attribution)
    elif not row.text:
        return InputError(f"{row.origin}: no text, and {row.url!r} is no web address. Start it with https://.")
    else:
        try:
            draft = drafts.from_text(row.origin, row.title, row.text, language)
        except InputError as error:
            return InputError(*error.problems)  # without its traceback, which holds the text
    return replace(draft, name=row.id, attribution=row.attribution)


def _read_links(content: str, path: Path) -> list[Found]:
    """Returns the links if at least half of the file's lines are links, or else an empty list.

    A list of links may have a title on its first line, and # comments. Any other line gives an error.
    """
    texts.check_length(str(path), content)
    numbered = enumerate(map(str.strip, content.split("\n")), start=1)
    lines = [(n, _LISTED_URL.fullmatch(line)) for n, line in numbered if line and not line.startswith("#")]
    if 2 * sum(bool(listed) for _, listed in lines) < len(lines):
        return []
    return [
        _link(listed["url"]) if listed else InputError(f"{path}:{n}: not a web address. Mend it, or put # before it.")
        for n, listed in lines
        if listed or n != lines[0][0]
    ]


def _read_prose(content: str, origin: str, is_markdown: bool, language: str) -> Draft:
    texts.check_length(origin, content)
    header, text = markdown.split_front_matter(content) if is_markdown else texts.split_header(content)
    title = header.get("title", "")
    if is_markdown:
        title, text = markdown.title_and_text(text, title)
    return replace(drafts.from_text(origin, title, text, language), attribution=Attribution.from_fields(header))


def _read_page(html: str, origin: str, language: str) -> Draft:
    from articles.ingest.pages.extraction import extract  # takes a second to import, and only pages need it

    return extract(html, origin, language)


def _is_html(content: str) -> bool:
    return bool(re.match(r"\s*<(?:!doctype html|html)", content, re.IGNORECASE))


def _refuse_pdf(data: bytes, origin: str) -> None:
    if data.startswith(b"%PDF") or origin.lower().endswith(".pdf"):
        raise InputError(f"{origin}: this is a PDF, which cannot be read. Paste its text into a .txt file.")
