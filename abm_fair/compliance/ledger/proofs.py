"""Proofs that an entry is in a ledger, or that it only grew, for someone who has no copy."""

from base64 import b64decode
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from abm_fair.compliance.ledger import merkle, storage
from abm_fair.compliance.ledger.checkpoints import PublicKey, TamperingError, encode, read_note
from abm_fair.errors import InputError
from abm_fair.settings.files import read_text


class _Proof(BaseModel):
    format: Literal[1] = 1
    checkpoint: str
    index: int | None = None
    entry: str | None = None
    inclusion: list[str] | None = None
    consistency: list[str] | None = None


def prove(ledger: Path, entry: int | None, since: Path | None) -> str:
    """Prove, in JSON, that an entry is included, that an older checkpoint is extended, or both."""
    if entry is None and since is None:
        raise InputError("Say what to prove, with --entry or --since.")
    lines, note = storage.read(ledger)
    leaves, proof = list(map(merkle.leaf_hash, lines)), _Proof(checkpoint=note)
    if entry is not None:
        if not 0 <= entry < len(lines):
            raise InputError(f"There is no entry {entry}. The ledger has {len(lines)}, from 0.")
        proof.index, proof.entry = entry, lines[entry].decode(errors="replace")
        proof.inclusion = list(map(encode, merkle.inclusion_proof(leaves, entry)))
    if since:
        size = "".join(read_note(since).splitlines()[1:2])
        if size not in map(str, range(len(lines) + 1)):
            raise InputError(f"{since} is no earlier checkpoint of this ledger.")
        path = merkle.consistency_proof(leaves, int(size)) if int(size) else []
        proof.consistency = list(map(encode, path))
    return proof.model_dump_json(indent=2, exclude_none=True)


def verify(file: Path, public_key: Path, since: Path | None) -> str | None:
    """Check what `prove` gave, and return its entry if it has one."""
    key, text = PublicKey.read(read_text(public_key)), read_text(file)
    try:
        proof = _Proof.model_validate_json(text)
        inclusion = list(map(b64decode, proof.inclusion or ()))
        consistency = list(map(b64decode, proof.consistency or ()))
    except ValueError:
        raise InputError(f"{file} is no proof of format 1 from `abm-fair ledger prove`.") from None
    if (proof.consistency if since else proof.entry) is None:
        raise InputError("A proof of consistency is both made and checked with --since.")
    now = key.checkpoint(proof.checkpoint)
    if since:
        old = key.checkpoint(read_note(since))
        if old.size and not merkle.is_consistent(
            old.size, old.root, now.size, now.root, consistency
        ):
            raise TamperingError("The proof does not lead from the older checkpoint.")
    if proof.entry is not None:
        leaf = merkle.leaf_hash(proof.entry.encode())
        if not merkle.is_included(leaf, proof.index or 0, now.size, inclusion, now.root):
            raise TamperingError("The proof does not lead from the entry to the signed root.")
    return proof.entry
