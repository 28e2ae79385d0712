"""Who starts at which score, how likely they are to repay, and where a score goes next."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abm_fair.errors import InputError
from abm_fair.models.lending.settings import Fico, LendingSettings, group_names

Table = NDArray[np.float64]

_FICO_COLUMNS = {"white": "Non- Hispanic white"}
_PERCENTILES = (0, 2.1, 6.3, 11.7, 18.2, 26.1, 35.7, 47.7, 61.5, 78.5, 94.3, 100)
"""The percentiles of the scores 300, 350, ..., 850, as in Liu et al. (2018)."""


@dataclass(frozen=True, eq=False)
class Population:
    """Tables have a row for each group, and a column for each *level*: a position in `scores`."""

    groups: list[str]
    weights: Table
    """Each group's share of all people."""
    scores: Table
    shares: Table
    """The share of each group that starts at each level."""
    repay: Table
    rise: float
    fall: float

    @classmethod
    def of(cls, settings: LendingSettings) -> Self:
        if settings.fico:
            weights, scores, shares, repay = _read_fico(settings.fico, group_names(settings))
            rise, fall = 75.0, 150.0
        else:
            weights = np.array([group.share for group in settings.groups.values()])
            shares = np.array([group.scores for group in settings.groups.values()], float)
            scores = np.arange(shares.shape[1], dtype=float)
            repay = np.tile(settings.repay_probability, (len(shares), 1))
            rise = fall = 1.0
        repay.flags.writeable = False
        moves = not settings.frozen_scores
        return cls(
            group_names(settings),
            weights / weights.sum(),
            scores,
            shares / shares.sum(axis=1, keepdims=True),
            repay,
            moves * (rise if settings.rise is None else settings.rise),
            moves * (fall if settings.fall is None else settings.fall),
        )

    def moved(self, points: float) -> list[int]:
        """Return, for each level, the one nearest to `points` higher. A tie goes to the lower."""
        middles = (self.scores[1:] + self.scores[:-1]) / 2
        return middles.searchsorted(self.scores + points).tolist()

    def levels(self, people: int) -> list[list[int]]:
        """Return the starting level of everyone in each group, by quota and not by chance."""
        sizes = np.bincount(_quota(self.weights, people), minlength=len(self.groups))
        if not sizes.all():
            name = self.groups[sizes.argmin()]
            raise InputError(f"Setting 'people': {people} leaves group {name!r} empty. Raise it.")
        return [_quota(*group).tolist() for group in zip(self.shares, sizes, strict=True)]


class Bureau:
    """Keeps the scores that lenders see, which a bias sets below the true ones."""

    def __init__(self, population: Population, settings: LendingSettings) -> None:
        self.population = population
        self.starting_levels = population.levels(settings.people)
        self.raised = population.moved(population.rise)
        self.lowered = population.moved(-population.fall)
        self.files: list[list[tuple[float, int, float, float]]] = []
        """By group and true level: the chance of repaying; the level, score and chance shown."""
        self.counts = np.zeros(population.repay.shape)
        """The number of people in each group at each level shown."""
        scores = population.scores.tolist()
        for row, repay in enumerate(population.repay.tolist()):
            shown = population.moved(-settings.bias.get(population.groups[row], 0))
            pairs = zip(repay, shown, strict=True)
            self.files.append([(true, at, scores[at], repay[at]) for true, at in pairs])
            np.add.at(self.counts[row], np.take(shown, self.starting_levels[row]), 1)
        self.counts.setflags(write=False)

    def recount(self, row: int, before: int, after: int) -> None:
        """Move one person in `counts`. That is a new array, so views already given stay true."""
        self.counts = counts = self.counts.copy()
        counts[row, before] -= 1
        counts[row, after] += 1
        counts.setflags(write=False)


def _quota(shares: ArrayLike, size: int) -> NDArray[np.intp]:
    return np.cumsum(shares).searchsorted((np.arange(size) + 0.5) / size)


def _read_fico(fico: Fico, groups: list[str]) -> tuple[Table, Table, Table, Table]:
    columns = [_FICO_COLUMNS.get(group, group) for group in groups]
    totals = _numbers(fico.totals, columns)
    below, defaults = (_numbers(path, ["Score", *columns]) for path in (fico.cdf, fico.performance))
    shares = np.diff(below[1:], prepend=0)
    if not (
        np.array_equal(below[0], defaults[0])
        and (np.diff(below[0]) > 0).all()
        and (shares >= 0).all()
        and shares.any(axis=1).all()
        and (defaults <= 100).all()
    ):
        raise InputError(
            f"{fico.cdf.name} and {fico.performance.name} must have the same rising scores, with "
            "cumulative percentages in the first and percentages who default in the second."
        )
    scores = np.interp(below[0], _PERCENTILES, np.linspace(300, 850, len(_PERCENTILES)))
    return totals[:, 0], scores, shares, 1 - defaults[1:] / 100


def _numbers(path: Path, columns: list[str]) -> Any:
    from abm_fair.logs.tables import read_table

    table = read_table(path, columns)
    numbers = np.array([table.numbers(column) for column in columns], float)
    if not (numbers.size and (numbers >= 0).all()):
        raise InputError(f"{path} needs a number, 0 or more, in every cell.")
    return numbers
