"""Which state each individual is in, and how they move between states."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm_fair.errors import InputError, unknown
from abm_fair.history.record import History
from abm_fair.history.trajectories.rows import LEFT, Names, differs, groups, listed, require

_MOST_CELLS = 50_000_000


def spells(history: History, state: Names, *, leaving: Names = ()) -> pd.DataFrame:
    """Return each unbroken stay in a state: ``agent, state, start, end, duration, censored``.

    A censored spell was still going on when observation stopped, so its duration is a lower bound.
    """
    rows = _states(history, state, leaving)
    rows = rows[differs(rows["agent"]) | differs(rows["state"])].reset_index(drop=True)
    following = rows.groupby("agent", observed=True)["time"].shift(-1)
    end = following.fillna(history.end)
    return rows.rename(columns={"time": "start"}).assign(
        end=end, duration=end - rows["time"], censored=following.isna()
    )


def distribution(
    history: History, state: Names, times: ArrayLike, *, leaving: Names = (), by: str | None = None
) -> pd.DataFrame:
    """Return ``group, time, state, people, share``, after all that happened at each time.

    Shares are of everyone who has had a state by then. Empty states have no row.
    """
    seen = _observed(history, state, times, leaving)
    counts = _count(history, seen, by, ["time", "state"]).rename("people").reset_index()
    totals = counts.groupby(["group", "time"])["people"].transform("sum")
    return counts.assign(share=counts["people"] / totals)


def transitions(
    history: History, state: Names, every: float, *, leaving: Names = (), by: str | None = None
) -> pd.DataFrame:
    """Return the shares who move from each state to each other in the time `every`.

    Rows are group and state, columns are the next state, and ``n`` counts the moves in a row.
    Everyone is looked at at the times 0, `every` and so on, up to the end.
    """
    require(history)
    if not history.end / _MOST_CELLS < every <= history.end:
        raise InputError(f"`every` must be above 0, and at most the history's {history.end:g}.")
    seen = _observed(history, state, np.arange(history.end // every + 1) * every, leaving)
    seen["to"] = seen.groupby("agent", observed=True)["state"].shift(-1)
    counts = _count(history, seen, by, ["state", "to"]).unstack(fill_value=0).sort_index(axis=1)
    moves = counts.sum(axis=1)
    return counts.div(moves, axis=0).rename(columns=lambda state: state).assign(n=moves)


def share_stuck(
    history: History,
    state: Names,
    within: Collection[Any],
    at_least: float,
    *,
    leaving: Names = (),
    by: str | None = None,
) -> pd.DataFrame:
    """Return by group who has been `within` these states throughout the last `at_least` of time.

    `share` is `stuck` over all `people`. It is a lower bound where some have `left`, or are
    `too_new`: in these states ever since they were first seen, but not yet for long enough.
    """
    stays = spells(history, state, leaving=leaving)
    inside = stays["state"].isin(within if pd.api.types.is_list_like(within) else [within])
    fresh = differs(stays["agent"])
    since = stays["start"].where(fresh | differs(inside)).ffill()
    long_enough = history.end - since >= at_least
    always = inside.groupby(stays["agent"], observed=True).cummin()
    people = stays[["agent"]].assign(
        people=1,
        stuck=inside & long_enough,
        left=stays["state"].isin([LEFT]),
        too_new=always & ~long_enough,
    )[stays["censored"]]
    parts = groups(history, people, by)
    table = pd.DataFrame({group: rows.drop(columns="agent").sum() for group, rows in parts}).T
    return table.assign(share=table["stuck"] / table["people"]).rename_axis("group")


def _states(history: History, state: Names, leaving: Names) -> pd.DataFrame:
    require(history)
    events = history.events
    if not isinstance(state, str):
        require(history, state)
        values = events["event"].astype("str").where(events["event"].isin(state))
    elif state in events:
        values = events[state]
    elif state in events["event"].cat.categories:
        raise InputError(f"{state!r} is an event. Write [{state!r}, ...] to use events as states.")
    else:
        raise unknown("value", state, events.columns[4:])
    values = values.astype("category")
    if (gone := events["event"].isin(listed(leaving))).any():
        values = values.cat.set_categories(values.cat.categories.union([LEFT], sort=False))
        values = values.mask(gone, LEFT)
    rows = events[["agent"]].assign(state=values, time=events["time"])[values.notna()]
    if not gone.any():
        rows["state"] = rows["state"].astype(values.cat.categories.dtype)
    return rows.sort_values("agent", kind="stable", ignore_index=True)


def _observed(history: History, state: Names, times: ArrayLike, leaving: Names) -> pd.DataFrame:
    """Return ``agent, state, time``: a row for each of `times` that falls in each spell."""
    stays, times = spells(history, state, leaving=leaving), np.unique(np.asarray(times, float))
    if len(times) and times[-1] > history.end:
        raise InputError(f"The time {times[-1]:g} is after the history's end, {history.end:g}.")
    first = times.searchsorted(stays["start"])
    counts = np.where(stays["censored"], len(times), times.searchsorted(stays["end"])) - first
    if counts.sum() > _MOST_CELLS:
        raise InputError(f"That is over {_MOST_CELLS:,} looks at an agent. Look less often.")
    places = np.arange(counts.sum()) + np.repeat(first + counts - counts.cumsum(), counts)
    seen = stays.loc[stays.index.repeat(counts), ["agent", "state"]]
    return seen.assign(time=times[places]).reset_index(drop=True)


def _count(history: History, rows: pd.DataFrame, by: str | None, keys: list[str]) -> pd.Series:
    parts = groups(history, rows, by)
    counts = {group: part.groupby(keys, observed=True).size() for group, part in parts}
    return pd.concat(counts, names=["group"])
