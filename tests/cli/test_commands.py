import subprocess
import sys

import pandas as pd
import pytest


def test_help_does_not_import_the_scientific_stack():
    command = [sys.executable, "-X", "importtime", "-m", "abm_fair", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "compare" in result.stdout
    assert not imported & {"numpy", "pandas", "scipy", "mesa", "matplotlib", "duckdb"}


def test_list_shows_policies_with_their_options_and_settings(cli):
    out = cli("list").out
    for text in ("pipeline", "lending", "risk-ageing:per_day=0.05", "warm_up", "dynamics"):
        assert text in out


def test_run_writes_a_folder_whose_report_can_be_rebuilt(cli, tmp_path):
    result = cli(f"run pipeline --set days=20 --reps 2 --no-report --out {tmp_path}")
    assert (result.status, (tmp_path / "report.html").exists()) == (0, False)
    assert "synthetic" in result.out
    metrics = pd.read_csv(tmp_path / "metrics.csv")
    assert list(metrics)[:5] == ["policy", "rep", "metric", "group", "value"]
    assert cli("report", tmp_path).status == 0
    drawn = sorted((tmp_path / "figures").glob("*.svg"))
    assert (tmp_path / "report.html").read_text().count("<img") == len(drawn) >= 4
    assert all(len(pd.read_csv(figure.with_suffix(".csv"))) for figure in drawn)
    cli(f"run pipeline --set days=20 --reps 3 --no-report --out {tmp_path}")
    assert not [*tmp_path.glob("report.html"), *tmp_path.glob("figures/*")]  # Now out of date.


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run pipline", "Did you mean 'pipeline'?"),
        ("run missing.toml", "There is no file missing.toml"),
        ("run pipeline --policy risk_first", "Did you mean 'risk-first'?"),
        ("run pipeline --policy risk-ageing:perday=1", "Did you mean 'per_day'?"),
        ("run pipeline --policy risk-ageing:per_day=fast", "option per_day"),
        ("run pipeline --policy risk-ageing:0.1", "NAME:KEY=VALUE"),
        ("run pipeline --policy shares:Harbor=2", "Did you mean 'Harbour'?"),
        ("run pipeline --reps 0", "'reps'"),
        ("run pipeline --jobs 0", "jobs must be"),
        ("compare pipeline --policy random", "at least two policies"),
        ("compare pipeline --policy random --policy shares --takeover 9999", "takeover"),
        ("sweep pipeline", "needs a setting to vary"),
        ("sweep pipeline --vary days=", "list of values for 'days'"),
        ("trace . someone", "not an abm-fair output folder"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(cli, command, message):
    result = cli(command)
    assert result.status == 2
    assert message in result.err
    assert result.err.count("Error") == 1


def test_a_missing_extra_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = cli("run pipeline --scheduler tcp://127.0.0.1:1")
    assert (result.status, "pip install '.[cluster]'" in result.err) == (2, True)
