"""The frontier of efficiency, equity and cost, and its finalists scored on fresh luck."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from statistics import fmean
from typing import Any
from warnings import catch_warnings

import numpy as np
import pandas as pd

from abm_fair.errors import InputError, needing
from abm_fair.experiments.intervals import paired, summarise
from abm_fair.twin.searching.goals import Losses
from abm_fair.twin.searching.levers import Levers
from abm_fair.twin.searching.runner import Candidate, Runner
from abm_fair.twin.searching.teams import Payroll, describe

TODAY = "today"
AIMS = ["efficiency", "equity", "cost"]
_SERVICE = AIMS[:2]
_FINALISTS = (TODAY, "balanced", "most-efficient", "most-equitable", "cheapest", "at-more-cost")
_RISKS = ["low risk", "middle risk", "high risk"]


def explore(
    runner: Runner, payroll: Payroll, losses: Losses, step: Callable[[], object]
) -> tuple[pd.DataFrame, list[Candidate]]:
    """Return a row for each trial, and its candidate. Today's practice, then its rivals, lead."""
    with needing("search", "Search"):
        import optuna

    rows: list[tuple[Any, ...]] = []
    goals, candidates = payroll.goals, []

    def score(candidate: Candidate, hires: Any) -> list[float]:
        runs = [_judged(losses, cases) for cases in runner.cases(candidate, goals.tuning_reps)]
        aims = [*(fmean(run[aim] for run in runs) for aim in _SERVICE), payroll.cost(hires)]
        rows.append((len(rows), *aims, describe(hires), candidate.policy))
        candidates.append(candidate)
        step()
        return aims

    for policy in [runner.today.policy, *goals.rivals]:
        score(runner.today._replace(policy=policy), {})
    levers = Levers(payroll, next(runner.cases(runner.today, 1)))
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        with catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            sampler = optuna.samplers.TPESampler(
                multivariate=True, n_startup_trials=3, seed=goals.seed % 2**32
            )
        study = optuna.create_study(directions=["minimize"] * len(AIMS), sampler=sampler)
        for start in levers.plain()[: max(goals.trials // 3, 8)]:
            study.enqueue_trial(start)
        for _ in range(goals.trials):
            trial = study.ask()
            study.tell(trial, score(*levers.pull(trial)))
    finally:
        optuna.logging.set_verbosity(verbosity)
    trials = pd.DataFrame(rows, columns=["trial", *AIMS, "hires", "policy"])
    trials.insert(1, "on_frontier", unbeaten(trials[AIMS].to_numpy()))
    return trials, candidates


def unbeaten(points: Any) -> Any:
    """Mark the rows that no other matches or betters in every column. Of equals, the first."""
    kept: list[int] = []
    for row in np.lexsort(points.T[::-1]):
        if not (points[kept] <= points[row]).all(axis=1).any():
            kept.append(row)
    return np.isin(np.arange(len(points)), kept)


def shortlist(trials: pd.DataFrame, rivals: Sequence[str]) -> dict[str, int]:
    """Name the trials worth scoring afresh. A trial that wins twice keeps its first name.

    Every rival is kept. The next three cost no more than today, and are no worse on either loss if
    any such was found.
    """
    today, frontier = trials.iloc[0], trials[trials["on_frontier"]]
    no_worse = frontier[(frontier[_SERVICE] <= today[_SERVICE]).all(axis=1)]
    affordable = frontier[frontier["cost"] <= today["cost"] + 1e-9]
    both = affordable[affordable.index.isin(no_worse.index[no_worse.index > 0])]
    field = both if len(both) else affordable
    winners = {
        TODAY: 0,
        **_named(rivals),
        "balanced": _balanced(field),
        "most-efficient": field["efficiency"].idxmin(),
        "most-equitable": field["equity"].idxmin(),
    }
    if no_worse["cost"].min() < today["cost"] - 1e-9:
        winners["cheapest"] = no_worse["cost"].idxmin()
    if len(dearer := no_worse[no_worse["cost"] > today["cost"] + 1e-9]):
        winners["at-more-cost"] = _balanced(dearer)
    return pd.Series(winners).drop_duplicates().to_dict()


def _named(rivals: Sequence[str]) -> dict[str, int]:
    """Name each rival's trial after its policy or its file, with a number if that is taken."""
    trials: dict[str, int] = {}
    for trial, policy in enumerate(rivals, 1):
        name = PurePath(re.split(r":(?![\\/])", policy)[0]).stem
        trials[f"{name}-{trial}" if name in trials or name in _FINALISTS else name] = trial
    return trials


def _balanced(trials: pd.DataFrame) -> int:
    """Return the trial nearest to the best of both losses, each scaled by its range."""
    excess = trials[_SERVICE] - trials[_SERVICE].min()
    return ((excess / excess.max()).fillna(0) ** 2).sum(axis=1).idxmin()


def score_afresh(
    runner: Runner,
    finalists: Mapping[str, Candidate],
    losses: Losses,
    reps: int,
    step: Callable[[], object],
) -> pd.DataFrame:
    """Return each finalist's measures, and their paired changes from today, with intervals.

    The longest wait is that of a new case. Classes of true risk are thirds of the `risk_range`.
    """
    rows, city = [], runner.today.city
    edges = np.linspace(*city.risk_range, len(_RISKS) + 1)[1:-1]
    for name, candidate in finalists.items():
        for rep, cases in enumerate(runner.cases(candidate, reps)):
            days = cases["days_unresolved"]
            found = {
                **_judged(losses, cases),
                "days_unresolved": days.mean(),
                "longest_wait": days[cases["reported"] >= city.warm_up].max(),
                "dropped_share": cases["dropped"].notna().mean(),
            }
            rows += [(name, rep, metric, "all", value) for metric, value in found.items()]
            classes = pd.Categorical.from_codes(np.digitize(cases["risk"], edges), _RISKS)
            groups = {"district": cases["district"], "category": cases["category"], "risk": classes}
            for column, labels in groups.items():
                means = days.groupby(labels, observed=True).mean().items()
                rows += [(name, rep, f"days_by_{column}", group, mean) for group, mean in means]
        step()
    keys = ["policy", "metric", "group"]
    metrics = pd.DataFrame(rows, columns=["policy", "rep", "metric", "group", "value"])
    changes = paired(metrics.assign(note=pd.Series(dtype="str")), TODAY).set_index(keys)
    changes = changes[["estimate", "ci_low", "ci_high"]]
    changes.columns = pd.Index(["change", "change_low", "change_high"])
    table = summarise(metrics, keys).drop(columns="note").join(changes, on=keys)
    return table.rename(columns={"policy": "finalist"})


def _judged(losses: Losses, cases: pd.DataFrame) -> Mapping[str, float]:
    """Return the losses, rounded so that the order of a sum does not pass for a gain."""
    found = losses(cases)
    if (
        not isinstance(found, Mapping)
        or not np.isfinite([found.get(a, np.nan) for a in _SERVICE]).all()
    ):
        raise InputError(f"The losses must give numbers for efficiency and equity, not {found}.")
    return {name: float(f"{value:.9g}") for name, value in found.items()}
