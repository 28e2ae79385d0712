"""From a document's sentences to draft rules."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from abm_fair.compliance.lexicon import fold
from abm_fair.compliance.reading.cues import CUES
from abm_fair.compliance.reading.mentions import Glossary
from abm_fair.compliance.reading.passages import Passage, passages
from abm_fair.compliance.reading.statements import exception, outside_provisos, statements
from abm_fair.compliance.reading.thresholds import standard
from abm_fair.compliance.rules import Rule, Rulebook
from abm_fair.compliance.vocabulary import Words, extended
from abm_fair.errors import InputError

_LIST_OF_GROUNDS = 3
"""So many attributes in a ban make it one on their use, whatever its verb."""


def read_rules(text: str) -> list[Rule]:
    """Return the rules that a text states, each with its `effect`, `attributes` and `sentence`."""
    if not isinstance(text, str):
        raise InputError(f"Give the text of the document, not a {type(text).__name__}.")
    return draft(text, {}).rules


def draft(text: str, vocabulary: Mapping[str, Words]) -> Rulebook:
    """Return a document's rules, and the passages that name an attribute and gave none."""
    lists = [list(items) for _, items in groupby(passages(text), lambda p: p.lead_in or object())]
    wholes = (" ".join([items[0].lead_in, *(item.text for item in items)]) for items in lists)
    glossary = Glossary(extended(vocabulary), (fold(whole).strip() for whole in wholes))
    rules, review = list[Rule](), list[str]()
    for items in lists:
        alike: dict[str, list[tuple[Passage, Rule]]] = {}
        for passage in items:
            found = list(_rules(passage.whole, glossary))
            for rule in found:
                key = rule.model_dump_json(exclude={"attributes"})
                alike.setdefault(key, []).append((passage, rule))
            if not found and glossary.mentions(fold(passage.whole)):
                review.append(passage.whole)
        rules += map(_merged, alike.values())
    contents = {"draft": True, "vocabulary": vocabulary, "review": review, "rules": rules}
    return Rulebook.read(contents)


def _rules(sentence: str, glossary: Glossary) -> Iterator[Rule]:
    if sentence.rstrip("\"”') ").endswith("?"):
        return
    treats = CUES["treats"].search(fold(sentence))
    earlier = permitted = set[str]()
    for effect, clause in statements(sentence):
        text = fold(clause)
        labels = {each.label for each in outside_provisos(glossary.mentions(text), text, effect)}
        if CUES["age_limit"].search(text) and not CUES["unequal"].search(text):
            labels.discard("age")
        if effect == "forbid_use" and labels and labels <= permitted:
            continue  # A ban on what was just permitted is only its limit.
        if not labels and CUES["refers_back"].search(text):
            labels = earlier
        earlier, permitted = labels, labels if effect == "permit_use" else set()
        attributes, terms = glossary.meanings(labels)
        needed = _LIST_OF_GROUNDS if effect == "forbid_use" and not treats else 1
        if effect and len(attributes) + len(terms) >= needed:
            yield Rule(
                effect=effect,
                attributes=attributes,
                refers_to=None if attributes else terms[0],
                exception=exception(sentence, effect),
                **standard(text) if effect == "forbid_disparity" else {},
            )


def _merged(found: list[tuple[Passage, Rule]]) -> Rule:
    """Make one rule of the items of a list that differ only in their attributes."""
    items = list(dict.fromkeys(passage.text for passage, _ in found))
    items[:-1] = [re.sub(r"(?<=\w)(?<! or)(?<! and)$", ";", item) for item in items[:-1]]
    attributes = sorted({name for _, rule in found for name in rule.attributes})
    sentence = Passage(found[0][0].lead_in, " ".join(items)).whole
    return found[0][1].model_copy(update={"attributes": attributes, "sentence": sentence})
