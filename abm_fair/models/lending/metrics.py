"""What is measured of lending: each group's credit, and the lender's profit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.history import Definition, History, Outcome, defines, undefined
from abm_fair.history.trajectories import distribution

_POINTS = 50
_PERCENTILES = (10, 50, 90)

_count = partial(Definition, among="applications", bounds=(0, None))
_share = partial(Definition, unit="share", higher_is_better=True)
_money = partial(Definition, unit="money", among="its loans that have ended", higher_is_better=True)


@defines(
    {
        "loans": _count("loans granted", unit="loans", among="applications, to either lender"),
        "repay_probability": _share(
            "final mean chance of repaying", among="people, each once", window="at the end"
        ),
        "tpr": _share(
            "share approved, of those who would have repaid",
            among="applications that would be repaid, given up and open ones included",
        ),
        "wait": _count(
            "mean wait for an answer",
            unit="steps",
            among="applications; given up and open ones count with their time so far",
            higher_is_better=False,
        ),
        "gave_up": _count("applications given up", unit="applications", higher_is_better=False),
    }
)
def credit(history: History) -> dict[str, Any]:
    """Return each by group, the last two only where applicants have to wait."""
    final = _final_credit(history).groupby("group", sort=False)["value"].mean()
    groups = _applications(history).drop(columns="time").groupby("group")
    totals = groups.sum().reindex(final.index, fill_value=0)
    found = {
        "loans": totals["approved"],
        "repay_probability": final,
        "tpr": _ratios(totals["deserved"], totals["would_repay"], "no applicant would have repaid"),
    }
    if history.agents["has_queue"].any():
        found["wait"] = _ratios(totals["wait"], totals["applied"], "nobody applied")
        found["gave_up"] = totals["gave_up"]
    return found


@defines({"profit": _money("the lender's profit"), "rival_profit": _money("the rival's profit")})
def profits(history: History) -> dict[str, Any]:
    """Return each lender's interest less its losses, on the loans that have ended."""
    names = {"lender": "profit", "rival": "rival_profit"}
    return {names[lender]: {"all": total} for lender, total in _profit(history).iloc[-1].items()}


def _final_credit(history: History) -> pd.DataFrame:
    rows = _with_group(history, "joined", "repaid", "defaulted")
    last = rows.drop_duplicates("agent", keep="last").sort_values("agent")
    return last[["agent", "group"]].assign(value=last["hidden_repay_probability"])


def _credit(history: History) -> pd.DataFrame:
    shares = _shares(history, "hidden_repay_probability")
    return (shares @ shares.columns.to_numpy()).unstack()


def _loans(history: History) -> pd.DataFrame:
    return _sums(history)["approved"].unstack(fill_value=0).cumsum()


def _profit(history: History) -> pd.DataFrame:
    ended, times = history.happened("repaid", "defaulted"), _times(history)
    amounts = ended.get("profit", pd.Series(0.0, ended.index))
    lenders = history.agents["agent"][history.agents["kind"] == "lender"]
    totals = {
        name: np.append(0, amounts.where(ended["other"] == name, 0)).cumsum() for name in lenders
    }
    before = [*ended["time"].searchsorted(times[:-1]), len(ended)]
    return pd.DataFrame(totals).take(before).set_axis(times)


def _tpr(history: History) -> pd.DataFrame:
    sums = _sums(history)
    return (sums["deserved"] / sums["would_repay"]).unstack()


def _thresholds(history: History) -> pd.DataFrame:
    """Return the lowest score, plus each score's share declined times the gap to the next.

    A score that nobody had in a window counts as declined only if a higher one was.
    """
    rows = _windowed(history, _with_group(history, "approved", "declined"))
    keys = [rows[key] for key in ("time", "group", "score")]
    declined = (rows["event"] == "declined").groupby(keys).mean().unstack().sort_index(axis=1)
    higher = (declined > 0).iloc[:, ::-1].cummax(axis=1).astype(float)
    scores = declined.columns.to_numpy(float)
    gaps = np.diff(scores, append=scores[-1:] + 1)
    return (declined.fillna(higher).mul(gaps).sum(axis=1) + rows["score"].min()).unstack()


def _scores(history: History) -> pd.DataFrame:
    below = _shares(history, "score").cumsum(axis=1)
    table = pd.DataFrame({p: (below > p / 100 - 1e-9).idxmax(axis=1) for p in _PERCENTILES})
    table = table.unstack().swaplevel(axis=1).sort_index(axis=1)
    return table.set_axis([f"{group}, {percentile}th" for group, percentile in table], axis=1)


def _ratios(amounts: pd.Series, totals: pd.Series, why_not: str) -> dict[Any, Any]:
    return {
        group: amounts[group] / total if total else undefined(why_not)
        for group, total in totals.items()
    }


def _with_group(history: History, *events: str) -> pd.DataFrame:
    rows = history.happened(*events)
    return rows.assign(group=history.attribute("group", rows))


def _applications(history: History) -> pd.DataFrame:
    """Return a row for each application. One that is still open has waited until the end."""
    rows = history.happened("applied", "approved", "declined", "unfunded", "gave_up")
    rows = rows.iloc[rows["agent"].array.codes.argsort(kind="stable")]
    starts = np.flatnonzero(rows["event"] == "applied")
    answers = np.diff(starts, append=len(rows)) - 1
    first, last = rows.iloc[starts], rows.iloc[starts + answers].set_axis(rows.index[starts])
    approved, gave_up = last["event"] == "approved", last["event"] == "gave_up"
    closed = approved | gave_up | (answers == (history.agents["kind"] == "lender").sum())
    return pd.DataFrame(
        {
            "group": history.attribute("group", first),
            "time": first["time"],
            "applied": 1,
            "would_repay": first["hidden_would_repay"],
            "approved": approved,
            "deserved": first["hidden_would_repay"] * approved,
            "gave_up": gave_up,
            "wait": last["time"].where(closed, history.end) - first["time"],
        }
    )


def _times(history: History) -> np.ndarray:
    return np.linspace(0, history.end, _POINTS + 1)


def _windowed(history: History, rows: pd.DataFrame) -> pd.DataFrame:
    """Date each row at the end of its fiftieth of the run."""
    width = np.ceil(history.end / _POINTS)
    return rows.assign(time=np.minimum((rows["time"] // width + 1) * width, history.end))


def _sums(history: History) -> pd.DataFrame:
    return _windowed(history, _applications(history)).groupby(["time", "group"]).sum()


def _shares(history: History, value: str) -> pd.DataFrame:
    """Return a row for each time and group, and a column for each value."""
    rows = distribution(history, value, _times(history), by="group")
    shares = rows[rows["group"] != "all"].set_index(["time", "group", "state"])["share"]
    return shares.unstack(fill_value=0).sort_index(axis=1)


METRICS = (credit, profits)
HEADLINES = ("loans", "repay_probability", "tpr", "profit")
OUTCOME = Outcome("final chance of repaying", _final_credit, higher_is_better=True)
SERIES = {
    "Mean chance of repaying, by group": _credit,
    "Loans so far, by group": _loans,
    "Profit so far, by lender": _profit,
    "Threshold in effect, as a score, by group": _thresholds,
    "True positive rate, by group": _tpr,
    "Percentiles of the score, by group": _scores,
}
