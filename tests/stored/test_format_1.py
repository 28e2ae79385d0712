"""Files written by release 0.1.0, which every later release must open. Never regenerate them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import abm_fair
from abm_fair.compliance import Ledger
from abm_fair.compliance.ledger import proofs
from abm_fair.compliance.rules import Rulebook
from abm_fair.compliance.xacml import from_xacml
from abm_fair.experiments.scenarios import Scenario

FOLDER = Path(__file__).with_name("format-1")


def test_a_comparison_opens_whole():
    results = abm_fair.load(FOLDER / "comparison")
    assert (len(results.events), len(results.agents)) == (216, 56)
    assert dict(results.individuals.verdict.value_counts()) == {"loses": 8, "same": 7, "gains": 7}
    assert list(results.metrics.value) == pytest.approx(
        list(pd.read_csv(FOLDER / "comparison/metrics.csv").value), nan_ok=True
    )


def test_its_manifest_gives_the_same_history_again():
    stored, again = abm_fair.load(FOLDER / "comparison"), abm_fair.repeat(FOLDER / "comparison")
    pd.testing.assert_frame_equal(again.events[stored.events.columns], stored.events)


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("comparison", "36%"),
        ("audit", "1.3 days (0.5 to 2.1)"),
        ("fit", "the twin passes"),
        ("search", "7.51"),
        ("check", "0.333"),
    ],
)
def test_each_kind_of_folder_gives_its_report(cli, tmp_path, name, finding):
    shutil.copytree(FOLDER / name, tmp_path / name)
    assert finding in " ".join(abm_fair.load(FOLDER / name).page().findings)
    assert cli("report", tmp_path / name).status == 0


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("pipeline.toml", "travel_time", 3 / 1440),
        ("lending.toml", "steps", 20_000),
        ("attention.toml", "steps", 1000),
        ("admissions.toml", "rounds", 750),
        ("fit/scenario.toml", "days", 365),
    ],
)
def test_scenario_files_open(file, key, value):
    assert getattr(Scenario.of(FOLDER / file).settings, key) == value


def test_a_ledger_still_verifies_and_its_rules_keep_their_fingerprint():
    ledger = Ledger(FOLDER / "bank.ledger")
    assert ledger.verify(FOLDER / "bank.pub") == 1
    assert proofs.verify(FOLDER / "proof.json", FOLDER / "bank.pub", None)
    books = Rulebook.of(FOLDER / "rules.toml"), from_xacml(FOLDER / "policy.xml")
    assert {book.fingerprint for book in books} == {ledger.entries()[0]["rules"]}
