import json
from base64 import b64decode

import pytest

from abm_fair.compliance import TamperingError
from abm_fair.compliance.ledger import merkle
from abm_fair.compliance.ledger.checkpoints import PublicKey


@pytest.fixture
def vectors(shared):
    def read(name):
        text = (shared / "compliance/merkle" / name).read_text(encoding="utf-8")
        return list(map(json.loads, text.splitlines())) if "jsonl" in name else json.loads(text)

    return read


def path(case):
    return [b64decode(each) for each in case["proof"] or ()]


def is_included(case):
    leaf, top = b64decode(case["leafHash"]), b64decode(case["root"])
    return merkle.is_included(leaf, case["leafIdx"], case["treeSize"], path(case), top)


def test_published_roots(vectors):
    known = vectors("roots.json")
    leaves = [merkle.leaf_hash(bytes.fromhex(leaf)) for leaf in known["leaves_hex"]]
    assert [leaf.hex() for leaf in leaves] == known["leaf_hashes_hex"]
    assert [merkle.root(leaves[:size]).hex() for size in range(9)] == known["roots_hex_by_size"]


def test_published_proofs(vectors):
    for case in vectors("inclusion.jsonl"):
        assert is_included(case) != case["wantErr"], case["name"]
    for case in vectors("consistency.jsonl"):
        old, top = b64decode(case["root1"]), b64decode(case["root2"])
        holds = merkle.is_consistent(case["size1"], old, case["size2"], top, path(case))
        assert holds != case["wantErr"], case["name"]


def test_published_notes(vectors):
    for case in vectors("signed_notes.json"):
        key = PublicKey.read(case["vkey"])
        assert str(key) == case["vkey"]
        assert case["note"].startswith(key.signed_text(case["note"]) + "\n—")
        with pytest.raises(TamperingError):
            key.signed_text("x" + case["note"])


def test_a_real_log(vectors):
    cases = vectors("rekor_proofs.json")
    assert all(map(is_included, cases))
    [case] = [case for case in cases if "ED25519" in case["key_type"]]
    key = PublicKey(case["checkpoint"].split()[0], b64decode(case["log_public_key_spki_der"])[-32:])
    assert key.checkpoint(case["checkpoint"])[1:] == (case["treeSize"], b64decode(case["root"]))


def test_every_proof_that_we_make_holds():
    leaves = [merkle.leaf_hash(bytes([number])) for number in range(34)]
    for size in range(1, len(leaves) + 1):
        tree, top = leaves[:size], merkle.root(leaves[:size])
        for at in range(size):
            assert merkle.is_included(tree[at], at, size, merkle.inclusion_proof(tree, at), top)
            old, proof = merkle.root(tree[: at + 1]), merkle.consistency_proof(tree, at + 1)
            assert merkle.is_consistent(at + 1, old, size, top, proof)
