"""The frontier between what policies achieve in all and how far apart they leave the groups."""

from typing import TYPE_CHECKING

import pandas as pd

from abm_fair.experiments.experiment import Experiment
from abm_fair.experiments.gaps import widest
from abm_fair.experiments.intervals import summarise
from abm_fair.reporting import charts
from abm_fair.reporting.page import Chart
from abm_fair.reporting.simulation.measures import Measure
from abm_fair.reporting.wording import spoken

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_POLICIES = 3
_CAPTION = (
    "Means with 95% intervals. The line joins the policies that no other beats on both counts. "
    "They were picked on these runs, so score your choice again with another seed."
)


def frontier(results: Experiment, leading: list[Measure]) -> list[Chart]:
    """Set the first total that has a better side against each gap, or else each other total."""
    if len(results.policies) < _FEWEST_POLICIES:
        return []
    signed = {each.metric: each for each in leading if each.higher_is_better is not None}
    metrics = results.metrics[results.metrics["metric"].isin([each.metric for each in leading])]
    spans = widest(metrics, per_policy=True).query("widest_in == policy").assign(group=None)
    table = summarise(
        pd.concat([metrics.assign(picked_from=1), spans]), ["policy", "metric", "group"]
    )
    table = table.dropna(subset="estimate").drop(columns=["n", "note"])
    totals = table[(table["group"] == "all") & table["metric"].isin(signed)]
    utility = next((signed[name] for name in signed if name in {*totals["metric"]}), None)
    if not utility:
        return []
    is_utility, are_gaps = totals["metric"] == utility.metric, table["group"].isna()
    costs = table[are_gaps] if are_gaps.any() else totals[~is_utility]
    if costs.empty:
        return []
    heights = totals[is_utility].drop(columns=["metric", "group"]).set_index("policy")
    data = costs.drop(columns="group").join(heights.add_prefix("utility_"), "policy", "inner")
    rising = [] if are_gaps.any() else [name for name in signed if signed[name].higher_is_better]
    cost = data["estimate"].mask(data["metric"].isin(rising), -data["estimate"])
    loss = data["utility_estimate"] * (-1 if utility.higher_is_better else 1)
    data["on_frontier"] = ~_beaten(data["metric"], cost, loss)
    across = {each.metric: each for each in leading}

    def draw(figure: "Figure", data: pd.DataFrame) -> None:
        _draw(figure, data, "widest gap in " if are_gaps.any() else "")
        for axes, metric in zip(figure.axes, data["metric"].unique(), strict=True):
            across[metric].mark(axes.xaxis, change=are_gaps.any())
        utility.mark(figure.axes[0].yaxis)
        figure.axes[0].set_ylabel(f"{spoken(utility.metric)} ({utility.unit})".removesuffix(" ()"))

    return [Chart(f"The frontier: {utility.label} against fairness", data, draw, _CAPTION)]


def _beaten(panel: pd.Series, cost: pd.Series, loss: pd.Series) -> pd.Series:
    def is_beaten(row: int) -> bool:
        no_worse = (panel == panel[row]) & (cost <= cost[row]) & (loss <= loss[row])
        return (no_worse & ((cost < cost[row]) | (loss < loss[row]))).any()

    return panel.index.to_series().map(is_beaten).astype(bool)


def _draw(figure: "Figure", data: pd.DataFrame, prefix: str) -> None:
    looks = charts.styles(data, "policy")
    titled = data.assign(metric=prefix + data["metric"].map(spoken))
    for axes, part in charts.panels(figure, titled, "metric", sharey=True):
        best = part[part["on_frontier"]].sort_values("estimate")
        axes.plot(best["estimate"], best["utility_estimate"], color=charts.GREY, linewidth=1)
        for row in part.itertuples():
            ink, x, y = looks[row.policy]["color"], row.estimate, row.utility_estimate
            axes.hlines(y, row.ci_low, row.ci_high, color=ink, linewidth=1)
            axes.vlines(x, row.utility_ci_low, row.utility_ci_high, color=ink, linewidth=1)
            marker = charts.marker(list(looks).index(row.policy))
            axes.plot(x, y, marker, color=ink, label=f" {row.policy}")
        axes.locator_params(axis="x", nbins=5)
    charts.legend(figure)
