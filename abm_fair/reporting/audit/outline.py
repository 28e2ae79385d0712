"""What an audit's report holds, and in what order."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from abm_fair.reporting.audit import figures, tables
from abm_fair.reporting.audit.caveats import caveats
from abm_fair.reporting.audit.findings import end_to_end, findings, scope
from abm_fair.reporting.audit.replications import views
from abm_fair.reporting.audit.view import View
from abm_fair.reporting.page import Chart, Page, Section, Table
from abm_fair.reporting.wording import number

_MOST_POLICIES = 6
_Parts = list[Chart | Table | str]


def audit_page(
    found: Mapping[str, pd.DataFrame], about: Mapping[str, Any], sample: dict[str, Any] | None
) -> Page:
    view, *others = arms = list(views(found, about))
    elsewhere = [
        f"Under {other.label}, {text[0].lower()}{text[1:]}"
        for other in others[:_MOST_POLICIES]
        for text in end_to_end(other)
    ]
    which = [f"Where no policy is named, it is {view.label}. The CSV files have them all."]
    rows, gaps = tables.rows(view), list(tables.gaps(view))
    waits = [table for stage in view.stages[:0:-1] for table in tables.waits(view, stage)]
    lived: _Parts = [
        "These figures describe the period. Two places that are run alike can differ in them, by "
        "the luck of their queues.",
        *_thirds(view),
        *figures.funnel(view),
        *figures.curves(view),
        *waits,
        *figures.trend(view),
        *figures.places(view),
    ]
    served: _Parts = [
        "Cases that share a queue or an area share their luck. These intervals allow for that, so "
        "they are wider than a plain regression's.",
        *figures.gaps(view),
        *gaps,
        *figures.end_to_end(view),
        *figures.by_policy(arms),
        tables.every_test(view),
    ]
    risk: _Parts = [*figures.thresholds(view), *tables.efficiency(view), *tables.prediction(view)]
    return Page(
        title=f"Audit of {about['source']}, by {view.grouping.name}",
        subtitle=scope(view),
        findings=[*findings(view), *elsewhere],
        caveats=[*(which if others else ()), *caveats(view)],
        sections=[
            Section("The records", [rows, *tables.records_by_group(view)]),
            Section("What people lived through", lived),
            Section("Whether the groups are served differently", served),
            Section("Risk", risk),
        ],
        headline=[rows, waits[0], *gaps],
        explorer=lambda: sample,
    )


def _thirds(view: View) -> Iterator[str]:
    if view.grouping.edges:
        middle, highest = map(number, view.grouping.edges)
        yield (
            f"In the lowest third, {view.grouping.name} is under {middle}. In the highest, it is "
            f"{highest} or more."
        )
