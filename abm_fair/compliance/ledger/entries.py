"""What a ledger keeps of a check: names, fingerprints and verdicts, and no value from the data."""

from collections.abc import Iterable
from hashlib import file_digest, sha256
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel


class Entry(BaseModel):
    format: Literal[1] = 1
    time: str
    actor: str
    rules: str
    data: dict[str, str]
    model: dict[str, str]
    fields: list[str]
    verdicts: list[dict[str, str]]


def record(
    rules: str,
    data: dict[str, str],
    model: dict[str, str],
    fields: Iterable[str],
    verdicts: Iterable[Any],
) -> dict[str, Any]:
    """Return an entry without its time and actor. A finding may name a group, so it stays out."""
    keys = ("rule", "probe", "subject", "status")
    kept = dict.fromkeys(tuple(getattr(verdict, key) for key in keys) for verdict in verdicts)
    return {
        "rules": rules,
        "data": data,
        "model": model,
        "fields": sorted(set(fields)),
        "verdicts": [dict(zip(keys, each, strict=True)) for each in kept],
    }


def digest(data: pd.DataFrame | str | PathLike[str]) -> str:
    """Return the SHA-256 of a file, or of a table as a CSV file without its index."""
    if isinstance(data, pd.DataFrame):
        return sha256(data.to_csv(index=False, lineterminator="\n").encode()).hexdigest()
    with Path(data).open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
