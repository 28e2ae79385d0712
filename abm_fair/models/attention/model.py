"""The attention world."""

import numpy as np

from abm_fair.engine import (
    Agent,
    Allocation,
    Decision,
    Number,
    Numbers,
    Phase,
    Record,
    World,
    YesNo,
)
from abm_fair.models.attention.agents import Inspector, Site
from abm_fair.models.attention.metrics import DEFINITIONS, HEADLINES, METRICS, OUTCOME, SERIES
from abm_fair.models.attention.policies import POLICIES
from abm_fair.models.attention.settings import AttentionSettings

_RESULT = np.dtype([("inspections", int), ("discovered", int)])


class Agency(Agent):
    """Whoever allocates the inspectors."""


class Attention(World):
    """Inspectors are shared among sites, where incidents grow more frequent if left unwatched."""

    Settings = AttentionSettings
    policies = POLICIES
    metrics = METRICS
    definitions = DEFINITIONS
    headlines = HEADLINES
    outcome = OUTCOME
    series = SERIES
    unit = "steps"

    def build(self) -> None:
        settings = self.settings
        self.agency = Agency(self, "agency")
        self.sites = [Site(self, f"site-{n}", rate) for n, rate in enumerate(settings.rates, 1)]
        self.inspectors = [
            Inspector(self, f"inspector-{n}") for n in range(1, settings.inspectors + 1)
        ]
        self._results = np.zeros((settings.recent + settings.steps, len(self.sites)), _RESULT)
        """A row for each step, after `recent` empty ones."""
        self._readable = self._results.view()
        occurrences = (np.arange(settings.steps)[:, None] << 16) + np.arange(
            len(self.inspectors) + 1
        )
        self._luck = self.draws.block(self.agency.key, occurrences).uniform("policy")
        self._readable.flags.writeable = self._luck.flags.writeable = False
        self._declare_decisions()
        self.every(1, self._allocate, phase=Phase.HAPPEN)
        self.every(1, self._count)

    @property
    def end(self) -> float:
        return self.settings.steps

    def _declare_decisions(self) -> None:
        settings, sites, units = self.settings, len(self.sites), len(self.inspectors)
        # One who runs late can end an old posting and a new one between two counts.
        most = units * (2 if settings.inspection_time or settings.travel_time else 1)
        step, recent = Number(0, settings.steps), Numbers((settings.recent, sites), 0, most)
        self.allocate = Decision(
            self,
            "allocate",
            sees={
                "step": step,
                "inspections": recent,
                "discovered": recent,
                "luck": Numbers(units + 1, 0, 1),
                "outcomes": Record(),
            },
            hides={"rates": Numbers(sites, 0)},
            action=Allocation(units, sites),
        )
        self.infeasible = Decision(
            self, "infeasible", sees={"step": step}, action=YesNo(), optional=True
        )

    def _allocate(self) -> None:
        step, recent = int(self.now), self.settings.recent
        known = max(0, step - self.settings.delay)
        latest = self._readable[known : known + recent]
        units = self.allocate(
            step,
            latest["inspections"],
            latest["discovered"],
            self._luck[step],
            self._readable[recent : recent + known],
            np.array([site.rate for site in self.sites]),
        )
        if self.infeasible.answer and self.infeasible(step):
            self.agency.record("infeasible")
        self._post(dict(zip(self.sites, units, strict=True)))

    def _post(self, wanted: dict[Site, int]) -> None:
        """Give every inspector a site, moving as few of them as can be."""
        moving = []
        for inspector in self.inspectors:
            if inspector.site and wanted[inspector.site]:
                wanted[inspector.site] -= 1
                inspector.post(inspector.site)
            else:
                moving.append(inspector)
        for site, units in wanted.items():
            for _ in range(units):
                moving.pop().post(site)

    def _count(self) -> None:
        step = int(self.now)
        self._results[self.settings.recent + step] = [site.count(step) for site in self.sites]
