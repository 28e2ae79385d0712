"""What became of each case, read from a pipeline's history."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, proxy

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm_fair.history import History

Times = NDArray[np.float64]

ENDINGS = ("done", "declined", "dropped")
_READ: WeakKeyDictionary[History, "Cases"] = WeakKeyDictionary()


@dataclass(frozen=True)
class Visits:
    """When each agent joined a stage's queue, left it, and began and ended its service, or NaN."""

    stage: str
    joined: Times
    left: Times
    started: Times
    finished: Times

    def waiting(self, times: Any, rows: Any = slice(None)) -> NDArray[np.int_]:
        """Count those in the queue at each of `times`."""
        return _present(self.joined[rows], self.left[rows], times)

    def growing(self, rows: Any, start: float, end: float) -> bool:
        """Tell whether the queue grew in both halves, in the second by more than chance would.

        At full load it is a random walk, whose variance is the number of comings and goings.
        """
        times = np.linspace(start, end, 3)
        first, second = np.diff(self.waiting(times, rows))
        moves = (self.joined[rows] > times[1]).sum() + (self.left[rows] > times[1]).sum()
        return bool(first > 0 and second > 2 * np.sqrt(moves))


@dataclass(frozen=True)
class Cases:
    """The times of each agent's milestones, read once for all the metrics."""

    history: History

    @staticmethod
    def of(history: History) -> "Cases":
        if history not in _READ:
            _READ[history] = Cases(proxy(history))
        return _READ[history]

    @cached_property
    def reported(self) -> Times:
        return self.history.first("report")

    @cached_property
    def counted(self) -> NDArray[np.bool_]:
        return self.reported >= self.history.warm_up

    @cached_property
    def status(self) -> NDArray[np.int8]:
        """0 for open, then 1 to 3 for done, declined and dropped. A reopened case has its last."""
        events = self.history.events
        code = {"done": 1, "declined": 2, "dropped": 3} | dict.fromkeys(self.history.stages[::2], 0)
        kinds = np.array([code.get(name, -1) for name in events["event"].cat.categories], np.int8)
        effect = kinds[events["event"].array.codes]
        status = np.zeros(len(self.reported), np.int8)
        status[events["agent"].array.codes[effect >= 0]] = effect[effect >= 0]
        return status

    @cached_property
    def done(self) -> Times:
        return self.history.first("done")

    @cached_property
    def closed(self) -> Times:
        return np.where(self.status > 0, self.history.last(*ENDINGS), np.nan)

    @cached_property
    def resolved(self) -> Times:
        return np.where(self.status == 2, self.history.last("declined"), self.done)

    @cached_property
    def unresolved(self) -> Times:
        """Days from the first report until done or declined, or else until the end of the run."""
        return np.fmin(self.resolved, self.history.end) - self.reported

    @cached_property
    def visits(self) -> list[Visits]:
        history, visits = self.history, []
        for order, stage in zip(history.stages[::2], history.stages[1::2], strict=True):
            joined = history.first(order)
            if order == "report":  # A case of the starting backlog may skip the first stage.
                joined = np.where(history.first(*history.stages[2::2]) < 0, np.nan, joined)
            started = history.first(f"{stage}_started")
            left = np.where(np.isnan(joined), np.nan, np.fmin(started, self.closed))
            visits.append(Visits(stage, joined, left, started, history.first(stage)))
        return visits

    def open(self, times: Times, rows: Any) -> NDArray[np.int_]:
        """Count the cases that are reported and not yet closed at each of `times`."""
        return _present(self.reported[rows], self.closed[rows], times)

    def groups(self) -> Iterator[tuple[str, NDArray[np.int_]]]:
        """Yield the rows of all incidents, then those of each district."""
        agents = self.history.agents
        incident = (agents["kind"] == "incident").to_numpy()
        codes, districts = pd.factorize(agents["district"])
        yield "all", np.flatnonzero(incident)
        for code, district in enumerate(districts):
            yield district, np.flatnonzero(incident & (codes == code))


def _present(came: Times, went: Times, times: Any) -> NDArray[np.int_]:
    return np.sort(came).searchsorted(times, "right") - np.sort(went).searchsorted(times, "right")
