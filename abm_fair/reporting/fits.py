"""The report on a fit."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from abm_fair.reporting import charts
from abm_fair.reporting.page import Chart, Page, Section, Table
from abm_fair.reporting.wording import count, number, percent, spoken, with_interval
from abm_fair.twin.checking.verdicts import (
    GAP,
    GIVEN,
    IN_TIME,
    LAST_YEAR,
    OBSERVED,
    PAST,
    TWIN,
    USES,
    misses,
)

_MOST_GROUPS = 15
_SOURCES = (
    f"Both twins were fitted on earlier months, and get the real reports. {GIVEN.capitalize()} "
    "also gets the real number served each day in the whole city, which leaves only the order of "
    "service to test. ✗ marks a miss beyond the tolerance. check.csv has the intervals."
)
_AFTER_A_FAILURE = (
    "A twin that fails can still illustrate a change, but do not quote its figures as forecasts. "
    "If practice changed during the log, fit again with --from the date of the change. If you know "
    "your capacity, put it in scenario.toml."
)


def fit_page(
    manifest: Mapping[str, Any],
    check: pd.DataFrame,
    backlog: pd.DataFrame,
    inputs: pd.DataFrame,
    orders: pd.DataFrame,
    reporting: pd.DataFrame,
    rows: pd.DataFrame,
) -> Page:
    within = manifest["within"]
    unseen = _unseen(check, within)
    listed = Table("What went into the twin", inputs)
    sections = [
        Section("On months that it did not see", [unseen, *_charts(check, backlog, within)]),
        Section("The twin", [listed, *_details(orders, reporting, rows)]),
    ]
    subtitle = (
        f"{count(manifest['cases'], 'case')} from {manifest['first_day']} to "
        f"{manifest['last_day']}, checked from {manifest['check_from']}. Days are calendar days. "
        f"Groups are by {manifest['options']['group'] or 'nothing: add --group'}."
    )
    order = inputs.set_index("what")["how"]["order of service"].partition(":")[0].lower()
    findings = [
        *_verdicts(manifest["good_enough"], check, within),
        *_against_the_past(check),
        f"Cases seem to be served {order}. That describes the log, and is no stated rule.",
    ]
    caveats = [
        "The check is of a twin fitted to the earlier months alone. scenario.toml is fitted in the "
        "same way to the whole log, and starts from the backlog at its end.",
        "Matching the past does not prove that the twin is right about a change never yet tried.",
        "A log cannot reveal incidents that nobody reported, nor how long the work itself takes.",
    ]
    if not all(manifest["good_enough"].values()):
        caveats.insert(0, _AFTER_A_FAILURE)
    if manifest["unseen"]:
        caveats.append(
            f"{', '.join(manifest['unseen'])} had no case before {manifest['check_from']}, so the "
            "check ran without anything fitted to them. The scenario file does have them."
        )
    if manifest["options"]["withhold"]:
        caveats.append(
            "scenario.toml lists the age of every open case, so it is not for publishing."
        )
    return Page(
        f"A twin of {manifest['source']}", subtitle, findings, caveats, sections, [unseen, listed]
    )


def _what(row: Any, within: int) -> str:
    if row.measure == IN_TIME:
        return f"resolved within {within} days" + f", {row.group}" * (row.group != "all")
    if row.measure == GAP:
        return f"gap in points: {row.group}"
    name = "mean wait in days" if row.measure == "mean_wait" else spoken(row.measure)
    return name + f", {spoken(row.stage)} stage" * (row.stage != "all")


def _written(measure: str, value: float) -> str:
    return percent(value) if measure == IN_TIME else number(value * (100 if measure == GAP else 1))


def _verdicts(good_enough: Mapping[str, bool], check: pd.DataFrame, within: int) -> Iterator[str]:
    given = {"order": "the real throughput", "staffing": "only the real reports"}
    for use, purpose in USES.items():
        if good_enough[use]:
            yield f"For {purpose}, the twin passes: given {given[use]}, all is within tolerance."
            continue
        missed = misses(check, use)
        worst = missed.iloc[0]
        write, others = partial(_written, worst.measure), len(missed) - 1
        yield (
            f"For {purpose}, the twin is not good enough to act on. Given {given[use]}, it puts "
            f"'{_what(worst, within)}' at {write(worst.estimate)}, against "
            f"{write(worst.estimate - worst.error)} observed."
            + f" It misses {count(others, 'other measure')} too."
            * bool(others)
        )


def _against_the_past(check: pd.DataFrame) -> Iterator[str]:
    shares = check[(check["measure"] == IN_TIME) & (check["cases"] >= 30)]
    worst = 100 * shares["error"].abs().groupby(shares["source"]).max()
    if naive := [source for source in (PAST, LAST_YEAR) if source in worst]:
        rivals = " and ".join(f"that {source} errs by {worst[source]:.1f}" for source in naive)
        yield (
            f"In a group's share resolved in time, the twin errs by up to {worst[TWIN]:.1f} "
            f"points, or {worst[GIVEN]:.1f} given throughput. Just assuming {rivals}."
            + " So the twin forecasts no better than the past does."
            * bool(worst[naive].min() <= worst[TWIN])
        )


def _largest_groups(check: pd.DataFrame) -> pd.DataFrame:
    sizes = check[check["measure"] == IN_TIME].groupby("group")["cases"].first()
    return check[
        (check["measure"] != IN_TIME) | check["group"].isin(sizes.nlargest(_MOST_GROUPS).index)
    ]


def _unseen(check: pd.DataFrame, within: int) -> Table:
    missed = {row for use in USES for row in misses(check, use).index}
    check = _largest_groups(check)
    cells = check.assign(
        what=[_what(row, within) for row in check.itertuples()],
        text=[
            _written(row.measure, row.estimate) + " ✗" * (row.Index in missed)
            for row in check.itertuples()
        ],
    )
    wide = cells.pivot(index="what", columns="source", values="text")
    sources = [each for each in (OBSERVED, TWIN, GIVEN, PAST, LAST_YEAR) if each in wide]
    wide = wide.loc[cells["what"].unique(), sources]
    wide["cases"] = cells.groupby("what")["cases"].first()
    return Table("Observed against simulated", wide.rename_axis("measure").reset_index(), _SOURCES)


def _charts(check: pd.DataFrame, backlog: pd.DataFrame, within: int) -> Iterator[Chart]:
    shares = _largest_groups(check).query("measure == @IN_TIME")
    shares = shares[shares["source"].isin([OBSERVED, TWIN, GIVEN])]
    shares = shares.assign(**{c: 100 * shares[c] for c in ("estimate", "ci_low", "ci_high")})
    label = f"Resolved within {within} days (%)"
    if len(shares):
        draw = partial(charts.dots, row="group", colour="source", x_label=label)
        yield Chart(
            "Each group, observed and simulated",
            shares.drop(columns=["error", "tolerance"]),
            draw,
            "A good twin's marks lie under the observed one.",
        )

    caption = "The twin has the real reports and its fitted capacity. The band spans its runs."
    yield Chart("Backlog", backlog, _over_time, caption)


def _over_time(figure: Any, backlog: pd.DataFrame) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    backlog = backlog.assign(date=pd.to_datetime(backlog["date"]))
    labels: Any = {"x_label": "", "y_label": "Cases waiting"}
    charts.lines(figure, backlog, x="date", line="source", panel="stage", share_y=False, **labels)
    for axes in figure.axes:
        axes.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks))
        axes.set_ylim(bottom=0)


def _details(orders: pd.DataFrame, reporting: pd.DataFrame, rows: pd.DataFrame) -> Iterator[Table]:
    caption = (
        "Each was replayed on the last year of the log. The error is in ln(1 + days), case by "
        "case. Of those within 3% of the least, the simplest is chosen."
    )
    table = orders.rename(columns={"teams": "district teams at"})
    table["chosen"] = table["chosen"].map({True: "yes", False: ""})
    yield Table("Orders of service that were tried", table, caption, folded=True)
    if len(reporting):
        table = pd.DataFrame(
            {
                "district": reporting["district"],
                "duplicates per waiting day": list(map(with_interval, reporting.itertuples())),
                "duplicates": reporting["n"],
                "days until a report": reporting["report_delay"],
                "chance of another": reporting["repeat_share"].map(percent),
            }
        )
        caption = "These say how fast incidents are reported, not how many never are."
        yield Table("Reporting rates", table, caption)
    if len(rows):
        table = rows.groupby(["fate", "reason"], sort=False)["rows"].sum().reset_index()
        yield Table("The log's rows", table, folded=True)
