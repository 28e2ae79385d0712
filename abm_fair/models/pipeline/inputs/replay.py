"""Real reports, to be played through the simulated service in place of random ones."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

import pandas as pd

from abm_fair.errors import InputError, unknown
from abm_fair.logs.tables import read_table
from abm_fair.models.pipeline.inputs.parts import Category, District, Replay
from abm_fair.models.pipeline.settings import PipelineSettings, check_names

_UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Log:
    incidents: pd.DataFrame
    """Indexed by id: the ``time``, ``district`` and ``category`` of the first report (ties go by
    value), and the highest ``risk``."""
    repeats: pd.DataFrame
    """Later reports: ``id``, ``time``, and ``nth``, their number. Equal times are one report."""

    @property
    def first(self) -> date:
        return self.incidents["time"].min().date()

    @property
    def last(self) -> date:
        return pd.concat([self.incidents["time"], self.repeats["time"]]).max().date()

    def complete(self, settings: PipelineSettings) -> PipelineSettings:
        """Add the log's districts and categories to those that the settings describe."""
        cases = self.incidents
        districts = {name: District() for name in sorted(cases["district"].unique())}
        risks = cases.groupby("category")["risk"].agg(["size", "mean", "std"])
        overall = cases["risk"].mean() if cases["risk"].notna().any() else settings.middle_risk
        categories = {
            name: Category(share=size, risk=mean, risk_spread=spread)
            for name, size, mean, spread in risks.fillna({"mean": overall, "std": 0}).itertuples()
        }
        tables: dict[str, dict[str, Any]] = {"districts": districts, "categories": categories}
        for key, logged in tables.items():
            for name, described in getattr(settings, key).items():
                if name not in logged:
                    raise unknown(f"name in {key}, for this log:", name, logged)
                logged[name] = described
        whole = settings.model_copy(update=tables)
        check_names(whole)
        return whole


def read_log(replay: Replay) -> Log:
    return _read(replay, replay.file.stat().st_mtime_ns if replay.file.is_file() else 0)


@lru_cache(maxsize=1)
def _read(replay: Replay, modified: int) -> Log:
    columns = [replay.time, replay.id, replay.district, replay.category, replay.risk]
    table = read_table(
        replay.file,
        [column for column in columns if column],
        date_order=replay.date_order,
        decimal=replay.decimal,
    )
    rows = (
        pd.DataFrame(
            {
                "time": table.dates(replay.time),
                "district": table.labels(replay.district) if replay.district else "city",
                "category": table.labels(replay.category) if replay.category else "report",
                "risk": table.numbers(replay.risk) if replay.risk else float("nan"),
            }
        )
        .astype({"district": "str", "category": "str"})
        .fillna({"district": _UNKNOWN, "category": _UNKNOWN})
    )
    if replay.id:
        rows["id"] = table.text(replay.id)
    for field, column in [("time", replay.time), ("id", replay.id)]:
        if column and (empty := rows[field].isna()).any():
            raise InputError(
                f"{replay.file.name}: {column!r} is empty in data row {empty.idxmax() + 1} "
                f"({empty.sum():,} rows in all). Fill in or remove those rows to replay the log."
            )
    if rows.empty:
        raise InputError(f"{replay.file.name} has no reports to replay.")
    rows = rows.sort_values(list(rows.columns), ignore_index=True)
    if not replay.id:
        rows["id"] = [f"report-{number}" for number in range(1, len(rows) + 1)]
    rows["risk"] = rows.groupby("id")["risk"].transform("max")
    rows = rows.drop_duplicates(["id", "time"])
    nth = rows.groupby("id").cumcount()
    return Log(rows[nth == 0].set_index("id"), rows.assign(nth=nth)[nth > 0])
