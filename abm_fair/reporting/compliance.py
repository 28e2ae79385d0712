"""Reports on written rules: a check of a model, and the part of a simulation's report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm_fair.compliance.checking.examination import MOST_PROBED
from abm_fair.compliance.checking.rates import FEWEST
from abm_fair.compliance.rules import Rule
from abm_fair.compliance.verdicts import STATUSES
from abm_fair.reporting import charts
from abm_fair.reporting.page import Chart, Page, Section, Table
from abm_fair.reporting.wording import count, percent, spoken, with_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SAID = 6
_MOST_DRAWN = 12
_INTERVAL = ["estimate", "ci_low", "ci_high"]
_NO_ADVICE = "A pass covers these rules, fields and probes only, and is not legal advice."


def check_page(
    manifest: Mapping[str, Any],
    verdicts: pd.DataFrame,
    fields: pd.DataFrame,
    rates: pd.DataFrame,
    proxies: pd.DataFrame,
) -> Page:
    book, data = manifest["rules"], manifest["data"]["name"] or "a table"
    read = fields[fields["read"] != "no"] if manifest["probed"] else fields
    caveats = [f"Favourable means {manifest['favourable']}."]
    caveats += _caveats(book, list(read["field"][read["status"] == "unreviewed"]))
    if manifest["undecided"]:
        caveats.append(f"{count(manifest['undecided'], 'row')} had no decision, and are left out.")
    if manifest["probed"] and manifest["rows"] > MOST_PROBED:
        caveats.append(f"Flips and proxies use a sample of {MOST_PROBED:,} rows.")
    if len(proxies):
        caveats.append("A proxy may be a fair reason. If so, name it in a permit's fields.")
    for row in rates.drop_duplicates("field").itertuples():
        if row.unknown:
            caveats.append(f"No rate counts the {count(row.unknown, 'row')} without {row.field}.")
    return Page(
        "Compliance check",
        f"{manifest['model']['name']} on {data}: {count(manifest['rows'], 'row')}",
        _findings(book, verdicts.assign(scope="")),
        caveats,
        [
            Section("Verdicts", [_verdict_table(verdicts), _rule_table(book)]),
            Section("Outcomes and errors by group", list(_rate_parts(rates))),
            Section("Proxies", list(_proxy_parts(proxies))),
            Section("Fields", [field_table(fields)]),
        ],
        [Table("Verdicts", _worst_first(verdicts).drop(columns="finding"))],
    )


def with_rules(
    page: Page,
    book: Mapping[str, Any],
    verdicts: pd.DataFrame,
    ratios: pd.DataFrame,
    unreviewed: Sequence[str],
    unit: str,
) -> Page:
    """Return a simulation's page with what the rules found, worst replication first."""
    by = [name for name in ("point", "policy") if name in verdicts]
    alike = [*by, "rule", "probe", "subject"]
    ranked = _worst_first(verdicts.sort_values("time", kind="stable"))
    runs = ranked.groupby(alike)["rep"].transform("size")
    same = ranked.groupby([*alike, "status"])["rep"].transform("size")
    worst = ranked.assign(replications=same.astype("str") + " of " + runs.astype("str"))
    worst = worst.drop_duplicates(alike)
    scope = " under " + worst["policy"]
    if "point" in by:
        scope += " at point " + worst["point"].astype("str")
    if verdicts["rep"].nunique() > 1:
        scope += ", in " + worst["replications"] + " replications, such as number "
        scope += worst["rep"].astype("str")
    table = worst[[*alike, "status", "replications", "finding"]]
    drawn = _ratio_charts(book, ratios, by, unit)
    section = Section("Rules", [_verdict_table(table), *drawn, _rule_table(book)])
    caveats = _caveats(book, unreviewed)
    if len(ratios):
        caveats.append(
            "A breach is what people lived through. Where they share a queue, it does not show "
            "that groups are run differently."
        )
    return replace(
        page,
        findings=[*_findings(book, worst.assign(scope=scope)), *page.findings],
        caveats=[*page.caveats, *caveats],
        sections=[section, *page.sections],
        headline=[*page.headline, Table("Rules", table.drop(columns="finding"))],
    )


def field_table(fields: pd.DataFrame) -> Table:
    caption = "Unreviewed is not safe. Say what a field records in the rule file's fields."
    if fields["field"].isna().all():
        caption = "Confirm from the system's documentation whether it uses each of these."
        fields = fields[["attribute", "rules", "status"]]
    return Table("Fields", fields, caption)


def _worst_first(verdicts: pd.DataFrame) -> pd.DataFrame:
    return verdicts.sort_values("status", key=lambda each: each.map(STATUSES.index), kind="stable")


def _findings(book: Mapping[str, Any], verdicts: pd.DataFrame) -> list[str]:
    sentences = {rule["id"]: rule.get("sentence") for rule in book["file"]["rules"]}
    broken = verdicts["rule"][verdicts["status"] == "violation"].unique()
    doubts = (verdicts["status"] == "review").sum()
    opening = f"Violated: {', '.join(broken)}." if len(broken) else "No violation was found."
    passed = (verdicts["status"] == "pass").sum()
    found = [
        f"{opening} Of {count(len(verdicts), 'check')}, {passed} passed, with {doubts} to review."
    ]
    cited = set()
    for row in _worst_first(verdicts[verdicts["status"] != "pass"]).head(_MOST_SAID).itertuples():
        heading = "is violated" if row.status == "violation" else "needs review"
        text, sentence = f"{row.rule} {heading}{row.scope}. {row.finding}", sentences[row.rule]
        if sentence and row.rule not in cited and sentence not in text:
            text += f' The rule: "{sentence}"'
        cited.add(row.rule)
        found.append(text)
    return found


def _caveats(book: Mapping[str, Any], unreviewed: Sequence[str]) -> list[str]:
    caveats = (
        ["The rules are a draft that nobody has confirmed."] if "draft" in book["file"] else []
    )
    if unreviewed:
        more = f" and {len(unreviewed) - _MOST_DRAWN} more" * (len(unreviewed) > _MOST_DRAWN)
        caveats.append(
            f"Unreviewed fields, not known to be safe: {', '.join(unreviewed[:_MOST_DRAWN])}{more}."
        )
    return [*caveats, _NO_ADVICE]


def _verdict_table(verdicts: pd.DataFrame) -> Table:
    return Table("Every check", _worst_first(verdicts))


def _rule_table(book: Mapping[str, Any]) -> Table:
    rules = pd.DataFrame(book["file"]["rules"])
    rules = rules.reindex(columns=["id", "effect", "attributes", "sentence", "exception"])
    rules["attributes"] = rules["attributes"].map(", ".join, na_action="ignore")
    return Table("The rules", rules.dropna(axis=1, how="all"), f"SHA-256 {book['sha256']}")


def _rate_parts(rates: pd.DataFrame) -> Iterator[Chart | Table]:
    for field, rows in rates.groupby("field", sort=False):
        rows = rows.assign(measure=rows["measure"].map(spoken))
        largest = rows.groupby("group")["n"].max().nlargest(_MOST_DRAWN).index
        drawn = rows.loc[rows["group"].isin(largest), ["measure", "group", *_INTERVAL, "n"]]
        caption = "Lines are 95% intervals."
        if rows["measure"].nunique() > 1:
            caption += (
                " Wrongly refused is a share of those who merited the favourable outcome, and "
                "wrongly favoured of those who did not."
            )
        yield Chart(f"Rates by {field}", drawn, _draw_rates, caption)
        table = rows[["measure", "group", "n"]].assign(
            rate=_written(rows, _INTERVAL, percent),
            **{"gap, points": _written(rows, ["gap", "gap_low", "gap_high"], "{:.1f}".format, 100)},
            ratio=_written(rows, ["ratio", "ratio_low", "ratio_high"], "{:.3f}".format),
        )
        caption = f"Gaps and ratios are to the highest rate among groups of {FEWEST} or more."
        yield Table(f"Gaps and ratios by {field}", table, caption, folded=True)


def _written(rows: pd.DataFrame, names: list[str], write: Any, scale: float = 1) -> list[str]:
    intervals = (rows[names] * scale).set_axis(_INTERVAL, axis=1)
    return [
        with_interval(row, write) if pd.notna(row.estimate) else "n/a"
        for row in intervals.itertuples()
    ]


def _draw_rates(figure: "Figure", data: pd.DataFrame) -> None:
    data = data.assign(**(100 * data[_INTERVAL]))
    charts.dots(figure, data, row="group", panel="measure", x_label="% of the group")


def _proxy_parts(proxies: pd.DataFrame) -> Iterator[Chart]:
    for (field, worse, better), rows in proxies.groupby(["field", "worse", "better"], sort=False):
        yield Chart(
            f"Proxies for {field}: {worse} against {better}",
            rows.head(_MOST_DRAWN),
            _draw_proxies,
            "Left: how far the gap closes when a field is made alike across groups. Right: how "
            "well the field tells the two groups apart, where 0.5 is not at all. 95% intervals.",
        )


def _draw_proxies(figure: "Figure", data: pd.DataFrame) -> None:
    strength = data[["strength", "strength_low", "strength_high"]].set_axis(_INTERVAL, axis=1)
    panels = {"Influence on decisions": 100 * data[_INTERVAL], "Strength as a proxy": strength}
    both = pd.concat(each.assign(proxy=data["proxy"], panel=name) for name, each in panels.items())
    charts.dots(figure, both, row="proxy", panel="panel", x_label="")
    labels = ["Gap carried, percentage points", "Area under the ROC curve"]
    for axes, label, nothing in zip(figure.axes, labels, [0, 0.5], strict=True):
        axes.set_xlabel(label)
        axes.axvline(nothing, color=charts.GREY, linewidth=1)


def _ratio_charts(
    book: Mapping[str, Any], ratios: pd.DataFrame, by: list[str], unit: str
) -> Iterator[Chart]:
    least = {rule["id"]: Rule.read(rule).least_ratio for rule in book["file"]["rules"]}
    for (rule, field), rows in ratios.groupby(["rule", "field"], sort=False):
        data = rows.rename(
            columns=dict(zip(["ratio", "ratio_low", "ratio_high"], _INTERVAL, strict=True))
        )
        data = data.astype(dict.fromkeys(_INTERVAL, float)).fillna({"ci_low": 1, "ci_high": 1})
        data["arm"] = data["policy"] + (
            ", point " + data["point"].astype("str") if "point" in by else ""
        )
        data = data[data["arm"].isin(data["arm"].unique()[:6])]
        data = data[data["group"].isin(data.groupby("group")["n"].max().nlargest(7).index)]
        data["group"] = f"{field} " + data["group"]

        def draw(figure: "Figure", data: pd.DataFrame, threshold: float = least[rule]) -> None:
            labels = {"x_label": f"Time ({unit})", "y_label": "Ratio to the highest rate"}
            charts.lines(figure, data, x="time", line="group", panel="arm", **labels)  # type: ignore[arg-type]
            for axes in figure.axes:
                axes.axhline(threshold, color="#333333", linewidth=1, linestyle="--")
                axes.set_ylim(0, 1.15)

        caption = (
            "The first replication, with 95% bands. The dashed line is the rule's least ratio."
        )
        yield Chart(f"Rule {rule} over time, by {field}", data, draw, caption)
