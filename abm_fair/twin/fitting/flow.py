"""A log as a pipeline sees it: when each case joined and left each queue."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd


class Note(NamedTuple):
    """A line in the list of what went into a twin."""

    status: str
    """``fitted``, ``assumed`` or ``unknowable``."""
    what: str
    how: str


@dataclass(frozen=True, eq=False)
class Visits:
    """One stage, with an entry for each case. Times are in days, and NaN if they never came."""

    name: str
    order: str | None
    """The log's name for joining this queue, if it has one."""
    joined: Any
    served: Any
    dropped: Any
    passed: Any
    """Whether a case that was served went on, or was done, and was not declined."""

    @property
    def left(self) -> Any:
        return np.fmin(self.served, self.dropped)

    def daily(self, days: int, rows: Any = slice(None)) -> tuple[Any, Any]:
        """Return how many were served on each day, and how many waited at its end."""
        gone = per_day(self.left[rows].clip(0), days)
        waiting = np.cumsum(per_day(self.joined[rows].clip(0), days) - gone)
        return per_day(self.served[rows], days), waiting


def per_day(times: Any, days: int) -> Any:
    return np.bincount(times[(times >= 0) & (times < days)].astype(int), minlength=days)


@dataclass(frozen=True, eq=False)
class Flow:
    cases: pd.DataFrame
    """``district``, ``category``, ``group``, ``risk``, ``income`` and when it was ``reported``."""
    visits: list[Visits]
    start: date
    end: int
    """The first day that is not covered."""

    def date(self, day: int) -> date:
        return self.start + timedelta(day)

    @property
    def names(self) -> set[str]:
        """The districts and categories that have a case."""
        return {*self.cases["district"].unique(), *self.cases["category"].unique()}

    @property
    def resolved(self) -> Any:
        ends = [np.where(each.passed, np.nan, each.served) for each in self.visits[:-1]]
        return np.fmin.reduce([*ends, self.visits[-1].served])

    def in_time(self, first: int, within: int) -> pd.Series:
        """Tell which cases from day `first` on were resolved within so many whole calendar days.

        Those that the log does not follow for that long are left out.
        """
        day = np.floor(self.cases["reported"])
        return (np.floor(self.resolved) - day <= within)[(day >= first) & (day + within < self.end)]

    def until(self, end: int) -> Self:
        """Return what had happened before a day. A risk rated later is not yet known."""
        rows = (self.cases["reported"] < end).to_numpy()
        visits = []
        for each in self.visits:
            times = {name: getattr(each, name)[rows] for name in ("joined", "served", "dropped")}
            times = {name: np.where(time < end, time, np.nan) for name, time in times.items()}
            visits.append(replace(each, passed=each.passed[rows], **times))
        cases = self.cases[rows].reset_index(drop=True)
        cases["risk"] = cases["risk"].mask(self.visits[0].served[rows] >= end)
        return replace(self, cases=cases, visits=visits, end=end)
