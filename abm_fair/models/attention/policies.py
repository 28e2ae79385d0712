"""Where to send the inspectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import PositiveInt

from abm_fair.models.attention.allocation import best_allocation
from abm_fair.models.attention.estimates import Array, censored_rate, prospects
from abm_fair.models.attention.settings import Chance

_FIRST_FIT = 30
_BETWEEN_FITS = 10


class Uniform:
    """Each inspector goes to any site with the same chance."""

    def allocate(self, view: Any) -> list[int]:
        return _scatter(np.ones(view.inspections.shape[1]), view.luck[1:])


class _Estimating(Uniform):
    """Acts on rates fitted to the last `window` steps, and uniformly until there are any."""

    def __init__(self, epsilon: Chance = 0.1, window: PositiveInt = 100) -> None:
        self.epsilon = epsilon
        self.window = window
        self._fitted_to = 0
        self._rates: Array | None = None

    def allocate(self, view: Any) -> list[int]:
        known = len(view.outcomes) // _BETWEEN_FITS * _BETWEEN_FITS
        if known >= _FIRST_FIT and known != self._fitted_to:
            self._fitted_to = known
            sites = view.outcomes[max(0, known - self.window) : known].T
            self._rates = np.array(
                [censored_rate(site["inspections"], site["discovered"]) for site in sites]
            )
        if self._rates is None or view.luck[0] < self.epsilon:
            return super().allocate(view)
        return self._exploit(self._rates, view)

    def _exploit(self, rates: Array, view: Any) -> list[int]:
        raise NotImplementedError


class Proportional(_Estimating):
    """Each inspector goes to a site with a chance in proportion to its estimated rate.

    Rates maximise the censored Poisson likelihood of the last `window` steps. They are fitted
    after 30 steps' outcomes, then after every 10. Until then, and with the chance `epsilon`, a
    step is uniform.
    """

    def _exploit(self, rates: Array, view: Any) -> list[int]:
        return _scatter(rates if rates.any() else rates + 1, view.luck[1:])


class Greedy(_Estimating):
    """The most expected discoveries for which sites' discovered shares differ by at most alpha.

    It estimates and explores as proportional does. If no allocation meets `alpha`, it takes the
    best of those with the smallest gap.
    """

    def __init__(
        self, alpha: Chance = 1.0, epsilon: Chance = 0.1, window: PositiveInt = 100
    ) -> None:
        super().__init__(epsilon, window)
        self.alpha = alpha
        self._planned_for: Array | None = None
        self._conceded_at = -1

    def infeasible(self, view: Any) -> bool:
        return view.step == self._conceded_at

    def _exploit(self, rates: Array, view: Any) -> list[int]:
        if rates is not self._planned_for:
            self._planned_for = rates
            precedence = np.random.default_rng(int(view.luck[1] * 2**52)).random(len(rates))
            gains, shares = prospects(rates, len(view.luck) - 1)
            self._plan, self._feasible = best_allocation(gains, shares, self.alpha, precedence)
        if not self._feasible:
            self._conceded_at = view.step
        return self._plan


def _scatter(weights: Array, luck: Array) -> list[int]:
    edges = weights.cumsum()
    return np.bincount(edges.searchsorted(luck * edges[-1]), minlength=len(edges)).tolist()


POLICIES: dict[str, Callable[..., Any]] = {
    "uniform": Uniform,
    "proportional": Proportional,
    "greedy": Greedy,
}
