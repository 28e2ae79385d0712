"""The report on a fit."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from abm_fair.reporting import charts
from abm_fair.reporting.page import Chart, Page, Section, Table
from abm_fair.reporting.wording import (
    count,
    group,
    number,
    percent,
    sentence,
    spoken,
    with_interval,
)
from abm_fair.twin.checking.verdicts import (
    AMBIGUOUS,
    FAILED,
    GAP,
    GIVEN,
    IN_TIME,
    LAST_YEAR,
    OBSERVED,
    PASSED,
    PAST,
    SIZEABLE,
    TWIN,
    UNDECIDED,
    USES,
    misses,
)

_MOST_GROUPS = 15
_VERDICTS = {
    FAILED: "the twin is not good enough to act on.",
    UNDECIDED: "the check cannot tell whether the twin is good enough to act on.",
    PASSED: "the twin passes its check.",
}
_SOURCES = (
    f"The twin was fitted on earlier months, and gets the real reports. '{GIVEN.capitalize()}' "
    "also gets the real number served each day in the whole city, and each case's real rating and "
    "decision, which leaves only the order of service to test. ✗ marks a miss beyond the "
    "tolerance. check.csv has the intervals. "
    "Cases closed with no action are left out of each share, and never count as done."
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
    unseen, listed = _unseen(check), Table("What went into the twin", inputs)
    how = "scenario.toml is fitted to the whole log, and starts from the backlog at its end."
    sections = [
        Section("On days that it did not see", [*_charts(check, backlog), unseen]),
        Section("The twin", [how, listed, *_details(orders, reporting, rows)]),
    ]
    subtitle = (
        f"{count(manifest['cases'], 'case')} from {manifest['first_day']} to "
        f"{manifest['last_day']}, checked on the days from {manifest['check_from']}. Days are "
        f"calendar days. Groups are by {manifest['options']['group'] or 'nothing: add --group'}."
    )
    findings = [
        _verdict(manifest["verdicts"]),
        *_grounds(manifest["verdicts"], check),
        *_order(orders[orders["chosen"]].iloc[0], ambiguous=manifest["ambiguous"]),
    ]
    title = f"A twin of {manifest['source']}"
    return Page(title, subtitle, findings, list(_caveats(manifest)), sections, [unseen, listed])


def _order(chosen: Any, *, ambiguous: bool) -> Iterator[str]:
    stages = spoken(chosen.district_teams)
    teams = "" if stages == "none" else f" Each district seems to have its own team at {stages}."
    yield f"In the log, cases seem to be served {chosen.order}.{teams}"
    if ambiguous:
        yield (
            f"The log {AMBIGUOUS}, and the remedy differs: a new order of service, or moving "
            "people. If you have teams, fit again with the column of their territories as --group."
        )


def _caveats(manifest: Mapping[str, Any]) -> Iterator[str]:
    if FAILED in manifest["verdicts"].values():
        yield (
            "A twin that fails can illustrate a change, but is no forecast. If practice changed "
            "during the log, fit only the days since. If you know your capacity, put it in "
            "scenario.toml, though an edited twin cannot be checked again."
        )
    else:
        yield "Matching the past does not prove the twin right about a change never yet tried."
    yield "A log cannot reveal incidents that nobody reported, nor how long the work itself takes."
    if manifest["only_in_check"]:
        yield (
            f"{', '.join(manifest['only_in_check'])} had no case before {manifest['check_from']}, "
            "so the check ran without anything fitted to them. The scenario file does have them."
        )
    if manifest["options"]["withhold"]:
        yield "scenario.toml lists the age of every open case, so it is not for publishing."


def _done(days: float) -> str:
    return f"done within {count(int(days), 'day')}" if days else "done on the day"


def _what(row: Any) -> str:
    if row.measure == IN_TIME:
        return _done(row.within) + f" in {group(row.group)}" * (row.group != "all")
    if row.measure == GAP:
        return f"gap in points, {_done(row.within)}: {row.group}"
    name = "mean wait in days" if row.measure == "mean_wait" else spoken(row.measure)
    return name if row.stage == "all" else f"{name} at {spoken(row.stage)}"


def _written(measure: str, value: float) -> str:
    return percent(value) if measure == IN_TIME else number(value * (100 if measure == GAP else 1))


def _verdict(verdicts: Mapping[str, str]) -> str:
    said = {purpose: _VERDICTS[verdicts[use]] for use, purpose in USES.items()}
    if len(distinct := set(said.values())) == 1:
        return sentence(distinct.pop())
    return " ".join(f"For {purpose}, {verdict}" for purpose, verdict in said.items())


def _grounds(verdicts: Mapping[str, str], check: pd.DataFrame) -> Iterator[str]:
    leads = {
        "staffing": "Its worst miss is",
        "order": "Given the real throughput, its worst miss is",
    }
    for use, lead in leads.items():
        for row in misses(check, use).head(1).itertuples():
            twin, real = (_written(row.measure, row.estimate - off) for off in (0, row.error))
            what = "the share " * (row.measure == IN_TIME) + _what(row)
            yield f"{lead} {what}: {twin}, against {real} in the log."
    if UNDECIDED in verdicts.values():
        yield (
            "Nearly all or nearly none of the checked cases were done in time, or they are too "
            "few, so a wrong twin could match as well. Try another --within, an earlier "
            "--check-from, or a longer log."
        )
    else:
        yield from _against_the_past(check)


def _against_the_past(check: pd.DataFrame) -> Iterator[str]:
    shares = check[(check["measure"] == IN_TIME) & (check["cases"] >= SIZEABLE)]
    worst = 100 * shares["error"].abs().groupby(shares["source"]).max().dropna()
    if len(naive := worst[worst.index.isin([PAST, LAST_YEAR])]):
        how = "better" if worst[TWIN] + 1 < naive.min() else "no better"
        yield (
            f"It forecasts {how} than assuming that {naive.idxmin()}. In a group's share done in "
            f"time, it is off by up to {worst[TWIN]:.1f} points, and that assumption by "
            f"{naive.min():.1f}."
        )


def _largest_groups(check: pd.DataFrame) -> pd.DataFrame:
    sizes = check[check["measure"] == IN_TIME].groupby("group")["cases"].first().astype(float)
    return check[
        (check["measure"] != IN_TIME) | check["group"].isin(sizes.nlargest(_MOST_GROUPS).index)
    ]


def _unseen(check: pd.DataFrame) -> Table:
    missed = {row for use in USES for row in misses(check, use).index}
    check = _largest_groups(check)
    cells = check.assign(
        what=[_what(row) for row in check.itertuples()],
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


def _charts(check: pd.DataFrame, backlog: pd.DataFrame) -> Iterator[Chart]:
    shares = _largest_groups(check).query("measure == @IN_TIME")
    shares = shares[shares["source"].isin([OBSERVED, TWIN, GIVEN])]
    shares = shares.assign(**{c: 100 * shares[c] for c in ("estimate", "ci_low", "ci_high")})
    shares["wait"] = shares["within"].map(_done).map(sentence)
    label = "Done, of the cases not declined (%)"
    if len(shares):
        draw = partial(charts.dots, row="group", colour="source", panel="wait", x_label=label)
        yield Chart(
            "Each group, observed and simulated",
            shares.drop(columns=["error", "tolerance"]),
            draw,
            "In a good twin, each group's marks line up.",
        )

    caption = "The twin has the real reports and its fitted capacity. The band spans its runs."
    yield Chart("Backlog", backlog.assign(date=pd.to_datetime(backlog["date"])), _lines, caption)


def _lines(figure: Any, backlog: pd.DataFrame) -> None:
    labels: Any = {"x_label": "", "y_label": "Cases waiting"}
    charts.lines(figure, backlog, x="date", line="source", panel="stage", share_y=False, **labels)
    for axes in figure.axes:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])


def _details(orders: pd.DataFrame, reporting: pd.DataFrame, rows: pd.DataFrame) -> Iterator[Table]:
    caption = (
        "Each was replayed on the last year of the log. The error is in ln(1 + days), case by "
        "case. Of those within 3% of the least, the simplest is chosen. Orders that the log's "
        "dates rule out were not tried."
    )
    table = orders.rename(columns={"district_teams": "district teams at"})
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
