"""The pipeline world."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise, product
from math import inf
from typing import Any

import pandas as pd

from abm_fair.engine import Agent, Decision, Number, OneOf, Record, Shape, Steps, World
from abm_fair.errors import InputError, unknown
from abm_fair.history import History
from abm_fair.models.pipeline.agents import Incident, Site
from abm_fair.models.pipeline.inputs.demand import draw_demand
from abm_fair.models.pipeline.inputs.geography import Roads, lay_out
from abm_fair.models.pipeline.inputs.period import Period
from abm_fair.models.pipeline.inputs.replay import read_log
from abm_fair.models.pipeline.metrics import DEFINITIONS, HEADLINES, METRICS, OUTCOME
from abm_fair.models.pipeline.policies import POLICIES
from abm_fair.models.pipeline.readings.cases import ENDINGS
from abm_fair.models.pipeline.readings.series import SERIES
from abm_fair.models.pipeline.service.stages import Desk, Fate
from abm_fair.models.pipeline.settings import PipelineSettings

_BATCH = 4096


class Pipeline(World):
    """Residents report incidents, inspectors rate them and crews do the work."""

    Settings = PipelineSettings
    policies = POLICIES
    metrics = METRICS
    definitions = DEFINITIONS
    headlines = HEADLINES
    outcome = OUTCOME
    series = SERIES
    endings = ENDINGS

    def build(self) -> None:
        log = read_log(self.settings.replay) if self.settings.replay else None
        self.city: PipelineSettings = log.complete(self.settings) if log else self.settings
        """The settings, with the districts and categories of a replayed log added."""
        city = self.city
        self.categories, self.patience, self.worsening = (
            city.categories,
            city.patience,
            city.worsening,
        )
        self.period = Period.of(city, log)
        demand = draw_demand(city, self.period, self.draws, log)
        sites = lay_out(city)
        self.sites = [Site(self, *site) for site in sites[["district", "income"]].itertuples()]
        self.roads = Roads(city, sites) if city.travel_time or city.roads else None
        self._declare_decisions()
        self.desks = {
            name: Desk(self, name, joined, Fate.draw(city, name, demand.incidents, self.draws))
            for name, joined in zip(city.stages, city.milestones[::2], strict=True)
        }
        self._desks = list(self.desks.values())
        for desk, following in pairwise(self._desks):
            desk.next = following
        self._first_stage: Any = demand.incidents["stage"].to_numpy().data
        names = pd.Index(demand.incidents["name"], dtype=object)
        self._describe(sites, demand.incidents, names)
        incidents = demand.incidents.assign(name=names)
        reports = demand.reports.sort_values("time", kind="stable")
        arising = _rows(incidents, "arose", "name", "key", "site", "category", "risk")
        self.clock.process(
            self._play(arising, _rows(reports, "time", "incident", "resident", "resolve"))
        )

    @property
    def end(self) -> float:
        return self.period.end

    def receive(self, case: Incident) -> None:
        """Take in a case at its first report."""
        self._desks[self._first_stage[case.number]].admit(case, case.reported)

    def reconsider(self, case: Incident) -> None:
        """Let the policy rank a waiting case anew after a duplicate report, if it wants to."""
        if self.escalation.answer:
            for desk in self._desks:
                desk.rank(case, self.escalation)

    def decline(self, case: Incident, by: Agent) -> None:
        """Close a case that staff have decided needs nothing more."""
        case.declined_by = by
        case.close("declined", by)

    def reopen(self, case: Incident, by: Agent) -> None:
        """Overturn a stage's refusal: the case joins the next queue, or after the last is done."""
        desk = getattr(case.declined_by, "desk", None)
        if desk is None:
            raise InputError(f"Cannot reopen {case.name}: no stage's staff have declined it.")
        case.closed, case.declined_by = inf, None
        case.mark("reopened", by)
        if desk.next:
            desk.next.admit(case)
        else:
            case.close("done", by)

    def waiting(self, stage: str) -> list[Incident]:
        """Return the cases in a stage's queues, in the order of their first reports."""
        if stage not in self.desks:
            raise unknown("stage", stage, self.desks)
        queues = dict.fromkeys(self.desks[stage].queues.values())
        return sorted(chain(*queues), key=lambda case: (case.reported, case.key))

    def withdraw(self, case: Incident) -> None:
        """Take a case out of the queue in which it waits. The caller then has to close it."""
        for desk in self._desks:
            if case in (queue := desk.queues[case.site.district]):
                return queue.remove(case)
        raise InputError(f"Cannot withdraw {case.name}: it waits in no stage's queue.")

    def adopt(self, policy: Any) -> None:
        super().adopt(policy)
        for desk in self._desks:
            desk.follow_policy()

    def history(self) -> History:
        return replace(
            super().history(),
            start=pd.Timestamp(self.period.start),
            warm_up=self.city.warm_up,
            stages=self.city.milestones,
        )

    def _declare_decisions(self) -> None:
        city = self.city
        stage, risk = OneOf(list(city.stages)), Number(*city.risk_range)
        case: dict[str, Shape] = {
            "stage": stage,
            "district": OneOf(list(city.districts)),
            "site": OneOf([site.name for site in self.sites]),
            "income": Number(0) if all(site.income >= 0 for site in self.sites) else Record(),
            "category": OneOf(list(city.categories)),
            "expected_risk": risk,
            "reported": Number(),
            "due": Number(),
            "reports": Number(1),
            "luck": Number(0, 1),
            "last_priority": Number(),
        }
        truth = {"true_risk": risk}
        self.priority = Decision(self, "priority", sees=case, hides=truth, action=Number())
        self.escalation = Decision(
            self, "escalation", sees=case, hides=truth, action=Number(), optional=True
        )
        self.turn = Decision(
            self,
            "turn",
            sees={"stage": stage, "waiting": Record(), "luck": Number(0, 1)},
            action=OneOf(list(product(city.districts, city.categories))),
            optional=True,
        )

    def _describe(self, sites: pd.DataFrame, incidents: pd.DataFrame, names: pd.Index) -> None:
        self.describe(sites)
        places = sites[["district", "income"]].reset_index()
        table = places.astype({"site": "category", "district": "category"}).take(incidents["site"])
        table["category"] = pd.Categorical.from_codes(incidents["category"], [*self.categories])
        table["hidden_risk"] = incidents["risk"].to_numpy()
        self.describe(table.set_axis(names))

    def _play(self, arising: Iterator[Any], reporting: Iterator[Any]) -> Steps:
        """Let each incident arise, and each resident report, when the time comes."""
        clock, sites, categories = self.clock, self.sites, list(self.categories)
        incidents: list[Incident] = []
        arose, name, key, site, category, risk = next(arising)
        yield clock.at(0.0)
        for time, number, resident, resolve in reporting:
            while arose <= time:
                if arose > clock.now and not clock.skip_to(arose):
                    yield clock.at(arose)
                incident = Incident(
                    self, len(incidents), name, key, sites[site], categories[category], arose, risk
                )
                incidents.append(incident)
                incident.mark("hidden_arose", None, arose)
                arose, name, key, site, category, risk = next(arising)
            if time > clock.now and not clock.skip_to(time):
                yield clock.at(time)
            incident = incidents[number]
            incident.site.residents[resident].report(incident, time, resolve)


def _rows(table: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Go through a table a few thousand rows at a time, and end on a row that never comes."""
    arrays = [table[column].to_numpy() for column in columns]
    batches = (
        zip(*(array[first : first + _BATCH].tolist() for array in arrays), strict=True)
        for first in range(0, len(table), _BATCH)
    )
    return chain(chain.from_iterable(batches), [(inf,) * len(columns)])
