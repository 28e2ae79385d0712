"""Inferring from a history's dates which queues each case joined, and how it left them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from math import ceil, floor
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.errors import InputError
from abm_fair.history import History
from abm_fair.twin.fitting.flow import Flow, Note, Visits

_AT_ONCE = 1 / 24
_MOSTLY = 0.75
_SILENT_SHARE = 0.05
_PIPELINE_EVENTS = ("report", "duplicate", "done")


def read_flow(history: History, cases: pd.DataFrame, last: date | None) -> tuple[Flow, list[Note]]:
    """Return the flow of the agents in the index of `cases`, and what that took for granted."""
    if history.start is None or len(history.stages) < 2:
        raise InputError("Only the history of a pipeline, with dates and stages, can be fitted.")
    start, notes = history.start.date(), []
    times = np.array([history.first(stage)[cases.index] for stage in history.stages])
    closed = history.last("declined", "dropped")
    closed = np.where(history.last("reopened") >= closed, np.nan, closed)[cases.index]
    end = max(ceil(history.end), floor(np.nanmax(times)) + 1)
    if last:
        end = min(end, (last - start).days + 1)
    if end - times[0].max() > np.diff(np.unique(times[0][times[0] >= 0])).max(initial=0) + 3:
        end = floor(times[0].max()) + 1
        how = "It ends with its last report, as none came for so long."
        notes.append(Note("assumed", "the log's end", how))
    if mended := _put_in_order(times):
        how = f"{mended:,} cases skip a stage or have dates out of order. Such a step took no time."
        notes.append(Note("assumed", "odd dates", how))

    steps = _steps(history.stages, times)
    for name in sorted(set(history.stages[1:]) - {step[0] for step in steps}):
        how = "It mostly follows the stage before within the hour, so it has no queue or staff."
        notes.append(Note("assumed", f"the stage {name}", how))
    visits: list[Visits] = []
    reached = times[0]
    for number, (name, order, served, onward) in enumerate(steps):
        joined = reached
        if number and order is None:
            joined = _who_joined(name, reached, served, closed, end, notes)
            visits[-1] = replace(visits[-1], passed=~np.isnan(joined))
        served, dropped, refused = _how_they_left(name, joined, served, closed, end, notes)
        passed = ~refused & ~np.isnan(onward)
        called = f"{name}_stage" if name in _PIPELINE_EVENTS else name
        order = None if order in _PIPELINE_EVENTS else order
        visits.append(Visits(called, order, joined, served, dropped, passed))
        reached = np.where(passed, served, np.nan)
    cases = cases.assign(reported=times[0]).reset_index(drop=True)
    return Flow(cases, visits, start, end).until(end), notes


def _put_in_order(times: Any) -> int:
    """Give a skipped stage the date of the next, and no stage one before the last. Count them."""
    given = times.copy()
    for row in range(len(times) - 2, 0, -1):
        times[row] = np.where(np.isnan(times[row]), times[row + 1], times[row])
    times[:] = np.maximum.accumulate(times)
    return int((~np.isnan(times) & (times != given)).any(axis=0).sum())


def _steps(names: Iterable[str], times: Any) -> list[tuple[str, str | None, Any, Any]]:
    """Return each stage's name, its order's, when it was reached, and when a case went on.

    What mostly follows a stage within the hour is that stage's decision, and no queue.
    """
    steps: list[tuple[str, str | None, Any, Any]] = []
    order = None
    for name, before, time in zip(list(names)[1:], times, times[1:], strict=False):
        waits = (time - before)[~np.isnan(time)]
        if not len(waits):
            raise InputError(f"No case reaches the stage {name!r}. Leave that stage out.")
        if steps and order is None and (waits <= _AT_ONCE).mean() >= _MOSTLY:
            steps[-1], order = (*steps[-1][:3], time), name
        else:
            steps.append((name, order, time, time))
            order = None
    return steps


def _who_joined(
    name: str, reached: Any, served: Any, closed: Any, end: int, notes: list[Note]
) -> Any:
    """Tell who went on to wait for a stage, where the log has no event for that."""
    joined = np.where(np.isnan(served) & (closed - reached < 1), np.nan, reached)
    longest, share = _silence(joined, served, closed, end)
    if share > _SILENT_SHARE:
        waits = np.sort((served - joined)[~np.isnan(served)])
        later = (1 - share) * (1 - waits.searchsorted(end - joined) / len(waits))
        waiting = np.random.default_rng(0).random(len(joined)) < later / (later + share)
        joined = np.where(np.isnan(served) & np.isnan(closed) & ~waiting, np.nan, joined)
        how = (
            f"{share:.0%} of cases have no outcome after {longest:.0f} days, and are taken as "
            "declined at the stage before. Newer ones are split between declined and waiting by "
            "their age. --closed or --declined would settle it."
        )
        notes.append(Note("assumed", f"who waits for {name}", how))
    return joined


def _how_they_left(
    name: str, joined: Any, served: Any, closed: Any, end: int, notes: list[Note]
) -> tuple[Any, Any, Any]:
    """Return when cases were served and dropped, and which were closed with no action.

    Closures that come later than 9 in 10 services are drops. Earlier ones took someone's turn.
    """
    closed = np.where(np.isnan(served), np.maximum(closed, joined), np.nan)
    dropped, refused = closed, np.zeros(len(closed), bool)
    if not np.isnan(closed).all() and (
        np.nanmedian(closed - joined) < np.nanquantile(served - joined, 0.9)
    ):
        dropped, refused = np.full(len(closed), np.nan), ~np.isnan(closed)
        how = f"{refused.sum():,} cases closed with no {name} count as served, and declined."
        notes.append(Note("assumed", f"closures at {name}", how))
    longest, share = _silence(joined, served, closed, end)
    if share > _SILENT_SHARE:
        dropped = np.where(np.isnan(served) & np.isnan(closed), joined + longest, dropped)
        how = (
            f"{share:.0%} of cases have no outcome after {longest:.0f} days. They are dropped then."
        )
        notes.append(Note("assumed", f"drops at {name}", how))
    return np.where(refused, closed, served), dropped, refused


def _silence(joined: Any, served: Any, closed: Any, end: int) -> tuple[float, float]:
    """Return the wait that 99% of services beat, and the share of older cases with no outcome."""
    longest = max(ceil(np.nanquantile(served - joined, 0.99)), 1)
    old = end - joined > 1.5 * longest
    return longest, (np.isnan(served) & np.isnan(closed))[old].mean() if old.any() else 0.0
