"""What is measured of admissions: how often the college is right, and who pays for that."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.history import Definition, History, Outcome, defines

_POINTS = 50


@defines(
    Definition(
        "final threshold", unit="score", among="the college", window="the last round", bounds=(0, 1)
    )
)
def threshold(history: History) -> float:
    """Return the last threshold published."""
    return history.happened("published")["threshold"].iloc[-1]


@defines(
    {
        "accuracy": Definition(
            "share of decisions that are right",
            unit="share",
            among="applications, those of the open rounds included",
            higher_is_better=True,
        ),
        "burden": Definition(
            "cost for the eligible to reach the threshold, per application",
            unit="worth of a place",
            among="applications; one who is not eligible counts as 0",
            higher_is_better=False,
            bounds=(0, None),
        ),
    }
)
def selection(history: History) -> dict[str, Any]:
    """Return ``accuracy`` and ``burden`` per application, in all and by group."""
    rows = _applications(history)
    groups = rows.groupby("group")[["accuracy", "burden"]].mean()
    return {name: {"all": rows[name].mean(), **means} for name, means in groups.items()}


def _benefit(history: History) -> pd.DataFrame:
    rows = _applications(history)
    rows["value"] = rows["admitted"] - rows["hidden_paid"]
    people = rows.groupby("agent", observed=True).agg(
        {"group": "first", "eligible": "first", "value": "sum"}
    )
    people["eligible"] = np.where(people["eligible"], "eligible", "not eligible")
    return people.reset_index()


def _thresholds(history: History) -> pd.DataFrame:
    return history.happened("published").set_index("time")[["threshold"]]


def _by_group(value: str) -> Callable[[History], pd.DataFrame]:
    def series(history: History) -> pd.DataFrame:
        rows, width = _applications(history), np.ceil(history.end / _POINTS)
        return rows[value].groupby([rows["time"] // width * width, rows["group"]]).mean().unstack()

    return series


def _applications(history: History) -> pd.DataFrame:
    rows = history.happened("admitted", "declined")
    eligible, admitted = history.attribute("hidden_eligible", rows), rows["event"] == "admitted"
    return rows.assign(
        group=history.attribute("group", rows),
        eligible=eligible,
        admitted=admitted,
        accuracy=admitted == eligible,
        burden=rows["hidden_price"] * eligible,
    )


METRICS = (threshold, selection)
HEADLINES = ("threshold", "accuracy", "burden")
OUTCOME = Outcome("worth of a place, less what was paid", _benefit, higher_is_better=True)
SERIES = {
    "Published threshold, as a score": _thresholds,
    "Share of applications admitted, by group": _by_group("admitted"),
    "Share of decisions that are right, by group": _by_group("accuracy"),
    "Burden per application, by group": _by_group("burden"),
}
