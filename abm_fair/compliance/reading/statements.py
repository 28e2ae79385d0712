"""What each part of a sentence does: forbid, permit or neither, and with what exception."""

import re
from collections.abc import Iterator

from abm_fair.compliance.lexicon import Mention, fold
from abm_fair.compliance.reading.cues import CUES
from abm_fair.compliance.rules import Effect

_REACH = 400
"""How many characters back a cue may begin, across a colon."""


def statements(sentence: str) -> Iterator[tuple[Effect | None, str]]:
    """Tell bans on outcomes from bans on use. One clause may hold both, joined by "or to"."""
    for effect, clause in _clauses(sentence):
        if effect != "forbid_use" or not CUES["disparity"].search(fold(clause)):
            yield effect, clause
            continue
        acts = re.split(r"(?<=\w),? or (?=to (?:use|consider)\b)", clause, maxsplit=1)
        for act in acts:
            yield "forbid_disparity" if CUES["disparity"].search(fold(act)) else effect, act
        if re.search(r"\b(?:purpose|intent\w*) or\b", clause):
            yield effect, clause


def _clauses(sentence: str) -> list[tuple[Effect | None, str]]:
    """Cut a sentence where it turns to another effect, as at "but" or "except that"."""
    starts = [0, *(turn.end() for turn in CUES["turn"].finditer(sentence))]
    clauses: list[tuple[Effect | None, str]] = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        part = sentence[start:end]
        effect = effect_of(fold(part))
        if not clauses or (effect not in (None, clauses[-1][0]) and clauses[-1][1][-1:] != ":"):
            clauses.append((effect, part))
        else:
            before, joined = clauses[-1][0], clauses[-1][1] + part
            clauses[-1] = before or effect or effect_of(fold(joined[-_REACH:])), joined
    return clauses


def effect_of(text: str) -> Effect | None:
    """Return what the first cue of a clause does. A denied ban outranks the ban inside it."""
    lifted, forbids, permits = (CUES[cue].search(text) for cue in ("lifted", "forbids", "permits"))
    if CUES["no_rule"].search(text):
        return None
    if lifted and (not forbids or lifted.start() < forbids.end()):
        return None if CUES["disparity"].search(text) else "permit_use"
    defined = CUES["defines"].search(text[:120])
    first = min((cue.start() for cue in (forbids, permits) if cue), default=len(text))
    if defined and defined.end() <= first and re.search(r"\bmeans?\b|\bterm", defined[0]):
        return (
            effect_of(text[defined.end() :]) if text.startswith(" that ", defined.end()) else None
        )
    if CUES["disparity"].search(text) and CUES["standard"].search(text) and not forbids:
        return "forbid_disparity"
    if not forbids and not permits:
        forbids = CUES["item"].match(text)
    if forbids and (not permits or forbids.start() < permits.end()):
        return "forbid_use"
    return "permit_use" if permits else None


def outside_provisos(mentions: list[Mention], text: str, effect: Effect | None) -> list[Mention]:
    """Drop what a rule names only in its proviso, as age in "race, unless age is in doubt"."""
    limits = [CUES["proviso"], CUES["aside"]] if effect == "permit_use" else [CUES["carves_out"]]
    carved = [found.start() for cue in limits for found in cue.finditer(text)]
    spans = [(at, at + len(re.split(r"[);]|, (?=on |because )", text[at:])[0])) for at in carved]
    if mentions and not text[: mentions[0].start].endswith("other than "):
        spans = [span for span in spans if mentions[0].start < span[0]]
    return [m for m in mentions if not any(start <= m.start < end for start, end in spans)]


def exception(sentence: str, effect: Effect) -> str | None:
    """Return the words from a proviso's cue to the end of its bracket, clause or sentence."""
    words = sentence.split(" ")
    text = " ".join(fold(word).replace(" ", "") for word in words)
    found = CUES["proviso"].search(text) or (
        effect == "permit_use" and CUES["condition"].search(text)
    )
    if not found:
        return None
    rest = " ".join(words[text.count(" ", 0, found.start()) :])
    if rest.startswith("("):
        return re.split(r"\)(?=[ ,;.]|$)", rest[1:])[0]
    opens = not re.search(r"\w{3}", text[: found.start()])
    return (rest.partition(", ")[0] if opens else rest).rstrip(".;, ")
