"""The audit command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import abm_fair
from abm_fair.cli import flags, terminal
from abm_fair.cli.logs import with_log_flags

app = Typer()

Baseline = Annotated[
    str | None,
    Option("--baseline", metavar="VALUE", help="The group to compare with. Default: the largest."),
]
Features = Annotated[
    list[str] | None,
    Option("--feature", metavar="COLUMN", help="Predict risk from this too. Repeatable."),
]
PredictRisk = Annotated[
    bool | None,
    Option(
        "--predicted-risk/--no-predicted-risk", help="Predict unrated cases' risk. Default: yes."
    ),
]
DaysOff = Annotated[
    list[str] | None,
    Option("--day-off", metavar="DAY", help="Working days: skip Sat,Sun or a date. Repeatable."),
]
Horizon = Annotated[
    str | None,
    Option("--horizon", metavar="DAYS", help="How long to follow each case. Default: up to 90."),
]
Map = Annotated[
    Path | None, Option("--map", metavar="FILE", help="A GeoJSON file of the areas' outlines.")
]


@app.command()
@with_log_flags
def audit(
    source: Annotated[Path, Argument(metavar="LOG_OR_DIR", help="A log, or a run folder.")],
    log: dict[str, Any],
    baseline: Baseline = None,
    features: Features = None,
    predict_risk: PredictRisk = None,
    days_off: DaysOff = None,
    horizon: Horizon = None,
    map: Map = None,
    no_report: flags.NoReport = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save here, in place of any earlier audit.")
    ] = None,
) -> None:
    """Test whether groups get through each stage as often, and as soon, as one another.

    Give a log alone to see its likely columns, and a command to start from.
    """
    with terminal.progress("Auditing"):
        found = abm_fair.audit(
            source,
            **log,
            baseline=baseline,
            features=features,
            predict_risk=predict_risk,
            days_off=days_off,
            horizon=horizon,
            map=map,
        )
        if out:
            found.save(out, report=not no_report)
    terminal.show(found, out, not no_report)
