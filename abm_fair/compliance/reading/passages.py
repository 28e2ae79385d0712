"""A document cut into sentences, with each item of a list joined to the words that open it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from abm_fair.compliance.rules import one_line
from abm_fair.errors import InputError

MOST_CHARACTERS = 5_000_000
MOST_PASSAGE = 4_000
"""A sentence longer than this many characters is read in parts."""
_DEEPEST = 6

_LABEL = r"\((?:\d{1,3}[a-zA-Z]?|[a-zA-Z]{1,2}|[ivxIVX]{1,5})\)"
_CLAUSE = r"\d{1,3}(?:\.\d{1,3}){1,5}"
_CAPITAL = r"[\"“(]?[A-ZÄÖÜÉ§]"
_MARKER = re.compile(
    rf"{_LABEL}|{_CLAUSE}(?= {_CAPITAL})|(?:(?:\d{{1,3}}|[a-z])[.)]|[-*+•▪◦\u2013])(?= )"
)
_MARKUP = re.compile(
    rf"^[> ]*>|\*\*|`|(?<!\S)[*_]+(?=\w)|(?<=\S)[*_](?!\w)|^\s*({_CLAUSE})\.(?=\s)"
)
"""Markdown's marks, and the point after the number of a clause."""
_SHORT = r"Mrs|Abs|Art|art|Sec|sec|Inc|seq|Nos|Pub|vgl|bzw|gem|etc|par|Reg"
_BREAK = re.compile(
    rf"(?:(?<=[:;.—\u2013])|(?<=--)|(?<=[;,] or)|(?<=[;,] and)|(?<=[;,] oder)) ?(?={_LABEL} ?[\w(])"
    r"|(?<=[:;]) (?=(?:\d{1,2}|[a-z])[.)] )"
    rf"|(?:(?<=[.?!])|(?<=[.?!][\"”)]))(?<!\b[A-Za-z]\.)(?<!\b(?:{_SHORT})\.)"
    r"(?<!\b(?:No|Nr|Mr|Ms|Dr|St|vs|cf)\.)(?<!^\d\.)(?<!^\d\d\.)(?<![:;] \d\.) "
    rf"(?=(?:{_CLAUSE} )?{_CAPITAL})"
)
_JOINED = re.compile(r"(?:;|[;,] (?:or|and|oder|und))$")


class Passage(NamedTuple):
    lead_in: str
    text: str

    @property
    def whole(self) -> str:
        return f"{self.lead_in} {self.text}".strip()


def passages(document: str) -> Iterator[Passage]:
    """Yield each sentence or item. A lead-in comes only with its items."""
    if len(document) > MOST_CHARACTERS:
        raise InputError(
            f"The document is over the limit of {MOST_CHARACTERS:,} characters. Split it."
        )
    pieces = list(_pieces(document))
    opened: list[tuple[str, str]] = []  # The style of a list's markers, and its lead-in.
    for (style, text), (next_style, _) in zip(pieces, [*pieces[1:], ("", "")], strict=False):
        styles = [each for each, _ in opened]
        del opened[styles.index(style) + 1 if style in styles else 0 :]
        if style and not opened:
            opened.append((style, ""))
        starts_list = next_style not in ("", style, *(each for each, _ in opened))
        if starts_list and _leads(text, next_style) and len(opened) < _DEEPEST:
            opened.append((next_style, text))
        else:
            yield Passage(" ".join(lead_in for _, lead_in in opened if lead_in), text)
            if starts_list and opened and len(opened) < _DEEPEST:
                opened.append((next_style, ""))


def _leads(text: str, style: str) -> bool:
    """Tell whether a text opens a list. Bare words above numbered clauses are only a heading."""
    bare = text[-1].isalnum() and not style.startswith("clause") and not _JOINED.search(text)
    return bare or text[-1] in ":—\u2013-"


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
                piece = piece[2:] if style.startswith("bullet") else piece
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
        line = one_line(_MARKUP.sub(r"\1", raw.replace("|", " ")))
        if line.startswith("#") and (line := line.lstrip("# ")):
            line += "" if line[-1] in ".:?" else "."
        apart = not line or raw.lstrip().startswith(("#", "|"))
        if line and lines and _starts_block(lines[-1], line, gap or apart):
            yield indent, " ".join(lines)
            lines = []
        if line:
            indent = indent if lines else len(raw) - len(raw.lstrip())
            lines.append(line)
        gap = apart
    if lines:
        yield indent, " ".join(lines)


def _starts_block(last: str, line: str, gap: bool) -> bool:
    """Tell a new paragraph or item from a wrapped line, which never follows a far shorter one."""
    carries_on = last[-1] in ":—," or line[0].islower()
    return bool(_MARKER.match(line)) or (not carries_on and (gap or 2 * len(last) < len(line)))


def _style(marker: str, last: str, indent: int) -> str:
    """Return what the markers of one list share. After (h), (i) is a letter and no numeral."""
    label, before = marker.strip("()."), last.strip("().")
    if "." in label:
        return f"clause {label.count('.')}"
    if not label.isalnum():
        return f"bullet {indent}"
    follows = len(label) == len(before) == 1 and ord(label) == ord(before) + 1
    if label[0].isdigit():
        kind = "1"
    else:
        kind = "i" if re.fullmatch("[ivx]+", label.lower()) and not follows else "a"
    return marker.replace(label, kind.upper() if label.isupper() else kind)
