"""The lending world."""

from copy import copy
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm_fair.engine import Decision, Number, Numbers, OneOf, Phase, Record, Steps, World, YesNo
from abm_fair.models.lending.agents import Applicant, Lender
from abm_fair.models.lending.metrics import DEFINITIONS, HEADLINES, METRICS, OUTCOME, SERIES
from abm_fair.models.lending.policies import POLICIES
from abm_fair.models.lending.population import Population
from abm_fair.models.lending.settings import LendingSettings


class Lending(World):
    """People apply for loans, and their scores rise as they repay and fall as they default."""

    Settings = LendingSettings
    policies = POLICIES
    metrics = METRICS
    definitions = DEFINITIONS
    headlines = HEADLINES
    outcome = OUTCOME
    series = SERIES
    unit = "steps"

    def build(self) -> None:
        self.population = population = Population.of(self.settings)
        self.raised = population.moved(population.rise)
        self.lowered = population.moved(-population.fall)
        self.files = [self._files(row) for row in range(len(population.groups))]
        """By group and true level: the chance of repaying; the level, score and chance shown."""
        self._gather()
        self._declare_decision()
        self.lenders = [Lender(self, "lender", self.approve)]
        if self.settings.rival:
            rivals = copy(self.approve)
            rivals.hand_to(POLICIES[self.settings.rival]())
            self.lenders.append(Lender(self, "rival", rivals))
        if interval := self.settings.round_every:
            self.every(interval, self._hold_round, first=interval)
        self.clock.process(self._play())

    @property
    def end(self) -> float:
        return self.settings.steps

    def draw(self, purpose: str) -> NDArray[np.float64]:
        """Return a uniform draw for each step, from the luck of whoever applies then."""
        return self._applications.uniform(purpose)

    @cached_property
    def deadlines(self) -> Any:
        """When whoever applies at each step gives up waiting."""
        patience = self._applications.exponential("patience", self.settings.patience or inf)
        return (np.arange(self.end) + patience).data

    @cached_property
    def review_times(self) -> Any:
        return self._applications.exponential("review", self.settings.review_time).data

    def recount(self, row: int, before: int, after: int) -> None:
        """Move one person in `counts`. That is a new array, so views already given stay true."""
        self._counts[row, before] -= 1
        self._counts[row, after] += 1
        self._publish_counts()

    def _publish_counts(self) -> None:
        self.counts = self._counts.copy()
        """The number of people in each group at each level, as lenders see their scores."""
        self.counts.setflags(write=False)

    def _files(self, row: int) -> list[tuple[float, int, float, float]]:
        population = self.population
        shown = population.moved(-self.settings.bias.get(population.groups[row], 0))
        repay, scores = population.repay[row].tolist(), population.scores.tolist()
        return [(true, at, scores[at], repay[at]) for true, at in zip(repay, shown, strict=True)]

    def _gather(self) -> None:
        """Create the pool, and draw who applies at each step."""
        self.applicants: list[Applicant] = []
        for row, levels in enumerate(self.population.levels(self.settings.people)):
            origin = f"applicant-{self.population.groups[row]}"
            keys = self.draws.numbered(origin, np.arange(len(levels))).tolist()
            self.applicants += (
                Applicant(self, f"{origin}-{number}", keys[number], row, level)
                for number, level in enumerate(levels)
            )
        people = pd.DataFrame(
            [(each.name, each.group, each.row, each.shown) for each in self.applicants],
            columns=["name", "group", "row", "shown"],
        )
        self.describe(people.set_index("name")[["group"]])
        self._counts = np.zeros(self.population.repay.shape)
        np.add.at(self._counts, (people["row"], people["shown"]), 1)
        self._publish_counts()
        market = self.draws.block(self.draws.key("market"), np.arange(self.settings.steps))
        self._who = (market.uniform("applicant") * len(people)).astype(int)
        keys = np.array([each.key for each in self.applicants], np.uint64)
        occurrences = pd.Series(self._who).groupby(self._who).cumcount()
        self._applications = self.draws.block(keys[self._who], occurrences)

    def _declare_decision(self) -> None:
        scores, shape = self.population.scores, self.population.repay.shape
        self.approve = Decision(
            self,
            "approve",
            sees={
                "score": Number(float(scores[0]), float(scores[-1])),
                "group": OneOf(self.population.groups),
                "break_even": Number(0, 1),
                "cash": Number(),
                "luck": Number(0, 1),
                "outcomes": Record(),
            },
            hides={
                "repay_probability": Number(0, 1),
                "level": Number(0, len(scores) - 1),
                "repay_table": Numbers(shape, 0, 1),
                "population": Numbers(shape, 0, self.settings.people),
                "would_repay": YesNo(),
            },
            action=YesNo(),
        )

    def _hold_round(self) -> None:
        """Decide all who wait. Whoever one lender refuses meets the other in the next round."""
        for lender, applicants in [(each, each.queue.take_all()) for each in self.lenders]:
            for applicant in applicants:
                lender.decide(applicant, lender)

    def _play(self) -> Steps:
        orders = tuple(self.lenders), tuple(reversed(self.lenders))
        script: Any = zip(
            self._who.data, self.draw("repay").data, (self.draw("lender") < 0.5).data, strict=True
        )
        at, applicants = self.clock.at, self.applicants
        for step, (who, fortune, rival_first) in enumerate(script):
            yield at(float(step), Phase.EXPIRE)  # After the loans that end at this instant.
            if (applicant := applicants[who]).application is None:
                applicant.apply(step, fortune, orders[rival_first])
