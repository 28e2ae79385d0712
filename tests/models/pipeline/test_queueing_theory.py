"""The pipeline against formulae that we did not write."""

from math import factorial

import numpy as np
import pytest
from toys import one_stage, total

import abm_fair

THREE = {"urgent": {"risk": 10}, "normal": {"risk": 7}, "minor": {"risk": 4}}


def erlang_c(servers, load):
    busy = load**servers / factorial(servers) / (1 - load / servers)
    return busy / (busy + sum(load**k / factorial(k) for k in range(servers)))


def run(settings, policy=None, *metrics):
    settings = settings | {"warm_up": 50}
    options = {"reps": 8, "seed": 1, "histories": False, "metrics": metrics}
    return abm_fair.run("pipeline", policy, settings=settings, **options)


def agrees(values, truth):
    """Tell whether a mean is within 3.5 standard errors, and these are small enough to matter."""
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return abs(np.mean(values) - truth) < 3.5 * error < 0.2 * truth


def metric(results, name, group="all"):
    return results.metrics.query("metric == @name and group == @group").value.to_numpy()


def waits(history):
    return history.first("service_started") - history.first("report")


@pytest.mark.parametrize("policy", ["oldest-first", "random"])
def test_mean_wait_is_erlang_c(policy):
    results = run(one_stage(3.5, 2500, staff=5), policy)
    assert agrees(metric(results, "service_wait"), erlang_c(5, 3.5) / (5 - 3.5))


def test_random_order_has_the_second_moment_that_theory_gives():
    # Serving at random multiplies the second moment of the wait by 1 / (1 - load / 2).
    def moment(history):
        return np.nanmean(waits(history) ** 2)

    runs = (run(one_stage(0.6, 6000), policy, moment) for policy in ("random", "oldest-first"))
    moments = [metric(results, "moment") for results in runs]
    assert agrees(np.divide(*moments), 1 / (1 - 0.6 / 2))


def test_waits_by_priority_are_cobhams():
    def by_category(history):
        return history.agents.assign(wait=waits(history)).groupby("category")["wait"].mean()

    results = run(one_stage(3.6, 4500, THREE, staff=5), "risk-first", by_category)
    for rank, category in enumerate(THREE):
        above, including = 0.24 * rank, 0.24 * (rank + 1)
        means = metric(results, "by_category", category)
        assert agrees(means, erlang_c(5, 3.6) / 5 / (1 - above) / (1 - including))


@pytest.mark.parametrize("variation", [0, 0.5])
def test_other_durations_follow_pollaczek_khinchine(variation):
    results = run(one_stage(0.6, 8000, variation=variation))
    assert agrees(metric(results, "service_wait"), 0.6 / (1 - 0.6) * (1 + variation**2) / 2)


def test_two_stages_in_series_follow_jackson():
    settings = one_stage(2, 4000, staff=3, pass_on=0.5)
    settings["stages"]["repair"] = {"staff": 3, "duration": 2}
    assert agrees(metric(run(settings), "repair_wait"), erlang_c(3, 2) / (3 / 2 - 1))


def test_dropping_follows_barrers_formula():
    results = run(one_stage(1.5, 2500, drop_after=2))
    decay = np.exp(2 * (1.5 - 1))
    lost = (1 - 1.5) * 1.5 * decay / (1 - 1.5**2 * decay)
    assert agrees(metric(results, "dropped") / metric(results, "cases"), lost)


def test_littles_law():
    results = abm_fair.run("pipeline", settings=one_stage(4, 3000, staff=5), seed=1)
    events = results.history().events
    step = events.event.map({"report": 1, "service_started": -1}).astype(float).fillna(0)
    mean_waiting = (step.cumsum() * np.diff(events.time, append=3000)).sum() / 3000
    rate, wait = total(results, "cases").estimate / 3000, total(results, "service_wait").estimate
    assert mean_waiting == pytest.approx(rate * wait, rel=1e-9)
