import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import norm

import abm_fair
from abm_fair.engine import HiddenTruthError
from abm_fair.models.admissions import Admissions, AdmissionsSettings
from abm_fair.models.admissions.metrics import selection
from abm_fair.models.admissions.policies import Continuous, Static, Tally


def simulate(policy, **settings):
    with Admissions(AdmissionsSettings(**settings), policy) as world:
        world.run()
        return world.history()


@pytest.mark.parametrize(
    ("policy", "noise", "mean", "deviation"),
    [
        ("static", 0, 0.5517, 0.00135),
        ("robust", 0, 0.7455, 0.0158),
        ("continuous", 0, 0.621, 0.005),
        ("static", 0.1, 0.6078, 0.0492),
        ("robust", 0.1, 0.7715, 0.0373),
        ("continuous", 0.1, 0.704, 0.006),
    ],
)
def test_thresholds_agree_with_the_original_study(policy, noise, mean, deviation):
    rounds, reps = (750, 4) if policy == "continuous" else (11, 16)
    settings = {"noise": noise, "rounds": rounds}
    results = abm_fair.run("admissions", policy, reps=reps, settings=settings, histories=False)
    ours = results.metrics.query("metric == 'threshold'")["value"].mean()
    assert ours == pytest.approx(mean, abs=3.5 * deviation / reps**0.5)


@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), min_size=1, max_size=40))
def test_the_threshold_is_the_highest_of_the_most_accurate(students):
    scores, succeeded = map(np.array, zip(*students, strict=True))
    scores = scores / 10
    tally = Tally()
    for part in np.array_split(np.arange(len(scores)), 3):
        tally.add(scores[part], succeeded[part])
    candidates = [*scores, np.nextafter(scores.max(), 1)]
    best = max(candidates, key=lambda at: (((scores >= at) == succeeded).sum(), at))
    assert tally.best_threshold() == best


def test_accuracy_and_burden_at_a_fixed_threshold_are_the_normal_integrals():
    found, scores = selection(simulate(lambda view: 0.7)), norm(0.5, 0.1)
    shortfall = quad(lambda score: (0.7 - score) * scores.pdf(score), 0.55, 0.7)[0]
    for group, cost in {"1": 5, "2": 10}.items():
        wrong = abs(scores.cdf(0.7 - 1 / cost) - scores.cdf(0.55))
        assert found["accuracy"][group] == pytest.approx(1 - wrong, abs=0.015)
        assert found["burden"][group] == pytest.approx(cost * shortfall, rel=0.07)


def test_applicants_pay_only_what_a_place_is_worth():
    groups = {"near": {"cost": 4, "spread": 0}, "far": {"cost": 8, "spread": 0}}
    history = simulate(lambda view: 0.75, groups=groups, rounds=2)
    rows = history.happened("admitted", "declined")
    rows["group"] = history.attribute("group", rows)
    kinds = rows[["group", "event", "score", "hidden_paid"]].drop_duplicates().to_numpy().tolist()
    assert sorted(kinds) == [["far", "declined", 0.5, 0], ["near", "admitted", 0.75, 1]]


def test_noise_is_a_standard_deviation():
    history = simulate(lambda view: 0, noise=0.05, rounds=200)
    rows = history.happened("admitted")
    noise = rows["score"] - history.attribute("hidden_true_score", rows)
    assert noise.std() == pytest.approx(0.05, rel=0.04)


def test_seats_go_to_the_highest_scores_and_ties_go_by_lot():
    history = simulate(lambda view: 0.6, seats=5, rounds=200)
    admitted, declined = (history.happened(e).groupby("time") for e in ("admitted", "declined"))
    assert set(admitted.size()) == {5}
    assert (admitted["score"].min() >= declined["score"].max()).all()
    tied = history.happened("admitted", "declined").query("score == 0.6")
    place = tied["agent"].astype("str").str.removeprefix("applicant-").astype(int) % 20
    assert place[tied["event"] == "admitted"].mean() == pytest.approx(9.5, abs=1)


def test_the_college_stays_open_until_late_outcomes_have_arrived():
    history = simulate(Static(), delay=5, rounds=20)
    assert (history.happened("published")["threshold"] > 0).tolist() == [False] * 15 + [True] * 5
    waits = history.first("succeeded", "failed") - history.first("admitted")
    assert set(waits[~np.isnan(waits)]) == {5}


def test_a_policy_learns_only_of_those_whom_it_admitted():
    views = []
    history = simulate(lambda view: views.append(view) or 0.7, rounds=6, delay=2)
    known = history.happened("admitted").query("time < 3")
    assert views[-1].outcomes["score"].tolist() == known["score"].tolist()
    assert not views[-1].outcomes.flags.writeable
    with pytest.raises(HiddenTruthError):
        assert views[-1].costs


def test_the_rejected_return_a_geometric_number_of_times_with_new_noise():
    history = simulate(lambda view: 0, seats=0, return_chance=0.75, noise=0.1, rounds=150)
    people = history.happened("declined").groupby("agent", observed=True)
    early = people["time"].min() < 100
    assert people.size()[early].mean() == pytest.approx(4, rel=0.06)
    assert people["score"].var().mean() == pytest.approx(0.01, rel=0.1)
    last_round = history.happened("declined").query("time == 149")["agent"]
    assert len({*history.happened("left")["agent"], *last_round}) == 150 * 20


def test_a_policy_that_takes_over_uses_what_has_already_arrived():
    with Admissions(AdmissionsSettings(rounds=31), lambda view: 0) as world:
        world.run(30)
        world.adopt(Continuous())
        world.run()
        assert world.college.threshold == pytest.approx(0.55, abs=0.003)


def test_a_comparison_shows_that_robustness_helps_no_applicant():
    people = abm_fair.compare("admissions", ["static", "robust"], reps=1, settings={"rounds": 30})
    assert set(people.individuals["verdict"]) == {"same", "loses"}


def test_a_run_past_the_limit_is_refused():
    with pytest.raises(abm_fair.InputError, match="shorter run"):
        abm_fair.run("admissions", settings={"applicants": 10**6})
