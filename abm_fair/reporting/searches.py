"""The report on a search."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import cycle
from typing import Any

import pandas as pd

from abm_fair.reporting import charts
from abm_fair.reporting.page import Chart, Page, Section, Table
from abm_fair.reporting.staffing import (
    MOST_DRAWN,
    hire_findings,
    hire_section,
    roster_findings,
    roster_section,
    widened,
)
from abm_fair.reporting.wording import count, group, number, percent, sentence, with_interval
from abm_fair.twin.checking.verdicts import FAILED

_CHANGE = {"change": "estimate", "change_low": "ci_low", "change_high": "ci_high"}
_LOSSES = {
    "efficiency": "risk-weighted wait in days",
    "equity": "gap between districts in days",
}
_GROUPS = {"district": "districts", "category": "categories", "risk": "risk classes"}
_VERDICTS = ("is not clearly better", "beats today on one count", "beats today on both counts")


def search_page(
    manifest: Mapping[str, Any],
    trials: pd.DataFrame,
    finalists: pd.DataFrame,
    hires: pd.DataFrame,
    rosters: pd.DataFrame,
) -> Page:
    losses = {name: f"{name} loss" for name in _LOSSES} if manifest["losses"] else _LOSSES
    findings: list[str] = []
    sections = []
    if manifest["trials"] or manifest["rivals"]:
        findings += _policy_findings(manifest, trials, finalists, losses)
        sections.append(_policies(manifest, trials, finalists, losses))
    if len(rosters):
        findings += roster_findings(manifest, rosters)
        sections.append(roster_section(manifest, rosters))
    findings += hire_findings(hires, manifest["days"])
    sections.append(hire_section(hires, manifest["days"]))
    subtitle = (
        f"A simulation of {manifest['settings']['label'] or manifest['scenario']}. Runs of "
        f"{number(manifest['days'])} calendar days: "
        f"{count(manifest['trials'], 'trial')} on seed {manifest['seed']}, results on fresh seed "
        f"{manifest['seed'] + 1}. Run on {' and on '.join(manifest['ran_on'])}."
    )
    parts = [part for section in sections for part in section.parts]
    headline = [part for part in parts if isinstance(part, Table) and not part.folded]
    return Page("Search", subtitle, findings, list(_caveats(manifest)), sections, headline)


def _caveats(manifest: Mapping[str, Any]) -> Iterator[str]:
    settings = manifest["settings"]
    if FAILED in (settings["label"] or ""):
        yield f"This is {settings['label']}. Take its figures as illustrations."
    yield "Intervals are 95% and cover simulation noise alone, not doubt about the settings."
    yield "A search finds good options, and cannot prove that there are none better."
    if not settings["backlog"] and not settings["warm_up"]:
        yield "The scenario starts from empty queues, which flatters it. Set backlog or warm_up."
    for name, stage in settings["stages"].items():
        if stage["staff"] is None and name not in manifest["hire"]:
            yield (
                f"At the stage {name!r}, a person stands for one case a day. Say how many cases a "
                f"hire would serve with --hire {name}=N."
            )
    last = list(settings["stages"])[-1]
    yield (
        f"A case counts as repaired once it passes the stage {last!r}. If real work follows that, "
        "a hire may only lengthen a queue that this scenario lacks."
    )
    if not manifest["cost"]:
        yield "Cost is the number of people. Give wages with --cost STAGE=AMOUNT."


def _changes(finalists: pd.DataFrame) -> pd.DataFrame:
    others = finalists[finalists["finalist"] != "today"]
    return others.drop(columns=list(_CHANGE.values())).rename(columns=_CHANGE)


def _policy_findings(
    manifest: Mapping[str, Any], trials: pd.DataFrame, finalists: pd.DataFrame, losses: Any
) -> Iterator[str]:
    changes = _changes(finalists)
    totals = changes[changes["metric"].isin(losses)]
    cost = {name: trials["cost"][trial] for name, trial in manifest["finalists"].items()}
    affordable = [name for name in cost if name != "today" and cost[name] <= cost["today"] + 1e-9]
    if not affordable:
        yield "Nothing that was tried does better than today's practice at today's cost."
        return
    gains, losing = (
        side.groupby(totals["finalist"]).sum()[affordable]
        for side in (totals["ci_high"] < 0, totals["ci_low"] > 0)
    )
    name = (gains - 2 * losing).idxmax()
    today = finalists[finalists["finalist"] == "today"].set_index("metric")["estimate"]
    moves = [
        f"The {losses[row.metric]} goes from {number(today[row.metric])} to "
        f"{number(today[row.metric] + row.estimate)}, a change of {with_interval(row)}."
        for row in totals[totals["finalist"] == name].itertuples()
    ]
    verdict = _VERDICTS[gains[name]]
    yield f"At no more than today's cost, {name!r} {verdict}. {' '.join(moves)}"
    for kind, plural in _GROUPS.items():
        groups = changes[(changes["finalist"] == name) & (changes["metric"] == f"days_by_{kind}")]
        if len(losers := groups[groups["ci_low"] > 0].sort_values("estimate")):
            worst = losers.iloc[-1]
            yield (
                f"Mean waits would lengthen in {len(losers)} of {len(groups)} {plural}, most in "
                f"{group(worst['group'])}: by {with_interval(worst)} days."
            )
        elif len(groups) > 1:
            yield f"None of the {len(groups)} {plural} would clearly wait longer."


def _policies(
    manifest: Mapping[str, Any], trials: pd.DataFrame, finalists: pd.DataFrame, losses: Any
) -> Section:
    named = {trial: name for name, trial in manifest["finalists"].items()}
    points = trials.assign(finalist=trials["trial"].map(named)).drop(columns="policy")
    chosen = trials.loc[list(named)].set_axis(list(named.values()))
    totals = finalists[finalists["group"] == "all"]
    scores = widened(totals, "finalist", "metric").assign(cost=chosen["cost"].to_numpy())
    scores["dropped share"] = (
        totals.query("metric == 'dropped_share'")["estimate"].map(percent).array
    )
    files = chosen[["hires", "policy"]].fillna("").replace({"hires": {"": "none"}})
    files["policy"] = files["policy"].str.replace(",", ", ")
    files.insert(0, "file", "scenarios/" + files.index + ".toml")
    caption = (
        f"Efficiency is the {losses['efficiency']}, and equity the {losses['equity']}: lower is "
        "better. The longest wait is that of a new case, up to the end of the run."
    )
    parts: list[Any] = [Table("Finalists, on fresh luck", scores, caption)]
    if len(named) > 1:
        parts.append(_losers(finalists))
    if manifest["trials"]:
        caption = (
            "Each dot is a trial, on the tuning seed. Lower and further left is better. A coloured "
            "dot is one that no other beats on both losses and on cost. The worst are cut off."
        )
        parts.append(Chart("The frontier", points, partial(_frontier, losses=losses), caption))
    label = "Change in mean days unresolved (left is better)"
    draw = partial(charts.dots, row="group", colour="finalist", x_label=label, reference=0)
    caption = f"Against today, for the same people. The {MOST_DRAWN} largest changes at most."
    for kind in _GROUPS:
        groups = _changes(finalists).query(f"metric == 'days_by_{kind}'").dropna(subset="estimate")
        most = groups["estimate"].abs().groupby(groups["group"]).max().nlargest(MOST_DRAWN)
        if len(most) > 1:
            drawn = groups[groups["group"].isin(most.index)]
            parts.append(Chart(f"Who gains and who loses, by {kind}", drawn, draw, caption))
    parts.append(Table("What each finalist does", files, folded=True))
    return Section("Better policies", parts)


def _losers(finalists: pd.DataFrame) -> Table:
    changes = _changes(finalists)
    groups = changes.groupby("metric")["group"].nunique()
    kinds = [kind for kind in _GROUPS if groups.get(f"days_by_{kind}", 0) > 1]
    table = pd.DataFrame("none clearly", changes["finalist"].unique(), kinds)
    for row in changes[changes["ci_low"] > 0].sort_values("estimate").itertuples():
        if (kind := row.metric.removeprefix("days_by_")) in kinds:
            table.loc[row.finalist, kind] = f"{group(row.group)}, by {with_interval(row)}"
    caption = "The largest clear rise in mean days unresolved. finalists.csv has every group."
    return Table("Who loses most", table.rename_axis("finalist").reset_index(), caption)


def _frontier(figure: Any, data: pd.DataFrame, losses: Mapping[str, str]) -> None:
    figure.set_size_inches(charts.WIDTH, 4.6)
    axes, named = figure.subplots(), data.dropna(subset="finalist")
    limits = pd.concat([data[[*losses]].quantile([0.6]), named[[*losses]]]).max() * 1.1
    data = data[(data[[*losses]] <= limits).all(axis=1)]
    best = data[data["on_frontier"]]
    axes.scatter(data["efficiency"], data["equity"], s=9, color="#cfd3d8")
    shades: dict[str, Any] = {"c": best["cost"], "cmap": "viridis"}
    if one_cost := best["cost"].nunique() < 2:
        shades = {"color": charts.COLOURS[0]}
    dots = axes.scatter(best["efficiency"], best["equity"], s=26, **shades)
    if not one_cost:
        figure.colorbar(dots, label="Cost", format=lambda cost, _: number(cost))
    for row, marker in zip(named.itertuples(), cycle("*sD^voPX<>")):
        look: Any = {"color": charts.COLOURS[1], "s": 200} if row.trial == 0 else {"s": 110}
        look = {"color": "none", "edgecolors": "#333333"} | look
        label = f"{row.finalist} (cost {number(row.cost)})"
        axes.scatter(row.efficiency, row.equity, marker=marker, label=label, **look)
    axes.set(xlabel=sentence(losses["efficiency"]), ylabel=sentence(losses["equity"]))
    charts.legend(figure)
