"""The event times of one run as arrays: far cheaper to make and to measure than a history."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm_fair.history import History
from abm_fair.models.pipeline.readings.cases import Cases
from abm_fair.models.pipeline.settings import PipelineSettings

Days = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Times:
    """An entry for each incident, in order of arising. NaN is what had not happened by `end`."""

    incidents: Mapping[str, Any]
    """Arrays of each one's ``district``, ``category``, true ``risk`` and when it ``arose``."""
    reported: Days
    joined: Days
    """A row for each stage; likewise the next two."""
    started: Days
    finished: Days
    done: Days
    declined: Days
    dropped: Days
    end: float

    @classmethod
    def of(cls, history: History, city: PipelineSettings) -> Self:
        """Read the times from the agent engine's history. An overturned decline is left out."""
        rows = (history.agents["kind"] == "incident").to_numpy()
        agents = history.agents[rows]

        def first(*events: str) -> Any:
            return np.array([history.first(event)[rows] for event in events])

        arose, reported = first("hidden_arose", "report")
        done, dropped = first("done", "dropped")
        declined = np.where(np.isnan(done), Cases.of(history).resolved[rows], np.nan)
        incidents = {
            "arose": arose,
            "risk": agents["hidden_risk"].to_numpy(),
            "district": pd.Categorical(agents["district"], list(city.districts)),
            "category": pd.Categorical(agents["category"], list(city.categories)),
        }
        joined = first(*city.milestones[::2])
        joined[0, (joined[1:] < 0).any(axis=0)] = np.nan  # Backlog that starts at a later stage.
        started, finished = first(*(f"{s}_started" for s in city.stages)), first(*city.stages)
        return cls(
            incidents, reported, joined, started, finished, done, declined, dropped, history.end
        )

    @cached_property
    def resolved(self) -> Days:
        """When each case was done or declined. One that was dropped never is."""
        return np.fmin(self.done, self.declined)

    def cases(self, warm_up: float = 0) -> pd.DataFrame:
        """Return a row for each reported case that was not resolved before the warm-up ended.

        ``days_unresolved`` counts from then, or from the first report if that is later, until the
        case is resolved, or else until the end of the run.
        """
        rows = ~np.isnan(self.reported) & ~(self.resolved < warm_up)
        table = {name: self.incidents[name][rows] for name in ("district", "category", "risk")}
        times = ("reported", "done", "resolved", "dropped")
        table |= {name: getattr(self, name)[rows] for name in times}
        since = np.maximum(table["reported"], warm_up)
        table["days_unresolved"] = np.fmin(table["resolved"], self.end) - since
        return pd.DataFrame(table, copy=False)

    def risk_days(self, warm_up: float = 0) -> float:
        """Return true risk times days unrepaired after the warm-up, summed over reported cases.

        A declined case is never repaired, so to decline it sooner takes nothing off.
        """
        days = np.fmin(self.done, self.end) - np.maximum(self.reported, warm_up)
        return np.nansum(self.incidents["risk"] * days.clip(0))
