"""What a pipeline's report draws over time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.history import History
from abm_fair.models.pipeline.readings.cases import Cases, Times

_POINTS = 200
_WEEK = 7


def _over_time(
    count: Callable[[Cases, Times], dict[str, Any]],
) -> Callable[[History], pd.DataFrame]:
    def series(history: History) -> pd.DataFrame:
        times = np.linspace(0, history.end, _POINTS + 1)
        return pd.DataFrame(count(Cases.of(history), times), times)

    return series


def _waiting_by_stage(cases: Cases, times: Times) -> dict[str, Any]:
    return {visits.stage: visits.waiting(times) for visits in cases.visits}


def _waiting_by_district(cases: Cases, times: Times) -> dict[str, Any]:
    return {
        district: sum(visits.waiting(times, rows) for visits in cases.visits)
        for district, rows in list(cases.groups())[1:]
    }


def _per_day(total: Callable[..., Any], times: Times) -> Times:
    """Return how fast a running total grew over the week before each time."""
    since = np.maximum(times - _WEEK, 0)
    return (total(times) - total(since)) / np.where(times > since, times - since, np.nan)


def _served(cases: Cases, times: Times) -> dict[str, Any]:
    return {v.stage: _per_day(np.sort(v.finished).searchsorted, times) for v in cases.visits}


def _hours_worked(cases: Cases, times: Times) -> dict[str, Any]:
    found = {}
    for visits in cases.visits:
        began = ~np.isnan(visits.started)
        ended = np.fmin(visits.finished[began], cases.history.end)
        if (ended > visits.started[began]).any():
            spent = partial(_time_spent, np.sort(visits.started[began]), np.sort(ended))
            found[visits.stage] = 24 * _per_day(spent, times)
    return found


def _time_spent(starts: Times, ends: Times, times: Times) -> Times:
    """Return the total length, up to each time, of the jobs with these sorted starts and ends."""

    def since(moments: Times) -> Times:
        past = moments.searchsorted(times)
        return past * times - np.concatenate([[0], np.cumsum(moments)])[past]

    return since(starts) - since(ends)


SERIES = {
    "Cases waiting, by stage": _over_time(_waiting_by_stage),
    "Cases waiting, by district": _over_time(_waiting_by_district),
    "Cases served per day, over the past week": _over_time(_served),
    "Staff hours on jobs per day, over the past week": _over_time(_hours_worked),
}
