"""Whether cases were served in their turn, which a log's dates show without any simulation."""

from typing import Any

import numpy as np

from abm_fair.twin.fitting.flow import Flow, Visits
from abm_fair.twin.fitting.rates import YEAR

_MOST_PASSED_OVER = 0.1


def in_turn(flow: Flow, visits: Visits, *, by_district: bool) -> bool:
    """Tell whether a stage served oldest first in the last year, city-wide or in each district.

    Of the cases that waited through a whole day on which their queue moved, at most 1 in 10 may
    have been passed over for one reported on a later date.
    """
    rows = ~np.isnan(visits.joined) & ~(visits.left < flow.end - YEAR)
    times = flow.cases["reported"].to_numpy(), visits.joined, visits.served, visits.left
    reported, joined, served, left = (np.floor(time[rows]) for time in times)
    queue: Any = flow.cases["district"].cat.codes.to_numpy()[rows] * by_district
    newest_ahead = np.full(len(queue), -np.inf)
    for day in np.unique(served[served >= flow.end - YEAR]):
        newest, today = np.full(queue.max() + 1, -np.inf), served == day
        np.maximum.at(newest, queue[today], reported[today])
        waiting = (joined < day) & ~(left <= day)
        newest_ahead[waiting] = np.maximum(newest_ahead[waiting], newest[queue[waiting]])
    return (newest_ahead > reported).sum() <= _MOST_PASSED_OVER * np.isfinite(newest_ahead).sum()
