"""Which order of service, and which teams, best explain when each real case was served."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from abm_fair.models.pipeline.policies import spell
from abm_fair.twin.fitting.draft import Draft
from abm_fair.twin.fitting.rates import YEAR, shrunk_means
from abm_fair.twin.fitting.replay import Replay, at_real_throughput
from abm_fair.twin.fitting.turns import in_turn

_ROUNDS = 6
_CLEARLY_BETTER = 0.97
"""A rival replaces a simpler explanation only if its error is below this share of the other's."""
_PLAUSIBLE = 0.8
"""A rival is ruled out only if the chosen explanation's error is below this share of its own."""
_REAL_GAP = 0.2
"""Between districts, in the mean of ln(1 + days)."""

_SPREADS = {
    0.4: "roughly oldest first",
    0.7: "at random but the older sooner",
    1.0: "at random",
    1.4: "at random but the newer sooner",
}

_Waits = Callable[[str], Any]
"""Given a policy, gives each case's scaled wait under it."""
_Orders = Iterator[tuple[str, str]]
"""Each in words, and as a policy."""


class Explanation(NamedTuple):
    order: str
    """In words."""
    policy: str
    by_district: tuple[str, ...]
    """The stages that have district teams."""
    favouring: bool
    """Whether the policy has a weight for each district and category."""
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
        self._replays = [Replay(flow, pooled, rep).in_hindsight() for rep in range(2)]
        rows = self._replays[0].rows
        self._cases = flow.cases.iloc[rows]
        self._real = self._scale(
            [(each.joined[rows] - first, each.left[rows] - first) for each in flow.visits]
        )
        self._risks = np.ptp([each.risk for each in pooled.categories.values()]) > 0 or any(
            stage.rates_risk for stage in list(pooled.stages.values())[:-1]
        )
        self._out_of_turn = tuple(
            each.name for each in flow.visits if not in_turn(flow, each, by_district=False)
        )
        self._orderly = all(
            in_turn(flow, each, by_district=True)
            for each in flow.visits
            if each.name in self._out_of_turn
        )
        """Whether each district's cases were served oldest first, which rules out risk and luck."""

    def explain(self) -> tuple[Explanation, list[Explanation]]:
        """Return the simplest explanation that no other clearly beats, and all that were tried."""
        tried = list(self._scored((), self._plain))
        tried += self._scored((), self._favouring) if self._out_of_turn else ()
        teams: tuple[str, ...] = ()
        for stage in self._out_of_turn if self._cases["district"].nunique() > 1 else ():
            rivals = list(self._scored((*teams, stage), self._plain))
            if _best(tried + rivals) in rivals:
                teams = (*teams, stage)
            tried += rivals
        if teams and not (self._orderly and teams == self._out_of_turn):
            tried += self._scored(teams, self._favouring)
        return _best(tried), tried

    def ambiguous(self, chosen: Explanation, tried: list[Explanation]) -> bool:
        """Tell whether a gap between districts could be favouritism as well as separate teams.

        Favour in a shared queue always could: teams may have borders that the log does not show.
        """
        waits = shrunk_means(
            pd.Series(self._real[-1] - self._real[-1].mean(), self._cases.index),
            self._cases["district"],
        )
        shared = chosen.favouring and chosen.by_district != self._out_of_turn
        rivalled = any(
            each.favouring and _PLAUSIBLE * each.error <= chosen.error
            for each in tried
            if set(each.by_district) < set(chosen.by_district)
        )
        return bool(waits.max() - waits.min() > _REAL_GAP and (shared or rivalled))

    def _scored(
        self, teams: tuple[str, ...], family: Callable[[_Waits], _Orders]
    ) -> Iterator[Explanation]:
        settings = at_real_throughput(self._flow, self._flow, self._settings(teams))

        def waits(policy: str, rep: int = 0) -> Any:
            times, played = self._replays[rep].times(policy, settings), self._replays[rep].played
            left = np.fmin(times.finished, times.dropped)
            return self._scale(list(zip(times.joined[:, played], left[:, played], strict=True)))

        for words, policy in family(waits):
            one, other = waits(policy, 0), waits(policy, 1)
            error = abs(one - self._real) + abs(other - self._real) - abs(one - other)
            mismatch = abs(self._ranked(one) - self._ranked(self._real)).mean()
            yield Explanation(
                words, policy, teams, family == self._favouring, error.mean() / 2, mismatch
            )

    def _plain(self, _: _Waits) -> _Orders:
        yield "oldest first", "oldest-first"
        if self._orderly:
            return
        yield "at random", "random"
        if self._risks:
            yield "highest risk first", "risk-first"
            for rate in (0.01, 0.03, 0.1, 0.3):
                words = f"by risk, with {rate} points for each day waited"
                yield words, spell("risk-ageing", {"per_day": rate})

    def _favouring(self, waits: _Waits) -> _Orders:
        yield "oldest first, with head starts", self._tuned(waits, self._head_starts)
        for spread, manner in () if self._orderly else _SPREADS.items():
            words = f"{manner}, with some districts or categories favoured"
            yield words, self._tuned(waits, partial(_chances, spread))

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

    def _tuned(self, waits: _Waits, write: Callable[[pd.Series], str]) -> str:
        """Favour each district and category until its cases wait as long as they really did."""
        columns = [name for name in ("district", "category") if self._cases[name].nunique() > 1]
        favour = pd.Series(0.0, [n for name in columns for n in self._cases[name].cat.categories])
        for _ in range(_ROUNDS if columns else 0):
            excess = pd.Series((waits(write(favour)) - self._real).mean(axis=0), self._cases.index)
            for name in columns:
                excess -= excess.mean()
                step = shrunk_means(excess, self._cases[name])
                favour[list(step.index)] += step.to_numpy()
                excess -= step.to_numpy()[self._cases[name].cat.codes]
        return write(favour)

    def _head_starts(self, favour: pd.Series) -> str:
        days = favour * np.exp(self._real.mean())
        return spell("weights", {"per_risk": 0, "per_day": 1} | days.round(1).to_dict())


def _chances(spread: float, favour: pd.Series) -> str:
    return spell("random", {"spread": spread} | np.exp(favour).to_dict())


def _best(explanations: list[Explanation]) -> Explanation:
    """Of those near the least error, take the fewest options and teams, then the least mismatch."""
    least = min(each.error for each in explanations)
    near = [each for each in explanations if each.error * _CLEARLY_BETTER <= least]
    return min(near, key=lambda e: (e.policy.count("="), len(e.by_district), e.mismatch))
