"""Trials, and the frontier of efficiency, equity and cost among them."""

from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any
from warnings import catch_warnings

import numpy as np
import pandas as pd

from abm_fair.errors import needing
from abm_fair.twin.searching.goals import LOSSES, Losses, judged
from abm_fair.twin.searching.levers import Levers
from abm_fair.twin.searching.runner import Candidate, Runner
from abm_fair.twin.searching.teams import Hires, Payroll, describe

_AIMS = [*LOSSES, "cost"]


def explore(
    runner: Runner, payroll: Payroll, losses: Losses
) -> tuple[pd.DataFrame, list[Candidate]]:
    """Return a row for each trial, and its candidate. Today's practice, then its rivals, lead."""
    rows: list[tuple[Any, ...]] = []
    goals, candidates = payroll.goals, []

    def score(candidate: Candidate, hires: Hires) -> list[float]:
        runs = [judged(losses, cases) for cases in runner.cases(candidate, goals.tuning_reps)]
        aims = [*(fmean(run[name] for run in runs) for name in LOSSES), payroll.cost(hires)]
        rows.append((len(rows), *aims, describe(hires), candidate.policy))
        candidates.append(candidate)
        return aims

    for policy in [runner.today.policy, *goals.rivals]:
        score(runner.today._replace(policy=policy), {})
    if goals.trials:
        levers = Levers(payroll, next(runner.cases(runner.today, 1)))
        with _study(goals.seed) as study:
            for start in levers.plain()[: max(goals.trials // 3, 8)]:
                study.enqueue_trial(start)
            for _ in range(goals.trials):
                trial = study.ask()
                study.tell(trial, score(*levers.pull(trial)))
    trials = pd.DataFrame(rows, columns=["trial", *_AIMS, "hires", "policy"])
    trials.insert(1, "on_frontier", unbeaten(trials[_AIMS].to_numpy()))
    return trials, candidates


@contextmanager
def _study(seed: int) -> Iterator[Any]:
    """Give an Optuna study that neither logs nor warns."""
    with needing("search", "Search"):
        import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        with catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            sampler = optuna.samplers.TPESampler(
                multivariate=True, n_startup_trials=3, seed=seed % 2**32
            )
        yield optuna.create_study(directions=["minimize"] * len(_AIMS), sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)


def unbeaten(points: Any) -> Any:
    """Mark the rows that no other matches or betters in every column. Of equals, the first."""
    kept: list[int] = []
    for row in np.lexsort(points.T[::-1]):
        if not (points[kept] <= points[row]).all(axis=1).any():
            kept.append(row)
    return np.isin(np.arange(len(points)), kept)
