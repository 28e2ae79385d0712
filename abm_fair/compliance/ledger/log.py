"""The ledger: one file of entries, a JSON line each, that ends with their signed checkpoint.

The file is replaced whole, so a kill leaves the old ledger or the new and never half an entry.
"""

import getpass
import glob
import json
import os
import sqlite3
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self

from pydantic import BaseModel

from abm_fair.compliance.ledger import merkle
from abm_fair.compliance.ledger.checkpoints import (
    Checkpoint,
    PrivateKey,
    PublicKey,
    TamperingError,
    encode,
)
from abm_fair.errors import InputError
from abm_fair.folders import atomically
from abm_fair.settings.files import read_text

FORMAT = 1
MOST_BYTES = 500_000_000
_HEADER = b"abm-fair ledger 1\n"
_LONGEST_WAIT = 120

File = str | PathLike[str]


class Recordable(Protocol):
    def record(self) -> Mapping[str, Any]:
        """Return fingerprints, field names and verdicts, and no value from the data."""


class _Entry(BaseModel):
    format: int
    time: str
    actor: str
    rules: str
    data: dict[str, str]
    model: dict[str, str]
    fields: list[str]
    verdicts: list[dict[str, str]]


class Ledger:
    """An append-only log. Tampering is evident against a checkpoint that is kept elsewhere."""

    def __init__(self, path: File) -> None:
        self.path = Path(path).resolve()

    @classmethod
    def create(cls, path: File, key: File, name: str) -> Self:
        """Start a ledger. Its private key goes in `key`, and the public one beside that as .pub."""
        ledger, private, secret = cls(path), PrivateKey.generate(name), Path(key).resolve()
        files = [ledger.path, secret, secret.with_suffix(".pub")]
        if len(set(files)) < len(files):
            raise InputError("The ledger, its key and the key's .pub need three different names.")
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
        with ledger._alone():
            for file in filter(Path.exists, files):
                raise InputError(f"{file} exists, and is never overwritten. Choose another name.")
            secret.touch(0o600, exist_ok=False)
            secret.write_text(f"{private.secret()}\n", encoding="utf-8")
            files[2].write_text(f"{private.public}\n", encoding="utf-8")
            ledger._write([], private)
        return ledger

    def append(self, checked: Recordable, key: File, actor: str | None = None) -> int:
        """Record a check, a monitor or a run, and return the entry's number once it is on disk."""
        private, record = PrivateKey.read(read_text(Path(key))), checked.record()
        self._check_file()
        with self._alone():
            lines = self._verified(private.public)
            now = datetime.now(UTC).isoformat(timespec="seconds")
            entry = _Entry(format=FORMAT, time=now, actor=actor or getpass.getuser(), **record)
            self._write([*lines, entry.model_dump_json().encode()], private)
        return len(lines)

    def entries(self) -> list[dict[str, Any]]:
        """Return the entries, oldest first, without verifying them."""
        try:
            return [_Entry.model_validate_json(line).model_dump() for line in self._read()[0]]
        except ValueError:
            raise TamperingError(f"{self.path.name} has a damaged entry.") from None

    def checkpoint(self) -> str:
        """Return the signed size and root, for someone else to keep."""
        return self._read()[1]

    def verify(self, public_key: File, since: File | None = None) -> int:
        """Count the entries, or raise `TamperingError`. `since` is an older checkpoint."""
        key = _public(public_key)
        lines = self._verified(key)
        if since:
            _extends(lines, key.checkpoint(_note(since)))
        return len(lines)

    def prove(self, entry: int | None = None, since: File | None = None) -> dict[str, Any]:
        """Prove that an entry is included, that an older checkpoint is extended, or both."""
        lines, note = self._read()
        leaves = list(map(merkle.leaf_hash, lines))
        proof: dict[str, Any] = {"format": FORMAT, "checkpoint": note}
        if entry is None and since is None:
            raise InputError("Say what to prove: an entry's number, or an older checkpoint.")
        if entry is not None:
            if not 0 <= entry < len(lines):
                raise InputError(
                    f"There is no entry {entry}. The {len(lines)} entries count from 0."
                )
            path = merkle.inclusion_proof(leaves, entry)
            proof |= {"index": entry, "entry": lines[entry].decode(errors="replace")}
            proof["inclusion"] = list(map(encode, path))
        if since:
            size = "".join(_note(since).splitlines()[1:2])
            if size not in map(str, range(len(lines) + 1)):
                raise InputError(f"{since} is no earlier checkpoint of this ledger.")
            path = merkle.consistency_proof(leaves, int(size)) if int(size) else []
            proof["consistency"] = list(map(encode, path))
        return proof

    def _check_file(self) -> None:
        if not self.path.is_file():
            raise InputError(f"There is no ledger {self.path}. Start one with `ledger init`.")
        if self.path.stat().st_size > MOST_BYTES:
            raise InputError(f"{self.path} is over the limit of {MOST_BYTES:,} bytes.")

    def _read(self) -> tuple[list[bytes], str]:
        self._check_file()
        contents = self.path.read_bytes().replace(b"\r\n", b"\n")
        entries, _, note = contents.partition(b"\n\n")
        header, *lines = entries.split(b"\n")
        if header + b"\n" != _HEADER:
            raise TamperingError(f"{self.path.name} does not begin as a ledger of format {FORMAT}.")
        return lines, note.decode(errors="replace")

    def _verified(self, key: PublicKey) -> list[bytes]:
        lines, note = self._read()
        signed = key.checkpoint(note)
        if signed.size != len(lines):
            raise TamperingError(
                f"The ledger has {len(lines)} entries, but {signed.size} were signed."
            )
        _extends(lines, signed)
        return lines

    def _write(self, lines: list[bytes], key: PrivateKey) -> None:
        note = key.sign(len(lines), merkle.root(list(map(merkle.leaf_hash, lines))))
        for left in self.path.parent.glob(f".{glob.escape(self.path.name)}.[0-9]*.draft"):
            left.unlink()
        with atomically(self.path) as draft:
            draft.write_bytes(b"\n".join([_HEADER.rstrip(), *lines, b"", note.encode()]))
        if os.name == "posix":  # The new name must outlast a power cut too.
            folder = os.open(self.path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keep other writers out. SQLite's lock works on every system, and dies with its holder."""
        lock = self.path.with_name(f".{self.path.name}.lock")
        try:
            with closing(sqlite3.connect(lock, timeout=_LONGEST_WAIT)) as holder:
                holder.execute("BEGIN EXCLUSIVE")
                yield
        except sqlite3.Error as error:
            raise InputError(f"Cannot lock {lock}: {error}. Nothing was written.") from None


def verify_proof(proof: File, public_key: File, since: File | None = None) -> dict[str, Any] | None:
    """Check what `Ledger.prove` gave, without the ledger, and return its entry if it has one."""
    key = _public(public_key)
    try:
        given = json.loads(read_text(Path(proof)))
        now = key.checkpoint(given["checkpoint"])
        if since or "entry" not in given:
            if not since or "consistency" not in given:
                raise InputError("A proof of consistency is made and checked with --since.")
            old, path = key.checkpoint(_note(since)), list(map(b64decode, given["consistency"]))
            if old.size and not merkle.is_consistent(old.size, old.root, now.size, now.root, path):
                raise TamperingError("The proof does not lead from the older checkpoint.")
        if "entry" not in given:
            return None
        leaf, path = (
            merkle.leaf_hash(given["entry"].encode()),
            list(map(b64decode, given["inclusion"])),
        )
        if not merkle.is_included(leaf, given["index"], now.size, path, now.root):
            raise TamperingError("The proof does not lead from the entry to the signed root.")
        return json.loads(given["entry"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{proof} is no proof from `abm-fair ledger prove`.") from None


def _extends(lines: list[bytes], signed: Checkpoint) -> None:
    if signed.size > len(lines):
        raise TamperingError(f"The ledger has {len(lines)} entries, but once had {signed.size}.")
    if merkle.root([merkle.leaf_hash(line) for line in lines[: signed.size]]) != signed.root:
        raise TamperingError(f"The first {signed.size} entries are not those that were signed.")


def _public(path: File) -> PublicKey:
    return PublicKey.read(read_text(Path(path)))


def _note(path: File) -> str:
    """Return a checkpoint as it was signed, whatever a mail program did to its line ends."""
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    return f"{text.strip()}\n"
