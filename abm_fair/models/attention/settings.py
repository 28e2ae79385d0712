"""What an attention scenario file can say. The defaults are those of D'Amour et al. (2020)."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, model_validator

from abm_fair.settings import Settings

Chance = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, le=10_000)]

_MOST_EVENTS = 20_000_000


class AttentionSettings(Settings):
    """The settings of `Attention`. Subclass it to add your own."""

    steps: Annotated[int, Field(ge=1)] = 1000
    """Length of the run. The inspectors are allocated anew at each step."""
    rates: Annotated[list[Rate], Field(min_length=1, max_length=100)] = [8, 6, 4, 3, 1.5]
    """Each site's mean number of incidents in a step, at the start."""
    inspectors: Annotated[int, Field(ge=1, le=200)] = 6
    """Units of attention. An inspection discovers one incident at most."""
    dynamics: Annotated[float, Field(ge=0, le=100)] = 0
    """What a site's rate gains in a step without inspections, or loses for each inspection."""
    inspection_time: NonNegativeFloat = 0
    """Mean steps that an inspection takes."""
    travel_time: NonNegativeFloat = 0
    """Steps that it takes to go from one site to another."""
    delay: Annotated[int, Field(ge=0)] = 0
    """Steps by which outcomes reach the policy late."""
    overdispersion: Annotated[float, Field(ge=0, le=100)] = 0
    """Incidents have the variance rate + overdispersion * rate^2. At 0 they are Poisson."""
    detection: Chance = 1
    """Chance that an inspection which meets an incident discovers it."""
    recent: Annotated[int, Field(ge=1, le=1000)] = 4
    """Steps of outcomes in the decision's fields inspections and discovered."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.steps * (len(self.rates) + self.inspectors) > _MOST_EVENTS:
            raise ValueError(
                f"Setting 'steps': times the sites and inspectors, it is over {_MOST_EVENTS:,}. "
                "Use more replications of a shorter run."
            )
        return self
