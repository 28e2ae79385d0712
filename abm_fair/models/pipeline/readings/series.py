"""Curves over time. Each table has a row for each time, and a column for each line."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from abm_fair.history import History
from abm_fair.models.pipeline.readings.cases import Cases, Times

_POINTS = 200
_WEEK = 7


def waiting_by_stage(history: History) -> pd.DataFrame:
    times = _times(history)
    return pd.DataFrame({v.stage: v.waiting(times) for v in Cases.of(history).visits}, times)


def waiting_by_district(history: History) -> pd.DataFrame:
    cases, times = Cases.of(history), _times(history)
    waiting = {
        district: sum(visits.waiting(times, rows) for visits in cases.visits)
        for district, rows in list(cases.groups())[1:]
    }
    return pd.DataFrame(waiting, times)


def served(history: History) -> pd.DataFrame:
    times, stages = _times(history), Cases.of(history).visits
    rates = {v.stage: _per_day(np.sort(v.finished).searchsorted, times) for v in stages}
    return pd.DataFrame(rates, times)


def hours_worked(history: History) -> pd.DataFrame:
    times, hours = _times(history), {}
    for visits in Cases.of(history).visits:
        began = ~np.isnan(visits.started)
        ended = np.fmin(visits.finished[began], history.end)
        if (ended > visits.started[began]).any():
            spent = partial(_time_spent, np.sort(visits.started[began]), np.sort(ended))
            hours[visits.stage] = 24 * _per_day(spent, times)
    return pd.DataFrame(hours, times)


def _times(history: History) -> Times:
    return np.linspace(0, history.end, _POINTS + 1)


def _per_day(total: Callable[[Times], np.ndarray], times: Times) -> Times:
    """Return how fast a running total grew over the week before each time."""
    since = np.maximum(times - _WEEK, 0)
    return (total(times) - total(since)) / np.where(times > since, times - since, np.nan)


def _time_spent(starts: Times, ends: Times, times: Times) -> Times:
    """Return the total length, up to each time, of the jobs with these sorted starts and ends."""

    def since(moments: Times) -> Times:
        past = moments.searchsorted(times)
        return past * times - np.concatenate([[0], np.cumsum(moments)])[past]

    return since(starts) - since(ends)
