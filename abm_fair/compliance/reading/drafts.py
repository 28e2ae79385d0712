"""From a document's sentences to draft rules."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from abm_fair.compliance.reading.cues import CUES
from abm_fair.compliance.reading.passages import Passage, passages
from abm_fair.compliance.rules import Effect, Rule, Rulebook
from abm_fair.compliance.vocabulary import Lexicon, Mention, Vocabulary, extended, fold

_REACH = 400
"""How many characters back a cue may begin, across a colon."""
_FRACTIONS = {
    r"four.fifths?|vier funftel|eighty per ?cent": 0.8,
    r"nine.tenths|ninety per ?cent": 0.9,
    r"three.(?:quarters|fourths)|seventy.five per ?cent": 0.75,
    r"two.thirds": 2 / 3,
    r"(?:than|least|below) (?:one.)?half": 0.5,
}
_NUMBER = re.compile(
    r"\b(\d\d(?:\.\d+)?) ?(?:%|per ?cent|prozent)(?!age|punkt)|(?<![\d.])(0?[.,]\d+)|\b(\d)/(\d+)\b"
)


def read_rules(text: str) -> list[Rule]:
    """Return the rules that a text states, each with its `effect`, `attributes` and `sentence`."""
    return draft(text).rules


def draft(text: str, vocabulary: Path | None = None) -> Rulebook:
    """Return a document's rules, and the passages that name an attribute and gave none."""
    words = extended(vocabulary)
    lists = [list(items) for _, items in groupby(passages(text), lambda p: p.lead_in or object())]
    reader = _Reader(words, dict(_definitions(lists, words)))
    rules, review = list[Rule](), list[str]()
    for items in lists:
        alike: dict[str, list[tuple[Passage, Rule]]] = {}
        for passage in items:
            found = list(reader.rules(passage))
            for rule in found:
                key = rule.model_dump_json(exclude={"attributes"})
                alike.setdefault(key, []).append((passage, rule))
            if not found and reader.mentions(fold(passage.whole)):
                review.append(passage.whole)
        rules += map(_merged, alike.values())
    contents = {"draft": True, "vocabulary": vocabulary, "review": review, "rules": rules}
    return Rulebook.read(contents)


def _merged(found: list[tuple[Passage, Rule]]) -> Rule:
    """Make one rule of the items of a list that differ only in their attributes."""
    items = list(dict.fromkeys(passage.text for passage, _ in found))
    items[:-1] = [re.sub(r"(?<=\w)(?<! or)(?<! and)$", ";", item) for item in items[:-1]]
    attributes = sorted({name for _, rule in found for name in rule.attributes})
    sentence = Passage(found[0][0].lead_in, " ".join(items)).whole
    return found[0][1].model_copy(update={"attributes": attributes, "sentence": sentence})


def _definitions(lists: list[list[Passage]], words: Vocabulary) -> Iterator[tuple[str, list[str]]]:
    """Yield each term that the document defines as a list of attributes."""
    reader = _Reader(words, {})
    for items in lists:
        text = fold(" ".join([items[0].lead_in, *(item.text for item in items)])).strip()
        general, defined = CUES["term"].search(text), CUES["defines"].search(text[:300])
        if general and re.search(r"\b(?:are|is|means?|includes?)\b", text) and not _effect(text):
            term = general[0]
        elif defined and re.search(r"[\"“'\u2018]|\bterm\b", defined[0]):
            term = defined["term"]
        else:
            continue
        names = {each.label for each in reader.mentions(text)} & set(words.attributes)
        if names and not words.in_prose.find(term):
            yield _singular(term), sorted(names)


def _singular(term: str) -> str:
    return re.sub(
        r"(?<=ss)es$|(?<![siu])s$", "", re.sub("ies$", "y", term.replace("bases", "basis"))
    )


class _Reader:
    def __init__(self, words: Vocabulary, defined: Mapping[str, list[str]]) -> None:
        self.words, self.defined = words, defined
        self.terms = Lexicon((term, term) for term in defined)

    def mentions(self, text: str) -> list[Mention]:
        """Return the attributes and general terms in folded text, in order."""
        found = [each for each in self.words.in_prose.find(text) if each.label]
        sure = [
            each.label[0] != "?"
            or bool(CUES["ground"].search(text[max(0, each.start - 40) : each.start]))
            or _stands_alone(text, each)
            for each in found
        ]
        pairs = range(len(found) - 1)
        for left in [*pairs, *reversed(pairs)]:
            if CUES["listed"].fullmatch(text, found[left].end, found[left + 1].start):
                sure[left] = sure[left + 1] = sure[left] or sure[left + 1]
        named = [
            m._replace(label=m.label.lstrip("?")) for m, s in zip(found, sure, strict=True) if s
        ]
        terms = [Mention(_singular(term[0]), *term.span()) for term in CUES["term"].finditer(text)]
        return sorted({*named, *terms, *self.terms.find(text)}, key=lambda each: each.start)

    def rules(self, passage: Passage) -> Iterator[Rule]:
        if passage.text.rstrip("\"”') ").endswith("?"):
            return
        whole = fold(passage.whole)
        earlier = permitted = set[str]()  # A ban on what was just permitted is only its limit.
        for effect, clause in _statements(passage.whole):
            text = fold(clause)
            mentions = self.mentions(text)
            labels = {each.label for each in _outside_provisos(mentions, text, effect)}
            if CUES["age_limit"].search(text) and not CUES["unequal"].search(text):
                labels.discard("age")
            if effect == "forbid_use" and labels and labels <= permitted:
                continue
            if not labels and re.search(
                r"\b(?:it|such|that|these|this) (?:may|can|data|information)", text
            ):
                labels = earlier
            earlier, permitted = labels, labels if effect == "permit_use" else set()
            names = {name for label in labels for name in self.defined.get(label, [label])}
            attributes = sorted(names & set(self.words.attributes))
            if not effect or not names:
                continue
            if effect == "forbid_use" and len(names) < 3 and not CUES["treats"].search(whole):
                continue
            yield Rule(
                effect=effect,
                attributes=attributes,
                refers_to=None if attributes else min(names),
                exception=_exception(passage.whole, effect),
                **_standard(text) if effect == "forbid_disparity" else {},
            )


def _stands_alone(text: str, mention: Mention) -> bool:
    """Tell whether a term is a whole item of a list, or the subject of a short sentence."""
    before, after = text[max(0, mention.start - 8) : mention.start], text[mention.end :][:12]
    return bool(
        re.search(r"(?:^|[:;)—] ?)$", before)
        and re.match(r"[,;.]|$| (?:must|may|shall|is) ", after)
    )


def _clauses(sentence: str) -> list[tuple[Effect | None, str]]:
    """Cut a sentence where it turns to another effect, as at "but" or "except that"."""
    starts = [0, *(turn.end() for turn in CUES["turn"].finditer(sentence))]
    clauses: list[tuple[Effect | None, str]] = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        part = sentence[start:end]
        effect = _effect(fold(part))
        if not clauses or (effect not in (None, clauses[-1][0]) and clauses[-1][1][-1:] != ":"):
            clauses.append((effect, part))
        else:
            before, joined = clauses[-1][0], clauses[-1][1] + part
            clauses[-1] = before or effect or _effect(fold(joined[-_REACH:])), joined
    return clauses


def _effect(text: str) -> Effect | None:
    """Return what the first cue of a clause does. A denied ban outranks the ban inside it."""
    lifted, forbids, permits = (
        p.search(text) for p in (CUES["lifted"], CUES["forbids"], CUES["permits"])
    )
    if CUES["no_rule"].search(text):
        return None
    if lifted and (not forbids or lifted.start() < forbids.end()):
        return None if CUES["disparity"].search(text) else "permit_use"
    defined = CUES["defines"].search(text[:120])
    first = min((cue.start() for cue in (forbids, permits) if cue), default=len(text))
    if defined and defined.end() <= first and re.search(r"\bmeans?\b|\bterm", defined[0]):
        return _effect(text[defined.end() :]) if text.startswith(" that ", defined.end()) else None
    if CUES["disparity"].search(text) and CUES["standard"].search(text) and not forbids:
        return "forbid_disparity"
    if not forbids and not permits:
        forbids = CUES["item"].match(text)
    if forbids and (not permits or forbids.start() < permits.end()):
        return "forbid_use"
    return "permit_use" if permits else None


def _statements(sentence: str) -> Iterator[tuple[Effect | None, str]]:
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


def _outside_provisos(mentions: list[Mention], text: str, effect: Effect | None) -> list[Mention]:
    """Drop what a rule names only in its proviso, as age in "race, unless age is in doubt"."""
    limits = [CUES["proviso"], CUES["aside"]] if effect == "permit_use" else [CUES["carves_out"]]
    carved = [found.start() for cue in limits for found in cue.finditer(text)]
    spans = [(at, at + len(re.split(r"[);]|, (?=on |because )", text[at:])[0])) for at in carved]
    if mentions and not text[: mentions[0].start].endswith("other than "):
        spans = [span for span in spans if mentions[0].start < span[0]]
    return [m for m in mentions if not any(start <= m.start < end for start, end in spans)]


def _exception(sentence: str, effect: Effect) -> str | None:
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


def _standard(text: str) -> dict[str, Any]:
    """Return what a clause about disparity compares, and how unequal that may be."""
    points = re.search(r"(?<![\d.])(\d\d?(?:\.\d+)?) ?(?:percentage points?|prozentpunkt)", text)
    return {
        "threshold": _threshold(text),
        "tolerance": points and float(points[1]) / 100,
        "compares": "errors" if CUES["errors"].search(text) else None,
    }


def _threshold(text: str) -> float | None:
    """Return the least ratio that a clause states. "Within 10%" is a ratio of 0.9."""
    for pattern, ratio in _FRACTIONS.items():
        if re.search(pattern, text):
            return ratio
    for percent, decimal, top, bottom in _NUMBER.findall(text):
        if percent:
            ratio = float(percent) / 100
            ratio = 1 - ratio if ratio < 0.5 else ratio
        else:
            ratio = float(decimal.replace(",", ".")) if decimal else int(top) / (int(bottom) or 1)
        if 0.5 <= ratio <= 1:
            return round(ratio, 6)
    return None
