"""The groups that a field divides people into."""

import numpy as np
import pandas as pd

from abm_fair.logs.dates import ORDERS, read_dates
from abm_fair.logs.spelling import read_labels

MOST_GROUPS = 100
_MOST_NUMBERS = 12
_CODED = {"location", "race", "national_origin", "citizenship", "language", "religion"}
"""Attributes whose whole numbers are codes, as a postcode is, and so have no order."""


def groups_of(column: pd.Series, attribute: str) -> pd.Series:
    """Return labels to compare. Many numbers or dates become quarters; rare labels are pooled."""
    if column.dtype.kind == "O" and column.astype("str").nunique() > MOST_GROUPS:
        column = _as_dates(column)
    codes = attribute in _CODED and column.dtype.kind in "iuf" and not (column.dropna() % 1).any()
    if column.dtype.kind in "iufM" and not codes and column.nunique() > _MOST_NUMBERS:
        quarter = np.ceil(4 * column.rank(pct=True, method="max"))
        ends = column.groupby(quarter).agg(["min", "max"])
        write = "{:%Y-%m-%d} to {:%Y-%m-%d}" if column.dtype.kind == "M" else "{:.6g} to {:.6g}"
        names = {at: write.format(low, high) for at, low, high in ends.itertuples()}
        return quarter.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values()))))
    labels = read_labels(column.astype("str"))
    if len(labels.cat.categories) > MOST_GROUPS:
        rare = labels.notna() & ~labels.isin(labels.value_counts().index[: MOST_GROUPS - 1])
        return labels.astype("str").mask(rare, "(all others)").astype("category")
    return labels


def _as_dates(column: pd.Series) -> pd.Series:
    read = read_dates(column.astype("str"))
    suited = (read[order] for order in ORDERS if (read[order].notna() | read["absent"]).all())
    return next(suited, column)
