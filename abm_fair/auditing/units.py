"""The unit of each estimate."""

import pandas as pd

from abm_fair.auditing.cases import Cases

SHARE, LOG_ODDS = "share", "log-odds"


def with_unit(name: str, table: pd.DataFrame, cases: Cases) -> pd.DataFrame:
    """Add the column ``unit``, going by each row's measure or else by the table's name."""
    if "estimate" not in table:
        return table
    days = cases.question.clock.unit
    patterns = {
        "reached": LOG_ODDS,
        "share|within_.*|left_by_horizon|funnel|curves|efficiency": SHARE,
        "risk_days|end_to_end": f"risk times {days}" if cases.rated.any() else days,
        "threshold|mean_risk": "risk",
    }
    measures, unit = (
        table.get("measure", pd.Series(name, table.index)),
        pd.Series(days, table.index),
    )
    for pattern, each in patterns.items():
        unit = unit.mask(measures.str.fullmatch(pattern), each)
    return table.assign(unit=unit)
