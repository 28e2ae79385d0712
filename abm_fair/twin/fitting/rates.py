"""Rates that a flow reveals: of arrival, of service, of going on and of reporting again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import chdtrc, expit, gammaincinv

from abm_fair.twin.fitting.flow import Flow, Visits

YEAR = 365
"""Levels come from this many of the latest days, as today's practice. Seasons use three times."""
FEWEST_BUSY_DAYS = 20
FEWEST_DUPLICATES = 50
REPORTING = ["district", "estimate", "ci_low", "ci_high", "n", "report_delay", "repeat_share"]
_BEYOND_CHANCE = 0.001
_WINDOW = 100
_LATE_EVENING = 23.8


def rounded(value: Any) -> Any:
    """Keep four significant digits of a number, or of each in an array."""
    return [rounded(each) for each in value] if np.ndim(value) else float(f"{value:.4g}")


@dataclass(frozen=True, eq=False)
class Rhythm:
    """Daily counts as a level, times a factor for the weekday, times one for the month."""

    factors: dict[str, list[float]]
    """``by_weekday`` and ``by_month``, each only if the counts vary by more than chance."""
    daily: Any
    """Their product on each day of the flow."""

    @classmethod
    def of(cls, flow: Flow, counts: Any, usable: Any) -> Self:
        days = pd.date_range(flow.start, periods=flow.end)
        year = (flow.end - 1 - np.arange(flow.end)) // YEAR
        usable, daily, factors = usable & (year < 3), np.ones(flow.end), {}
        for name, label, size in [
            ("by_weekday", days.day_of_week, 7),
            ("by_month", days.month - 1, 12),
        ]:
            label, seen = label.to_numpy(), counts[usable]
            exposure = np.bincount(year[usable], daily[usable]).clip(1e-9)
            expected = (np.bincount(year[usable], seen) / exposure)[year[usable]] * daily[usable]
            seen, expected = (np.bincount(label[usable], each, size) for each in (seen, expected))
            if np.bincount(label[usable], minlength=size).min() < 3 or not expected.all():
                continue
            if chdtrc(size - 1, ((seen - expected) ** 2 / expected).sum()) < _BEYOND_CHANCE:
                factor = seen / expected
                factor = (factor / factor[factor > 0].mean()).round(3)
                factors[name], daily = factor.tolist(), daily * factor[label]
        return cls(factors, daily)

    def level(self, counts: Any, usable: Any) -> float:
        return counts[usable].sum() / max(self.daily[usable].sum(), 1e-9)


def recent(flow: Flow) -> Any:
    return np.arange(flow.end) >= flow.end - YEAR


def busy_days(served: Any, waiting: Any) -> Any:
    """Mark the days on which staff had work all day.

    Those waiting at dawn, and half of the day's new cases, were more than 9 days in 10 get through.
    """
    at_dawn = np.concatenate([[0], waiting[:-1]])
    return (at_dawn + waiting + served) / 2 >= max(np.quantile(served[-YEAR:], 0.9), 1)


def capacity(flow: Flow, rhythm: Rhythm, served: Any, waiting: Any) -> tuple[float, bool]:
    """Return slots a day, and whether busy days revealed them. If not, take a best day's."""
    busy = busy_days(served, waiting) & recent(flow)
    if busy.sum() >= FEWEST_BUSY_DAYS:
        return rhythm.level(served, busy), True
    best = np.quantile(served[recent(flow) & (rhythm.daily > 0)], 0.95)
    return max(best, 1.25 * rhythm.level(served, recent(flow))), False


def last_call(visits: Visits) -> float:
    """Return the hour by which nearly all cases that were served the same day had joined.

    Where the log has no times of day, or few such cases, it is late in the evening.
    """
    hours = 24 * (visits.joined[np.floor(visits.joined) == np.floor(visits.served)] % 1)
    if np.count_nonzero(hours) < max(len(hours) / 2, 20):
        return _LATE_EVENING
    return min(round(np.quantile(hours, 0.98), 1), _LATE_EVENING)


def passing(cases: pd.DataFrame, passed: Any, risk: Any) -> tuple[Any, float]:
    """Return ``pass_on`` and ``pass_on_per_risk``, given each served case's centred risk.

    This is a logit. It has a level for each category or each district, if Schwarz's criterion
    favours that.
    """
    if passed.all() or not passed.any():
        return float(passed.all()), 0.0
    fits = []
    for by in (None, "category", "district"):
        names = cases[by].astype("str").to_numpy() if by else np.full(len(cases), "all")
        cells = pd.Series(passed).groupby([names, risk.round(1)]).agg(["sum", "size"])
        terms = pd.get_dummies(cells.index.get_level_values(0)).astype(float)
        design = terms.to_numpy()
        if sloped := len(cells) > terms.shape[1]:
            design = np.column_stack([design, cells.index.get_level_values(1)])
        counts = np.column_stack([cells["sum"], cells["size"] - cells["sum"]])
        slopes = _logit(counts, design)
        chance = expit(design @ slopes).clip(1e-9, 1 - 1e-9)
        deviance = -2 * (counts * np.log(np.column_stack([chance, 1 - chance]))).sum()
        levels = dict(zip(terms.columns, expit(slopes).round(4).tolist(), strict=False))
        table = levels | {"default": rounded(np.mean([*levels.values()]))} if by else levels["all"]
        criterion = deviance + len(slopes) * np.log(len(cases))
        fits.append((criterion, table, rounded(slopes[-1]) if sloped else 0.0))
    return min(fits, key=lambda each: each[0])[1:]


def _logit(counts: Any, design: Any) -> Any:
    """A hundredth of a case each way keeps a level finite where all go on, or none does."""
    from statsmodels.genmod.api import GLM, families

    outcomes, weights = np.repeat([1, 0], len(design)), counts.T.ravel() + 0.01
    return (
        GLM(outcomes, np.vstack([design] * 2), families.Binomial(), var_weights=weights)
        .fit()
        .params
    )


def drop_after(flow: Flow, visits: Visits) -> float | None:
    """Return the median wait of the cases dropped lately, if any were."""
    lately = visits.dropped >= flow.end - YEAR
    return rounded(np.median((visits.dropped - visits.joined)[lately])) if lately.any() else None


def reporting(reports: pd.DataFrame, end: int) -> pd.DataFrame:
    """Estimate how fast each district reports, from the duplicates of cases that still wait.

    ``estimate`` is Liu, Bhandaram and Garg's Poisson rate: duplicates for each day between a first
    report and its service, or 100 days. ``report_delay`` and ``repeat_share`` let reports die
    away, as the pipeline does. They are the city's where a district has too few duplicates.
    """
    first = reports.groupby("case")["time"].transform("min")
    until = np.fmin(reports["until"], np.minimum(first + _WINDOW, end))
    spells = reports.assign(until=until)[(reports["time"] < until) & (first >= 0)]
    following = spells.groupby("case")["time"].shift(-1)
    spells = spells.assign(days=following.fillna(spells["until"]) - spells["time"])
    spells["again"] = following.notna()

    def rows() -> Iterator[tuple[Any, ...]]:
        if spells["again"].sum() >= FEWEST_DUPLICATES:
            city = _dying_away(spells)
            for name, own in spells.groupby("district", observed=True):
                n, days = own["again"].sum(), own["days"].sum()
                interval = np.nan_to_num(gammaincinv([n, n + 1], [0.025, 0.975])) / days
                chain = _dying_away(own) if n >= FEWEST_DUPLICATES else city
                yield name, n / days, *interval, n, *chain

    return pd.DataFrame(rows(), columns=REPORTING)


def _dying_away(spells: pd.DataFrame) -> list[float]:
    """Return the likeliest mean gap between reports, and chance that a report has a successor."""
    days, again = spells["days"].to_numpy(), spells["again"].to_numpy()

    def surprise(guess: Any) -> float:
        rate, share = np.exp(-guess[0]), guess[1]
        quiet = np.log1p(share * np.expm1(-rate * days[~again])).sum()
        return -(quiet + (np.log(share * rate) - rate * days[again]).sum()) / again.sum()

    bounds = [(np.log(0.01), np.log(YEAR)), (0.001, 0.95)]
    best = minimize(surprise, [np.log(days[again].mean()), 0.5], bounds=bounds).x
    return rounded([np.exp(best[0]), best[1]])
