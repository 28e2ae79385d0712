"""Storms whose aftermath can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest

import abm_fair

STORM = {"on": 20, "lasts": 0.1, "incidents": 200}


def measured(slots, *storms, days=60, **settings):
    """Run districts without ordinary incidents, which serve so many cases each noon."""
    settings |= {
        "days": days,
        "districts": {name: {} for name in slots},
        "storms": list(storms),
        "stages": {"clear": {"slots": slots, "hours": [12, 13]}},
    }
    rows = abm_fair.run("pipeline", settings=settings).metrics
    return rows.pivot(index="group", columns="metric", values="value"), rows


def test_a_district_recovers_when_its_slots_have_cleared_the_storm():
    found, _ = measured({"Fast": 20, "Slow": 5}, STORM)
    dates = 20 + np.ceil(found["cases"] / pd.Series({"Fast": 20, "Slow": 5})).dropna()
    assert found["recovery_date"].to_dict() == {**dates, "all": dates["Slow"]}
    assert found["recovered"].tolist() == [1, 1, 1]
    assert found["last_to_recover"].dropna().to_dict() == {"Fast": 0, "Slow": 1}


def test_a_run_that_never_recovers_counts_as_its_end_and_says_so():
    found, rows = measured({"Fast": 20, "None": 0, "Slow": 1}, STORM)
    assert found["recovered"].to_dict() == {"Fast": 1, "None": 0, "Slow": 0, "all": 0}
    assert found["recovery_date"][["None", "Slow", "all"]].tolist() == [60, 60, 60]
    assert found["last_to_recover"].dropna().tolist() == [0, 1, 1]
    noted = rows.query("metric == 'recovery_date'").dropna(subset="note")
    assert set(noted["group"]) == {"None", "Slow", "all"}


def test_normal_is_the_level_before_the_storm_and_not_an_empty_queue():
    backlog = [{"stage": "clear", "district": "A", "ages": [1], "each": 500}]
    found, _ = measured({"A": 10}, STORM | {"on": 0}, backlog=backlog)
    assert found["recovery_date"]["A"] == np.ceil((found["cases"]["A"] - 0.1 * 500) / 10)


def test_recovery_is_from_the_last_storm_that_strikes_a_district():
    second = STORM | {"on": 45, "incidents": 50, "districts": ["Twice"]}
    first = STORM | {"districts": ["Once", "Twice"]}
    found, _ = measured({"Once": 20, "Twice": 20, "Spared": 20}, first, second)
    assert 20 < found["recovery_date"]["Once"] < 30
    assert 45 < found["recovery_date"]["Twice"] == found["recovery_date"]["all"] < 50
    assert np.isnan(found["recovery_date"]["Spared"])


@pytest.mark.parametrize("storms", [[], [STORM | {"on": 99}]])
def test_without_a_storm_in_the_run_there_is_no_recovery(storms):
    assert "recovered" not in measured({"A": 1}, *storms)[0]


def test_a_storm_that_brings_nothing_is_over_at_once():
    assert measured({"A": 1}, STORM | {"incidents": 0})[0]["recovery_date"].tolist() == [20, 20]
