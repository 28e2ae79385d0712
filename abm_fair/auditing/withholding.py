"""Keeping counts of a few cases out of what is published.

Emptying a cell is not enough: totals, shares and errors all lead back to it. So every figure that
remains is rounded too, until it cannot tell a few cases more from a few cases fewer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.auditing.groups import Grouping
from abm_fair.auditing.units import LOG_ODDS, SHARE

WITHHELD = "withheld"

_COUNTS = ["n", "n_group", "cases", "rows", "unrated"]
_ERRORS = ["se", "se_plain", "se_area"]
_LABELS = ["days", "began", "x", "y", "side"]
_PICTURES = ("curves", "trend", "areas", "squares")


def withhold(name: str, table: pd.DataFrame, fewest: int, grouping: Grouping) -> pd.DataFrame:
    """Round a table, and empty its rows on too few cases. A picture loses those rows."""
    numbers = table.select_dtypes("number").columns.difference(_LABELS)
    unit = table.get("unit", pd.Series("", table.index))
    shares = (unit == SHARE) & ("term" not in table or not grouping.by_number)
    small = _too_few(table, shares, fewest) | (unit == LOG_ODDS)
    table = table.assign(**{column: _rounded(table, column, shares, fewest) for column in numbers})
    if name in _PICTURES:
        return table[~small].reset_index(drop=True)
    table.loc[small, numbers] = np.nan
    words = table.columns.intersection(["verdict", "note"])
    return table.assign(**{each: table[each].astype("str").mask(small, WITHHELD) for each in words})


def _too_few(table: pd.DataFrame, shares: pd.Series, fewest: int) -> pd.Series:
    """Mark the rows where a count, or either side of a share, is above 0 and below `fewest`."""
    counts = table.filter(_COUNTS)
    if "cases" in table:
        counts = counts.assign(others=table["n"] - table["cases"])
    elif shares.any() and "term" not in table:
        part = (table["estimate"] * table["n"]).where(shares).round(6)
        counts = counts.assign(part=part, others=table["n"] - part)
    return ((counts > 0) & (counts < fewest)).any(axis=1)


def _rounded(table: pd.DataFrame, column: str, shares: pd.Series, fewest: int) -> pd.Series:
    """Counts, and the cases behind a share, go to multiples of `fewest`; the rest to two digits.

    Intervals only widen.
    """
    values = table[column].astype(float)
    if column in _COUNTS:
        return _multiple(values, fewest, _nearest)
    if column in _ERRORS:
        return values * np.nan
    way = {"ci_low": np.floor, "ci_high": np.ceil}.get(column, _nearest)
    grain = 10.0 ** (np.floor(np.log10(values.abs().where(values != 0, 1))) - 1)
    rounded = _multiple(values, grain, way).map("{:.3g}".format).astype(float)
    if column in ("estimate", "ci_low", "ci_high") and shares.any():
        size = table.get("n_group", table["n"])
        share = _multiple(values * size, fewest, way) / _multiple(size, fewest, _nearest)
        return rounded.mask(shares, share.clip(-1, 1))
    return rounded


def _multiple(values: pd.Series, grain: Any, way: Callable[[Any], Any]) -> pd.Series:
    return way((values / grain).round(9)) * grain


def _nearest(values: pd.Series) -> pd.Series:
    return np.floor(values + 0.5)
