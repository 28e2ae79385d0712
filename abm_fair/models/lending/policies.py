"""Whom to lend to. The paper's lenders are oracles, who know what each score is worth."""

from collections.abc import Callable
from typing import Any

import numpy as np

from abm_fair.engine import Decision, oracle
from abm_fair.models.lending.learner import Learner
from abm_fair.models.lending.parity import Parity


@oracle
class MaxUtil:
    """Lend whenever the loan is expected to make a profit."""

    def approve(self, application: Any) -> bool:
        return application.repay_probability > application.break_even


@oracle
class EqualOpportunity:
    """The most profit for which those who would repay are approved equally in every group.

    It is solved exactly after each change of a score. Each group is served in order of the chance
    of repaying, and at the margin by lot.
    """

    def prepare(self, decision: Decision) -> None:
        fields: Any = decision.sees
        self._rows = {group: row for row, group in enumerate(fields["group"].options)}
        self._population = None

    def approve(self, application: Any) -> bool:
        population = application.population
        if population is not self._population:
            if self._population is None:
                repay, even = application.repay_table, application.break_even
                self._parity = Parity(repay.tolist(), self._weights(repay).tolist(), 1 - even, even)
            self._parity.fit(population.tolist())
            self._population = population
        chance = self._parity.chance(self._rows[application.group], application.level)
        return application.luck < chance

    @staticmethod
    def _weights(repay: Any) -> Any:
        return repay


class DemographicParity(EqualOpportunity):
    """The most profit for which the same share of every group is approved."""

    @staticmethod
    def _weights(repay: Any) -> Any:
        return np.ones_like(repay)


class Permissive:
    """Lend to everyone."""

    def approve(self, application: Any) -> bool:
        return True


POLICIES: dict[str, Callable[..., Any]] = {
    "max-util": MaxUtil,
    "equal-opportunity": EqualOpportunity,
    "demographic-parity": DemographicParity,
    "permissive": Permissive,
    "learner": Learner,
}
