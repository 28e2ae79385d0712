"""The lending world."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm_fair.engine import Decision, Number, Numbers, OneOf, Phase, Record, Steps, World, YesNo
from abm_fair.engine.draws import Block
from abm_fair.models.lending.agents import Applicant, Lender
from abm_fair.models.lending.metrics import HEADLINES, METRICS, OUTCOME, SERIES
from abm_fair.models.lending.policies import POLICIES
from abm_fair.models.lending.population import Bureau, Population
from abm_fair.models.lending.settings import LendingSettings


class Lending(World):
    """People apply for loans, and their scores rise as they repay and fall as they default.

    The model shows how a lender's rule changes the credit of each group over time, and the
    lender's profit. Its defaults are the lending study of D'Amour et al. (2020).

    At each step, loans that are due end first. Then one person, drawn evenly from a lasting pool,
    applies, unless they have an application open. It is decided at once, or waits for a round or
    for an officer, and may be given up meanwhile. Where there is a rival, the applicant tries
    either lender first, at even odds, and the other if refused.
    """

    Settings = LendingSettings
    policies = POLICIES
    metrics = METRICS
    headlines = HEADLINES
    outcome = OUTCOME
    series = SERIES
    unit = "steps"

    def build(self) -> None:
        """Create the pool and the lenders, and draw who applies at each step."""
        settings = self.settings
        bureau = Bureau(Population.of(settings), settings)
        self._declare_decisions(bureau.population)
        self.applicants = list(self._gather(bureau))
        self.describe(pd.DataFrame({"group": {each.name: each.group for each in self.applicants}}))
        market = self.draws.block(self.draws.key("market"), np.arange(settings.steps))
        who = (market.uniform("applicant") * len(self.applicants)).astype(int)
        keys = np.array([each.key for each in self.applicants], np.uint64)
        luck = self.draws.block(keys[who], pd.Series(who).groupby(who).cumcount())
        self.lenders = [Lender(self, "lender", self.approve, bureau, luck)]
        if settings.rival:
            rivals = copy(self.approve)
            rivals.hand_to(POLICIES[settings.rival]())
            self.lenders.append(Lender(self, "rival", rivals, bureau, luck))
        if settings.round_every:
            self.every(settings.round_every, self._hold_round, first=settings.round_every)
        self.clock.process(self._play(who, luck))

    @property
    def end(self) -> float:
        """When the run stops, in steps."""
        return self.settings.steps

    def _declare_decisions(self, population: Population) -> None:
        scores, shape = population.scores, population.repay.shape
        self.approve = Decision(
            self,
            "approve",
            sees={
                "score": Number(float(scores[0]), float(scores[-1])),
                "group": OneOf(population.groups),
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

    def _gather(self, bureau: Bureau) -> Iterator[Applicant]:
        for row, levels in enumerate(bureau.starting_levels):
            origin = f"applicant-{bureau.population.groups[row]}"
            keys = self.draws.numbered(origin, np.arange(len(levels))).tolist()
            for number, level in enumerate(levels):
                yield Applicant(self, f"{origin}-{number}", keys[number], bureau, row, level)

    def _hold_round(self) -> None:
        """Decide all who wait. Whoever one lender refuses meets the other in the next round."""
        for lender, applicants in [(each, each.queue.take_all()) for each in self.lenders]:
            for applicant in applicants:
                lender.decide(applicant, lender)

    def _play(self, applying: NDArray[np.int_], luck: Block) -> Steps:
        orders = tuple(self.lenders), tuple(reversed(self.lenders))
        columns = applying, luck.uniform("repay"), luck.uniform("lender") < 0.5
        script: Any = zip(*(column.data for column in columns), strict=True)
        at, applicants = self.clock.at, self.applicants
        for step, (who, fortune, rival_first) in enumerate(script):
            yield at(float(step), Phase.EXPIRE)  # After the loans that end at this instant.
            if (applicant := applicants[who]).application is None:
                applicant.apply(step, fortune, orders[rival_first])
