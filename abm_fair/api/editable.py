"""Saved files that users are meant to edit, and which a later save must therefore not lose."""

from collections.abc import Collection, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from abm_fair import folders
from abm_fair.errors import InputError
from abm_fair.settings.files import read_text


def write(folder: Path, kind: str, manifest: Mapping[str, Any], texts: Mapping[str, str]) -> None:
    """Write files by their paths from the folder, and a manifest with a digest of each."""
    digests = {name: _digest(text) for name, text in texts.items()}
    folders.write_manifest(folder, kind, {**manifest, "digests": digests})
    for name, text in texts.items():
        folders.write_text(folder / name, text)


def claim(folder: Path, kind: str, tables: Collection[str], pattern: str) -> list[Path]:
    """Return the files of an earlier save that match a pattern, or refuse if one is the user's."""
    files = sorted(file for file in folder.glob(pattern) if not file.name.startswith("."))
    ours = [path.name for path in folder.glob(Path(pattern).parts[0])]
    earlier = folders.claim(folder, kind, [*ours, *(f"{name}.csv" for name in tables)]) or {}
    for file in files:
        digest = earlier.get("digests", {}).get(file.relative_to(folder).as_posix())
        if not digest or digest != _digest(read_text(file)):
            fault = "has been edited" if digest else f"is not from the earlier {kind}"
            raise InputError(f"{file} {fault}. Move it away, or choose another folder.")
    return files


def _digest(text: str) -> str:
    return sha256("\n".join(text.splitlines()).encode()).hexdigest()[:16]
