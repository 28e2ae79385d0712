"""Attempts to recover a withheld count from what is published."""

import numpy as np
import pandas as pd
import pytest
from made_up import STAGES, city, write_log

import abm_fair

OPTIONS = {"id": "id", "stages": {stage: stage for stage in STAGES}, "closed": "declined"}
OPTIONS |= {"group": "district", "baseline": "A", "area": "site", "risk": "risk"}
COUNTS = ["n", "n_group", "cases", "rows", "unrated"]


def audited(folder, secret, **options):
    """So many cases are in the group Tiny, in an area of their own, and so many of C get work."""
    table = city(600).query("report < 250").reset_index(drop=True)
    table.loc[: secret - 1, ["district", "site"]] = "Tiny", "12 Elm Street"
    table.loc[10:109, "district"] = "C"
    worked = table.query("district == 'C' and work > 0").index
    table.loc[worked[secret:], "work"] = np.nan
    log = write_log(table.set_index("case-" + table.index.astype("str")), folder / "log.csv")
    return abm_fair.audit(log, **OPTIONS, as_of="2024-12-31", **options)


def recovered(audit):
    """Return what each total, less the other groups' figures, makes of a secret."""
    funnel, waits = (audit.tables[name].set_index("group") for name in ("funnel", "waits"))
    began, worked = (funnel[funnel["event"] == event] for event in ("report", "work"))
    soon = waits.query("stage == 'work' and measure == 'within_90'")
    gap = audit.parity.query("stage == 'work' and since == 'report' and adjustment == 'none'")
    gap = gap.set_index(["measure", "term"])["estimate"]
    size, share = began.at["C", "n"], worked.at["A", "estimate"]
    odds = share / (1 - share) * np.exp(gap["reached", "C"])

    def rest(figures, *groups):
        return figures["all"] - figures[[*groups]].sum()

    return np.array(
        [
            rest(began["n"], *"ABC"),
            audit.parity["n"].max() - began["n"][[*"ABC"]].sum(),
            began.at["all", "n"]
            - audit.tables["areas"].query("area != '12 Elm Street'")["n"].sum(),
            rest(worked["cases"], "A", "B", "Tiny"),
            rest(worked["estimate"] * worked["n"], "A", "B", "Tiny"),
            rest(soon["estimate"] * soon["n"], "A", "B", "Tiny"),
            (share + gap["share", "C"]) * size,
            odds / (1 + odds) * size,
        ]
    )


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    return {
        2: audited(folder, 2, withhold=10, predict_risk=False),
        3: audited(folder, 3, withhold=10),
        "open": audited(folder, 3, predict_risk=False),
    }


def test_what_recovers_a_cell_from_exact_figures_cannot_tell_two_cases_from_three(audits):
    np.testing.assert_allclose(recovered(audits["open"]), 3, atol=0.01)
    np.testing.assert_allclose(recovered(audits[2]), recovered(audits[3]))


def test_no_file_has_a_case_a_small_place_or_an_exact_count(audits, tmp_path):
    audits["open"].save(tmp_path, report=False)
    assert "12 Elm Street" in (tmp_path / "areas.csv").read_text()
    audits[3].save(tmp_path)
    for path in tmp_path.rglob("*.*"):
        assert not any(text in path.read_text() for text in ("12 Elm Street", "case-1")), path
    for table in map(pd.read_csv, tmp_path.rglob("*.csv")):
        assert not (table.filter(COUNTS) % 10).any(axis=None)
        assert table.filter(["se", "se_plain", "se_area"]).isna().all(axis=None)
        if "unit" in table and "term" not in table:
            whole = table["unit"].map({"share": 1, "percent": 100})
            assert not ((table["estimate"] * table["n"] / whole).round(6) % 10).any()
    assert "Tiny" not in "".join(path.read_text() for path in tmp_path.glob("figures/*"))


def test_rounded_figures_are_near_and_their_intervals_are_no_narrower(audits):
    exact, shown = audits["open"].tables["waits"], audits[3].tables["waits"]
    days = shown["estimate"].notna() & (shown["unit"] == "calendar days")
    np.testing.assert_allclose(shown["estimate"][days], exact["estimate"][days], rtol=0.05)
    assert not (shown["ci_low"] > exact["ci_low"])[days].any()
    assert not (shown["ci_high"] < exact["ci_high"])[days].any()
    shares = shown["estimate"].notna() & (shown["unit"] == "share")
    assert ((shown["estimate"] - exact["estimate"]).abs() * exact["n"])[shares].max() <= 10
