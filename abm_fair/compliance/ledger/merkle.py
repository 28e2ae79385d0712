"""Merkle trees and their proofs, as in RFC 6962. Every argument is a hash, not an entry."""

from collections.abc import Sequence
from hashlib import sha256

HASH_BYTES = 32


def leaf_hash(entry: bytes) -> bytes:
    return sha256(b"\x00" + entry).digest()


def root(leaves: Sequence[bytes]) -> bytes:
    if len(leaves) < 2:
        return leaves[0] if leaves else sha256().digest()
    half = _split(len(leaves))
    return _node(root(leaves[:half]), root(leaves[half:]))


def inclusion_proof(leaves: Sequence[bytes], index: int) -> list[bytes]:
    if len(leaves) == 1:
        return []
    half = _split(len(leaves))
    if index < half:
        return [*inclusion_proof(leaves[:half], index), root(leaves[half:])]
    return [*inclusion_proof(leaves[half:], index - half), root(leaves[:half])]


def consistency_proof(leaves: Sequence[bytes], earlier: int, known: bool = True) -> list[bytes]:
    """Prove that the first `earlier` leaves are unchanged. `known` is whether their root is."""
    if earlier == len(leaves):
        return [] if known else [root(leaves)]
    half = _split(len(leaves))
    if earlier <= half:
        return [*consistency_proof(leaves[:half], earlier, known), root(leaves[half:])]
    return [*consistency_proof(leaves[half:], earlier - half, False), root(leaves[:half])]


def is_included(leaf: bytes, index: int, size: int, proof: Sequence[bytes], top: bytes) -> bool:
    if not 0 <= index < size or len(leaf) != HASH_BYTES:
        return False
    roots = _climb(leaf, index, size - 1, proof)
    return roots is not None and roots[1] == top


def is_consistent(earlier: int, old: bytes, size: int, top: bytes, proof: Sequence[bytes]) -> bool:
    """Tell whether a tree extends an earlier one. Nothing can be proved from an empty tree."""
    if not 0 < earlier < size:
        return 0 < earlier == size and not proof and old == top
    path = [old, *proof] if earlier & (earlier - 1) == 0 else proof
    index, last = earlier - 1, size - 1
    while index & 1:
        index, last = index >> 1, last >> 1
    return bool(proof) and _climb(path[0], index, last, path[1:]) == (old, top)


def _climb(node: bytes, index: int, last: int, path: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """Return the roots of the tree that ends at a node and of the whole, if the path fits."""
    left = whole = node
    for sibling in path:
        if last == 0 or len(sibling) != HASH_BYTES:
            return None
        if index & 1 or index == last:
            left, whole = _node(sibling, left), _node(sibling, whole)
            while not index & 1:
                index, last = index >> 1, last >> 1
        else:
            whole = _node(whole, sibling)
        index, last = index >> 1, last >> 1
    return (left, whole) if last == 0 else None


def _node(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def _split(size: int) -> int:
    """Return the largest power of two below `size`."""
    return 1 << (size - 1).bit_length() - 1
