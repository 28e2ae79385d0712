"""Search for inspection policies on New York's 2019 tree requests, by Liu and Garg's losses.

The finalists are then run again by a second, plain simulation of their daily oldest-pool rule.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import abm_fair
from abm_fair.experiments.policies import PolicyMaker
from abm_fair.experiments.scenarios import Scenario
from abm_fair.models.pipeline import Pipeline

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
WEIGHTS = {
    "Hazard": 10,
    "Illegal Tree Damage": 8,
    "Other": 6,
    "Prune": 4,
    "Remove Tree": 8,
    "Root/Sewer/Sidewalk": 4,
}
REQUESTS = pd.DataFrame(
    {
        "Bronx": [2534, 409, 75, 1628, 1472, 1394],
        "Brooklyn": [8697, 1549, 137, 5373, 3516, 3161],
        "Manhattan": [1539, 797, 53, 1361, 1491, 273],
        "Queens": [11146, 1287, 161, 6237, 6800, 4373],
        "Staten Island": [3135, 330, 83, 2007, 2082, 1976],
    },
    list(WEIGHTS),
)
INSPECTIONS, YEARS, POOL, UNINSPECTED_DAYS = 48_340, 3, 0.15, 100


def loss_totals(share: pd.DataFrame, delay: pd.DataFrame) -> np.ndarray:
    """Return both losses, from tables of the share inspected and the median delay."""
    days = share * delay.fillna(0) + (1 - share) * UNINSPECTED_DAYS
    burden = days.mul(pd.Series(WEIGHTS), axis=0)
    return np.array([(burden * REQUESTS).sum().sum(), np.ptp(burden.to_numpy(), axis=1).sum()])


def as_observed(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Return 2019's inspections and median delays by category and borough, and its losses."""
    cells = pd.read_csv(folder / "selected_policy_cells.csv").query("role == 'historical_2019'")
    cells = cells.pivot(index="category", columns="borough")
    share, delay = (cells[f"{name}_mean"] for name in ("inspection_fraction", "sla_days"))
    losses = loss_totals(share, delay)
    assert np.allclose(losses, pd.read_csv(folder / "historical_reference.csv").iloc[0, :2])
    return share * REQUESTS, delay, losses


def judge(observed: np.ndarray):
    def percent_of_observed(cases: pd.DataFrame) -> dict[str, float]:
        delay = np.floor(cases["resolved"]) - np.floor(cases["reported"])
        cells = delay.groupby([cases["category"], cases["district"]], observed=True)
        share, median = cells.count() / cells.size(), cells.median()
        efficiency, equity = 100 * loss_totals(share.unstack(), median.unstack()) / observed
        return {
            "efficiency": efficiency,
            "equity": equity,
            "mean_delay": delay.mean(),
            "delay_p90": delay.quantile(0.9),
            "inspected_share": delay.notna().mean(),
        }

    return percent_of_observed


def by_day(file: Path) -> list[float]:
    weeks = pd.read_csv(file).query("year == 2019")["merged_row_count"].to_numpy()
    days = weeks[np.minimum(np.arange(365) // 7, len(weeks) - 1)]
    return (days / days.mean()).round(4).tolist()


def city(folder: Path, delays: dict[str, float]) -> dict:
    """Return the settings. Dropping at the observed delays stands in for practice in 2019."""
    inspection = {
        "slots": INSPECTIONS / 365,
        "by_day": by_day(folder / "weekly_inspections.csv"),
        "hours": [23.999, 24],
        "pool": POOL,
        "drop_after": delays,
    }
    return {
        "label": "New York's tree requests of 2019, three times over",
        "days": 365 * YEARS,
        "by_day": by_day(folder / "weekly_service_requests.csv"),
        "travel_time": 0,
        "districts": {
            name: {"incidents_per_day": counts.sum() / 365, "mix": counts.to_dict()}
            for name, counts in REQUESTS.items()
        },
        "categories": {name: {"risk": weight} for name, weight in WEIGHTS.items()},
        "stages": {"inspection": inspection},
    }


def split(slots: int, shares: np.ndarray, waiting: np.ndarray, random) -> np.ndarray:
    """Divide slots at random by share. What one cannot use goes to the others."""
    given = np.zeros_like(waiting)
    while (left := slots - given.sum()) and (room := shares * (waiting > given)).any():
        given = np.minimum(given + random.multinomial(left, room / room.sum()), waiting)
    return given


def by_the_daily_rule(scenario: Scenario, seed: int) -> pd.DataFrame:
    """Split each day's slots among the queues, then draw k from the oldest k + 0.15 (n - k)."""
    settings, random = scenario.settings, np.random.default_rng(seed)
    stage, policy = (
        settings.stages["inspection"],
        PolicyMaker.of(scenario.policy, Pipeline.policies),
    )
    share = policy.make().share
    cells = [(borough, kind) for borough in REQUESTS for kind in WEIGHTS]
    budgets = np.array([share(borough) for borough in REQUESTS])
    weights = np.reshape([share(*cell) for cell in cells], (len(budgets), -1))
    queues, rows = [np.empty(0, int) for _ in cells], []
    slots = np.diff(np.cumsum([0, *stage.by_day * YEARS]) * stage.slots // 1).astype(int)
    for day, (factor, left) in enumerate(zip(settings.by_day * YEARS, slots, strict=True)):
        for line, (borough, kind) in enumerate(cells):
            late = queues[line] <= day - stage.drop_after[kind]
            rows += [(borough, kind, reported, np.nan) for reported in queues[line][late]]
            new = random.poisson(REQUESTS[borough][kind] / 365 * factor)
            queues[line] = np.append(queues[line][~late], np.full(new, day))
        waiting = np.reshape(list(map(len, queues)), weights.shape)
        allotted = split(left, budgets, waiting.sum(axis=1), random)
        given = [split(*each, random) for each in zip(allotted, weights, waiting, strict=True)]
        for line, (n, k) in enumerate(zip(waiting.ravel(), np.ravel(given), strict=True)):
            chosen = random.choice(k + int(POOL * (n - k)), k, replace=False)
            rows += [(*cells[line], reported, day) for reported in queues[line][chosen]]
            queues[line] = np.delete(queues[line], chosen)
    rows += [(*cell, day, np.nan) for cell, days in zip(cells, queues, strict=True) for day in days]
    return pd.DataFrame(rows, columns=["district", "category", "reported", "resolved"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--reps", type=int, default=25)
    parser.add_argument("--out", type=Path, help="Keep the search's folder here.")
    given = parser.parse_args()
    folder = given.data / "nyc_forestry_aggregates"
    inspected, delay, observed = as_observed(folder)
    shares = [f"{borough}={counts.sum():.0f}" for borough, counts in inspected.items()]
    shares += [f"{b}/{kind}={count:.0f}" for (kind, b), count in inspected.stack().items()]
    found = abm_fair.search(
        "pipeline",
        policy=f"shares:{','.join(shares)}",
        settings=city(folder, delay.median(axis=1).to_dict()),
        over=["shares", "drops"],
        losses=judge(observed),
        trials=given.trials,
        seed=2,
        tuning_reps=1,
        reps=given.reps,
    )
    totals = found.finalists.query("group == 'all'")
    print(totals[["finalist", "metric", "estimate", "ci_low", "ci_high"]].round(2).to_string())
    with TemporaryDirectory() as scratch:
        found.save(out := given.out or Path(scratch))
        for name in list(found.scenarios)[1:]:
            scenario = Scenario.of(out / "scenarios" / f"{name}.toml")
            runs = [judge(observed)(by_the_daily_rule(scenario, seed)) for seed in range(3)]
            print(name, "by the daily rule:", pd.DataFrame(runs).mean().round(1).to_dict())
            print("  drops after", scenario.settings.stages["inspection"].drop_after)
    draw(found)


def draw(found: abm_fair.Search) -> None:
    from abm_fair.reporting import charts
    from abm_fair.reporting.page import Chart

    def frontier(figure, trials: pd.DataFrame) -> None:
        figure.set_size_inches(6.5, 4)
        axes, (blue, red, green) = figure.subplots(), charts.COLOURS[:3]
        axes.scatter(trials["efficiency"], trials["equity"], s=6, color="#cfd3d8", label="trials")
        scores = found.finalists.query("group == 'all' and finalist != 'today'")
        scores = scores.pivot(index="finalist", columns="metric", values="estimate")
        axes.plot(scores["efficiency"], scores["equity"], "o", color=blue, label="finalists")
        published = [75.9, 76.4, 80.4], [42.3, 31.1, 25.1]
        axes.plot(*published, "s", color=green, label="Liu and Garg, city budget")
        axes.plot(100, 100, "*", color=red, markersize=13, label="2019 as observed")
        axes.set(xlabel="Efficiency loss (% of observed)", ylabel="Equity loss (% of observed)")
        axes.set(xlim=(65, 105), ylim=(0, 110))
        charts.legend(figure)

    Chart("", found.trials, frontier).figure().savefig(FIGURES / "nyc-search.png", dpi=110)


if __name__ == "__main__":
    main()
