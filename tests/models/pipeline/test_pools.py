import numpy as np
import pytest

import abm_fair

AGES = np.arange(1.0, 102)
CITY = {
    "days": 1,
    "travel_time": 0,
    "districts": {"A": {}, "B": {}},
    "backlog": [{"stage": "visit", "district": "A", "ages": AGES.tolist()}],
}


def first_served(results):
    """Return the age of the one case served in each replication."""
    events = results.events
    served = events[events["event"] == "visit"][["rep", "agent"]]
    return -served.merge(events[events["event"] == "report"])["time"]


def test_a_turn_goes_evenly_to_the_oldest_pool():
    settings = CITY | {"stages": {"visit": {"slots": 1, "pool": 0.03}}}
    ages = first_served(abm_fair.run("pipeline", settings=settings, reps=20))
    assert set(ages) == {101, 100, 99, 98}


def test_another_policy_can_take_over_a_pool():
    def newest_first(case):
        return case.reported

    settings = CITY | {"stages": {"visit": {"slots": 1, "pool": 0.03, "hours": [12, 13]}}}
    results = abm_fair.compare(
        "pipeline", ["shares", newest_first], takeover=0.25, settings=settings, reps=2
    )
    served = results.events.query("policy == 'newest_first' and event == 'visit'")["agent"]
    assert len(served) == 2
    assert set(served) <= {f"backlog1-A-{number}" for number in range(1, 5)}


def test_unequal_chances_share_out_the_turns_in_proportion():
    backlog = [{"stage": "visit", "district": name, "ages": [1], "each": 5000} for name in "AB"]
    settings = CITY | {"backlog": backlog, "stages": {"visit": {"slots": 600}}}
    metrics = abm_fair.run("pipeline", "random:A=3", settings=settings).metrics
    left = metrics.query("metric == 'visit_backlog'").set_index("group")["value"]
    assert (5000 - left["A"]) / 600 == pytest.approx(0.75, abs=0.05)
