"""A log as a pipeline sees it: when each case joined and left each queue."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

_FEWEST_NEXT_DAY = 20
_HARDLY_ANY = 0.05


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

    @cached_property
    def overnight(self) -> bool:
        """Whether cases must wait for the next day: many are served then, hardly any sooner."""
        days = np.floor(self.served) - np.floor(self.joined)
        next_day = (days == 1).sum()
        return next_day >= _FEWEST_NEXT_DAY and (days == 0).sum() <= _HARDLY_ANY * next_day

    def daily(self, days: int, rows: Any = slice(None)) -> tuple[Any, Any]:
        """Return how many were served on each day, and how many waited at its end."""
        gone = per_day(self.left[rows].clip(0), days)
        waiting = np.cumsum(per_day(self.joined[rows].clip(0), days) - gone)
        return per_day(self.served[rows], days), waiting

    def workload(self, days: int, rows: Any = slice(None)) -> tuple[Any, Any]:
        """Return how many were served on each day, and how many were there to be served.

        Those are the cases waiting at dawn and, unless they wait overnight, half of the new ones.
        """
        served, waiting = self.daily(days, rows)
        at_dawn = np.concatenate([[0], waiting[:-1]])
        return served, at_dawn if self.overnight else (at_dawn + waiting + served) / 2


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
    def done(self) -> Any:
        """When each case passed the last stage."""
        return np.where(self.visits[-1].passed, self.visits[-1].served, np.nan)

    def in_time(self, first: int, within: int) -> pd.Series:
        """Tell which cases from day `first` on were done within so many whole calendar days.

        Those that were declined, or that the log does not follow for that long, are left out.
        """
        day = np.floor(self.cases["reported"])
        declined = np.any([~np.isnan(each.served) & ~each.passed for each in self.visits], axis=0)
        followed = (day >= first) & (day + within < self.end)
        return (np.floor(self.done) - day <= within)[followed & ~declined]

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
