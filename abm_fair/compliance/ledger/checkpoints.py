"""Ed25519 keys and signed checkpoints, in the C2SP signed-note and tlog-checkpoint formats."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from abm_fair.errors import InputError
from abm_fair.settings.files import read_text

_ED25519 = b"\x01"
_NAME = r"[^\s+\x00-\x1f]{1,200}"
_KEY = rf"({_NAME})\+([0-9a-f]{{8}})\+(A[Q-Za-f][A-Za-z0-9+/]{{42}})"
_SECRET = "PRIVATE+KEY+"


class TamperingError(Exception):
    """A ledger, checkpoint or proof is not what was signed."""


def encode(data: bytes) -> str:
    return b64encode(data).decode()


def read_note(path: Path) -> str:
    """Return a checkpoint as it was signed, whatever a shell or a mail program made of it."""
    return "\n".join([*read_text(path).strip().splitlines(), ""])


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes


@dataclass(frozen=True)
class PublicKey:
    name: str
    raw: bytes

    @classmethod
    def read(cls, text: str) -> Self:
        found = re.fullmatch(_KEY, text.strip())
        if not found or (key := cls(found[1], b64decode(found[3])[1:])).id.hex() != found[2]:
            raise InputError("That is no public key. Give the .pub file from `ledger init`.")
        return key

    @property
    def id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + _ED25519 + self.raw).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{encode(_ED25519 + self.raw)}"

    def signed_text(self, note: str) -> str:
        """Return the text of a note that this key signed. Other keys' signatures are ignored."""
        text, _, signatures = note.rpartition("\n\n")
        if re.fullmatch(r"(?:— \S+ \S+\n){1,100}", signatures):
            for _, name, written in map(str.split, signatures.splitlines()):
                with suppress(ValueError, InvalidSignature):
                    signature = b64decode(written)
                    if (name, signature[:4], encode(signature)) == (self.name, self.id, written):
                        key = Ed25519PublicKey.from_public_bytes(self.raw)
                        key.verify(signature[4:], f"{text}\n".encode())
                        return f"{text}\n"
        raise TamperingError(f"The checkpoint has no valid signature by this key of {self.name}.")

    def checkpoint(self, note: str) -> Checkpoint:
        lines = r"(.+)\n(0|[1-9]\d{0,19})\n([A-Za-z0-9+/]{43}=)\n"
        if not (found := re.match(lines, self.signed_text(note))):
            raise TamperingError("The signed note is no checkpoint.")
        return Checkpoint(found[1], int(found[2]), b64decode(found[3]))


@dataclass(frozen=True)
class PrivateKey:
    name: str
    key: Ed25519PrivateKey

    @classmethod
    def generate(cls, name: str) -> Self:
        if not re.fullmatch(_NAME, name):
            raise InputError(
                f"Name the ledger without spaces or +, as in bank.example/loans, not {name!r}."
            )
        return cls(name, Ed25519PrivateKey.generate())

    @classmethod
    def read(cls, text: str) -> Self:
        if not (found := re.fullmatch(re.escape(_SECRET) + _KEY, text.strip())):
            raise InputError("That is no private key. Give the key file from `ledger init`.")
        return cls(found[1], Ed25519PrivateKey.from_private_bytes(b64decode(found[3])[1:]))

    @property
    def public(self) -> PublicKey:
        return PublicKey(self.name, self.key.public_key().public_bytes_raw())

    def secret(self) -> str:
        seed = encode(_ED25519 + self.key.private_bytes_raw())
        return f"{_SECRET}{self.name}+{self.public.id.hex()}+{seed}"

    def sign(self, size: int, root: bytes) -> str:
        text = f"{self.name}\n{size}\n{encode(root)}\n"
        return f"{text}\n— {self.name} {encode(self.public.id + self.key.sign(text.encode()))}\n"
