"""Fitting a twin to a flow, or to the months before its check."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import pandas as pd

from abm_fair.errors import InputError
from abm_fair.models.pipeline.settings import PipelineSettings
from abm_fair.twin.fitting import rates
from abm_fair.twin.fitting.draft import Draft
from abm_fair.twin.fitting.evidence import Evidence
from abm_fair.twin.fitting.flow import Flow, Note
from abm_fair.twin.fitting.orders import Explanation, Ordering

FEWEST_DAYS_TO_FIT = 56
FEWEST_DAYS_TO_CHECK = 28
FEWEST_CASES = 100

_ALWAYS = [
    Note("assumed", "the future", "Arrivals and capacity stay as in the last year of the log."),
    Note("assumed", "feedback", "Slow service neither puts residents off nor raises risk."),
    Note("assumed", "targets", "Each category has 30 days, which only earliest-deadline uses."),
    Note(
        "unknowable",
        "incidents that nobody reports",
        "A complaints log cannot show them. report_share is 1: try other values.",
    ),
    Note(
        "unknowable",
        "staff and time on the job",
        "A log shows cases served per day. No part of a wait was fitted as working time.",
    ),
    Note(
        "unknowable",
        "whether closed means fixed",
        "A case counts as done when the log says that it reached the last stage.",
    ),
]


@dataclass(frozen=True, eq=False)
class Twin:
    draft: Draft
    chosen: Explanation
    tried: list[Explanation]

    @classmethod
    def of(cls, evidence: Evidence, flow: Flow) -> Self:
        """Fit to a flow, which may be the first part of the evidence's."""
        for visits in flow.visits:
            if (served := (visits.served >= flow.end - rates.YEAR).sum()) < FEWEST_CASES / 5:
                raise InputError(
                    f"Only {served} cases reach {visits.name!r} in the year before "
                    f"{flow.date(flow.end)}, too few to fit. Use a longer log, or fewer stages."
                )
        reports = evidence.reports
        draft = Draft(
            flow, pd.DataFrame() if reports is None else rates.reporting(reports, flow.end)
        )
        return cls(draft, *Ordering(draft).explain())

    def settings(self, days: int) -> PipelineSettings:
        """Return a run that carries on from the end of the flow."""
        return self.draft.settings(self.draft.flow.end, days, self.chosen.by_district)

    def notes(self) -> list[Note]:
        how = f"{self.chosen.order.capitalize()}: the best of {len(self.tried)} that were replayed."
        order = Note("fitted", "order of service", how)
        return [*self.draft.notes(self.chosen.by_district), order, *_ALWAYS]


def first_unseen_day(flow: Flow, check_from: date | None) -> int:
    """Return where the check begins: by default, the last quarter of it all, up to a year."""
    fewest = FEWEST_DAYS_TO_FIT + FEWEST_DAYS_TO_CHECK
    if flow.end < fewest or len(flow.cases) < FEWEST_CASES:
        raise InputError(
            f"The log has {len(flow.cases):,} cases over {flow.end:,} days. Fitting and "
            f"checking need at least {FEWEST_CASES} cases and {fewest} days."
        )
    earliest, latest = FEWEST_DAYS_TO_FIT, flow.end - FEWEST_DAYS_TO_CHECK
    if check_from is None:
        return min(flow.end - min(flow.end // 4, rates.YEAR), latest)
    if not earliest <= (day := (check_from - flow.start).days) <= latest:
        raise InputError(
            f"--check-from must be from {flow.date(earliest)} to {flow.date(latest)}, to "
            f"leave enough of the log on each side, not {check_from}."
        )
    return day
