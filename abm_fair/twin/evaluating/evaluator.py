"""The compiled evaluator: the pipeline's event times without its agents, to the last bit."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import inf
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import dijkstra

from abm_fair.engine import Draws
from abm_fair.errors import InputError
from abm_fair.experiments.policies import PolicyMaker
from abm_fair.models.pipeline.inputs.demand import draw_demand
from abm_fair.models.pipeline.inputs.fates import Fate, per_incident
from abm_fair.models.pipeline.inputs.geography import Roads, lay_out
from abm_fair.models.pipeline.inputs.period import Period
from abm_fair.models.pipeline.inputs.replay import Log, read_log
from abm_fair.models.pipeline.policies import POLICIES, Random, Shares
from abm_fair.models.pipeline.settings import PipelineSettings
from abm_fair.twin.evaluating import kernel
from abm_fair.twin.evaluating.layout import Cases, lay_out_desks
from abm_fair.twin.evaluating.times import Times

_MOST_SITES_WITH_TRAVEL = 3000


def obstacle(settings: PipelineSettings, policy: str) -> str | None:
    """Say why only the agent engine can run a policy under these settings, if that is so."""
    if policy.partition(":")[0].strip() not in POLICIES:
        return "the policy is not a built-in one"
    for feedback in ("patience", "worsening"):
        if getattr(settings, feedback):
            return f"the setting {feedback!r} is feedback"
    sites = sum(district.sites for district in settings.districts.values())
    if (settings.travel_time or settings.roads) and sites > _MOST_SITES_WITH_TRAVEL:
        return f"staff travel among more than {_MOST_SITES_WITH_TRAVEL:,} sites"
    return None


def evaluate(settings: PipelineSettings, policy: str, seed: int = 0, rep: int = 0) -> Times:
    """Return the event times that the agent engine would, under a built-in policy."""
    return Evaluator(settings, seed, rep).times(policy)


@lru_cache(maxsize=8)
def _built_in(policy: str) -> Any:
    return PolicyMaker.of(policy, POLICIES).make()


@dataclass(frozen=True)
class _View:
    """The fields that built-in policies read, for all cases at once."""

    district: Any
    category: Any
    expected_risk: Any
    reported: Any
    due: Any
    luck: Any
    last_priority: float = 0.0


class Evaluator:
    """One replication's luck, drawn once, on which any number of policies and rosters can run.

    A `log` takes the place of the settings' ``replay``.
    """

    def __init__(
        self, settings: PipelineSettings, seed: int = 0, rep: int = 0, log: Log | None = None
    ) -> None:
        log = read_log(settings.replay) if settings.replay else log
        self.city = city = log.complete(settings) if settings.replay and log else settings
        self.period, self._draws = Period.of(city, log), Draws(seed, rep)
        self.demand = demand = draw_demand(city, self.period, self._draws, log)
        self._incidents = incidents = demand.incidents
        self._fates = [Fate.draw(city, name, incidents, self._draws) for name in city.stages]
        self._reported = np.full(len(incidents), np.nan)
        np.fmin.at(self._reported, demand.reports["incident"], demand.reports["time"].to_numpy())
        reported = len(incidents) - np.isnan(self._reported).sum()
        self._order = np.argsort(self._reported, kind="stable")[:reported]
        self._duration = np.array([fate.duration for fate in self._fates])
        self.known_risk, self.goes_on = self._judge()
        self._labels = {
            column: pd.Categorical.from_codes(incidents[column], names, validate=False)
            for column, names in [("district", [*city.districts]), ("category", [*city.categories])]
        }
        self._facts = self._labels | {
            name: incidents[name].to_numpy() for name in ("arose", "risk")
        }

    def times(self, policy: str, settings: PipelineSettings | None = None) -> Times:
        """Run a policy. Other `settings` may differ in capacity, calendars, deadlines and pools."""
        city, incidents = self.city, self._incidents
        if settings:
            categories = city.categories | settings.categories
            city = city.model_copy(update={"stages": settings.stages, "categories": categories})
        if reason := obstacle(city, policy):
            raise InputError(f"This needs the agent engine, since {reason}.")
        rule = _built_in(policy)
        if hasattr(rule, "check_names"):
            rule.check_names(city.districts, city.categories)
        shares = rule if isinstance(rule, Shares) else None
        desks, lines = lay_out_desks(
            city, self.period, self._draws, incidents, shares, self._travel
        )
        limits = [inf if s.drop_after is None else s.drop_after for s in city.stages.values()]
        cases = Cases(
            self._order,
            self._reported,
            incidents["key"].to_numpy(copy=True),
            incidents["site"].to_numpy(copy=True),
            incidents["stage"].to_numpy(copy=True),
            lines,
            self._priorities(rule, city),
            self._duration,
            np.array([per_incident(city, limit, incidents) for limit in limits]),
            self.goes_on,
        )
        end = float(self.period.end)
        follows = isinstance(rule, Random)
        joined, started, finished, dropped = kernel.run(cases, desks, end, bool(shares), follows)
        done = np.where(self.goes_on[-1], finished[-1], np.nan)
        declined = np.fmin.reduce(np.where(self.goes_on, np.nan, finished))
        return Times(
            self._facts, self._reported, joined, started, finished, done, declined, dropped, end
        )

    def knowing(self, risk: Any) -> Self:
        """Return a copy with the same luck, whose incidents have these risks where not NaN."""
        other = copy(self)
        risk = np.where(np.isnan(risk), self._facts["risk"], risk)
        other._incidents = self._incidents.assign(risk=risk)
        other._facts = self._facts | {"risk": risk}
        other.known_risk, other.goes_on = other._judge()
        return other

    def _judge(self) -> tuple[list[Any], Any]:
        """Return the risk known before each stage and after the last, and who would pass each."""
        city, incidents = self.city, self._incidents
        typical = np.array([category.risk for category in city.categories.values()], float)
        known, goes_on = [typical[incidents["category"]]], []
        for number, (stage, fate) in enumerate(zip(city.stages.values(), self._fates, strict=True)):
            risk = known[-1]
            if stage.rates_risk:
                rating = np.floor(incidents["risk"].to_numpy() + fate.rating_error + 0.5)
                risk = np.where(incidents["stage"] <= number, rating.clip(*city.risk_range), risk)
            known.append(risk)
            goes_on.append(fate.margin + stage.pass_on_per_risk * (risk - city.middle_risk) > 0)
        return known, np.array(goes_on)

    def _priorities(self, rule: Any, city: PipelineSettings) -> Any:
        district, category = self._labels.values()
        targets = np.array([each.target for each in city.categories.values()])
        due = self._reported + targets[category.codes]
        return np.array(
            [
                rule.priority(_View(district, category, risk, self._reported, due, fate.lot))
                for risk, fate in zip(self.known_risk, self._fates, strict=False)
            ]
        )

    @cached_property
    def _travel(self) -> Any:
        if not (self.city.travel_time or self.city.roads):
            return np.empty((0, 0))
        graph = Roads(self.city, lay_out(self.city)).graph
        return dijkstra(nx.to_scipy_sparse_array(graph, dtype=float))
