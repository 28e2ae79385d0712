"""How often each individual fails, and how long until they succeed."""

from typing import Any

import numpy as np
import pandas as pd

from abm_fair.history.record import History
from abm_fair.history.trajectories.rows import LEFT, Names, differs, groups, listed, require


def streaks(
    history: History, event: Names, broken_by: Names, *, leaving: Names = ()
) -> pd.DataFrame:
    """Return each run of an event, such as rejections: ``agent, start, end, length, status``.

    `length` counts events. `status` is broken, left or censored, and `end` is when it became so.
    """
    require(history, [*listed(event), *listed(broken_by)])
    rows = _events(history, event, broken_by, leaving)
    counted = rows["event"].isin(listed(event))
    runs = (differs(rows["agent"]) | differs(counted)).cumsum()
    after = rows.groupby("agent", observed=True)[["time", "event"]].shift(-1)
    last = counted & ~runs.duplicated(keep="last")
    found = pd.DataFrame(
        {
            "agent": rows["agent"],
            "start": rows["time"].groupby(runs).transform("first"),
            "end": after["time"].fillna(history.end),
            "length": runs.groupby(runs).transform("size"),
            "status": _status(after["event"], "broken", broken_by),
        }
    )
    return found[last].reset_index(drop=True)


def time_to_first(
    history: History, success: Names, since: Names, *, leaving: Names = ()
) -> pd.DataFrame:
    """Return ``agent, start, duration, status`` for everyone who had an event in `since`.

    `status` is succeeded, left or censored, whichever came first after the first such event.
    """
    require(history, since)
    rows = _events(history, since, success, leaving)
    begun = rows["event"].isin(listed(since)).groupby(rows["agent"], observed=True).cummax()
    rows = rows[begun]
    ends = rows[rows["event"].isin([*listed(success), *listed(leaving)])]
    people = rows.drop_duplicates("agent")[["agent", "time"]].rename(columns={"time": "start"})
    people = people.merge(ends.drop_duplicates("agent"), "left", on="agent")
    return people[["agent", "start"]].assign(
        duration=people["time"].fillna(history.end) - people["start"],
        status=_status(people["event"], "succeeded", success),
    )


def success_curve(
    history: History, success: Names, since: Names, *, leaving: Names = (), by: str | None = None
) -> pd.DataFrame:
    """Return ``group, duration, share, at_risk``: the share who have succeeded within each time.

    This is the Aalen-Johansen estimate: the censored may yet succeed, and those who left do not.
    """
    curves = []
    people = time_to_first(history, success, since, leaving=leaving)
    for group, rows in groups(history, people, by):
        ended = pd.DataFrame({s: rows["status"] == s for s in ("succeeded", LEFT, "censored")})
        ended = ended.groupby(rows["duration"]).sum()
        at_risk = ended.sum(axis=1)[::-1].cumsum()[::-1]
        staying = (1 - (ended["succeeded"] + ended[LEFT]) / at_risk).cumprod()
        share = (staying.shift(fill_value=1) * ended["succeeded"] / at_risk).cumsum()
        curves.append(pd.DataFrame({"group": group, "share": share, "at_risk": at_risk}))
    return pd.concat(curves).reset_index()[["group", "duration", "share", "at_risk"]]


def _events(history: History, *names: Names) -> pd.DataFrame:
    rows = history.happened(*(name for each in names for name in listed(each)))
    return rows[["agent", "time", "event"]].sort_values("agent", kind="stable", ignore_index=True)


def _status(events: pd.Series, name: str, success: Names) -> Any:
    return np.select([events.isna(), events.isin(listed(success))], ["censored", name], LEFT)
