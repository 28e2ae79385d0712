"""The report on a sweep: how each leading metric moves, in all and between groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import prod
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm_fair.experiments.experiment import Experiment, definitions_of, varied
from abm_fair.experiments.intervals import gaps, summarise, within_bounds
from abm_fair.reporting import charts, summaries
from abm_fair.reporting.flips import flips
from abm_fair.reporting.measures import Measure, headlines, measures
from abm_fair.reporting.page import Chart, Page, Section, Table
from abm_fair.reporting.wording import (
    count,
    group,
    sentence,
    setting,
    settings,
    with_interval,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS = {"all": "In all", "gap": "Gap: highest group less lowest"}
_MOST_GROUPS = 12
_MOST_PANELS = 6
_MOST_FLIPS = 4


def sweep_page(results: Experiment) -> Page:
    points = varied(results.manifest).apply(_for_an_axis)
    keys, every, leading = list(points), measures(results), headlines(results)
    metrics = results.metrics[["point", "policy", "rep", "metric", "group", "value"]]
    metrics = metrics[metrics["metric"].isin([measure.metric for measure in leading])]
    by = ["point", "policy", "metric", "group"]
    levels = within_bounds(summarise(metrics, by), definitions_of(results))
    spans = summarise(gaps(metrics), by)
    spans["ci_low"] = spans["ci_low"].clip(lower=0)
    table = pd.concat(
        [
            summaries.written(levels, every).assign(measure=levels["group"].where(_total(levels))),
            summaries.written(spans, every, change=True).assign(measure="gap"),
        ],
        ignore_index=True,
    ).join(points, on="point")
    grid = prod(points.nunique()) <= len(points)
    findings: list[str] = []
    turns: list[str] = []
    drawn: list[Chart] = []
    for measure in leading:
        rows = table[table["metric"] == measure.metric]
        findings += islice(_extremes(measure, rows, keys), 1 if findings else 2)
        turns += flips(measure, metrics.join(points, on="point"), keys) if grid else ()
        drawn += _charts(measure, rows, keys, grid)
    tables = [_every_point(table, points), *summaries.spreads(results, every, [*keys, "policy"])]
    return Page(
        sentence(f"{summaries.name_of(results)} over {', '.join(keys)}"),
        f"{summaries.subtitle(results)} The same luck at {count(len(points), 'point')}.",
        [*findings, *turns[:_MOST_FLIPS]],
        summaries.caveats(results),
        [Section("Results", [*drawn, *turns[_MOST_FLIPS:], *tables]), summaries.method(results)],
        tables,
    )


def _total(table: pd.DataFrame) -> pd.Series:
    return table["group"] == "all"


def _for_an_axis(values: pd.Series) -> pd.Series:
    return values if values.dtype.kind in "iuf" and values.notna().all() else values.map(setting)


def _every_point(table: pd.DataFrame, points: pd.DataFrame) -> Table:
    """Show each metric's total, or else its gap."""
    rows = table.dropna(subset="measure").drop_duplicates(["point", "policy", "metric"])
    rows["metric"] = rows["metric"].mask(rows["measure"] == "gap", rows["metric"] + ", gap")
    rows[list(points)] = rows[list(points)].map(setting)
    return Table("Every point", summaries.wide(rows, ["point", *points, "policy"], "metric"))


def _extremes(measure: Measure, rows: pd.DataFrame, keys: list[str]) -> Iterator[str]:
    table = f"{keys[0].rpartition('.')[0]}." if len(keys) == 1 else ""  # The title has it.
    worst = _always_worst(measure, rows)
    for name, part in rows.dropna(subset="estimate").groupby("measure", sort=False):
        what, write, unit = measure.label, measure.level, ""
        if name == "gap":
            what, write = f"gap between groups in {what}", measure.change
            unit = measure.change_suffix
        ends = part.sort_values("estimate", kind="stable").iloc[[0, -1]]
        low, high = (
            f"{with_interval(row, write)}{unit} at {settings(row[keys]).removeprefix(table)}"
            + (f" under {row['policy']}" if rows["policy"].nunique() > 1 else "")
            for _, row in ends.iterrows()
        )
        if ends["estimate"].nunique() > 1:
            yield sentence(f"{what}: from {low} to {high}.{worst}")
            worst = ""
        elif name != "gap" or ends["estimate"].any():
            yield sentence(f"{what}: {write(ends['estimate'].iloc[0])}{unit} at every point.")


def _always_worst(measure: Measure, rows: pd.DataFrame) -> str:
    means = rows[rows["measure"].isna()].pivot_table("estimate", ["point", "policy"], "group")
    if measure.higher_is_better is None or means.shape[1] < 2:
        return ""
    last = (means.rank(axis=1, method="max", ascending=measure.higher_is_better) == 1).all()
    return f" It is worst for {group(last.idxmax())} at every point." if last.any() else ""


def _charts(measure: Measure, rows: pd.DataFrame, keys: list[str], grid: bool) -> Iterator[Chart]:
    """Draw a grid as lines along its first setting, and a hypercube as dots against each."""
    title, others = sentence(measure.label), keys[1:] if grid else []
    policy = ["policy"] if rows["policy"].nunique() > 1 or not others else []
    arms = [", ".join(filter(None, [*r[policy], settings(r[others])])) for _, r in rows.iterrows()]
    rows = rows.assign(arm=arms).drop(columns=["note", "text"])
    whole, groups = rows.dropna(subset="measure"), rows[rows["measure"].isna()]
    caption = "Means with 95% intervals."
    for x in (keys[:1] if grid else keys) if len(whole) else ():
        yield Chart(
            title if grid else f"{title}, against {x}",
            whole.assign(measure=whole["measure"].map(_PANELS)).drop(columns="group"),
            _Lines(measure, x, "arm", "measure", grid),
            f"{caption} A gap is taken within each replication, so noise adds to it.",
        )
    if grid and 1 < groups["group"].nunique() <= _MOST_GROUPS and len(set(arms)) <= _MOST_PANELS:
        data = groups.assign(group=groups["group"].map(group)).drop(columns="measure")
        yield Chart(f"{title}, by group", data, _Lines(measure, keys[0], "group", "arm"), caption)


@dataclass(frozen=True)
class _Lines:
    measure: Measure
    x: str
    line: str
    panel: str
    joined: bool = True

    def __call__(self, figure: "Figure", data: pd.DataFrame) -> None:
        if data[self.x].dtype.kind in "iuf":
            data = data.sort_values(self.x, kind="stable")
        look: Any = {"marker": "o", "markersize": 4} | (
            {} if self.joined else {"linestyle": "none"}
        )
        look |= {"line": self.line, "panel": self.panel, "share_y": self.panel == "arm"}
        charts.lines(figure, data, x=self.x, x_label=self.x, y_label="", **look)
        for axes in figure.axes:
            self.measure.mark(axes.yaxis, change=axes.get_title("left") == _PANELS["gap"])
