"""Which of a system's fields the rules bear on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from abm_fair.compliance.fields.evidence import MOST_VALUES, Match, match_field
from abm_fair.compliance.fields.sources import Codebook, Data, read_codebook, read_data
from abm_fair.compliance.rules import NOTHING, Rulebook, Rules
from abm_fair.errors import InputError
from abm_fair.logs.spelling import column_key
from abm_fair.settings.files import read_toml

_SAMPLE = 5_000
_COLUMNS = ["field", "attribute", "evidence", "read", "rules", "status"]


def map_fields(
    rules: Rules,
    data: Data | None = None,
    *,
    inputs: Sequence[str] | None = None,
    ontology: Mapping[str, str] | None = None,
    codebook: Codebook = None,
) -> pd.DataFrame:
    """Return each field with its attribute, whether the model reads it, and what the rules say.

    Without `inputs`, the model is assumed to read everything. For unstructured data, `ontology`
    gives each concept that is extracted, with its broader concept or "". With nothing to go on,
    the rows are the rules' attributes, for a person to confirm.
    """
    book = Rulebook.of(rules)
    if data is None and not inputs and not ontology:
        return _to_confirm(book)
    values = {} if data is None else samples(read_data(data))
    columns = {column_key(name): name for name in values}
    declared = [columns.get(column_key(name), name) for name in inputs or ()]
    fields = {name: values.get(name, []) for name in [*values, *(ontology or ()), *declared]}
    found = matches(book, fields, read_codebook(codebook))
    for concept in ontology or ():
        inherited = (matches(book, {c: ()}).get(c) for c in _broader(concept, ontology or {}))
        if concept not in found and (match := next(filter(None, inherited), None)):
            found[concept] = Match(match.attribute, "broader concept")
    rows = []
    for field in fields:
        attribute, evidence = found.get(field, (None, None))
        read = "yes" if field in [*declared, *(ontology or ())] else "no" if inputs else "assumed"
        bearing = [rule.id for rule in book.rules if attribute in rule.attributes]
        status = _status(book, field, attribute, read != "no")
        rows.append((field, attribute, evidence, read, ", ".join(bearing), status))
    return pd.DataFrame(rows, columns=_COLUMNS)


def samples(data: pd.DataFrame) -> dict[str, list[str]]:
    """Return the commonest values of each column, among rows spread evenly over the table."""
    if data.columns.has_duplicates:
        name = data.columns[data.columns.duplicated()][0]
        raise InputError(f"The data has two columns {name!r}. Rename one.")
    rows = data.iloc[:: max(1, len(data) // _SAMPLE)]
    return {
        str(name): list(column.dropna().astype("str").value_counts().index[:MOST_VALUES])
        for name, column in rows.items()
    }


def matches(
    book: Rulebook, fields: Mapping[str, Iterable[Any]], codebook: Mapping[str, str] | None = None
) -> dict[str, Match]:
    """Return the fields that are known to record something. The rule file has the last word."""
    confirmed = {column_key(field): attribute for field, attribute in book.fields.items()}
    described = {column_key(field): text for field, text in (codebook or {}).items()}
    found = {}
    for field, values in fields.items():
        if (key := column_key(field)) in confirmed:
            found[field] = Match(confirmed[key], "confirmed")
        elif match := match_field(field, values, book.words, described.get(key, "")):
            found[field] = match
    return found


def read_ontology(path: Path) -> dict[str, str]:
    """Read a TOML file whose keys are concepts, and whose lists and tables are narrower ones."""

    def narrower(broader: str, below: Any) -> Iterator[tuple[str, str]]:
        if isinstance(below, dict):
            for concept, rest in below.items():
                yield concept, broader
                yield from narrower(concept, rest)
        elif isinstance(below, list):
            for each in below:
                yield from narrower(broader, each)
        else:
            yield str(below), broader

    pairs = list(narrower("", read_toml(path)))
    return dict(pairs) | {concept: broader for concept, broader in pairs if broader}


def _broader(concept: str, ontology: Mapping[str, str]) -> Iterator[str]:
    seen = {concept, ""}
    while (concept := ontology.get(concept, "")) not in seen:
        seen.add(concept)
        yield concept


def _status(book: Rulebook, field: str, attribute: str | None, read: bool) -> str:
    if attribute is None:
        return "unreviewed"
    if attribute == NOTHING:
        return "reviewed"
    if book.bans(field, attribute):
        return "forbidden" if read else "withheld"
    if book.frees(field):
        return "permitted"
    compared = any(attribute in rule.attributes for rule in book.having("forbid_disparity"))
    return "outcomes checked" if compared else "no ban"


def _to_confirm(book: Rulebook) -> pd.DataFrame:
    bearing: dict[str, list[str]] = {}
    for rule in book.rules:
        for attribute in rule.attributes or [str(rule.refers_to)]:
            bearing.setdefault(attribute, []).append(rule.id)
    rows = [(None, a, None, "unknown", ", ".join(ids), "to confirm") for a, ids in bearing.items()]
    return pd.DataFrame(rows, columns=_COLUMNS)
