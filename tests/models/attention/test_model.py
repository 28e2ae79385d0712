import numpy as np
import pytest
from scipy.stats import poisson

import abm_fair
from abm_fair.engine import HiddenTruthError
from abm_fair.models.attention import Attention, AttentionSettings
from abm_fair.models.attention.policies import Greedy, Uniform


def simulate(policy, **settings):
    with Attention(AttentionSettings(**settings), policy) as world:
        world.run()
        return world.history()


@pytest.mark.parametrize(
    ("policy", "dynamics", "reference"),
    [
        ("uniform", 0, [(5273, 31), (17179, 136), (0.352, 0.017)]),
        ("uniform", 0.05, [(487, 17), (1021, 91), (0.403, 0.099)]),
        ("proportional:epsilon=0.1", 0.01, [(2136, 34), (3900, 106), (0.058, 0.022)]),
        ("proportional:epsilon=0.5", 0.05, [(502, 17), (880, 49), (0.253, 0.062)]),
        ("greedy:alpha=1,epsilon=0.1", 0.05, [(885, 101), (2221, 445), (0.083, 0.033)]),
    ],
)
def test_means_agree_with_the_original_study(policy, dynamics, reference):
    settings = {"dynamics": dynamics}
    results = abm_fair.run("attention", policy, reps=4, settings=settings, histories=False)
    ours = results.summary().set_index("metric")["estimate"]
    for metric, (mean, sd) in zip(
        ["discovered", "missed", "discovery_gap"], reference, strict=True
    ):
        assert ours[metric] == pytest.approx(mean, abs=3.5 * sd / 4**0.5), metric


def test_rates_fall_with_each_inspection_down_to_zero_and_rise_without():
    history = simulate(lambda view: [2, 0], rates=[1.25, 1], inspectors=2, dynamics=0.25, steps=5)
    rates = history.happened("counted").groupby("agent", observed=True)["hidden_rate"].agg(list)
    assert rates.tolist() == [[1.25, 0.75, 0.25, 0, 0], [1, 1.25, 1.5, 1.75, 2]]


@pytest.mark.parametrize("rate", [0, 1e-15, 1e-6, 0.02, 3, 2000])
def test_incidents_are_the_poisson_quantiles_of_the_sites_luck(rate):
    with Attention(AttentionSettings(rates=[rate], steps=300), Uniform()) as world:
        world.run()
        luck = world.draws.block(world.sites[0].key, np.arange(300)).uniform("incidents")
        counts = world.history().happened("counted")
    incidents = poisson.ppf(luck, rate)
    assert counts["discovered"].tolist() == np.minimum(incidents, 6).tolist()
    assert (counts["discovered"] + counts["hidden_missed"]).tolist() == incidents.tolist()


def test_overdispersion_and_imperfect_discovery_have_their_moments():
    settings = {"rates": [4, 100], "inspectors": 2, "overdispersion": 0.5, "detection": 0.7}
    counts = simulate(lambda view: [0, 2], steps=4000, **settings).happened("counted")
    unwatched = counts.query("agent == 'site-1'")["hidden_missed"]
    assert (unwatched.mean(), unwatched.var()) == pytest.approx((4, 4 + 0.5 * 16), rel=0.08)
    assert counts.query("agent == 'site-2'")["discovered"].mean() == pytest.approx(1.4, abs=0.04)


def test_a_travelling_inspector_skips_the_postings_that_lapse():
    route = [[1, 0], [0, 1], [1, 0], [0, 1], [0, 1]]
    settings = {"rates": [9, 9], "inspectors": 1, "travel_time": 2.5, "steps": 5}
    history = simulate(lambda view: route[view.step], **settings)
    assert history.trajectory("inspector-1").to_numpy()[:, [0, 2, 3]].tolist() == [
        [0, "inspected", "site-1"],
        [1, "set_out", "site-2"],
        [3.5, "inspected", "site-2"],
        [3.5, "inspected", "site-2"],
        [4, "inspected", "site-2"],
    ]


def test_inspectors_stay_where_they_can():
    plans = [[4, 2, 0, 0, 0], [3, 2, 1, 0, 0]]
    history = simulate(lambda view: plans[view.step], travel_time=0.1, steps=2)
    assert history.happened("set_out")["other"].tolist() == ["site-3"]


def test_slow_inspections_come_at_the_pace_of_the_inspectors():
    history = simulate(Uniform(), inspection_time=4)
    assert history.events["inspections"].sum() == pytest.approx(6 * 1000 / 4, rel=0.08)


@pytest.mark.parametrize("delay", [0, 3])
def test_a_policy_sees_results_only_once_they_have_arrived(delay):
    views = []
    history = simulate(lambda v: views.append(v) or [2, 1, 1, 1, 1], steps=10, delay=delay)
    found = history.happened("counted")["discovered"].to_numpy().reshape(10, 5)
    assert [len(view.outcomes) for view in views] == [0] * delay + list(range(10 - delay))
    assert np.array_equal(views[-1].discovered, found[5 - delay : 9 - delay])
    assert not views[0].inspections.any()
    assert not views[-1].discovered.flags.writeable
    with pytest.raises(HiddenTruthError):
        assert views[-1].rates


@pytest.mark.parametrize(("alpha", "steps"), [(0.01, range(30, 60)), (1, [])])
def test_an_infeasible_alpha_is_recorded_and_the_run_goes_on(alpha, steps):
    history = simulate(Greedy(alpha, epsilon=0), steps=60)
    assert history.happened("infeasible")["time"].tolist() == list(steps)
    assert len(history.happened("inspected")) == 360


def test_alpha_still_binds_when_no_site_shows_incidents():
    counts = simulate(Greedy(0.75, epsilon=0), rates=[0] * 5, steps=60).happened("counted")
    assert counts.query("time >= 30")["inspections"].min() == 1


def test_a_policy_that_takes_over_uses_what_has_already_arrived():
    with Attention(AttentionSettings(rates=[0, 5], steps=101), Uniform()) as world:
        world.run(100)
        world.adopt(Greedy(epsilon=0))
        world.run()
        assert world.history().happened("counted")["inspections"].tolist()[-2:] == [0, 6]


def test_the_gap_says_why_it_is_undefined():
    metrics = abm_fair.run("attention", settings={"rates": [0, 3], "steps": 5}).metrics
    assert metrics.set_index("metric")["note"]["discovery_gap"].startswith("fewer than two sites")


def test_a_run_past_the_limit_is_refused():
    with pytest.raises(abm_fair.InputError, match="shorter run"):
        abm_fair.run("attention", settings={"steps": 10**9})
