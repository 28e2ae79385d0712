import numpy as np
import pytest
from scipy.optimize import brentq

import abm_fair
from abm_fair import InputError
from abm_fair.engine import HiddenTruthError
from abm_fair.models.lending import Learner, Lending, LendingSettings
from abm_fair.models.lending.policies import EqualOpportunity, Permissive

REFERENCE = {  # Mean and standard deviation of 500 runs: max-util, EO, and EO with frozen scores.
    ("loans", "1"): [(3577, 330), (4007, 297), (7993, 72)],
    ("loans", "2"): [(2215, 289), (3159, 258), (7458, 69)],
    ("repay_probability", "1"): [(0.465, 0.009), (0.413, 0.026), (0.59, 1e-9)],
    ("repay_probability", "2"): [(0.414, 0.007), (0.32, 0.028), (0.495, 1e-9)],
    ("tpr", "1"): [(0.483, 0.039), (0.564, 0.035), (0.89, 0.004)],
    ("tpr", "2"): [(0.343, 0.042), (0.565, 0.035), (0.889, 0.004)],
    ("profit", "all"): [(2190, 224), (2633, 245), (3844, 120)],
}


def simulate(policy="max-util", steps=2000, **settings):
    policy = Lending.policies[policy]() if isinstance(policy, str) else policy
    with Lending(LendingSettings(steps=steps, **settings), policy) as world:
        world.run()
        return world.history()


def measured(history):
    return {name: value for metric in Lending.metrics for name, value in metric(history).items()}


def approval(history, by, since=0):
    rows = history.happened("approved", "declined").query("time >= @since")
    rows["group"] = history.attribute("group", rows)
    return (rows["event"] == "approved").groupby([rows[key] for key in by]).mean()


@pytest.mark.parametrize(
    ("arm", "policy", "frozen"),
    [(0, "max-util", False), (1, "equal-opportunity", False), (2, "equal-opportunity", True)],
)
def test_means_agree_with_the_original_study(arm, policy, frozen):
    settings = {"frozen_scores": frozen}
    results = abm_fair.run("lending", policy, reps=4, settings=settings, histories=False)
    ours = results.summary().set_index(["metric", "group"])["estimate"]
    assert set(ours.index) == set(REFERENCE)
    for key, values in REFERENCE.items():
        mean, deviation = values[arm]
        assert ours[key] == pytest.approx(mean, abs=3.5 * deviation / 4**0.5), key


def test_one_sure_borrower_climbs_a_level_as_each_loan_ends():
    history = simulate(
        steps=5, people=1, repay_probability=[1, 1, 1], groups={"a": {"scores": [1, 0, 0]}}, term=2
    )
    rows = history.happened("approved", "repaid")[["time", "event", "score"]]
    assert rows.to_numpy().tolist() == [
        [0, "approved", 0],
        [1, "approved", 0],
        [2, "repaid", 1],
        [2, "approved", 1],
        [3, "repaid", 2],
        [3, "approved", 2],
        [4, "repaid", 2],
        [4, "approved", 2],
    ]
    assert measured(history)["profit"] == {"all": 3}


def test_the_same_people_apply_with_the_same_luck_under_every_policy():
    one, other = (
        simulate(policy, frozen_scores=True).happened("applied")
        for policy in ("permissive", "equal-opportunity")
    )
    columns = ["time", "agent", "hidden_would_repay"]
    assert one[columns].to_numpy().tolist() == other[columns].to_numpy().tolist()


def test_demographic_parity_approves_three_groups_alike():
    shares = {"low": [3, 3, 2, 1, 1, 0, 0], "middle": [1] * 7, "high": [0, 0, 0, 1, 1, 2, 2]}
    groups = {name: {"scores": scores} for name, scores in shares.items()}
    history = simulate("demographic-parity", 9000, groups=groups, people=300, frozen_scores=True)
    rates = approval(history, ["group"])
    assert len(rates) == 3
    assert rates.min() > 0.1
    assert np.ptp(rates) < 0.04


def test_rounds_decide_only_on_their_beat():
    history = simulate(round_every=10, people=2000, steps=1001)
    assert set(history.happened("approved", "declined")["time"] % 10) == {0}
    assert list(measured(history)["wait"].values()) == pytest.approx([4.5, 4.5], abs=0.3)


def test_one_officer_gives_the_wait_of_a_d_m_1_queue():
    root = brentq(lambda x: x - np.exp(-(1 - x) / 0.6), 0, 0.99)
    waits = measured(simulate(steps=12_000, people=2000, officers=1, review_time=0.6))["wait"]
    assert np.mean(list(waits.values())) == pytest.approx(0.6 / (1 - root), rel=0.05)


def test_an_overloaded_bank_loses_what_it_cannot_serve_and_counts_everyone():
    with Lending(
        LendingSettings(steps=4000, officers=1, review_time=2, patience=20), Permissive()
    ) as world:
        world.run()
        history, still_open = (
            world.history(),
            sum(a.application is not None for a in world.applicants),
        )
    counts = history.events["event"].value_counts()
    assert counts["applied"] == counts["approved"] + counts["gave_up"] + still_open
    assert counts["approved"] == pytest.approx(4000 / 2, rel=0.06)
    assert measured(history)["gave_up"].sum() == counts["gave_up"]


def test_those_still_waiting_have_waited_until_the_end():
    found = measured(
        simulate(steps=50, people=1, groups={"a": {"scores": [1] * 7}}, round_every=100)
    )
    assert found["wait"] == {"a": 50}


def test_a_lender_never_lends_cash_that_it_lacks():
    history = simulate("permissive", capital=20, term=50)
    flows = history.events["event"].astype("str").map({"approved": -1, "repaid": 2}).fillna(0)
    assert (20 + flows.cumsum()).min() == 0
    assert len(history.happened("unfunded")) == 2000 - len(history.happened("approved")) > 0


def test_a_policy_sees_an_outcome_only_after_the_term_and_cannot_change_it():
    views = []
    history = simulate(lambda view: views.append(view) or True, steps=100, term=30)
    assert [len(view.outcomes) for view in views] == [0] * 30 + list(range(1, 71))
    ended = history.happened("repaid", "defaulted")
    assert views[-1].outcomes["repaid"].tolist() == (ended["event"] == "repaid").tolist()
    with pytest.raises(ValueError, match="read-only"):
        views[-1].outcomes["repaid"][0] = True
    assert len(views[-1]) == len(views[-1]._fields)
    with pytest.raises(HiddenTruthError):
        assert views[-1].repay_probability


def test_bias_lowers_the_scores_shown_and_not_the_chance_of_repaying():
    fair, biased = (measured(simulate(frozen_scores=True, bias=bias)) for bias in ({}, {"2": 1}))
    assert biased["repay_probability"].equals(fair["repay_probability"])
    assert biased["loans"]["1"] == fair["loans"]["1"]
    assert biased["loans"]["2"] / fair["loans"]["2"] == pytest.approx(0.3 / 0.6, abs=0.06)


def test_the_learner_finds_the_threshold_of_the_oracle():
    history = simulate(Learner(min_outcomes=3000), steps=5000, frozen_scores=True)
    assert approval(history, ["score"], since=3000).tolist() == [0, 0, 0, 1, 1, 1]


def test_a_scikit_learn_classifier_that_sees_the_group_undoes_a_bias():
    policy = (
        "learner:classifier=sklearn.tree.DecisionTreeClassifier,min_outcomes=4000,use_group=true"
    )
    settings = {"steps": 5000, "frozen_scores": True, "bias": {"2": 1}}
    history = abm_fair.run("lending", policy, settings=settings).history()
    rates = approval(history, ["group", "score"], since=4000)
    assert (rates["1", 2], rates["2", 2]) == (0, 1)


@pytest.mark.parametrize("policy", ["max-util", "permissive", "learner"])
def test_policies_that_need_no_group_do_not_read_it(policy):
    with Lending(LendingSettings(steps=500), Lending.policies[policy]()) as world:
        answer = world.approve.answer
        world.approve.answer = lambda view: answer(view._replace(group=None))
        world.run()
        assert world.history().events.equals(simulate(policy, 500).events)


def test_a_permissive_lender_is_left_with_those_whom_its_rival_refuses():
    history = simulate("permissive", 6000, rival="max-util", frozen_scores=True)
    loans = history.happened("approved")
    share = (loans["other"] == "lender").groupby(loans["score"] >= 3).mean()
    assert share.tolist() == pytest.approx([1, 0.5], abs=0.03)
    found = measured(history)
    assert found["tpr"] == {"1": 1, "2": 1}
    assert found["profit"]["all"] < 0 < found["rival_profit"]["all"]


@pytest.mark.parametrize("make", [Learner, EqualOpportunity])
def test_a_policy_can_take_over_midway(make):
    with Lending(LendingSettings(steps=1100, rival="permissive"), Permissive()) as world:
        world.run(1000)
        world.adopt(make())
        world.run()
        declined = world.history().happened("declined")
    assert 1000 <= declined["time"].min() < 1050
    assert set(declined["other"]) == {"lender"}


def test_series_start_from_the_population_and_end_at_the_metrics():
    history = simulate(steps=5000)
    curves = (each(history) for each in Lending.series.values())
    credit, loans, profit, thresholds, tpr, scores = curves
    found = measured(history)
    assert credit.iloc[0].tolist() == pytest.approx([0.59, 0.495], abs=0.002)
    assert credit.iloc[-1].tolist() == pytest.approx(found["repay_probability"].tolist())
    assert loans.iloc[-1].tolist() == found["loans"].tolist()
    assert profit["lender"].iloc[[0, -1]].tolist() == [0, found["profit"]["all"]]
    assert set(thresholds.stack()) == {3}
    assert tpr.mean().tolist() == pytest.approx(list(found["tpr"].values()), abs=0.02)
    assert scores.iloc[0][["1, 50th", "2, 90th"]].tolist() == [4, 4]


def test_profit_so_far_is_that_of_a_run_which_stops_then():
    settings = {"policy": "permissive", "rival": "max-util", "term": 7, "interest": 0.5}
    curve = Lending.series["Profit so far, by lender"](simulate(steps=500, **settings))
    ended = simulate(steps=200, **settings).happened("repaid", "defaulted")
    for lender in ("lender", "rival"):
        counts = ended["event"][ended["other"] == lender].value_counts()
        assert curve[lender][200] == 0.5 * counts["repaid"] - counts["defaulted"] != 0


def test_a_threshold_between_scores_is_read_from_the_share_declined():
    history = simulate(lambda view: view.score + view.luck >= 3.25, 10_000, frozen_scores=True)
    thresholds = Lending.series["Threshold in effect, as a score, by group"](history)
    assert thresholds.mean().tolist() == pytest.approx([3.25, 3.25], abs=0.04)


@pytest.mark.parametrize("settings", [{"steps": 1}, {"steps": 20, "capital": 0}])
def test_a_run_without_loans_is_still_measured(settings):
    summary = abm_fair.run("lending", lambda view: False, settings=settings).summary()
    assert summary.query("metric in ('loans', 'profit')")["estimate"].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("policy", "settings", "message"),
    [
        (None, {"groups.2.scores": [1, 1]}, "groups.2.scores' needs 7 shares"),
        (None, {"bias.3": 1}, "Unknown group in bias: '3'"),
        (None, {"round_every": 5, "officers": 2}, "Set only one"),
        (None, {"patience": 5}, "needs a wait"),
        (None, {"people": 1}, "leaves group '2' empty"),
        ("learner:classifier=math.pi", {}, "no fit and predict_proba"),
    ],
)
def test_bad_input_names_its_cause(policy, settings, message):
    with pytest.raises(InputError, match=message):
        abm_fair.run("lending", policy, settings=settings)
