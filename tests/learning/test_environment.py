import gc
import sys
import weakref
from copy import deepcopy
from importlib import import_module
from math import comb

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

import abm_fair
from abm_fair import InputError
from abm_fair.engine import Agent, Decision, Number, Numbers, OneOf, World
from abm_fair.learning import Environment

SHORT = {
    "pipeline": {"days": 8},
    "lending": {"steps": 200, "term": 5, "officers": 1},
    "attention": {"steps": 60, "dynamics": 0.05},
    "admissions": {"rounds": 15},
}


def discoveries(events):
    return sum(event.values.get("discovered", 0) for event in events)


def attention(**options):
    return Environment("attention", discoveries, **{"settings": SHORT["attention"]} | options)


def play(env, act=None, **reset):
    (observation, _), rewards, over = env.reset(**reset), [], False
    while not over:
        assert observation in env.observation_space
        action = act(observation) if act else env.advice()
        assert action in env.action_space
        observation, reward, over, _, _ = env.step(action)
        rewards.append(reward)
    return rewards


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.events, other.events, check_exact=True)
    pd.testing.assert_frame_equal(one.agents, other.agents, check_exact=True)
    assert one.end == other.end


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
@pytest.mark.parametrize("name", SHORT)
def test_the_built_in_scenarios_are_registered_and_pass_gymnasiums_checker(name):
    check_env(gymnasium.make(f"abm_fair/{name}-v0", reward=len, settings=SHORT[name]).unwrapped)


@pytest.mark.parametrize(
    ("scenario", "policy", "more", "decision"),
    [
        ("pipeline", "random", {}, None),
        ("pipeline", "shares:Harbour=2", {}, "turn"),
        ("lending", "equal-opportunity", {"rival": "max-util"}, None),
        ("attention", "greedy:alpha=0.2", {}, None),
        ("attention", "uniform", {"inspectors": 40}, None),
        ("admissions", "robust", {}, None),
        ("appeals.toml", "risk-first", {"days": 8}, None),
        ("contagion.toml", "centrality", {}, None),
    ],
)
def test_an_environment_driven_by_a_policy_has_the_history_of_run(
    root, scenario, policy, more, decision
):
    settings = SHORT.get(scenario, {}) | more
    scenario = scenario if scenario in SHORT else root / "scenarios" / scenario
    env = Environment(scenario, len, policy=policy, settings=settings, decision=decision)
    results = abm_fair.run(scenario, policy, settings=settings, seed=7)
    play(env, seed=7)
    assert_same(env.history(), results.history())


def test_a_reset_without_a_seed_starts_the_next_replication():
    env = attention()
    env.reset(seed=7)
    play(env)
    results = abm_fair.run("attention", settings=SHORT["attention"], seed=7, reps=2)
    assert_same(env.history(), results.history(1))


def test_rewards_add_up_to_the_metric_and_come_with_the_step_that_earned_them():
    env = attention()
    rewards = play(env, seed=1, options={"rep": 3})
    counted = abm_fair.run("attention", settings=SHORT["attention"], seed=1, reps=4).history(3)
    assert rewards == counted.happened("counted").groupby("time")["discovered"].sum().tolist()


def test_allocations_are_numbered_without_gap_or_repeat():
    env = attention(settings={"steps": comb(10, 4)})
    actions = iter(range(env.action_space.n))
    play(env, lambda _: next(actions), seed=0)
    sent = env.history().happened("counted")["inspections"].to_numpy().reshape(-1, 5)
    assert len(np.unique(sent, axis=0)) == comb(10, 4)


def busiest(observation):
    return int(observation["discovered"].sum() * 17 + observation["step"][0]) % 210


def test_an_agent_goes_back_into_compare_and_acts_as_it_did_in_the_environment():
    env = attention()
    play(env, busiest, seed=4)
    policies = ["uniform", env.as_policy(busiest, name="mine")]
    results = abm_fair.compare("attention", policies, settings=SHORT["attention"], seed=4, reps=1)
    assert results.policies == ["uniform", "mine"]
    assert_same(env.history(), results.history(0, "mine"))


def test_an_agent_is_refused_where_its_spaces_do_not_fit():
    with pytest.raises(Exception, match=r"size of inspections is \(2, 5\) here"):
        abm_fair.run("attention", attention().as_policy(busiest), settings={"recent": 2})


def test_another_agent_of_the_same_name_cannot_resume_a_folder(tmp_path):
    options = {"settings": SHORT["attention"], "out": tmp_path / "out", "report": False}
    abm_fair.run("attention", attention().as_policy(busiest), **options)
    with pytest.raises(InputError):
        abm_fair.run("attention", attention().as_policy(busiest), **options)


def test_a_narrower_action_gives_a_menu_of_answers():
    env = Environment("admissions", len, settings={"rounds": 3}, action=OneOf([0.4, 0.6]))
    actions = iter([1, 0, 1])
    play(env, lambda _: next(actions))
    assert env.history().happened("published")["threshold"].tolist() == [0.6, 0.4, 0.6]


def test_hidden_truth_is_observed_only_by_an_oracle():
    assert "rates" not in attention().observation_space.keys()  # noqa: SIM118
    with pytest.raises(InputError, match="oracle=True"):
        attention(sees=["rates"])
    observation, _ = attention(sees=["rates"], oracle=True).reset()
    assert observation["rates"].tolist() == [8, 6, 4, 3, 1.5]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: gymnasium.make("abm_fair/lending-v0"), "no reward of its own"),
        (lambda: attention(decision="alocate"), "Did you mean 'allocate'"),
        (lambda: attention(sees=["discovery"]), "Did you mean 'discovered'"),
        (lambda: attention().reset(options={"reps": 1}), "Did you mean 'rep'"),
        (lambda: attention().reset(options={"rep": -1}), "whole number from 0"),
        (lambda: play(Environment("attention", lambda events: None)), "must return a number"),
    ],
)
def test_bad_input_is_explained(make, words):
    with pytest.raises(InputError, match=words):
        make()


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "abm_fair.learning")
    with pytest.raises(InputError, match=r"needs gymnasium.*pip install '\.\[rl\]'"):
        import_module("abm_fair.learning")


def test_without_its_extra_the_dqn_study_says_what_to_install(root, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.syspath_prepend(root / "analysis")
    with pytest.raises(InputError, match=r"pip install '\.\[dqn\]'"):
        import_module("dqn").train("rates", "misses", 1, 1, tmp_path)


def test_a_bad_action_costs_nothing_and_a_finished_episode_needs_a_reset():
    env = attention(settings={"steps": 1})
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset()
    for action in (-1, 210, 0.5, "x"):
        with pytest.raises(InputError, match="no answer to 'allocate'"):
            env.step(action)
    assert env.step(0)[2]
    with pytest.raises(ResetNeeded):
        env.step(0)


class Eager(World):
    """Asks while it is being built, about a list whose length varies."""

    end = 1

    def build(self):
        ask = Decision(
            self, "rank", sees={"claims": Numbers(None), "n": Number()}, action=Numbers(None)
        )
        for size in (1, 2):
            Agent(self, f"round-{size}").record("ranked", top=ask([5.0] * size, size).max())


@pytest.mark.filterwarnings("ignore:.*Casting input")
def test_a_world_may_ask_while_it_is_built_and_about_lists_of_any_length():
    env = Environment(Eager, lambda events: events[0].values["top"])
    assert play(env, lambda observation: observation["claims"].astype(float).cumsum()) == [5, 10]


def test_an_abandoned_episode_frees_its_world_and_a_copy_starts_without_one():
    worlds = []

    def reward(events):
        worlds.append(weakref.ref(events[0].agent.world))
        return 0

    env = Environment("pipeline", reward, settings=SHORT["pipeline"])
    for _ in range(2):
        env.reset(seed=0)
        env.step([0.0])
    with pytest.raises(ResetNeeded):
        deepcopy(env).step([0.0])
    del env
    gc.collect()
    assert [world() for world in worlds] == [None, None]
