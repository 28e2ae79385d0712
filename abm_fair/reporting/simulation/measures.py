"""A metric as a reader meets it: in words, and in its own unit."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm_fair.experiments.experiment import Experiment, definitions_of, start_of
from abm_fair.reporting.wording import number, sentence, with_interval

if TYPE_CHECKING:
    from matplotlib.axis import Axis

_HEADLINES = 3


@dataclass(frozen=True)
class Measure:
    """Shares are written as percentages, and times as dates where the run has a start."""

    metric: str
    label: str
    unit: str
    higher_is_better: bool | None = None
    start: pd.Timestamp | None = None

    def level(self, value: float) -> str:
        if self.start is not None and math.isfinite(value):
            date = self.start + pd.Timedelta(days=min(max(value, -36_500), 36_500))
            return f"{date.day} {date:%b %Y}"
        return self.change(value) + ("%" if self.unit == "share" and math.isfinite(value) else "")

    def said(self, row: Any) -> str:
        """Write a summary's level with its interval. A date with a note is only a lower bound."""
        if self.start is not None and pd.notna(row.note) and pd.notna(row.estimate):
            return f"{self.level(row.estimate)} or later"
        return with_interval(row, self.level)

    def change(self, value: float) -> str:
        """Write a difference of two levels, in `change_unit`."""
        return number(100 * value if self.unit == "share" else value)

    @property
    def change_unit(self) -> str:
        return "percentage points" if self.unit == "share" else self.unit

    @property
    def change_suffix(self) -> str:
        """What follows a change in a sentence, where the label alone would not give its unit."""
        return f" {self.change_unit}" if self.unit == "share" or self.start is not None else ""

    def mark(self, axis: "Axis", change: bool = False) -> None:
        """Label an axis of levels, or of changes, and its ticks."""
        axis.set_label_text(sentence(self.change_unit if change else self.unit))
        if self.unit == "share":
            axis.set_major_formatter(lambda share, _: f"{100 * share:.4g}{'' if change else '%'}")
        elif self.start is not None and not change:
            axis.set_major_formatter(lambda time, _: self.level(time).rpartition(" ")[0])
            axis.set_label_text("Date")
            axis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]


def time_of(results: Experiment) -> Measure:
    return Measure("time", "time", results.manifest["unit"], start=start_of(results))


def measures(results: Experiment) -> dict[str, Measure]:
    time, found = time_of(results), {}
    for metric, each in definitions_of(results).items():
        unit, start = (time.unit, time.start) if each.unit == "date" else (each.unit, None)
        found[metric] = Measure(metric, each.label, unit, each.higher_is_better, start)
    return found


def headlines(results: Experiment) -> list[Measure]:
    """Return the metrics to lead with: the scenario's, then the user's own."""
    present = measures(results)
    own = [re.split("[:.]", reference)[-1] for reference in results.manifest["metrics"]]
    chosen = [*(results.manifest["headlines"] or list(present)[:_HEADLINES]), *own]
    return [present[metric] for metric in dict.fromkeys(chosen) if metric in present]
