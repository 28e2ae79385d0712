"""Rates by group, with their gaps and ratios, and when a ratio breaks a rule."""

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.compliance.rules import Rule
from abm_fair.compliance.verdicts import Status
from abm_fair.logs.dates import ORDERS, read_dates
from abm_fair.logs.spelling import read_labels

FEWEST = 30
"""A smaller group is still reported, but others are not measured against it."""
MOST_GROUPS = 100
_MOST_NUMBERS = 12
_ROUNDING = 1e-12


def critical(comparisons: int = 1) -> float:
    """Return the normal deviate that so many comparisons together pass 5% of the time."""
    return NormalDist().inv_cdf(1 - 0.025 / max(1, comparisons))


def groups_of(column: pd.Series) -> pd.Series:
    """Return labels to compare. Many numbers or dates become quarters; rare labels are pooled."""
    if column.dtype.kind == "O" and column.astype("str").nunique() > MOST_GROUPS:
        column = _as_dates(column)
    if column.dtype.kind in "iufM" and column.nunique() > _MOST_NUMBERS:
        quarter = np.ceil(4 * column.rank(pct=True, method="max"))
        ends = column.groupby(quarter).agg(["min", "max"])
        write = "{:%Y-%m-%d} to {:%Y-%m-%d}" if column.dtype.kind == "M" else "{:.6g} to {:.6g}"
        names = {at: write.format(low, high) for at, low, high in ends.itertuples()}
        return quarter.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values()))))
    labels = read_labels(column.astype("str"))
    if len(labels.cat.categories) > MOST_GROUPS:
        rare = labels.notna() & ~labels.isin(labels.value_counts().index[: MOST_GROUPS - 1])
        return labels.astype("str").mask(rare, "(all others)").astype("category")
    return labels


def _as_dates(column: pd.Series) -> pd.Series:
    read = read_dates(column.astype("str"))
    suited = (read[order] for order in ORDERS if (read[order].notna() | read["absent"]).all())
    return next(suited, column)


def wilson(rate: Any, size: Any, z: float) -> tuple[Any, Any]:
    centre = rate + z * z / (2 * size)
    half = z * np.sqrt(rate * (1 - rate) / size + (z / (2 * size)) ** 2)
    return tuple(np.clip((centre + s * half) / (1 + z * z / size), 0, 1) for s in (-1, 1))


def compare(counts: pd.DataFrame, looks: int = 1) -> pd.DataFrame:
    """Set each group's rate beside the highest at the same ``time``, if there is such a column.

    `counts` has ``group``, ``count`` and ``n``, and may have ``effective``: what ``n`` is worth
    in independent cases. Intervals are Wilson's at 95%, combined for the gap as Newcombe does and
    for the ratio as Donner and Zou do. ``proven_higher`` is the highest rate,
    or else the surest high one, if the gap to it is significant after allowing for every pair of
    groups and for so many `looks`.
    """
    table = counts[counts["n"] > 0].reset_index(drop=True)
    size = table.pop("effective") if "effective" in table else table["n"]
    rate = table["count"] / table["n"]
    when = table.get("time", pd.Series(0, table.index))

    def highest(values: pd.Series) -> Any:
        return (values + 2 * (table["n"] >= FEWEST)).groupby(when).transform("idxmax").to_numpy(int)

    def proven(against: Any) -> pd.Series:
        other, other_floor = rate.to_numpy()[against], floor.to_numpy()[against]
        return pd.Series(other).where(other - rate > np.hypot(ceiling - rate, other - other_floor))

    groups, best = table["group"].nunique(), highest(rate)
    floor, ceiling = wilson(rate, size, critical(looks * groups * (groups - 1) // 2))
    low, high = wilson(rate, size, critical())
    top, top_low, top_high = (each.to_numpy()[best] for each in (rate, low, high))
    both, own = rate * top, table.index == best
    under, over = low * (2 * rate - low), top_low * (2 * top - top_low)
    least = under / (both + np.sqrt((both**2 - under * top_high * (2 * top - top_high)).clip(0)))
    most = (both + np.sqrt((both**2 - over * high * (2 * rate - high)).clip(0))) / over
    return table.assign(
        estimate=rate,
        ci_low=low,
        ci_high=high,
        reference=table["group"].to_numpy()[best],
        gap=rate - top,
        gap_low=(rate - top - np.hypot(rate - low, top_high - top)).mask(own),
        gap_high=(rate - top + np.hypot(high - rate, top - top_low)).mask(own),
        ratio=(rate / top).where(top > 0),
        ratio_low=least.fillna(0).mask(own | (top == 0)),
        ratio_high=most.mask(own | (top == 0)),
        proven_higher=proven(best).fillna(proven(highest(floor))),
    )


def judge(compared: pd.DataFrame, rule: Rule, verb: str) -> tuple[Status, str]:
    """Return the verdict on one comparison of groups, and say it of the lowest that matters.

    Falling short is a violation only where chance does not explain the gap.
    """
    others = compared[compared["group"] != compared["reference"]]
    if others.empty:
        return "review", "Not checked: there are fewer than two groups to compare."
    if others["ratio"].isna().all():
        return "review", f"No group is {verb} at all, so there is no ratio."
    breaches = others[breaking(others, rule)]
    worst = (others if breaches.empty else breaches).nsmallest(1, "ratio").iloc[0]
    finding = (
        f"Group {worst['group']} is {verb} at {worst['ratio']:.3f} times the rate of group "
        f"{worst['reference']} ({worst['ratio_low']:.3f} to {worst['ratio_high']:.3f}; "
        f"{worst['count']:,.0f} of {worst['n']:,.0f} cases)"
    )
    asked = [f"a ratio of at least {rule.least_ratio:.3g}"] * bool(rule.least_ratio)
    if rule.tolerance is not None:
        finding += f", a gap of {-100 * worst['gap']:.1f} points"
        asked.append(f"a gap of at most {100 * rule.tolerance:g} points")
    finding += f". The rule asks for {' and '.join(asked)}."
    if not breaches.empty:
        return "violation", finding
    if falls_short(worst["estimate"], worst["estimate"] - worst["gap"], rule):
        return "review", f"{finding} There are too few cases to rule out chance."
    return "pass", finding


def breaking(compared: pd.DataFrame, rule: Rule) -> pd.Series:
    return falls_short(compared["estimate"], compared["proven_higher"], rule)


def falls_short(rate: Any, higher: Any, rule: Rule) -> Any:
    widest = np.inf if rule.tolerance is None else rule.tolerance
    return (rate + _ROUNDING < rule.least_ratio * higher) | (rate + _ROUNDING < higher - widest)
