"""Where and when cases wait longest, among those that were followed to the horizon."""

import numpy as np
import pandas as pd

from abm_fair.auditing.cases import Cases, Numbers

_ACROSS = 30
_PERIODS = (1, 7, 14, 28, 91, 182, 365)


def by_period(cases: Cases, days: Numbers) -> pd.DataFrame:
    """Return ``group, began, n, estimate``. A period goes by its first date, or else day."""
    history, followed = cases.history, cases.followed(cases.stages[0])
    if not followed.any():
        return pd.DataFrame()
    began = history.first(cases.stages[0])[followed]
    length = next((each for each in _PERIODS if np.ptp(began) <= 26 * each), _PERIODS[-1])
    groups = pd.Categorical.from_codes(cases.groups[followed], cases.grouping.labels)
    periods = (began // length * length).astype(int)
    table = pd.DataFrame({"group": groups, "began": periods, "days": days[followed]})
    means = table.groupby(["group", "began"])["days"].agg(n="size", estimate="mean").reset_index()
    if history.start is not None:
        means["began"] = history.dates(means["began"]).dt.strftime("%Y-%m-%d")
    return means.astype({"group": "str"})


def by_area(cases: Cases, days: Numbers) -> pd.DataFrame:
    """Return ``area, n, estimate``: the mean of `days` in each area."""
    if not cases.question.area:
        return pd.DataFrame()
    table = pd.DataFrame({"area": cases.attribute(cases.question.area), "days": days})
    groups = table[cases.followed(cases.stages[0])].groupby("area")["days"]
    return groups.agg(n="size", estimate="mean").reset_index().astype({"area": "str"})


def by_square(cases: Cases, days: Numbers) -> pd.DataFrame:
    """Return ``x, y, side, n, estimate`` on a grid. Points far from all the others are left out."""
    if not {"x", "y"} <= {*cases.history.agents}:
        return pd.DataFrame()
    points = pd.DataFrame({axis: cases.attribute(axis) for axis in "xy"})
    points = points.assign(days=days)[cases.followed(cases.stages[0])].dropna()
    if points.empty:
        return pd.DataFrame()
    low, high = (
        points[["x", "y"]].quantile(end, interpolation="nearest") for end in (0.005, 0.995)
    )
    reach = (high - low).max() or 1.0
    near = (points[["x", "y"]] - (low + high) / 2).abs().max(axis=1) <= reach
    side = reach / np.clip(np.sqrt(len(points) / 10), 5, _ACROSS).round()
    if (points[["x", "y"]] % 1 == 0).all(axis=None):
        side = np.ceil(side)
    squares = [(points[axis][near] / side).round() * side for axis in "xy"]
    table = points["days"][near].groupby(squares).agg(n="size", estimate="mean")
    return table.reset_index().assign(side=side)[["x", "y", "side", "n", "estimate"]]
