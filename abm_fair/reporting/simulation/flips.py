"""Where along a sweep's first setting two policies, or two groups, change places."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from abm_fair.experiments.crossings import crossings
from abm_fair.reporting.simulation.measures import Measure
from abm_fair.reporting.wording import group, sentence, settings, with_interval

_MOST_LINES = 25


def flips(measure: Measure, metrics: pd.DataFrame, keys: list[str]) -> Iterator[str]:
    """Say at what value of the first of `keys` a ranking turns, at each value of the others.

    Policies are ranked by the total, or else within each group. Groups are ranked within each
    policy, and only a change of the one that fares worst is told.
    """
    x, *others = keys
    rows = metrics[metrics["metric"] == measure.metric]
    if rows[x].dtype.kind not in "iuf" or rows[others].nunique().prod() > _MOST_LINES:
        return
    for _, part in rows.groupby(others, sort=False) if others else [(None, rows)]:
        total, held = part["group"] == "all", settings(part[others].iloc[0])
        for name, rivals in (part[total] if total.any() else part).groupby("group", sort=False):
            values = _values(rivals, x, "policy")
            where = [held, "" if name == "all" else group(str(name))]
            yield from _turns(measure, values, list(values), where)
        for policy, groups in part[~total].groupby("policy", sort=False):
            values = _values(groups, x, "group").rename(columns=group)
            means = values.groupby(x).mean().dropna(how="all")
            under = f"under {policy}" if rows["policy"].nunique() > 1 else ""
            worst = means.idxmin(axis=1) if measure.higher_is_better else means.idxmax(axis=1)
            yield from _turns(measure, values, list(worst.unique()), [held, under])


def _values(rows: pd.DataFrame, x: str, rival: str) -> pd.DataFrame:
    return rows.pivot_table("value", [x, "rep"], rival, sort=False)


def _turns(
    measure: Measure, values: pd.DataFrame, rivals: list[str], where: list[str]
) -> Iterator[str]:
    place = f" ({', '.join(filter(None, where))})" if any(where) else ""
    for one, other in combinations(rivals, 2):
        for crossing in crossings((values[one] - values[other]).unstack("rep")):
            below, above = (other, one) if crossing.rising else (one, other)
            key, (low, high) = values.index.names[0].rpartition(".")[2], crossing.between
            yield sentence(
                f"{measure.label}{place}: higher for {below} at {key}={low:g}, but for {above} at "
                f"{high:g}. On a straight line, they change places at {with_interval(crossing)}."
            )
