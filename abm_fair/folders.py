"""Output folders: their manifest, and files that are written whole or not at all."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd

from abm_fair.errors import InputError

FORMAT = 1
MANIFEST = "manifest.json"
REPORT = "report.html"
FIGURES = "figures"

_PACKAGES = ("abm_fair", "mesa", "simpy", "numpy", "scipy", "pandas")
_FORMULA = r"^(?='*(?:[=@\t\r]|[+-](?!\d*\.?\d+$)))"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, which replaces `path` once it is safely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gains an apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(["str", "object", "category"]):
        safe[name] = _as_text(table[name].astype("str"))
    safe.columns = pd.Index(_as_text(pd.Series(table.columns, dtype="str")))
    with atomically(path) as draft:
        safe.to_csv(draft, index=False, lineterminator="\n")


def _as_text(cells: pd.Series) -> pd.Series:
    formulas = [cell for cell in cells.dropna().unique() if re.match(_FORMULA, cell)]
    return cells.mask(cells.isin(formulas), "'" + cells)


def read_csv(path: Path, text: Collection[str] = ()) -> pd.DataFrame:
    """Read back exactly what `write_csv` wrote. The columns in `text` are never numbers."""
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, "str"),
        keep_default_na=False,
        na_values=[""],
    )
    for name in table.select_dtypes("str"):
        guarded = [cell for cell in table[name].dropna().unique() if re.match(_FORMULA, cell)]
        table[name] = table[name].mask(table[name].isin(guarded), table[name].str[1:])
    return table


def claim(folder: Path, kind: str, files: Collection[str]) -> dict[str, Any] | None:
    """Check that output of this kind may go in `folder`, and return its manifest if it has one.

    The folder must be new, empty, or earlier output of the same kind with nothing in it but
    `files`, the report and hidden files.
    """
    if not folder.exists():
        return None
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the output.")
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    ours = {MANIFEST, REPORT, FIGURES, *files} if MANIFEST in names else set()
    manifest = read_manifest(folder) if MANIFEST in names else None
    if manifest and manifest["kind"] != kind:
        raise InputError(f"{folder} holds an earlier {manifest['kind']}. Choose another folder.")
    if others := sorted(names - ours):
        raise InputError(f"{folder} holds other files, such as {others[0]}. Choose another folder.")
    return manifest


def write_manifest(folder: Path, kind: str, contents: Mapping[str, Any]) -> None:
    """Write a manifest. The user's `files`, if it lists any, are named from the folder."""
    versions = {"python": python_version()} | {name: version(name) for name in _PACKAGES}
    manifest = {"format": FORMAT, "kind": kind, "versions": versions, **contents}
    manifest = _moved(
        manifest, {file: relative(file, folder) for file in contents.get("files", ())}
    )
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2, default=str) + "\n")


def read_manifest(place: Path) -> dict[str, Any]:
    """Read the manifest of a folder, or a manifest by its own path."""
    path = place if place.suffix == ".json" and place.is_file() else place / MANIFEST
    if not path.is_file():
        raise InputError(f"{place} is not an abm-fair output folder: it has no {MANIFEST}.")
    try:
        manifest = json.loads(path.read_bytes())
        newer, _ = manifest["format"] > FORMAT, manifest["kind"]
        files = {file: str((path.parent / file).resolve()) for file in manifest.get("files", ())}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged, or is not an abm-fair manifest.") from None
    if newer:
        raise InputError(f"{place} has format {manifest['format']}. Upgrade abm_fair to open it.")
    return _moved(manifest, files)


def relative(file: str, folder: Path) -> str:
    """Return the path from a folder to one of the user's files."""
    if Path(file).anchor != folder.resolve().anchor:  # Another drive, which no path leads to.
        return file
    return Path(os.path.relpath(file, folder.resolve())).as_posix()


def _moved(value: Any, files: Mapping[str, str]) -> Any:
    """Rename files wherever a manifest names them: alone, or as in ``file.py:name``."""
    if isinstance(value, Mapping):
        return {_moved(key, files): _moved(each, files) for key, each in value.items()}
    if isinstance(value, list):
        return [_moved(each, files) for each in value]
    for old, new in files.items() if isinstance(value, str) else ():
        if value == old or value.startswith(f"{old}:"):
            return new + value.removeprefix(old)
    return value
