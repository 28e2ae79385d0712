"""A metric as a reader meets it: in words, and in its own unit."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import pandas as pd

from abm_fair.experiments.definitions import definition_of
from abm_fair.experiments.experiment import Experiment, start_of
from abm_fair.reporting.wording import number, sentence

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

    @classmethod
    def of(cls, results: Experiment, metric: str) -> Self:
        found = definition_of(metric, results.manifest)
        if found.unit == "date":
            return cls.time(results, metric, found.label, found.higher_is_better)
        return cls(metric, found.label, found.unit, found.higher_is_better)

    @classmethod
    def time(
        cls, results: Experiment, metric: str = "", label: str = "", better: bool | None = None
    ) -> Self:
        return cls(metric, label, results.manifest["unit"], better, start_of(results))

    def level(self, value: float) -> str:
        if self.start is not None and math.isfinite(value):
            date = self.start + pd.Timedelta(days=min(max(value, -36_500), 36_500))
            return f"{date.day} {date:%b %Y}"
        return self.change(value) + ("%" if self.unit == "share" and math.isfinite(value) else "")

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


def measures(results: Experiment) -> dict[str, Measure]:
    return {metric: Measure.of(results, metric) for metric in results.metrics["metric"].unique()}


def headlines(results: Experiment) -> list[Measure]:
    """Return the metrics to lead with: the scenario's, then the user's own."""
    present = measures(results)
    own = [reference.rpartition(":")[2] for reference in results.manifest["metrics"]]
    chosen = [*(results.manifest["headlines"] or list(present)[:_HEADLINES]), *own]
    return [present[metric] for metric in dict.fromkeys(chosen) if metric in present]
