"""Files written by release 0.1.0, which every later release must open. Never regenerate them."""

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


@pytest.mark.parametrize("name", ["comparison", "sweep", "audit", "fit", "search", "check"])
def test_each_kind_of_folder_keeps_every_figure_and_gives_its_report(tmp_path, name):
    abm_fair.load(FOLDER / name).save(tmp_path)
    for file in (FOLDER / name).glob("*.csv"):
        stored, saved = pd.read_csv(file), pd.read_csv(tmp_path / file.name)
        pd.testing.assert_frame_equal(saved[stored.columns], stored, obj=file.name)
    assert "<li>" in (tmp_path / "report.html").read_text(encoding="utf-8")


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
    assert [rule.has_exception for rule in books[0].rules] == [True, False, False]
    assert {book.fingerprint for book in books} == {ledger.entries()[0]["rules"]}
