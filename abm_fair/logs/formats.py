"""Each kind of file as columns of text."""

import gzip
import json
import shutil
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from abm_fair.errors import InputError
from abm_fair.logs.spelling import column_key
from abm_fair.settings.files import decoded

MOST_BYTES = 2_000_000_000
MOST_COLUMNS = 5_000
_PART = 2**26
_TOP = 40
"""The header is looked for in this many rows."""
_TEXT = """header = false, all_varchar = true, quote = '"', escape = '"'"""
_EVERY_LINE = "auto_detect = false, null_padding = true, parallel = false"


@dataclass(frozen=True)
class Sheet:
    names: Sequence[str]
    take: Callable[[Sequence[int]], pd.DataFrame]
    """Reads the data rows of the columns at these positions."""
    filled: Callable[[], NDArray[np.bool_]]
    """Tells which data rows have anything in any column."""
    semicolons: bool = False
    """Whether it was saved as spreadsheets do where the decimal mark is a comma."""


@contextmanager
def open_sheet(path: Path, wanted: Collection[str]) -> Iterator[Sheet]:
    """Open a table of any kind. The `wanted` columns help to tell the header from a title."""
    keys = {column_key(name) for name in wanted}
    with TemporaryDirectory(prefix="abm-fair-") as scratch:
        plain = _unpacked(path, Path(scratch))
        with _READERS.get(suffix(path), _delimited)(plain, keys, Path(scratch)) as sheet:
            yield sheet


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_features(path: Path) -> list[dict[str, Any]]:
    """Return the features of a GeoJSON file, or the records of a JSON list as features."""
    with TemporaryDirectory(prefix="abm-fair-") as scratch:
        return _features(_unpacked(path, Path(scratch)))


def _unpacked(path: Path, scratch: Path) -> Path:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    plain = path
    if path.suffix.lower() == ".gz":
        plain = scratch / path.stem
        with _reading(path, "a gzip file", gzip.BadGzipFile, EOFError, zlib.error):  # noqa: SIM117
            with gzip.open(path) as packed, plain.open("wb") as file:
                while file.tell() <= MOST_BYTES and file.write(packed.read(2**22)):
                    pass
    if plain.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes. Export fewer years.")
    if not plain.stat().st_size:
        raise InputError(f"{path} is empty.")
    return plain


@contextmanager
def _reading(path: Path, kind: str, *faults: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except faults as fault:
        cause = " ".join(str(fault).split("\nPossible")[0].split())[:300]
        raise InputError(f"Cannot read {path.name} as {kind}: {cause}") from None


def _encoding(path: Path) -> str:
    """Name a file's encoding. A huge one goes by its first part that is more than ASCII."""
    with path.open("rb") as file:
        while (part := file.read(_PART) + file.readline()).isascii() and file.peek(1):
            pass
    if (text := decoded(part)) is None:
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Give CSV, Excel, "
            "Parquet, GeoJSON or XES, with the usual ending to its name."
        )
    return text.encoding


def _header(top: pd.DataFrame, keys: set[str]) -> tuple[tuple[int, bool], int, list[str]]:
    """Return the merit, position and cells of the row that best names the wanted columns."""
    rows = [
        [str(cell).strip() for cell in row] for row in top.astype("str").fillna("").to_numpy()
    ] or [[]]
    filled = [sum(map(bool, row)) for row in rows]
    merits = [
        (len(keys & set(map(column_key, row))), cells >= 0.7 * max(filled))
        for row, cells in zip(rows, filled, strict=True)
    ]
    best = merits.index(max(merits))
    return merits[best], best, rows[best]


@contextmanager
def _delimited(path: Path, keys: set[str], scratch: Path) -> Iterator[Sheet]:
    import duckdb

    copy = scratch / "utf-8"
    with (
        _reading(path, "a table", duckdb.Error, UnicodeError),
        duckdb.connect(config={"temp_directory": str(scratch)}) as database,
    ):
        with path.open(encoding=_encoding(path)) as text, copy.open("w", encoding="utf-8") as file:
            shutil.copyfileobj(text, file)
        database.execute("SET enable_progress_bar = false")

        def select(query: str) -> pd.DataFrame:
            return pa.table(database.sql(query, params={"file": str(copy)})).to_pandas()

        sniffed = select(f"SELECT Delimiter FROM sniff_csv($file, {_TEXT}, ignore_errors = true)")
        separator = sniffed.iloc[0, 0]
        with copy.open(encoding="utf-8") as file:
            width = 2 + max(line.count(separator) for line in ["", *islice(file, _TOP)])
        if width > MOST_COLUMNS:
            raise InputError(f"{path.name} is over the limit of {MOST_COLUMNS:,} columns.")
        layout = {f"column{place}": "VARCHAR" for place in range(width)}
        source = f"($file, {_TEXT}, {_EVERY_LINE}, delim = '{separator}', columns = {layout})"
        top = select(f"FROM read_csv{source} LIMIT {_TOP}")
        _, row, names = _header(top, keys)
        beyond = [place for place in range(len(names)) if not any(names[place:])][:2]

        def take(places: Sequence[int]) -> pd.DataFrame:
            columns = ", ".join(top.columns[[*places, *beyond]])
            cells = select(f"SELECT {columns} FROM read_csv{source}").iloc[row + 1 :]
            if beyond and (long := _has_text(cells.iloc[:, len(places) :])).any():
                raise InputError(
                    f"{path.name}, data row {long.argmax() + 1}, has more cells than the header. "
                    "Put text that holds the separator in double quotes, or name the column."
                )
            return cells.iloc[:, : len(places)]

        def filled() -> NDArray[np.bool_]:
            rows = select(f"SELECT trim(concat({', '.join(layout)})) != '' FROM read_csv{source}")
            return rows.to_numpy()[row + 1 :, 0]

        yield Sheet(names, take, filled, separator == ";")


@contextmanager
def _workbook(path: Path, keys: set[str], scratch: Path) -> Iterator[Sheet]:
    from python_calamine import CalamineError

    with _reading(path, "a workbook", CalamineError, ValueError):
        book = pd.read_excel(
            path, None, header=None, dtype="str", keep_default_na=False, engine="calamine"
        )
    found = [(*_header(cells.head(_TOP), keys), cells) for cells in book.values()]
    _, row, names, cells = max(found, key=lambda each: (each[0][0], keys or each[3].size))
    yield _of_records(cells.iloc[row + 1 :].set_axis(names, axis=1))


@contextmanager
def _parquet(path: Path, keys: set[str], scratch: Path) -> Iterator[Sheet]:
    from pyarrow.parquet import ParquetFile

    with _reading(path, "Parquet", pa.ArrowException), ParquetFile(path) as file:
        names = file.schema_arrow.names

        def take(places: Sequence[int]) -> pd.DataFrame:
            table = file.read([names[place] for place in places])
            text = [table[names[place]].cast(pa.large_string()).to_pandas() for place in places]
            return pd.concat(text, axis=1)

        yield Sheet(names, take, lambda: np.ones(file.metadata.num_rows, bool))


def _features(path: Path) -> list[dict[str, Any]]:
    with _reading(path, "GeoJSON", ValueError, RecursionError):
        content = json.loads(path.read_text(_encoding(path)).removeprefix("\ufeff"))
    if isinstance(content, list):
        content = {"features": [{"properties": record} for record in content]}
    features = content.get("features") if isinstance(content, dict) else None
    if not isinstance(features, list) or not all(
        isinstance(each, dict)
        and all(isinstance(each.get(part) or {}, dict) for part in ("properties", "geometry"))
        for each in features
    ):
        raise InputError(f"{path.name} is neither a GeoJSON FeatureCollection nor a list of rows.")
    return features


@contextmanager
def _geojson(path: Path, keys: set[str], scratch: Path) -> Iterator[Sheet]:
    records = []
    for feature in _features(path):
        record = dict(feature.get("properties") or {})
        match feature.get("geometry"):
            case {"type": "Point", "coordinates": [longitude, latitude, *_]}:
                if not {"longitude", "latitude"} & set(map(str.casefold, record)):
                    record |= {"longitude": longitude, "latitude": latitude}
        records.append(record)
    yield _of_records(pd.DataFrame(records, dtype=object))


@contextmanager
def _xes(path: Path, keys: set[str], scratch: Path) -> Iterator[Sheet]:
    from lxml.etree import XMLSyntaxError

    from abm_fair.logs.xes import read_xes

    with _reading(path, "XES", XMLSyntaxError):
        events = read_xes(path)
    yield _of_records(events)


def _of_records(cells: pd.DataFrame) -> Sheet:
    return Sheet(
        list(cells.columns),
        lambda places: cells.iloc[:, list(places)],
        lambda: _has_text(cells).to_numpy(),
    )


def _has_text(cells: pd.DataFrame) -> pd.Series:
    text = cells.astype("str").fillna("")
    return text.apply(lambda column: column.str.strip() != "").any(axis=1)


_READERS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _workbook),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".geojson", ".json"], _geojson),
    ".xes": _xes,
}
