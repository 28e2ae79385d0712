"""An appeals officer for the pipeline. Declined cases can appeal, and richer areas appeal more."""

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from abm_fair.engine import Queue, Staff
from abm_fair.models.pipeline import Pipeline, PipelineSettings, cases_with
from abm_fair.settings import Days


class AppealSettings(PipelineSettings):
    officers: NonNegativeInt = 1
    """The number of appeals officers."""
    hearing: Days = 0.25
    """Mean time that an officer spends on an appeal."""
    appeal_odds: NonNegativeFloat = 0.25
    """Odds of an appeal where income is 70,000 or not given. They grow with its square."""
    upheld_from: float = 6
    """An appeal succeeds if the officer finds at least this true risk."""


class AppealsOfficer(Staff):
    """Hears appeals, oldest first, and reopens a case whose true risk is high enough."""

    def serve(self, case):
        settings = self.world.settings
        yield self.work(case.luck.exponential("hearing", settings.hearing))
        case.record("appeal_heard", self)
        if case.true_risk >= settings.upheld_from:
            self.world.reopen(case, self)


class Appeals(Pipeline):
    """A city service whose refusals can be appealed.

    A declined case appeals with odds that grow with the square of its site's income.
    """

    Settings = AppealSettings
    metrics = [*Pipeline.metrics, cases_with("appealed", "appeal_heard", "reopened")]

    def build(self):
        super().build()
        self.appeals = Queue(self)
        for post in range(1, self.settings.officers + 1):
            AppealsOfficer(self, f"appeals-officer-{post}", self.appeals)

    def decline(self, case, by):
        super().decline(case, by)
        odds = self.settings.appeal_odds * np.nan_to_num(case.site.income / 70_000, nan=1) ** 2
        if case.luck.chance("appeal", odds / (1 + odds)):
            case.record("appealed")
            self.appeals.add(case)
