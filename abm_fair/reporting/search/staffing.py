"""The parts of a search's report that are about people: rosters and the next hire."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from abm_fair.reporting import charts
from abm_fair.reporting.page import Chart, Section, Table
from abm_fair.reporting.wording import group, number, percent, spoken, with_interval

MOST_DRAWN = 12
_SMALLEST = "smallest adequate"
_COUNTED = "Cases closed with no action are left out of that share, and never count as done."
_GAINS = {
    "risk_days_avoided": "Risk-days avoided",
    "days_saved": "Days of waiting saved",
    "change_in_gap": "Change in the gap (days)",
}


def roster_findings(manifest: Mapping[str, Any], rosters: pd.DataFrame) -> Iterator[str]:
    today = rosters[rosters["roster"] == "today"].iloc[0]
    now = f"today's staff have {with_interval(today, percent)}"
    if (smallest := rosters[rosters["roster"] == _SMALLEST]).empty:
        yield (
            f"Not even {_against(rosters.iloc[-1], today)} would have a chance of "
            f"{percent(manifest['chance'])} to {_target(manifest)}, and {now}. Opening hours, job "
            f"lengths or drops stand in the way. {_COUNTED}"
        )
        return
    row = smallest.iloc[0]
    extra = row.cost - today.cost if manifest["cost"] else 0
    cost = f", and costs {number(abs(extra))} {'more' if extra > 0 else 'less'}" if extra else ""
    aim, chance = _target(manifest), with_interval(row, percent)
    sentences = [
        f"Today's staff are just enough to {aim}, with a chance of {chance}."
        if row.hires == "none"
        else f"It takes {_against(row, today)} ({row.hires}) to {aim}{cost}. They have a "
        f"chance of {chance}, and {now}.",
        _COUNTED,
    ]
    if row.estimate < manifest["chance"]:
        sentences.append(
            f"That is under the {percent(manifest['chance'])} asked for, so take the next up."
        )
    if row.backlog_grows:
        sentences.append(
            f"That roster falls behind, by {number(round(row.backlog_change))} cases in the second "
            f"half of the run, so it may not hold beyond {number(manifest['days'])} days."
        )
    yield " ".join(sentences)


def _against(roster: Any, today: Any) -> str:
    """Give a roster's size as a change, which is whole even where a twin's teams are not."""
    if not (more := round(roster.people - today.people)):
        return "as many people as today"
    people = "person" if abs(more) == 1 else "people"
    return f"{abs(more):,} {'more' if more > 0 else 'fewer'} {people} than today"


def _target(manifest: Mapping[str, Any]) -> str:
    days = manifest["within"]
    within = days if isinstance(days, str) else f"{number(days)} days"
    return f"get {percent(manifest['share'])} of cases done within {within} in every district"


def roster_section(manifest: Mapping[str, Any], rosters: pd.DataFrame) -> Section:
    def draw(figure: Any, data: pd.DataFrame) -> None:
        axes = figure.subplots()
        named = data["roster"].isin(["today", _SMALLEST])
        data = data.assign(roster=data["roster"].where(named, "fewer or more people"))
        for name, look in charts.styles(data, "roster").items():
            rows, ink = data[data["roster"] == name], look["color"]
            axes.vlines(rows["cost"], 100 * rows["ci_low"], 100 * rows["ci_high"], color=ink)
            axes.plot(rows["cost"], 100 * rows["estimate"], "o", color=ink, label=name)
        axes.axhline(100 * manifest["chance"], color=charts.GREY, linestyle="--")
        axes.xaxis.set_major_formatter(lambda cost, _: number(cost))
        axes.set(
            xlabel="Cost" if manifest["cost"] else "Full-time equivalents", ylabel="Chance (%)"
        )
        charts.legend(figure)

    more = rosters["people"] - rosters["people"][rosters["roster"] == "today"].item()
    table = rosters[["roster", "people", "cost", "hires"]].assign(
        people=[f"{change:+,}" if change else "0" for change in more.round().astype(int)],
        chance=[with_interval(row, percent) for row in rosters.itertuples()],
        weakest=rosters["weakest_district"] + ", " + rosters["weakest_share"].map(percent),
        backlog=[f"{change:+,}" for change in rosters["backlog_change"].round().astype(int)],
    )
    table = table if manifest["cost"] else table.drop(columns="cost")
    caption = f"The chance to {_target(manifest)}, over {rosters['n'].iloc[0]} fresh runs."
    chart = Chart("Staff against the chance of meeting the target", rosters, draw, caption)
    caption += (
        " People are the change from today. Backlog is the change in open cases over the second "
        "half of the run."
    )
    return Section("How many people", [chart, Table("Rosters", table, caption)])


def _teams(hires: pd.DataFrame) -> pd.DataFrame:
    place = (" in " + hires["district"].map(group)).where(hires["district"] != "all", "")
    return hires.assign(team=hires["stage"].map(spoken) + place)


def hire_findings(hires: pd.DataFrame, days: float) -> Iterator[str]:
    hires = _teams(hires).set_index("team", drop=False)
    avoided, saved, gap = (hires[hires["metric"] == name] for name in _GAINS)
    if (helpful := avoided[avoided["ci_low"] > 0]).empty:
        yield "No single hire clearly gets more repairs done sooner."
        return
    best = helpful.iloc[0]
    lead = f"The best next hire is at {best.team}. It" if len(avoided) > 1 else "One more person"
    sentences = [
        f"{lead} avoids {with_interval(best)} risk-days in {number(days)} days, and saves "
        f"{with_interval(saved.loc[best.team])} days of waiting."
    ]
    if (wider := gap.loc[best.team]).ci_low > 0:
        sentences.append(f"The gap between districts widens by {with_interval(wider)} days.")
    close = helpful["team"][helpful["ci_high"] / helpful["cost"] >= best.ci_low / best.cost]
    sentences += [f"A hire at {team} is too close to that to call." for team in close.iloc[1:2]]
    yield " ".join(sentences)
    for stage in avoided["stage"][avoided["stage"] != best.stage].unique():
        if len(own := helpful[helpful["stage"] == stage]):
            yield f"By comparison, one at {own.index[0]} avoids {with_interval(own.iloc[0])}."
        else:
            yield f"A hire at {spoken(stage)} would bring no clear gain in repairs."


def hire_section(hires: pd.DataFrame, days: float) -> Section:
    hires = _teams(hires)
    best = hires[hires["team"].isin(hires["team"].unique()[:MOST_DRAWN])]
    best = best.assign(metric=best["metric"].map(_GAINS))
    span = f"Over {number(days)} days"
    draw = partial(charts.dots, row="team", panel="metric", x_label=span, reference=0)
    caption = (
        "Under today's policy, ranked by risk-days avoided for the cost. Only a repair avoids any: "
        "moving a case to the next queue does not."
    )
    table = widened(best, "team", "metric").rename(columns=str.lower)
    if (best["cost"] != 1).any():
        table["cost"] = best.drop_duplicates("team")["cost"].to_numpy()
    parts: list[Any] = [
        Chart("What one more person changes", best, draw, caption),
        Table("Hires, best value first", table),
    ]
    return Section("The next hire", parts)


def widened(table: pd.DataFrame, row: str, column: str, write: Any = number) -> pd.DataFrame:
    """Lay out a tidy table's estimates and intervals as text, in their order of appearance."""
    cells = table.assign(text=[with_interval(each, write) for each in table.itertuples()])
    wide = cells.pivot(index=row, columns=column, values="text")
    wide = wide.loc[table[row].unique(), table[column].unique()]
    return wide.rename(columns=spoken).reset_index()
