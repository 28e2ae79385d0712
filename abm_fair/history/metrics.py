"""What a metric is: a plain function of a history."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from abm_fair.errors import InputError
from abm_fair.history.record import History

Metric = Callable[[History], Any]
"""Returns a number, ``{group: number}``, or several metrics as ``{metric: {group: number}}``.

The first two take the function's name. The group of a total is ``"all"``.
"""

Measurement = tuple[str, str, float, str | None]
"""Metric, group, value and note."""


class Noted(NamedTuple):
    """A metric's value, with a caveat that travels with it."""

    value: float
    note: str


def undefined(why: str) -> Noted:
    """Return what a metric gives in place of a number that does not exist."""
    return Noted(math.nan, why)


@dataclass(frozen=True)
class Definition:
    """What a metric means, for reports and for the table of definitions in a run folder."""

    label: str
    """Words for it in a sentence: "mean days unresolved"."""
    _: KW_ONLY
    unit: str = ""
    """Such as "days". Reports show a "share" as a percentage, and a "date" is a time of the run."""
    among: str = ""
    """Who or what is counted, which for a mean or a share is the denominator."""
    window: str = "the whole run"
    higher_is_better: bool | None = None
    bounds: tuple[float | None, float | None] = (None, None)
    """The least and most that it can be. No interval is shown beyond them."""


@dataclass(frozen=True)
class Outcome:
    """How one individual fared, which is what a comparison of policies sets side by side."""

    label: str
    """What is measured, with its unit: "days unresolved"."""
    measure: Callable[[History], pd.DataFrame]
    """Gives a row for each individual: ``agent``, ``value``, and columns to group them by."""
    higher_is_better: bool


def measure(history: History, metrics: Iterable[Metric]) -> list[Measurement]:
    return [row for metric in metrics for row in _rows(metric.__name__, metric(history))]


def _rows(name: str, result: Any, group: str = "all") -> Iterator[Measurement]:
    if isinstance(result, Mapping | pd.Series | pd.DataFrame):
        for key, each in result.items():
            several = isinstance(each, Mapping | pd.Series)
            yield from _rows(str(key), each) if several else _rows(name, each, str(key))
    elif isinstance(result, Noted):
        yield name, group, float(result.value), result.note
    elif not isinstance(result, Real | np.bool_):
        raise InputError(
            f"The metric {name} gave {result!r:.60}. Return a number, a table of numbers by "
            "group, or undefined('why')."
        )
    else:
        yield name, group, float(result), "the metric gave NaN" if math.isnan(result) else None
