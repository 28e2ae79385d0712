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

IN_TIME = "done_in_time"
GAP = "gap"

USES = {"order": "comparing orders of service", "staffing": "forecasts and staffing"}
PASSED, FAILED, UNDECIDED = "passed", "failed", "cannot tell"
UNPROVEN = "did not pass its check"
AMBIGUOUS = "cannot tell favouritism from separate teams"
SIZEABLE = 30
"""So many cases make a group worth a remark."""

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


def verdicts(check: pd.DataFrame) -> dict[str, str]:
    """Judge each use. A check with no miss passes only if it could have failed either way.

    That takes an observed share which is more than its tolerance from both none and all.
    """
    shares = check[(check["source"] == OBSERVED) & (check["measure"] == IN_TIME)]
    room = np.minimum(shares["estimate"], 1 - shares["estimate"])
    unmissed = PASSED if (room > shares["tolerance"]).any() else UNDECIDED
    return {use: unmissed if misses(check, use).empty else FAILED for use in USES}


def label(source: str, verdicts: Mapping[str, str], *, ambiguous: bool) -> str:
    """Name a twin so that every report on its scenario repeats what it is not fit for."""
    unfit = [USES[use] for use, verdict in verdicts.items() if verdict != PASSED]
    purpose = f" for {unfit[0]}" if len(unfit) == 1 else ""
    faults = [UNPROVEN + purpose] * bool(unfit) + [AMBIGUOUS] * ambiguous
    return f"a twin of {source}" + f", which {' and '.join(faults)}" * bool(faults)
