"""What lies in store for each incident at each stage, whenever it gets there."""

from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from abm_fair.engine import Draws
from abm_fair.models.pipeline.inputs.parts import DEFAULT
from abm_fair.models.pipeline.settings import PipelineSettings, by_category


@dataclass(frozen=True)
class Fate:
    """One stage's draws, each with a value for every incident."""

    duration: NDArray[np.float64]
    lot: NDArray[np.float64]
    """The uniform draw that a policy may use."""
    rating_error: NDArray[np.float64]
    margin: NDArray[np.float64]
    """Log-odds by which a case of middle risk clears the bar for going on; below 0 it fails."""
    drop_after: NDArray[np.float64]

    @classmethod
    def draw(
        cls, settings: PipelineSettings, name: str, incidents: pd.DataFrame, draws: Draws
    ) -> Self:
        stage, luck = settings.stages[name], draws.block(incidents["key"])
        each = partial(per_incident, settings, incidents=incidents)
        noise = stage.rating_noise
        return cls(
            duration=luck.gamma(f"{name} duration", each(stage.duration or 0), stage.variation),
            lot=luck.uniform(f"{name} lot"),
            rating_error=luck.normal(f"{name} rating", sd=noise) if noise else each(0),
            margin=logit(each(stage.pass_on)) - logit(luck.uniform(f"{name} pass")),
            drop_after=each(inf if stage.drop_after is None else stage.drop_after),
        )


def per_incident(
    settings: PipelineSettings, value: float | dict[str, float], incidents: pd.DataFrame
) -> Any:
    """Spread a stage's value, or its table by district or category, over a demand's rows."""
    if not isinstance(value, dict):
        return np.broadcast_to(float(value), len(incidents))
    column = "category" if by_category(settings, value) else "district"
    names = settings.categories if column == "category" else settings.districts
    return np.array([value.get(key, value.get(DEFAULT)) for key in names], float)[incidents[column]]
