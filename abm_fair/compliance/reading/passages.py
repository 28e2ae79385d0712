"""A document cut into sentences, with each item of a list joined to the words that open it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from abm_fair.compliance.rules import one_line
from abm_fair.errors import InputError
from abm_fair.settings.files import read_text

MOST_CHARACTERS = 5_000_000
MOST_PAGES = 2_000
MOST_PASSAGE = 4_000
"""A sentence longer than this many characters is read in parts."""
_DEEPEST = 6

_LABEL = r"\((?:\d{1,3}[a-zA-Z]?|[a-zA-Z]{1,2}|[ivxIVX]{1,5})\)"
_MARKER = re.compile(rf"(?:{_LABEL}|(?:\d{{1,3}}|[a-z])[.)](?= )|[-*+•▪◦\u2013](?= ))")
_SHORT = r"Mrs|Abs|Art|art|Sec|sec|Inc|seq|Nos|Pub|vgl|bzw|gem|etc|par|Reg"
_BREAK = re.compile(
    rf"(?:(?<=[:;.—\u2013])|(?<=--)|(?<=[;,] or)|(?<=[;,] and)|(?<=[;,] oder)) ?(?={_LABEL} ?[\w(])"
    r"|(?<=[:;]) (?=(?:\d{1,2}|[a-z])[.)] )"
    rf"|(?:(?<=[.?!])|(?<=[.?!][\"”)]))(?<!\b[A-Za-z]\.)(?<!\b(?:{_SHORT})\.)"
    r"(?<!\b(?:No|Nr|Mr|Ms|Dr|St|vs|cf)\.)(?<!^\d\.)(?<!^\d\d\.)(?<![:;] \d\.) "
    r"(?=[\"“(]?[A-ZÄÖÜÉ§])"
)
_OPEN = re.compile(r"(?:[:—\u2013-]|\w)$")
_JOINED = re.compile(r"(?:;|[;,] (?:or|and|oder|und))$")


class Passage(NamedTuple):
    lead_in: str
    text: str

    @property
    def whole(self) -> str:
        return f"{self.lead_in} {self.text}".strip()


def read_document(path: Path) -> str:
    """Return the text of a plain, Markdown or PDF file."""
    if path.suffix.lower() != ".pdf" or not path.is_file():
        return read_text(path)
    from pypdf import PdfReader
    from pypdf.errors import PyPdfError

    try:
        pages = PdfReader(path).pages
        if len(pages) > MOST_PAGES:
            raise InputError(f"{path} is over the limit of {MOST_PAGES:,} pages. Split it.")
        text = "\n".join(page.extract_text() for page in pages)
    except PyPdfError as error:
        raise InputError(f"Cannot read {path} as a PDF: {error}. Save it as text.") from None
    if not text.strip():
        raise InputError(f"{path} has no text. If it is a scan, run it through OCR first.")
    return text


def passages(document: str) -> Iterator[Passage]:
    """Yield each sentence or item. A lead-in comes only with its items."""
    if len(document) > MOST_CHARACTERS:
        raise InputError(f"The document is over the limit of {MOST_CHARACTERS:,} characters.")
    pieces = list(_pieces(document))
    opened: list[tuple[str, str]] = []  # The style of a list's markers, and its lead-in.
    for (style, text), (next_style, _) in zip(pieces, [*pieces[1:], ("", "")], strict=False):
        styles = [each for each, _ in opened]
        del opened[styles.index(style) + 1 if style in styles else 0 :]
        if style and not opened:
            opened.append((style, ""))
        starts_list = next_style not in ("", style, *(each for each, _ in opened))
        leads = _OPEN.search(text) and not _JOINED.search(text) and len(opened) < _DEEPEST
        if starts_list and leads:
            opened.append((next_style, text))
        else:
            yield Passage(" ".join(lead_in for _, lead_in in opened if lead_in), text)
            if starts_list and opened and len(opened) < _DEEPEST:
                opened.append((next_style, ""))


def _pieces(document: str) -> Iterator[tuple[str, str]]:
    """Yield the style of each piece's marker, which is empty for plain prose, and its text."""
    last = ""
    for indent, block in _blocks(document):
        found: list[tuple[str, list[str]]] = []
        styles = set()
        for piece in filter(None, _BREAK.split(block)):
            marker = _MARKER.match(piece)
            style = _style(marker[0], last, indent) if marker else ""
            if marker:
                last = marker[0]
                piece = piece if marker[0][-1] in ".)" else piece[2:]
            if marker and found and style not in styles and _JOINED.search(found[-1][1][-1]):
                found[-1][1].append(piece)  # Its list began in mid-sentence, and stays whole.
            else:
                found.append((style, [piece]))
                styles.add(style)
        for style, parts in found:
            piece = " ".join(parts)
            for start in range(0, len(piece), MOST_PASSAGE):
                yield style, piece[start : start + MOST_PASSAGE]


def _blocks(document: str) -> Iterator[tuple[int, str]]:
    """Yield each paragraph or item on one line, with its indent and without its markup."""
    document = re.sub(r"(?<=[a-zäöü])[-\u00ad]\r?\n(?=[a-zäöü])|\u00ad", "", document)
    document = re.sub(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)", r"\1", document)
    lines: list[str] = []
    indent, gap = 0, False
    for raw in document.splitlines():
        line = one_line(re.sub(r"^[> ]*>|\*\*|`|(?<!\S)[*_]+(?=\w)|(?<=\S)[*_](?!\w)", "", raw))
        if not line or line.startswith("#"):
            gap = True
            if not (line := line.lstrip("# ")):
                continue
            line += "" if line[-1] in ".:?" else "."
        carries_on = lines and (lines[-1][-1] in ":—," or line[0].islower())
        if lines and (_MARKER.match(line) or (gap and not carries_on)):
            yield indent, " ".join(lines)
            lines = []
        if not lines:
            indent = len(raw) - len(raw.lstrip())
        lines.append(line)
        gap = raw.startswith("#")
    if lines:
        yield indent, " ".join(lines)


def _style(marker: str, last: str, indent: int) -> str:
    """Return what the markers of one list share. After (h), (i) is a letter and no numeral."""
    label, before = marker.strip("()."), last.strip("().")
    if not label.isalnum():
        return f"bullet {indent}"
    follows = len(label) == len(before) == 1 and ord(label) == ord(before) + 1
    if label[0].isdigit():
        kind = "1"
    else:
        kind = "i" if re.fullmatch("[ivx]+", label.lower()) and not follows else "a"
    return marker.replace(label, kind.upper() if label.isupper() else kind)
