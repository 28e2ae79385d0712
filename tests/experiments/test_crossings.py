import numpy as np
import pandas as pd
import pytest

from abm_fair.experiments.crossings import crossings

X = np.linspace(0, 10, 21)


def noisy(mean, rng, reps=10):
    """Each replication errs by one shift and a random walk, as a simulated curve does."""
    noise = rng.normal(0, 0.5, reps) + rng.normal(0, 0.1, (len(X), reps)).cumsum(axis=0)
    return pd.DataFrame(mean[:, None] + noise, X)


def test_a_curve_without_noise_crosses_where_its_formula_does():
    curve = pd.DataFrame(dict.fromkeys(range(3), (X - 2.25) * (7.25 - X)), X).iloc[::-1]
    up, down = crossings(curve)
    assert (up.estimate, down.estimate) == pytest.approx((2.25, 7.25), abs=0.02)
    assert (up.rising, down.rising) == (True, False)


def test_the_interval_covers_the_true_crossing_95_times_in_100():
    rng = np.random.default_rng(0)
    found = [crossings(noisy(X - 4.2, rng)) for _ in range(300)]
    assert {len(each) for each in found} == {1}
    assert np.mean([c.ci_low <= 4.2 <= c.ci_high for [c] in found]) == pytest.approx(0.95, abs=0.04)


def test_noise_alone_seldom_crosses():
    rng = np.random.default_rng(1)
    white = [pd.DataFrame(rng.normal(size=(len(X), 5)), X) for _ in range(200)]
    assert np.mean([bool(crossings(table)) for table in white]) < 0.05


def test_one_replication_or_one_position_tells_nothing():
    assert crossings(pd.DataFrame({0: X - 5}, X)) == crossings(pd.DataFrame([[1, 2]])) == []
