"""A user's data, codebook and ontology, from a file or as they are."""

from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from abm_fair.errors import InputError, unknown
from abm_fair.logs.spelling import NO_VALUE, column_key
from abm_fair.logs.tables import Table, read_table
from abm_fair.settings.files import read_toml

Data: TypeAlias = pd.DataFrame | str | PathLike[str]
Described = Mapping[str, str] | str | PathLike[str] | None
"""Names, each with a text: a codebook's description, or an ontology's broader concept."""


def read_data(data: Data) -> pd.DataFrame:
    """Return a table. In a file, a column is numbers or truths if every cell is, else text."""
    if isinstance(data, pd.DataFrame):
        return data.reset_index(drop=True)
    if not isinstance(data, str | PathLike):
        raise InputError(f"The data must be a DataFrame or a file, not {type(data).__name__}.")
    table = read_table(Path(data), None)
    return pd.DataFrame({name: _typed(table, name) for name in table.cells}).reset_index(drop=True)


def read_codebook(codebook: Described) -> Mapping[str, str]:
    """Return each field's description. A file has names in its first column, then descriptions."""
    if not isinstance(codebook, str | PathLike):
        return codebook or {}
    cells = read_table(Path(codebook), None).cells.fillna("")
    if cells.shape[1] < 2:
        raise InputError(f"{codebook} needs a column of field names and one of descriptions.")
    return {name: " ".join(rest) for name, *rest in cells.itertuples(index=False)}


def read_ontology(ontology: Described) -> Mapping[str, str]:
    """Return each concept's broader one. In a TOML file, a concept's value holds narrower ones."""
    if not isinstance(ontology, str | PathLike):
        return ontology or {}
    concepts: dict[str, str] = {}
    ahead: list[tuple[str, Any]] = [("", read_toml(Path(ontology)))]
    for broader, below in ahead:
        if isinstance(below, list):
            ahead += [(broader, each) for each in below]
            continue
        for concept, rest in (below if isinstance(below, dict) else {str(below): []}).items():
            concepts[concept] = broader or concepts.get(concept, "")
            ahead.append((concept, rest))
    return concepts


def column_named(name: str, data: pd.DataFrame) -> str:
    """Return the column that a name means, whatever its letter case, spaces and underscores."""
    alike = [column for column in data.columns if column_key(str(column)) == column_key(str(name))]
    if not alike:
        raise unknown("column", name, data.columns)
    return name if name in alike else alike[0]


def _typed(table: Table, name: str) -> pd.Series:
    lower = table.text(name).str.lower()
    if lower.isin(["true", "false"]).all():
        return lower == "true"
    with suppress(InputError):
        numbers = table.numbers(name)
        if numbers.isna().equals(lower.isna() | lower.isin(NO_VALUE)):
            whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
            return numbers.astype(int) if whole else numbers
    return table.text(name)
