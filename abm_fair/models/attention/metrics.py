"""What is measured of attention: the incidents discovered and missed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.history import Definition, History, Outcome, defines, undefined

_POINTS = 100

_count = partial(Definition, unit="incidents", among="incidents at all sites", bounds=(0, None))


@defines(
    {
        "discovered": _count("incidents discovered", higher_is_better=True),
        "missed": _count("incidents missed", higher_is_better=False),
        "discovery_gap": Definition(
            "widest gap between sites in the share of incidents discovered",
            unit="share",
            among="each site's incidents; sites without any are left out",
            higher_is_better=False,
        ),
        "infeasible_steps": _count(
            "steps in which the policy could not meet its constraint",
            unit="steps",
            among="steps",
            higher_is_better=False,
        ),
    }
)
def incidents(history: History) -> dict[str, Any]:
    """Return the totals, and the widest gap between two sites in the share discovered."""
    sites = _totals(history)
    shares = (sites["discovered"] / sites.sum(axis=1)).dropna()
    gap = np.ptp(shares) if len(shares) > 1 else undefined("fewer than two sites had incidents")
    found = {
        "discovered": sites["discovered"].sum(),
        "missed": sites["hidden_missed"].sum(),
        "discovery_gap": gap,
        "infeasible_steps": len(history.happened("infeasible")),
    }
    return {name: {"all": value} for name, value in found.items()}


def _missed(history: History) -> pd.DataFrame:
    missed = _totals(history)["hidden_missed"]
    names = missed.index.astype("str")
    return pd.DataFrame({"agent": names, "site": names, "value": missed.to_numpy()})


def _by_site(value: str) -> Callable[[History], pd.DataFrame]:
    def series(history: History) -> pd.DataFrame:
        counts, width = history.happened("counted"), np.ceil(history.end / _POINTS)
        keys = [counts["time"] // width * width, counts["agent"]]
        return counts[value].groupby(keys, observed=True).mean().unstack().rename(columns=str)

    return series


def _totals(history: History) -> pd.DataFrame:
    counts = history.happened("counted")
    return counts.groupby("agent", observed=True)[["discovered", "hidden_missed"]].sum()


METRICS = (incidents,)
HEADLINES = ("discovered", "missed", "discovery_gap")
OUTCOME = Outcome("incidents missed", _missed, higher_is_better=False)
SERIES = {
    "True rate of incidents per step, by site": _by_site("hidden_rate"),
    "Inspections per step, by site": _by_site("inspections"),
    "Incidents discovered per step, by site": _by_site("discovered"),
    "Incidents missed per step, by site": _by_site("hidden_missed"),
}
