"""The words of a twin's check, and when a twin is good enough to act on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

OBSERVED = "observed"
TWIN = "twin"
GIVEN = "twin, given throughput"
PAST = "the past repeats"
LAST_YEAR = "last year repeats"

IN_TIME = "resolved_in_time"
GAP = "gap"

USES = {"order": "comparing orders of service", "staffing": "forecasts and staffing"}
FAILED = "failed its check"

_POINTS = 0.07
_RELATIVE = {"backlog": 0.25, "served_per_day": 0.1, "reports_per_day": 0.1}


def tolerance(observed: pd.DataFrame) -> Any:
    """Return the error that passes, or NaN for a measure that is not judged.

    A share may be 7 points off, or one over the root of its cases, which is two standard errors at
    most. A backlog may be 25% off, or a day's work. Reports and throughput may be 10% off.
    """
    measure, value = observed.index.get_level_values("measure"), observed["value"].to_numpy()
    relative = measure.map(_RELATIVE).to_numpy(float) * value
    backlog = measure == "backlog"
    relative[backlog] = np.maximum(relative[backlog], value[measure == "served_per_day"])
    noise = 1 / np.sqrt(observed["cases"].clip(1).to_numpy(float))
    return np.where(measure == IN_TIME, np.maximum(_POINTS, noise), relative)


def misses(check: pd.DataFrame, use: str) -> pd.DataFrame:
    """Return the rows that rule out a use, ``order`` or ``staffing``, worst first."""
    rows = check[check["source"] == TWIN]
    if use == "order":
        rows = check[(check["source"] == GIVEN) & (check["measure"] == IN_TIME)]
    excess = (rows["error"].abs() / rows["tolerance"]).sort_values(ascending=False)
    return rows.loc[excess.index[excess > 1]]


def verdicts(check: pd.DataFrame) -> dict[str, bool]:
    return {use: misses(check, use).empty for use in USES}


def label(source: str, good_enough: Mapping[str, bool]) -> str:
    """Name a twin so that every report on its scenario repeats a failed check."""
    failed = " and for ".join(USES[use] for use, passed in good_enough.items() if not passed)
    return f"a twin of {source}" + (f", which {FAILED} for {failed}" if failed else "")
