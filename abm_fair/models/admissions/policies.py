"""Where to set the threshold. Each policy admits everyone until it has something to learn from."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import PositiveInt

from abm_fair.engine import oracle


class Tally:
    """Students' outcomes by score, from which the most accurate threshold follows exactly."""

    def __init__(self) -> None:
        self._scores = np.empty(0)
        self._margins = np.empty(0, int)

    def __len__(self) -> int:
        return len(self._scores)

    def add(self, scores: Any, succeeded: Any) -> None:
        merged = np.concatenate([self._scores, scores])
        order = merged.argsort(kind="stable")
        self._scores = merged[order]
        self._margins = np.concatenate([self._margins, 2 * succeeded - 1])[order]

    def best_threshold(self) -> float:
        """Return the highest of the scores seen that classify the most students correctly.

        Where declining them all is as good, that is just above the highest, or 1.
        """
        scores = self._scores
        lost = np.concatenate([[0], self._margins.cumsum()])
        lost[1:-1][scores[1:] == scores[:-1]] = len(scores) + 1
        cut = len(scores) - lost[::-1].argmin()
        return float(scores[cut] if cut < len(scores) else np.nextafter(scores[-1], 1))


class Static:
    """The most accurate threshold for the students of the open rounds, kept for ever."""

    def __init__(self, open_rounds: PositiveInt = 10) -> None:
        self.open_rounds = open_rounds
        self._tally = Tally()
        self._threshold = 0.0

    def threshold(self, view: Any) -> float:
        if view.known_rounds >= self.open_rounds and len(students := self._news(view.outcomes)):
            self._tally.add(self._scores(students, view), students["succeeded"])
            self._threshold = self._tally.best_threshold()
        return self._threshold

    def _news(self, outcomes: Any) -> Any:
        return () if self._tally else outcomes[outcomes["round"] < self.open_rounds]

    def _scores(self, students: Any, view: Any) -> Any:
        return students["score"]


@oracle
class Robust(Static):
    """As static, but as if every student had climbed as far as their group can afford."""

    def _scores(self, students: Any, view: Any) -> Any:
        return np.minimum(students["score"] + 1 / view.costs[students["group"]], 1)


class Continuous(Static):
    """The most accurate threshold for all students so far, at the scores that they showed."""

    def _news(self, outcomes: Any) -> Any:
        return outcomes[len(self._tally) :]


POLICIES: dict[str, Callable[..., Any]] = {
    "static": Static,
    "robust": Robust,
    "continuous": Continuous,
}
