"""The report on a comparison: what changes on average, and for whom."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.experiments.experiment import Experiment
from abm_fair.experiments.individuals import COUPLING
from abm_fair.experiments.intervals import gaps, paired, summarise
from abm_fair.reporting import curves, impacts, summaries
from abm_fair.reporting.explorer import explorer
from abm_fair.reporting.measures import Measure, headlines, measures
from abm_fair.reporting.page import Chart, Page, Section, Table
from abm_fair.reporting.tradeoffs import frontier
from abm_fair.reporting.wording import group, sentence, spoken, with_interval

_MOST_SAID = 3


def comparison_page(
    results: Experiment, differences: pd.DataFrame, people: tuple[pd.DataFrame, pd.DataFrame] | None
) -> Page:
    """`people` is the table of individuals and its summary, where the comparison has them."""
    baseline, *others = results.policies
    summary, every, leading = results.summary(), measures(results), headlines(results)
    names = [measure.metric for measure in leading]
    findings = [
        text
        for policy in others
        for measure in leading
        for text in _changes(measure, differences[differences["policy"] == policy], summary)
    ]
    reversals, time = list(curves.reversals(results)), curves.over_time(results)
    findings += islice(reversals, _MOST_SAID)
    averages, dates = (
        _averages(summary, differences, every),
        summaries.spreads(results, every, ["policy"]),
    )
    changed = differences[differences["metric"].isin(names)]
    on_average: list[Chart | Table] = [
        *summaries.by_group(f"Change from {baseline}, by group", changed, every, change=True),
        *frontier(results, leading),
        averages,
        *dates,
        *_gap_table(results.metrics[results.metrics["metric"].isin(names)], baseline, every),
        Table("Every metric and group", differences.drop(columns="baseline"), folded=True),
    ]
    sections = [
        Section("What changes on average", on_average),
        Section(time.heading, [*time.parts, *reversals[_MOST_SAID:]]),
        summaries.method(results),
    ]
    caveats, headline = summaries.caveats(results), [averages, *dates]
    if (day := results.manifest["takeover"]) is not None:
        caveats.insert(0, f"Every arm follows {baseline} until time {day:g}.")
    if people:
        individuals, impact = people
        label = results.manifest["outcome"]["label"]
        findings[:0] = (t for p in others for t in impacts.winners(p, baseline, impact, label))
        headline.append(table := impacts.impact_table(impact, label))
        drawn = impacts.impact_charts(individuals, impact, label)
        sections.insert(0, Section("Who gains and who loses", [*drawn, table]))
        caveats.append(COUPLING)
    return Page(
        sentence(f"{summaries.name_of(results)}: {', '.join(others)} against {baseline}"),
        summaries.subtitle(results),
        findings,
        caveats,
        sections,
        headline,
        (lambda: _explorer(results, people[0] if people else None))
        if results.manifest["histories"]
        else None,
    )


def _changes(measure: Measure, differences: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    rows = differences[differences["metric"] == measure.metric].dropna(subset="estimate")
    if (total := rows["group"] == "all").any():
        rows = rows[total]
    elif len(rows) > _MOST_SAID:
        rows = rows.sort_values("estimate").iloc[[0, -1]]
    means = summary[summary["metric"] == measure.metric].set_index(["policy", "group"])["estimate"]
    clauses = []
    for row in rows.itertuples():
        before, after = (measure.level(means[p, row.group]) for p in (row.baseline, row.policy))
        who = "" if row.group == "all" else f"for {group(row.group)}, "
        noise = ", which may be noise" if row.ci_low < 0 < row.ci_high else ""
        change = f"a change of {with_interval(row, measure.change)}{measure.change_suffix}{noise}"
        clauses.append(f"{who}{after} against {before}, {change}")
    if clauses:
        yield sentence(f"{measure.label}, under {row.policy}: {'; '.join(clauses)}.")


def _gap_table(metrics: pd.DataFrame, baseline: str, every: Mapping[str, Measure]) -> list[Table]:
    if (each := gaps(metrics)).empty:
        return []
    levels = summarise(each, ["policy", "metric", "group"])
    table = _side_by_side(
        summaries.written(levels.assign(ci_low=np.nan), every, change=True),
        paired(each, baseline),
        every,
    )
    caption = (
        "The highest group less the lowest in each replication, so noise adds to it. "
        "A gap also narrows when the better off lose."
    )
    return [Table("Gaps between groups", table.drop(columns="group"), caption)]


def _averages(
    summary: pd.DataFrame, differences: pd.DataFrame, every: Mapping[str, Measure]
) -> Table:
    levels = summaries.written(summary.assign(ci_low=np.nan), every)
    caption = "Changes are paired differences from the first policy, with 95% intervals."
    return Table("Means over replications", _side_by_side(levels, differences, every), caption)


def _side_by_side(
    levels: pd.DataFrame, differences: pd.DataFrame, every: Mapping[str, Measure]
) -> pd.DataFrame:
    """Give a column to each policy and each change, and a row to each total, or else each group."""
    changes = summaries.written(differences, every, change=True)
    changes["policy"] = (
        "change, " + changes["policy"] if changes["policy"].nunique() > 1 else "change"
    )
    table = pd.concat([levels, changes], ignore_index=True)
    total = table["group"] == "all"
    has_total = total.groupby(table["metric"]).transform("any")
    rows = ["metric"] if has_total.all() else ["metric", "group"]
    table = summaries.wide(table[total | ~has_total], rows, "policy")
    units = table["metric"].map(lambda metric: every[metric].change_unit)
    return table.assign(**{"change in": units}) if units.any() else table


def _explorer(results: Experiment, individuals: pd.DataFrame | None) -> dict[str, Any] | None:
    rep, outcomes = results.reps[0], None
    if individuals is not None:
        policy = results.policies[1]
        rows = individuals[(individuals["rep"] == rep) & (individuals["policy"] == policy)]
        outcomes = rows.set_index("agent")["verdict"].map(spoken) + f" under {policy}"
    return explorer({p: results.history(rep, p) for p in results.policies}, outcomes)
