import pickle
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import abm_fair
from abm_fair.compliance import ViolationError, read_rules
from abm_fair.compliance.rules import Rulebook
from abm_fair.compliance.watching.breaches import over_time
from abm_fair.compliance.watching.views import watched_view
from abm_fair.history import History

USE = read_rules("A lender must not consider race.")
SHORT = {"settings": {"steps": 300}}


def by_group(application):
    return application.score >= 3 and application.group == "1"


def by_score(application):
    return application.score >= 3


def careless(application):
    try:
        return application.group == "1"
    except Exception:
        return True


@pytest.mark.parametrize(
    ("policy", "status"),
    [
        (by_group, "violation"),
        (lambda view: view[1] == "1", "violation"),
        (lambda view: view._asdict()["score"] > 3, "violation"),
        (by_score, "pass"),
        (lambda view: len(view.outcomes) < 9, "review"),
    ],
)
def test_what_a_policy_reads(policy, status):
    results = abm_fair.run("lending", policy, rules=USE, **SHORT)
    assert list(results.verdicts["status"]) == [status]
    assert results.violated == (status == "violation")


def test_a_view_that_keys_a_table_is_read_whole():
    read = []
    view = watched_view(namedtuple("View", "score group"), read.append)(3, "a")
    assert {(3, "a"): True}[view]
    assert read == ["score", "group"]


def test_watching_changes_nothing_and_no_rules_watch_nothing():
    views = []

    def noting(view):
        views.append(type(view))
        return by_group(view)

    plain = abm_fair.run("lending", noting, **SHORT)
    assert views[-1].__base__ is tuple
    assert not plain.violated
    watched = abm_fair.run("lending", noting, rules=USE, **SHORT)
    pd.testing.assert_frame_equal(plain.events, watched.events)


def test_a_block_gets_past_the_policys_own_handler():
    with pytest.raises(ViolationError, match=r"Blocked at time 0.*must not consider race"):
        abm_fair.run("lending", careless, rules=Rulebook(rules=USE, on_access="block"), **SHORT)


def test_a_policy_that_takes_over_is_watched_from_then_on():
    both = abm_fair.compare(
        "lending", [by_score, by_group], takeover=99, reps=1, rules=USE, **SHORT
    )
    assert list(both.verdicts["status"]) == ["pass", "violation"]
    assert 99 <= both.verdicts["time"][1] < 110


def test_rules_can_be_sent_to_a_worker_and_findings_stay_in_the_folder(root, tmp_path):
    rules = read_rules((root / "scenarios/lending-policy.md").read_text())
    policy, options = f"{root}/scenarios/group_lender.py:by_group", {"reps": 2, **SHORT}
    here = abm_fair.run("lending", policy, rules=rules, **options)
    sent = pickle.loads(pickle.dumps(Rulebook.of(rules)))
    abm_fair.run("lending", policy, rules=sent, out=tmp_path, report=False, **options)
    for again in (abm_fair.load(tmp_path), abm_fair.repeat(tmp_path)):
        pd.testing.assert_frame_equal(again.verdicts, here.verdicts)
        assert again._record() == here._record()
    assert here.page().findings[0].startswith("Of 2 rules, 2 are violated (R1 and R2).")
    with pytest.raises(abm_fair.InputError, match="other rules"):
        abm_fair.run("lending", policy, out=tmp_path, **options)


def served(rate_after_day_100, seed=0, **rule):
    """Two sexes ask 20 times a day each, and are served at 60% until day 100."""
    luck, time = np.random.default_rng(seed), np.arange(8000) / 40
    agents = pd.DataFrame(
        {"agent": map(str, range(8000)), "kind": "case", "sex": ["F", "M"] * 4000}
    )
    asked = pd.DataFrame({"time": time, "agent": agents["agent"], "event": "asked", "other": None})
    rate = np.where((time >= 100) & (agents["sex"] == "F"), rate_after_day_100, 0.6)
    events = pd.concat([asked, asked[luck.random(8000) < rate].assign(event="served")])
    history = History(events.sort_values("time"), agents, 200, pd.Timestamp("2025-01-01"))
    book = Rulebook.of([{"effect": "forbid_disparity", "attributes": ["sex"], **rule}])
    [(verdict, _)] = over_time(book, book.rules[0], history)
    return verdict


def test_the_first_breach_is_dated_where_arithmetic_puts_it():
    events = {"among": "asked", "favoured": "served"}
    so_far, lately = served(0, **events), served(0, **events, window="4 weeks")
    assert so_far.time == pytest.approx(100 / 0.8, abs=6)
    assert lately.time == pytest.approx(100 + 0.2 * 28, abs=3)
    assert f"{pd.Timestamp('2025') + pd.Timedelta(days=so_far.time):%Y-%m-%d}" in so_far.finding


def test_equal_treatment_is_not_breached_by_looking_often():
    events = {"among": "asked", "favoured": "served", "window": 5}
    assert sum(served(0.6, seed, **events).status == "violation" for seed in range(10)) <= 1


def test_a_history_of_unfamiliar_events_asks_for_them():
    assert "There are: asked, served." in served(0).finding
    with pytest.raises(abm_fair.InputError, match="Did you mean 'served'"):
        served(0, among="asked", favoured="serve")


def test_a_starved_district_breaches_in_the_pipeline():
    rules = read_rules("No district may be served at less than 80% of the rate of any other.")
    results = abm_fair.run("pipeline", "shares:Northside=5", rules=rules, settings={"days": 120})
    history = results.history()
    cases = history.agents.assign(done=history.first("completion") >= 0)
    done = cases[history.first("report") >= 0].groupby("district")["done"].mean()
    assert results.violated
    assert f"{done.min() / done.max():.3f}" in results.verdicts["finding"][0].split("At the end")[1]
