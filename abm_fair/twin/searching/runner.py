"""Where candidates run: on the compiled evaluator if it can, and otherwise on the agent engine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from abm_fair.errors import InputError
from abm_fair.experiments.policies import PolicyMaker
from abm_fair.experiments.replication import Task
from abm_fair.experiments.scenarios import Scenario
from abm_fair.models.pipeline import Pipeline, PipelineSettings
from abm_fair.models.pipeline.inputs.period import Period
from abm_fair.models.pipeline.inputs.replay import read_log
from abm_fair.twin.evaluating import kernel
from abm_fair.twin.evaluating.evaluator import Evaluator, obstacle
from abm_fair.twin.evaluating.times import Times

_MOST_KEPT = 2_000_000
"""Draws are kept for so many incidents, and made again for replications beyond that."""


class Candidate(NamedTuple):
    """A way to run the service."""

    city: PipelineSettings
    policy: str

    def with_stage(self, name: str, **values: Any) -> Self:
        stages = self.city.stages | {name: self.city.stages[name].model_copy(update=values)}
        return self._replace(city=self.city.model_copy(update={"stages": stages}))


@dataclass
class Runner:
    """Runs candidates for one scenario on the same people, with the same luck."""

    scenario: Scenario
    seed: int
    step: Callable[[], object]
    """Called for each candidate that is run."""

    def __post_init__(self) -> None:
        city, policy = self.scenario.settings, self.scenario.policy
        if not isinstance(city, PipelineSettings) or policy is None:
            raise InputError(f"Search needs a pipeline, which {self.scenario.name} is not.")
        log = read_log(city.replay) if city.replay else None
        self.today = Candidate(log.complete(city) if log else city, policy)
        self.end = Period.of(city, log).end
        self._drawn: dict[int, Evaluator] = {}
        self._kept = 0

    def runs_on(self, candidate: Candidate) -> str:
        """Say what runs this candidate, and why if that is the agent engine."""
        reason: str | None = "the scenario is the user's own class"
        if self.scenario.world is Pipeline:
            reason = obstacle(candidate.city, candidate.policy)
        return f"the agent engine, since {reason}" if reason else kernel.NAME

    def times(self, candidate: Candidate, reps: int) -> Iterator[Times]:
        """Yield the event times of each of the first `reps` replications."""
        self.step()
        city, world = candidate.city, self.scenario.world
        if self.runs_on(candidate) != kernel.NAME:
            task = Task(world, city, PolicyMaker.of(candidate.policy, world.policies), self.seed)
            yield from (Times.of(task.simulate(rep), city) for rep in range(reps))
            return
        for rep in range(reps):
            evaluator = self._drawn.get(rep) or Evaluator(self.today.city, self.seed, rep)
            times = evaluator.times(candidate.policy, city)
            if rep not in self._drawn and self._kept < _MOST_KEPT:
                self._drawn[rep], self._kept = evaluator, self._kept + len(times.reported)
            yield times

    def cases(self, candidate: Candidate, reps: int) -> Iterator[pd.DataFrame]:
        return (times.cases(candidate.city.warm_up) for times in self.times(candidate, reps))

    def to_toml(self, candidate: Candidate) -> str:
        return replace(self.scenario, settings=candidate.city, policy=candidate.policy).to_toml()
