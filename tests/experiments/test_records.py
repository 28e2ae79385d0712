"""What is recorded reaches every form of the results, and reading it changes nothing."""

from dataclasses import replace

import pandas as pd
import pytest
from toys import one_stage

import abm_fair
from abm_fair.engine import Agent
from abm_fair.history.metrics import measure
from abm_fair.models.pipeline import Pipeline, PipelineSettings

OVERLOADED = one_stage(3, 20, staff=2)


class Warden(Agent):
    pass


class Patrolled(Pipeline):
    def build(self):
        super().build()
        Warden(self, "warden", beat="North").record("patrolled", miles=3)


def test_reading_twice_or_in_the_middle_of_a_run_changes_nothing():
    whole = abm_fair.run("pipeline", "oldest-first", settings=OVERLOADED).history()
    policy = Pipeline.policies["oldest-first"]()
    with Pipeline(PipelineSettings.read(OVERLOADED), policy, seed=0) as world:
        for day in (10, 10, 20, 20):
            world.run(day)
            read = world.history()
            measured, _ = measure(read, Pipeline.metrics)
    assert {row[0]: row[2] for row in measured}["open"] > 0
    pd.testing.assert_frame_equal(read.events, whole.events)
    pd.testing.assert_frame_equal(read.agents, whole.agents)


def test_the_warm_up_can_change_after_the_run():
    before, after = (
        abm_fair.run("pipeline", settings=OVERLOADED | {"warm_up": days}) for days in (0, 8)
    )
    rows, _ = measure(replace(before.history(), warm_up=8), Pipeline.metrics)
    changed = [row[2] for row in rows]
    assert changed == pytest.approx(list(after.metrics.value), nan_ok=True)
    assert changed != pytest.approx(list(before.metrics.value), nan_ok=True)


def test_a_users_agent_has_its_fields_in_one_history_in_a_batch_and_in_the_files(tmp_path):
    results = abm_fair.run(Patrolled, settings=OVERLOADED, reps=2, out=tmp_path, report=False)
    one, saved = results.history(1), [pd.read_parquet(tmp_path / n) for n in ("events", "agents")]
    forms = [(one.events, one.agents, 1), (results.events, results.agents, 2), (*saved, 2)]
    for events, agents, reps in forms:
        assert list(events.query("event == 'patrolled'").miles) == [3] * reps
        assert list(agents.query("kind == 'warden'").beat) == ["North"] * reps


def test_an_idle_agent_costs_one_row_however_long_the_run():
    def rows(people):
        return len(abm_fair.run("lending", "permissive", settings={"steps": 100, **people}).events)

    assert rows({"people": 1020}) - rows({"people": 20}) == 1000


@pytest.mark.parametrize(
    ("scenario", "policy", "length"),
    [
        ("lending", "equal-opportunity", "steps"),
        ("attention", "proportional", "steps"),
        ("admissions", "continuous", "rounds"),
    ],
)
def test_a_shorter_run_is_the_start_of_a_longer_one(scenario, policy, length):
    events = abm_fair.sweep(scenario, {length: [45, 60]}, policy, reps=1).events
    short, long = (
        rows.query("time < 45").drop(columns="point").reset_index(drop=True)
        for _, rows in events.groupby("point")
    )
    pd.testing.assert_frame_equal(short, long)
