"""A twin: drafted settings, and the order of service that best explains the log."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from abm_fair.errors import InputError
from abm_fair.models.pipeline.settings import PipelineSettings
from abm_fair.twin.fitting import rates
from abm_fair.twin.fitting.draft import Draft
from abm_fair.twin.fitting.duplicates import reporting_rates
from abm_fair.twin.fitting.evidence import Evidence
from abm_fair.twin.fitting.flow import Flow, Note
from abm_fair.twin.fitting.orders import Explanation, Ordering

_FEWEST_SERVED = 20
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
        "A case counts as done when the log says that it passed the last stage.",
    ),
]


@dataclass(frozen=True, eq=False)
class Twin:
    draft: Draft
    chosen: Explanation
    tried: list[Explanation]
    ambiguous: bool
    """Whether the log cannot tell favouritism from separate teams."""

    @classmethod
    def of(cls, evidence: Evidence, flow: Flow) -> Self:
        """Fit to a flow, which may be the first part of the evidence's."""
        for visits in flow.visits:
            if (served := (visits.served >= flow.end - rates.YEAR).sum()) < _FEWEST_SERVED:
                raise InputError(
                    f"Only {served} cases reach {visits.name!r} in the year before "
                    f"{flow.date(flow.end)}, too few to fit. Use a longer log, or fewer stages."
                )
        draft = Draft(flow, reporting_rates(evidence.reports, flow.end))
        ordering = Ordering(draft)
        chosen, tried = ordering.explain()
        return cls(draft, chosen, tried, ordering.ambiguous(chosen, tried))

    def settings(self, days: int) -> PipelineSettings:
        """Return a run that carries on from the end of the flow."""
        return self.draft.settings(self.draft.flow.end, days, self.chosen.by_district)

    def notes(self) -> list[Note]:
        how = f"{self.chosen.order.capitalize()}: the simplest that explains the log."
        order = Note("fitted", "order of service", how)
        return [*self.draft.notes(self.chosen.by_district), order, *_ALWAYS]

    def orders(self) -> pd.DataFrame:
        """Return the orders of service that were tried, best first."""
        rows = [
            (each.order, " and ".join(each.by_district) or "none", each.error, each is self.chosen)
            for each in sorted(self.tried, key=lambda each: each.error)
        ]
        return pd.DataFrame(rows, columns=["order", "district_teams", "error", "chosen"])
