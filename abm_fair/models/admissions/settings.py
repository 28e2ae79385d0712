"""What an admissions scenario file can say. The defaults are those of D'Amour et al. (2020)."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from abm_fair.settings import Settings

Score = Annotated[float, Field(ge=0, le=1)]

_MOST_APPLICATIONS = 5_000_000


class Group(Settings):
    share: PositiveFloat = 1
    """Share of all applicants. Shares need not add up to 1."""
    cost: PositiveFloat
    """Cost of raising a score by 1. Admission is worth 1, so nobody climbs more than 1 / cost."""
    mean: Score = 0.5
    """Mean true score."""
    spread: NonNegativeFloat = 0.1
    """Standard deviation of the true score, which is then clipped to between 0 and 1."""


class AdmissionsSettings(Settings):
    """The settings of `Admissions`. Subclass it to add your own."""

    rounds: Annotated[int, Field(ge=1, le=10_000)] = 750
    """Length of the run."""
    applicants: Annotated[int, Field(ge=1)] = 20
    """New applicants in each round."""
    groups: Annotated[dict[str, Group], Field(min_length=1, max_length=100)] = {
        "1": Group(cost=5),
        "2": Group(cost=10),
    }
    """The groups, by name."""
    eligible_from: Score = 0.55
    """The lowest true score of someone who would succeed if admitted."""
    noise: NonNegativeFloat = 0
    """Standard deviation of the noise in a test score, which is cut off at 3.5 times that."""
    seats: Annotated[int, Field(ge=0)] | None = None
    """Places in each round, which go by score and then by lot. Unless set, there is no limit."""
    delay: Annotated[int, Field(ge=0)] = 0
    """Rounds by which the college learns late whether a student succeeded."""
    return_chance: Annotated[float, Field(ge=0, le=0.95)] = 0
    """Chance that a declined applicant sits the test again in the next round."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "all" in self.groups:
            raise ValueError("The group name 'all' is kept for totals. Use another.")
        if self.rounds * self.applicants / (1 - self.return_chance) > _MOST_APPLICATIONS:
            raise ValueError(
                "Settings 'rounds', 'applicants' and 'return_chance' allow over "
                f"{_MOST_APPLICATIONS:,} applications. Use more replications of a shorter run."
            )
        return self
