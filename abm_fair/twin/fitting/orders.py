"""Which order of service, and which teams, best explain when each real case was served."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from abm_fair.models.pipeline.policies import spell
from abm_fair.twin.fitting.draft import Draft
from abm_fair.twin.fitting.rates import YEAR
from abm_fair.twin.fitting.replay import Replay, at_real_throughput

_ROUNDS = 6
_CLEARLY_BETTER = 0.97
"""A rival replaces a simpler explanation only if its error is below this share of the other's."""
_PRIOR_CASES = 20


class Explanation(NamedTuple):
    order: str
    """In words."""
    policy: str
    by_district: tuple[str, ...]
    """The stages that have district teams."""
    error: float
    mismatch: float
    """How far each district's spread of waits lies from the real one, whoever had which wait."""


class Ordering:
    """Replays the last year with its real daily throughput, so that only the order is in doubt.

    The error is the continuous ranked probability score of ln(1 + days), from a case's report until
    it left each stage. That is a proper score: an order gains nothing by being vague or too sure.
    """

    def __init__(self, draft: Draft) -> None:
        flow = self._flow = draft.flow
        self._first = first = max(flow.end - YEAR, 0)
        self._settings = lambda teams: draft.settings(first, flow.end - first, teams)
        pooled = self._settings(())
        self._replays = [Replay(flow, pooled, rep, hindsight=True) for rep in range(2)]
        rows = self._replays[0].rows
        self._cases = flow.cases.iloc[rows]
        self._real = self._scale(
            [(each.joined[rows] - first, each.left[rows] - first) for each in flow.visits]
        )
        self._risks = np.ptp([each.risk for each in pooled.categories.values()]) > 0 or any(
            stage.rates_risk for stage in list(pooled.stages.values())[:-1]
        )

    def explain(self) -> tuple[Explanation, list[Explanation]]:
        """Return the simplest explanation that no other clearly beats, and all that were tried."""
        tried = list(self._orders((), named=True))
        teams: tuple[str, ...] = ()
        for visits in self._flow.visits if self._cases["district"].nunique() > 1 else ():
            rivals = list(self._orders((*teams, visits.name), named=False))
            if _best(tried + rivals) in rivals:
                teams = (*teams, visits.name)
            tried += rivals
        if teams:
            tried += self._orders(teams, named=True, plain=False)
        return _best(tried), tried

    def _orders(
        self, teams: tuple[str, ...], *, named: bool, plain: bool = True
    ) -> Iterator[Explanation]:
        settings = at_real_throughput(self._flow, self._flow, self._settings(teams))

        def waits(policy: str, rep: int = 0) -> Any:
            times, played = self._replays[rep].times(policy, settings), self._replays[rep].played
            left = np.fmin(times.finished, times.dropped)
            return self._scale(list(zip(times.joined[:, played], left[:, played], strict=True)))

        orders = {"oldest first": "oldest-first", "at random": "random"} if plain else {}
        if plain and self._risks:
            orders["highest risk first"] = "risk-first"
            for rate in (0.01, 0.03, 0.1, 0.3):
                words = f"by risk, with {rate} points for each day waited"
                orders[words] = spell("risk-ageing", {"per_day": rate})
        if named:
            orders["oldest first, with head starts"] = self._tuned(waits, self._head_starts)
            for spread in (0.4, 0.7, 1.0, 1.4):
                words = f"partly at random (spread {spread:g}), with some areas or kinds favoured"
                orders[words] = self._tuned(waits, self._chances(spread))
        for words, policy in orders.items():
            one, other = waits(policy, 0), waits(policy, 1)
            error = abs(one - self._real) + abs(other - self._real) - abs(one - other)
            mismatch = abs(self._ranked(one) - self._ranked(self._real)).mean()
            yield Explanation(words, policy, teams, error.mean() / 2, mismatch)

    def _ranked(self, waits: Any) -> Any:
        district = self._cases["district"].cat.codes
        return np.array([row[np.lexsort([row, district])] for row in waits])

    def _scale(self, visits: list[tuple[Any, Any]]) -> Any:
        """A case that was closed before a stage leaves it then; one still open, at the end."""
        days = self._flow.end - self._first
        reported, left, rows = self._cases["reported"].to_numpy() - self._first, np.zeros(1), []
        for joined, gone in visits:
            left = np.where(np.isnan(joined), left, np.fmin(gone, days))
            rows.append(np.log1p((np.floor(left) - np.floor(reported)).clip(0)))
        return np.array(rows)

    def _tuned(self, waits: Callable[[str], Any], write: Callable[[pd.Series], str]) -> str:
        """Favour each district and category until its cases wait as long as they really did."""
        columns = [name for name in ("district", "category") if self._cases[name].nunique() > 1]
        favour = pd.Series(0.0, [n for name in columns for n in self._cases[name].cat.categories])
        for _ in range(_ROUNDS if columns else 0):
            excess = pd.Series((waits(write(favour)) - self._real).mean(axis=0), self._cases.index)
            for name in columns:
                excess -= excess.mean()
                groups = excess.groupby(self._cases[name], observed=False)
                step = groups.sum() / (groups.size() + _PRIOR_CASES)
                favour[list(step.index)] += step.to_numpy()
                excess -= step.to_numpy()[self._cases[name].cat.codes]
        return write(favour)

    def _head_starts(self, favour: pd.Series) -> str:
        days = favour * np.exp(self._real.mean())
        return spell("weights", {"per_risk": 0, "per_day": 1} | days.round(1).to_dict())

    @staticmethod
    def _chances(spread: float) -> Callable[[pd.Series], str]:
        return lambda favour: spell("random", {"spread": spread} | np.exp(favour).to_dict())


def _best(explanations: list[Explanation]) -> Explanation:
    """Of those near the least error, take the fewest options and teams, then the least mismatch."""
    least = min(each.error for each in explanations)
    near = [each for each in explanations if each.error * _CLEARLY_BETTER <= least]
    return min(near, key=lambda e: (e.policy.count("="), len(e.by_district), e.mismatch))
