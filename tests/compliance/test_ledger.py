import json
import subprocess
import sys
import time
from itertools import combinations
from pathlib import Path

import pytest

from abm_fair.compliance import Ledger, TamperingError
from abm_fair.compliance.ledger import merkle, proofs, storage
from abm_fair.compliance.ledger.checkpoints import PrivateKey, PublicKey
from abm_fair.errors import InputError

LOG, PUBLIC = Path("log"), Path("k.pub")
RECORD = {"rules": "", "data": {"name": "d"}, "model": {"name": "m"}, "fields": [], "verdicts": []}
WRITER = f"""
import itertools, sys, types
from abm_fair.compliance import Ledger
checked = types.SimpleNamespace(_record=lambda: {RECORD})
for actor in (sys.argv[1] + str(number) for number in itertools.count()):
    print(Ledger("log").append(checked, "k.key", actor=actor), actor, flush=True)
"""


class Checked:
    def _record(self):
        return RECORD


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    """Five entries, with the checkpoints of each size kept as 0.kept to 5.kept."""
    monkeypatch.chdir(tmp_path)
    ledger = Ledger.create("log", "k.key", name="bank.example/loans")
    for size in range(6):
        if size:
            assert ledger.append(Checked(), "k.key", actor=f"actor {size}") == size - 1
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
    assert [ledger.verify("k.pub", since=f"{size}.kept") for size in range(6)] == [5] * 6


def test_every_changed_byte_and_every_cut_is_caught(ledger):
    whole, key = LOG.read_bytes(), PublicKey.read(PUBLIC.read_text())
    for at in range(len(whole)):
        for changed in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            LOG.write_bytes(changed)
            with pytest.raises(TamperingError):
                ledger._verified(key)


def test_rearranged_entries_are_caught_even_if_signed_anew(ledger, tmp_path):
    key, note = PrivateKey.read((tmp_path / "k.key").read_text()), ledger.checkpoint()
    header, *lines = LOG.read_bytes().partition(b"\n\n")[0].split(b"\n")
    for changed in rearrangements(lines):
        anew = key.sign(len(changed), merkle.root(list(map(merkle.leaf_hash, changed))))
        for checkpoint, since in [(note, None), (anew, "5.kept")]:
            LOG.write_bytes(b"\n".join([header, *changed, b"", checkpoint.encode()]))
            with pytest.raises(TamperingError):
                ledger.verify("k.pub", since=since)


def test_a_writer_never_signs_what_was_tampered_with(ledger):
    LOG.write_bytes(changed := LOG.read_bytes().replace(b"actor 2", b"actor 9"))
    with pytest.raises(TamperingError):
        ledger.append(Checked(), "k.key")
    assert LOG.read_bytes() == changed


def test_keys_are_private_never_overwritten_and_not_interchangeable(ledger, tmp_path):
    assert (tmp_path / "k.key").stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="never overwritten"):
        Ledger.create("other", "k.key")
    Ledger.create("other", "other.key", name="bank.example/loans")
    with pytest.raises(TamperingError, match="signature"):
        ledger.verify("other.pub")
    with pytest.raises(InputError, match="no public key"):
        ledger.verify("k.key")


def test_files_that_came_by_mail_still_verify(ledger, tmp_path):
    for file in (LOG, tmp_path / "3.kept", tmp_path / "k.pub"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert ledger.verify("k.pub", since="3.kept") == 5


def test_a_checkpoint_that_powershell_saved_still_verifies(ledger):
    Path("3.kept").write_text(Path("3.kept").read_text("utf-8"), "utf-16", newline="\r\n")
    assert ledger.verify("k.pub", since="3.kept") == 5


def test_proofs_need_no_ledger(ledger):
    proof, file = proofs.prove(LOG, 2, Path("3.kept")), Path("proof.json")
    LOG.unlink()
    file.write_text(proof, "utf-8")
    assert json.loads(proofs.verify(file, PUBLIC, Path("3.kept")))["actor"] == "actor 3"
    with pytest.raises(TamperingError):
        proofs.verify(file, PUBLIC, Path("2.kept"))
    file.write_text(proof.replace("actor 3", "actor 4"), "utf-8")
    with pytest.raises(TamperingError):
        proofs.verify(file, PUBLIC, None)
    file.write_text(json.dumps({"checkpoint": json.loads(proof)["checkpoint"]}))
    with pytest.raises(InputError, match="--since"):
        proofs.verify(file, PUBLIC, None)


def test_a_full_ledger_takes_no_more_and_still_opens(ledger, monkeypatch):
    monkeypatch.setattr(storage, "MOST_BYTES", LOG.stat().st_size + 1)
    with pytest.raises(InputError, match="is full"):
        ledger.append(Checked(), "k.key")
    assert ledger.verify("k.pub") == 5


def test_a_later_format_asks_for_an_upgrade(ledger):
    LOG.write_bytes(LOG.read_bytes().replace(b"ledger 1", b"ledger 2"))
    with pytest.raises(TamperingError, match="upgrade"):
        ledger.verify("k.pub")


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
    assert ledger.append(Checked(), "k.key") + 1 == ledger.verify("k.pub", since="5.kept")
    actors = [entry["actor"] for entry in ledger.entries()]
    assert all(actors[int(number)] == actor for number, actor in map(str.split, acknowledged))


def test_a_failure_before_the_file_is_replaced_leaves_the_old_ledger(ledger, monkeypatch):
    def fail(descriptor):
        raise OSError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fail)
        with pytest.raises(OSError, match="disk full"):
            ledger.append(Checked(), "k.key")
    assert ledger.verify("k.pub", since="5.kept") == 5
