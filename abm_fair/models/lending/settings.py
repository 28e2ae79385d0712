"""What a lending scenario file can say. The defaults are those of D'Amour et al. (2020)."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from abm_fair.errors import unknown
from abm_fair.settings import Settings

Chance = Annotated[float, Field(ge=0, le=1)]
Race = Literal["white", "Black", "Hispanic", "Asian"]


class Group(Settings):
    share: PositiveFloat = 1
    """Share of all people. Shares need not add up to 1."""
    scores: list[NonNegativeFloat]
    """Share of the group that starts at each score, from 0 up."""


class Fico(Settings):
    totals: Path
    """The table of how many people each group has."""
    cdf: Path
    """The table of each group's percentage at or below each score."""
    performance: Path
    """The table of each group's percentage who default at each score."""
    groups: Annotated[list[Race], Field(min_length=1)] = ["white", "Black"]
    """Any of white, Black, Hispanic and Asian, in the proportions of the totals."""


class LendingSettings(Settings):
    """The settings of `Lending`. Subclass it to add your own."""

    steps: Annotated[int, Field(ge=1, le=5_000_000)] = 20_000
    """Length of the run. One person, drawn from the pool, applies at each step."""
    people: Annotated[int, Field(ge=1, le=1_000_000)] = 200
    """Size of the pool, over all groups."""
    repay_probability: Annotated[list[Chance], Field(min_length=1, max_length=1000)] = Field(
        [0.1, 0.2, 0.45, 0.6, 0.65, 0.7, 0.7]
    )
    """Chance of repaying at each score, from 0 up."""
    groups: Annotated[dict[str, Group], Field(min_length=1, max_length=100)] = {
        "1": Group(scores=[0, 0.1, 0.1, 0.2, 0.3, 0.3, 0]),
        "2": Group(scores=[0.1, 0.1, 0.2, 0.3, 0.3, 0, 0]),
    }
    """The groups, by name."""
    fico: Fico | None = None
    """Take the groups, scores and chances of repaying from the FICO tables instead."""
    rise: NonNegativeFloat | None = None
    """Points that repaying adds to a score: 1 unless set, or 75 with the FICO tables."""
    fall: NonNegativeFloat | None = None
    """Points that a default takes off: 1 unless set, or 150 with the FICO tables."""
    frozen_scores: bool = False
    """The control in which no score ever moves."""
    bias: dict[str, float] = {}
    """Points by which lenders see a group's scores lower than they are, by group."""
    interest: PositiveFloat = 1
    """What a lender earns on a repaid loan."""
    principal: PositiveFloat = 1
    """What a lender pays out on a loan, and loses on a default."""
    term: NonNegativeFloat = 0
    """Steps from a loan until it is repaid or defaults. Only then does the score move."""
    capital: NonNegativeFloat | None = None
    """Each lender's cash at the start. Unless set, it never runs out."""
    round_every: Annotated[float, Field(ge=1)] | None = None
    """Steps between rounds, in which all who wait are decided. Unless set, nobody waits."""
    officers: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Each lender's loan officers, for whom applicants queue. Unless set, nobody queues."""
    review_time: NonNegativeFloat = 1
    """Mean steps that an officer takes over an application."""
    patience: PositiveFloat | None = None
    """Mean steps that an applicant waits before giving up. Unless set, nobody does."""
    rival: (
        Literal["permissive", "max-util", "equal-opportunity", "demographic-parity", "learner"]
        | None
    ) = None
    """The policy of a second lender. Applicants try either first, and the other if refused."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, group in self.groups.items():
            if name == "all":
                raise ValueError("The group name 'all' is kept for totals. Use another.")
            if len(group.scores) != len(self.repay_probability) or not any(group.scores):
                raise ValueError(
                    f"Setting 'groups.{name}.scores' needs {len(self.repay_probability)} shares, "
                    "one for each score in repay_probability, and not all 0."
                )
        for name in self.bias:
            if name not in group_names(self):
                raise unknown("group in bias:", name, group_names(self))
        if self.round_every and self.officers:
            raise ValueError("Applications wait for a round or for officers. Set only one of them.")
        if self.patience and not (self.round_every or self.officers):
            raise ValueError(
                "Setting 'patience' needs a wait. Set 'round_every' or 'officers' too."
            )
        return self


def group_names(settings: LendingSettings) -> list[str]:
    return list(dict.fromkeys(settings.fico.groups if settings.fico else settings.groups))
