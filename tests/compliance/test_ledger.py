import json
import subprocess
import sys
import time
from itertools import combinations

import pytest

from abm_fair.compliance import Ledger, TamperingError
from abm_fair.compliance.ledger import merkle
from abm_fair.compliance.ledger.checkpoints import PrivateKey
from abm_fair.compliance.ledger.log import verify_proof
from abm_fair.errors import InputError

RECORD = {"rules": "", "data": {"name": "d"}, "model": {"name": "m"}, "fields": [], "verdicts": []}
WRITER = f"""
import itertools, sys, types
from abm_fair.compliance import Ledger
checked = types.SimpleNamespace(record=lambda: {RECORD})
for actor in (sys.argv[1] + str(number) for number in itertools.count()):
    print(Ledger("log").append(checked, "k.key", actor), actor, flush=True)
"""


class Checked:
    def record(self):
        return RECORD


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    """Five entries, with the checkpoints of each size kept as 0.kept to 5.kept."""
    monkeypatch.chdir(tmp_path)
    ledger = Ledger.create("log", "k.key", "bank.example/loans")
    for size in range(6):
        if size:
            assert ledger.append(Checked(), "k.key", f"actor {size}") == size - 1
        (tmp_path / f"{size}.kept").write_text(ledger.checkpoint(), encoding="utf-8")
    return ledger


def rearrangements(lines):
    yield from (lines[:size] for size in range(len(lines)))
    yield from (lines[:at] + lines[at + 1 :] for at in range(len(lines)))
    yield from (lines[: at + 1] + lines[at:] for at in range(len(lines) - 1))
    yield from ([*lines[:at], b"{}", *lines[at + 1 :]] for at in range(len(lines)))
    for one, other in combinations(range(len(lines)), 2):
        swapped = list(lines)
        swapped[one], swapped[other] = lines[other], lines[one]
        yield swapped


def test_a_ledger_extends_each_of_its_checkpoints(ledger):
    assert [ledger.verify("k.pub", f"{size}.kept") for size in range(6)] == [5] * 6


def test_every_changed_byte_and_every_cut_is_caught(ledger):
    whole = ledger.path.read_bytes()
    for at in range(len(whole)):
        for changed in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            ledger.path.write_bytes(changed)
            with pytest.raises(TamperingError):
                ledger.verify("k.pub")


def test_rearranged_entries_are_caught_even_if_signed_anew(ledger, tmp_path):
    key, note = PrivateKey.read((tmp_path / "k.key").read_text()), ledger.checkpoint()
    header, *lines = ledger.path.read_bytes().partition(b"\n\n")[0].split(b"\n")
    for changed in rearrangements(lines):
        anew = key.sign(len(changed), merkle.root(list(map(merkle.leaf_hash, changed))))
        for checkpoint, since in [(note, None), (anew, "5.kept")]:
            ledger.path.write_bytes(b"\n".join([header, *changed, b"", checkpoint.encode()]))
            with pytest.raises(TamperingError):
                ledger.verify("k.pub", since)


def test_a_writer_never_signs_what_was_tampered_with(ledger):
    ledger.path.write_bytes(changed := ledger.path.read_bytes().replace(b"actor 2", b"actor 9"))
    with pytest.raises(TamperingError):
        ledger.append(Checked(), "k.key")
    assert ledger.path.read_bytes() == changed


def test_keys_are_private_never_overwritten_and_not_interchangeable(ledger, tmp_path):
    assert (tmp_path / "k.key").stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="never overwritten"):
        Ledger.create("other", "k.key", "other")
    Ledger.create("other", "other.key", "bank.example/loans")
    with pytest.raises(TamperingError, match="signature"):
        ledger.verify("other.pub")
    with pytest.raises(InputError, match="no public key"):
        ledger.verify("k.key")


def test_files_that_came_by_mail_still_verify(ledger, tmp_path):
    for file in (ledger.path, tmp_path / "3.kept", tmp_path / "k.pub"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert ledger.verify("k.pub", "3.kept") == 5


def test_proofs_need_no_ledger(ledger, tmp_path):
    proof, file = ledger.prove(2, "3.kept"), tmp_path / "proof.json"
    ledger.path.unlink()
    file.write_text(json.dumps(proof))
    assert verify_proof(file, "k.pub", "3.kept")["actor"] == "actor 3"
    with pytest.raises(TamperingError):
        verify_proof(file, "k.pub", "2.kept")
    file.write_text(json.dumps(proof | {"entry": proof["entry"].replace("actor 3", "actor 4")}))
    with pytest.raises(TamperingError):
        verify_proof(file, "k.pub")


def test_two_writers_killed_in_mid_flow_lose_no_acknowledged_entry(ledger):
    command = [sys.executable, "-c", WRITER]
    writers = [subprocess.Popen([*command, n], stdout=subprocess.PIPE, text=True) for n in "ab"]
    try:
        acknowledged = [writer.stdout.readline() for writer in writers for _ in range(15)]
        time.sleep(0.05)
    finally:
        for writer in writers:
            writer.kill()
    for writer in writers:
        with writer:
            acknowledged += [line for line in writer.stdout if line.endswith("\n")]
    assert ledger.append(Checked(), "k.key") + 1 == ledger.verify("k.pub", "5.kept")
    actors = [entry["actor"] for entry in ledger.entries()]
    assert all(actors[int(number)] == actor for number, actor in map(str.split, acknowledged))


def test_a_failure_before_the_file_is_replaced_leaves_the_old_ledger(ledger, monkeypatch):
    def fail(descriptor):
        raise OSError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fail)
        with pytest.raises(OSError, match="disk full"):
            ledger.append(Checked(), "k.key")
    assert ledger.verify("k.pub", "5.kept") == 5
