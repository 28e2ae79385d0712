"""The admissions world."""

from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.engine import Decision, Number, Numbers, Record, World
from abm_fair.models.admissions.agents import Applicant, College, luck_of
from abm_fair.models.admissions.metrics import HEADLINES, METRICS, OUTCOME, SERIES
from abm_fair.models.admissions.policies import POLICIES
from abm_fair.models.admissions.settings import AdmissionsSettings

_NOISE_CUT = 3.5


class Admissions(World):
    """A college publishes a threshold, and applicants pay to reach it, some more than others.

    The model shows what a threshold that resists gaming does to accuracy, and to the burden on
    those who deserve a place. Its defaults are the admissions study of D'Amour et al. (2020).

    In each round the college publishes its threshold. New and returning applicants sit the test,
    and pay if that is worth it. The college admits those who reach the threshold, by score and
    then by lot if seats are short. Those declined return or leave. Last, the college learns who
    succeeded, of those whom it admitted `delay` rounds before.
    """

    Settings = AdmissionsSettings
    policies = POLICIES
    metrics = METRICS
    headlines = HEADLINES
    outcome = OUTCOME
    series = SERIES
    unit = "rounds"

    def build(self) -> None:
        """Create the college, and draw every round's applicants."""
        settings = self.settings
        self.college = College(self, "college")
        self._costs = np.array([group.cost for group in settings.groups.values()])
        self._costs.flags.writeable = False
        self._cohorts = self._draw_applicants()
        self._returning: list[Applicant] = []
        self._declare_decisions()
        self.every(1, self._hold_round)

    @property
    def end(self) -> float:
        """When the run stops, in rounds."""
        return self.settings.rounds

    def _declare_decisions(self) -> None:
        rounds = Number(0, self.settings.rounds)
        self.threshold = Decision(
            self,
            "threshold",
            sees={
                "round": rounds,
                "known_rounds": rounds,
                "last_threshold": Number(0, 1),
                "last_admitted": Number(0),
                "luck": Number(0, 1),
                "outcomes": Record(),
            },
            hides={"costs": Numbers(len(self._costs), 0)},
            action=Number(0, 1),
        )

    def _draw_applicants(self) -> Any:
        settings = self.settings
        numbers = np.arange(settings.rounds * settings.applicants)
        names = [f"applicant-{number}" for number in range(len(numbers))]
        keys = self.draws.numbered("applicant", numbers)
        luck, groups = self.draws.block(keys), settings.groups.values()
        group = luck.choice("group", [each.share for each in groups])
        mean, spread = np.array([(each.mean, each.spread) for each in groups])[group].T
        true_score = luck.normal("true score", mean, spread).clip(0, 1)
        eligible = true_score >= settings.eligible_from
        attributes = {
            "group": pd.Index(settings.groups).take(group),
            "hidden_true_score": true_score,
            "hidden_eligible": eligible,
        }
        self.describe(pd.DataFrame(attributes, names))
        columns = keys, group, self._costs[group], true_score, eligible
        return zip(names, *(column.data for column in columns), strict=True)

    def _hold_round(self) -> None:
        settings, college = self.settings, self.college
        threshold = self.threshold(
            int(self.now),
            college.known_rounds,
            college.threshold,
            college.admitted,
            college.luck.uniform("policy"),
            college.outcomes,
            self._costs,
        )
        college.publish(threshold)
        new = islice(self._cohorts, settings.applicants)
        applicants = self._returning + [Applicant(self, *each) for each in new]
        unaided = [each.true_score for each in applicants]
        if settings.noise:
            noise = luck_of(applicants, self.draws).normal("noise").clip(-_NOISE_CUT, _NOISE_CUT)
            unaided = (unaided + settings.noise * noise).clip(0, 1).tolist()
        for applicant, score in zip(applicants, unaided, strict=True):
            applicant.sit(score, threshold)
        declined = college.select(applicants)
        self._returning = []
        if settings.return_chance:
            returns = luck_of(declined, self.draws).chance("return", settings.return_chance)
            self._returning = list(compress(declined, returns))
            declined = list(compress(declined, ~returns))
        for applicant in declined:
            applicant.record("left")
        college.graduate()
