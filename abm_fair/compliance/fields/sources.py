"""A user's data and codebook, from a file or as they are."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import file_digest
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from abm_fair.compliance.verdicts import fingerprint_of
from abm_fair.errors import InputError, unknown
from abm_fair.logs.spelling import NO_VALUE, column_key
from abm_fair.logs.tables import Table, read_table

Data: TypeAlias = pd.DataFrame | str | PathLike[str]
Codebook = Mapping[str, str] | str | PathLike[str] | None


def read_data(data: Data) -> pd.DataFrame:
    """Return a table. In a file, a column is numbers or truths if every cell is, else text."""
    if isinstance(data, pd.DataFrame):
        return data.reset_index(drop=True)
    if not isinstance(data, str | PathLike):
        raise InputError(f"The data must be a DataFrame or a file, not {type(data).__name__}.")
    table = read_table(Path(data), None)
    return pd.DataFrame({name: _typed(table, name) for name in table.cells}).reset_index(drop=True)


def identify(data: Data) -> dict[str, str]:
    """Return a data set's name and fingerprint. That of a file is its plain SHA-256."""
    if isinstance(data, pd.DataFrame):
        return {"name": "", "sha256": fingerprint_of(data)}
    with Path(data).open("rb") as file:
        return {"name": Path(data).name, "sha256": file_digest(file, "sha256").hexdigest()}


def read_codebook(codebook: Codebook) -> Mapping[str, str]:
    """Return each field's description. A file has names in its first column, then descriptions."""
    if not isinstance(codebook, str | PathLike):
        return codebook or {}
    cells = read_table(Path(codebook), None).cells.fillna("")
    if cells.shape[1] < 2:
        raise InputError(f"{codebook} needs a column of field names and one of descriptions.")
    return {name: " ".join(rest) for name, *rest in cells.itertuples(index=False)}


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
