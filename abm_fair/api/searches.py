"""Searching a pipeline for better policies and rosters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

import pandas as pd

from abm_fair import folders
from abm_fair.api.output import Output
from abm_fair.engine.draws import GENERATOR
from abm_fair.experiments.conduct import Progress
from abm_fair.experiments.references import anchored, find, reference_to
from abm_fair.experiments.scenarios import Scenario, Source
from abm_fair.reporting import Page
from abm_fair.reporting.searches import search_page
from abm_fair.settings.files import read_text
from abm_fair.twin.searching.goals import Goals, Losses, waiting_losses

_TABLES = ("trials", "finalists", "hires", "rosters")
_TEXT = ("hires", "policy", "finalist", "group", "hire", "roster", "weakest_district")
_SCENARIOS = "scenarios"


@dataclass(frozen=True, eq=False)
class Search(Output):
    """What a search found. docs/search.md defines the columns."""

    manifest: Mapping[str, Any] = field(repr=False)
    trials: pd.DataFrame = field(repr=False)
    """Every candidate tried, with its losses on the tuning seed. Trial 0 is today's practice."""
    finalists: pd.DataFrame = field(repr=False)
    """The best of them on a fresh seed, with paired changes from today."""
    hires: pd.DataFrame = field(repr=False)
    """What one more person in each team would change, best value first."""
    rosters: pd.DataFrame = field(repr=False)
    """Staff and cost against the chance of meeting the target. Empty if there was no target."""
    scenarios: Mapping[str, str] = field(repr=False)
    """The text of a scenario file for each finalist, and for the smallest adequate roster."""

    @classmethod
    def open(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        tables = {name: folders.read_csv(folder / f"{name}.csv", _TEXT) for name in _TABLES}
        files = sorted((folder / _SCENARIOS).glob("*.toml"))
        return cls(manifest, scenarios={file.stem: read_text(file) for file in files}, **tables)

    def page(self) -> Page:
        return search_page(self.manifest, self.trials, self.finalists, self.hires, self.rosters)

    def _write(self, folder: Path) -> None:
        earlier = self.claim(folder) or {}
        for name in earlier.get("scenarios", ()):
            (folder / _SCENARIOS / f"{Path(name).name}.toml").unlink(missing_ok=True)
        folders.write_manifest(folder, "search", self.manifest)
        for name in _TABLES:
            folders.write_csv(folder / f"{name}.csv", getattr(self, name))
        for name, text in self.scenarios.items():
            folders.write_text(folder / _SCENARIOS / f"{name}.toml", text)

    @staticmethod
    def claim(folder: Path) -> dict[str, Any] | None:
        """Refuse a folder that holds anything but an earlier search."""
        return folders.claim(folder, "search", [_SCENARIOS, *(f"{name}.csv" for name in _TABLES)])


def search(
    scenario: Source,
    policy: str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    rivals: Sequence[str] | None = None,
    over: Sequence[str] | None = None,
    trials: int | None = None,
    within: float | str | None = None,
    share: float | None = None,
    chance: float | None = None,
    cost: Mapping[str, float] | None = None,
    hire: Mapping[str, float] | None = None,
    losses: Losses | str | None = None,
    seed: int = 0,
    tuning_reps: int | None = None,
    reps: int | None = None,
    progress: Progress | None = None,
) -> Search:
    """Look for policies and rosters that beat today's `policy`, by default the scenario's own.

    It tries `trials` (300) settings of the levers in `over`, on `tuning_reps` (3) replications
    of `seed`, and scores the finalists on `reps` (20) of ``seed + 1``. With `within`, it also
    finds the smallest roster that has a `chance` (0.9) of resolving a `share` (0.8) of cases
    within so many days in every district. `cost` is one person's at each stage, and `hire` the
    slots a day that one person adds. `rivals` are policies to score beside the finalists.
    """
    given = {name: value for name, value in locals().items() if name in Goals.model_fields}
    goals = Goals.read({name: value for name, value in given.items() if value is not None})
    goals = goals.model_copy(update={"rivals": [anchored(each, Path()) for each in goals.rivals]})

    from abm_fair.twin.searching import frontier
    from abm_fair.twin.searching import teams as staffing
    from abm_fair.twin.searching.rosters import Rostering
    from abm_fair.twin.searching.runner import Runner

    chosen = Scenario.of(scenario).changed(settings or {})
    chosen = replace(chosen, policy=anchored(policy, Path())) if policy else chosen
    judge = find(losses) if isinstance(losses, str) else losses or waiting_losses
    tuning, fresh = Runner(chosen, goals.seed), Runner(chosen, goals.seed + 1)
    payroll, steps = staffing.Payroll(tuning.today, goals), count(1)
    planned = (
        goals.trials
        + 2 * len(goals.rivals)
        + len(payroll.people) * (1 if goals.within is None else 12)
        + 8
    )

    def step() -> None:
        if progress:
            progress(done := next(steps), max(planned, done + 1))

    rostering = None if goals.within is None else Rostering(tuning, payroll, step)
    tried, candidates = frontier.explore(tuning, payroll, judge, step)
    shortlist = frontier.shortlist(tried, goals.rivals)
    best = {name: candidates[trial] for name, trial in shortlist.items()}
    finalists = frontier.score_afresh(fresh, best, judge, goals.reps, step)
    hires = staffing.next_hire(fresh, payroll, step)
    rosters = pd.DataFrame(columns=["roster"])
    if rostering:
        smallest, rosters = rostering.rosters(fresh)
        best |= {"smallest-roster": smallest} if smallest else {}
    manifest = {
        **goals.model_dump(mode="json"),
        "scenario": chosen.name,
        "policy": chosen.policy,
        "days": tuning.end - tuning.today.city.warm_up,
        "settings": tuning.today.city.model_dump(mode="json"),
        "losses": losses and reference_to(judge),
        "generator": GENERATOR,
        "ran_on": sorted({tuning.runs_on(each) for each in [*best.values(), candidates[-1]]}),
        "finalists": shortlist,
        "scenarios": list(best),
    }
    files = {name: tuning.to_toml(candidate) for name, candidate in best.items()}
    return Search(manifest, tried, finalists, hires, rosters, files)
