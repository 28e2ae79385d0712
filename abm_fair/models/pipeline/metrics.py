"""What is measured of a pipeline, by district and in all. docs/pipeline.md defines each."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm_fair.history import HIDDEN, Definition, History, Noted, Outcome, undefined
from abm_fair.models.pipeline.readings.cases import ENDINGS, Cases

GROWING = "the backlog keeps growing, so this holds for this run only and is no steady state"
_RARE = "a replication may have no such case, and is then left out of the mean, not counted as 0"
_FEW = 10
_HORIZON = 30


def _mean(values: NDArray[Any], none: str = "no cases") -> Any:
    return values.mean() if len(values) else undefined(none)


def _caveat(value: Any, growing: bool) -> Any:
    return Noted(value, GROWING) if growing and not isinstance(value, Noted) else value


def service(history: History) -> dict[str, dict[str, Any]]:
    """Return the counts, shares and waits of a pipeline."""
    cases, end = Cases.of(history), history.end
    arose = history.first("hidden_arose")
    risk = history.agents.get("hidden_risk", np.nan) * (np.fmin(cases.done, end) - arose)
    inherited = cases.reported < 0
    table: dict[str, dict[str, Any]] = {}
    for group, everyone in cases.groups():
        rows, new = everyone[cases.counted[everyone]], everyone[arose[everyone] >= history.warm_up]
        counts = np.bincount(cases.status[rows], minlength=4)
        found: dict[str, Any] = {"cases": len(rows)}
        found |= dict(
            zip(["done", "declined", "dropped", "open"], np.roll(counts, -1), strict=True)
        )
        found["unreported"] = np.isnan(cases.reported[new]).sum()
        growing = False
        for visits in cases.visits:
            stage, here = visits.stage, rows[~np.isnan(visits.joined[rows])]
            growing |= (grows := visits.growing(everyone, history.warm_up, end))
            waits = np.fmin(visits.left[here], end) - visits.joined[here]
            found[f"{stage}_share"] = _mean(~np.isnan(visits.finished[rows]))
            found[f"{stage}_wait"] = _caveat(_mean(waits, "no case joined this queue"), grows)
            found[f"{stage}_backlog"] = _caveat(visits.waiting(end, everyone), grows)
        followed = rows[cases.reported[rows] <= end - _HORIZON]
        found[f"resolved_in_{_HORIZON}_days"] = _mean(
            cases.resolved[followed] - cases.reported[followed] <= _HORIZON,
            f"no case was followed for {_HORIZON} days",
        )
        found["days_unresolved"] = _caveat(_mean(cases.unresolved[rows]), growing)
        if inherited.any():
            old = everyone[inherited[everyone]]
            days = np.fmin(cases.resolved[old], end)
            found["starting_backlog_days"] = _mean(days, "no case was open at the start")
        found["risk_days"] = _caveat(_mean(np.asarray(risk)[new], "no incidents"), growing)
        for metric, value in found.items():
            table.setdefault(metric, {})[group] = value
    return table


def added_events(history: History) -> dict[str, dict[str, Any]]:
    """Count the cases with each event that an extension records on them, as ``cases_EVENT``."""
    own = {*ENDINGS, "duplicate", *history.stages, *(f"{s}_started" for s in history.stages)}
    cases, table = Cases.of(history), {}
    for event in sorted({*history.events["event"].cat.categories} - own):
        if event.startswith(HIDDEN):
            continue
        had = cases.counted & ~np.isnan(history.first(event))
        if total := had.sum():
            counts: dict[str, Any] = {group: had[rows].sum() for group, rows in cases.groups()}
            rare = {group: Noted(count, _RARE) for group, count in counts.items()}
            table[f"cases_{event}"] = rare if total < _FEW else counts
    return table


def _days_unresolved(history: History) -> pd.DataFrame:
    cases = Cases.of(history)
    table = history.agents[["agent", "district", "category"]].assign(value=cases.unresolved)
    return table[~np.isnan(cases.reported) & ~(cases.resolved < history.warm_up)]


METRICS = (service, added_events)
_NEW = "cases first reported after the warm-up"
_count = partial(Definition, unit="cases", among=_NEW, bounds=(0, None))
_share = partial(Definition, unit="share", among=_NEW, higher_is_better=True, bounds=(0, 1))
_days = partial(Definition, unit="days", higher_is_better=False, bounds=(0, None))
DEFINITIONS = {
    "cases": _count("new cases"),
    "done": _count("cases done", higher_is_better=True),
    "declined": _count("cases declined"),
    "dropped": _count("cases dropped", higher_is_better=False),
    "open": _count("cases still open", window="at the end", higher_is_better=False),
    "unreported": _count(
        "incidents not yet reported",
        unit="incidents",
        among="incidents that arose after the warm-up",
        window="at the end",
        higher_is_better=False,
    ),
    "*_share": _share("share that finished {}"),
    "*_wait": _days(
        "mean days in the queue for {}",
        among="new cases that joined it; dropped and waiting ones count with their time so far",
    ),
    "*_backlog": _count(
        "cases waiting for {}",
        among="all cases, the starting backlog included",
        window="at the end",
        higher_is_better=False,
    ),
    f"resolved_in_{_HORIZON}_days": _share(
        f"share done or declined within {_HORIZON} days",
        among=f"new cases reported at least {_HORIZON} days before the end",
        window=f"{_HORIZON} days from the first report",
    ),
    "days_unresolved": _days(
        "mean days unresolved",
        among="new cases; dropped and open ones count until the end",
        window="from the first report until done or declined",
    ),
    "starting_backlog_days": _days(
        "mean further days unresolved of the starting backlog",
        among="cases open at the start; dropped and open ones count until the end",
        window="from day 0 until done or declined",
    ),
    "risk_days": _days(
        "mean days of true risk until done",
        unit="risk-days",
        among="incidents that arose after the warm-up; those never done count until the end",
        window="from arising until done, at the risk with which it arose",
    ),
    "cases_*": _count("cases with the event {}"),
}
HEADLINES = (
    "days_unresolved",
    f"resolved_in_{_HORIZON}_days",
    "starting_backlog_days",
    "risk_days",
)
OUTCOME = Outcome("days unresolved", _days_unresolved, higher_is_better=False)
