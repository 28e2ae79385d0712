"""The attention world."""

from abm_fair.engine import Allocation, Decision, Number, Numbers, Phase, Record, World, YesNo
from abm_fair.models.attention.agents import Agency, Inspector, Site
from abm_fair.models.attention.metrics import HEADLINES, METRICS, OUTCOME, SERIES
from abm_fair.models.attention.policies import POLICIES
from abm_fair.models.attention.settings import AttentionSettings


class Attention(World):
    """Inspectors are shared among sites, where incidents grow more frequent if left unwatched.

    The model shows how an agency that learns only where it looks comes to discover and to miss
    incidents, and how evenly. Its defaults are the attention study of D'Amour et al. (2020).

    At each step the policy first posts every inspector to a site, moving as few as it can. Then
    each site's incidents arise, and the inspections that have ended there since the last step
    discover some of them. Last, each site's rate responds. The policy sees the outcomes `delay`
    steps late.
    """

    Settings = AttentionSettings
    policies = POLICIES
    metrics = METRICS
    headlines = HEADLINES
    outcome = OUTCOME
    series = SERIES
    unit = "steps"

    def build(self) -> None:
        """Create the agency, the sites and the inspectors."""
        settings = self.settings
        self.agency = Agency(self, "agency")
        self.sites = [Site(self, f"site-{n}", rate) for n, rate in enumerate(settings.rates, 1)]
        self.inspectors = [
            Inspector(self, f"inspector-{n}") for n in range(1, settings.inspectors + 1)
        ]
        self._declare_decisions()
        self.every(1, self.agency.allocate, phase=Phase.HAPPEN)
        self.every(1, self.agency.count)

    @property
    def end(self) -> float:
        """When the run stops, in steps."""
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
