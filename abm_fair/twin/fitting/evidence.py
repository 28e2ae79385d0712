"""Reading what is to be fitted: a real log with the audit's options, or a simulated history."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.auditing.groups import thirds
from abm_fair.errors import InputError, unknown
from abm_fair.history import History
from abm_fair.logs.attributes import attribute_name
from abm_fair.logs.cases import read_log
from abm_fair.logs.options import LogOptions
from abm_fair.models.pipeline.policies import UNWRITABLE
from abm_fair.twin.fitting.flow import Flow, Note
from abm_fair.twin.fitting.queues import read_flow

_MOST_DISTRICTS = 200
_MOST_CATEGORIES = 30
_FOR_RUNS = {"group", "numeric", "log_scale", "area", "controls", "to_date", "withhold"}
_RESERVED = {"all", "default", "spread", "per_day", "per_risk", "self"}


@dataclass(frozen=True, eq=False)
class Evidence:
    flow: Flow
    reports: pd.DataFrame | None
    """Every report, where duplicates are linked: ``case, district, time``, and ``until`` when its
    case was first served or closed."""
    notes: list[Note]
    options: LogOptions
    rows: pd.DataFrame
    """The reader's account of a file's rows. A run has none."""


def from_log(path: Path, options: LogOptions, category: str | None) -> Evidence:
    category = category or next(iter([*options.controls, *options.features]), None)
    log = read_log(path, options, [category] if category else [])
    options, agents = log.options, log.history.agents
    cases, notes = _cases(agents, options, category)
    flow, more = read_flow(log.history, cases, options.to_date)
    notes += [Note("assumed", "the log", warning) for warning in log.warnings]
    if options.from_date:
        how = f"Cases from before {options.from_date} count in no backlog or throughput."
        notes.append(Note("assumed", "older cases", how))
    reports = None
    if options.id and not options.activity and (log.rows["reason"].str.contains("further")).any():
        reports = _linked_reports(path, options, log.history, cases)
    return Evidence(flow, reports, notes + more, options, log.rows)


def from_history(history: History, options: LogOptions, category: str | None) -> Evidence:
    if not history.stages:
        raise InputError("Only a pipeline can be fitted, and this run has no stages.")
    for name in options.model_dump(exclude_defaults=True, exclude=_FOR_RUNS):
        raise InputError(f"The option {name!r} is for a log file. Leave it out to fit a run.")
    history = history.observable()
    if "district" in history.agents:
        options = options.with_defaults(area="district")
    options = options.with_defaults(group=options.area)
    usual = "category" if "category" in history.agents else None
    rated = history.first(*history.stages, value="risk")
    for stage in history.stages:
        rated = np.fmax(rated, history.first(stage, value="risk"))
    agents = history.agents.assign(risk=history.agents.get("risk", rated))
    agents = agents[~np.isnan(history.first(history.stages[0]))]
    cases, notes = _cases(agents, options, category or next(iter(options.controls), usual))
    flow, more = read_flow(history, cases, options.to_date)
    events = history.happened(history.stages[0], "duplicate")
    case = events["agent"].array.codes
    reports = _reports(history, cases, case, events["time"].to_numpy())
    return Evidence(flow, reports, notes + more, options, pd.DataFrame(columns=["fate", "rows"]))


def _linked_reports(path: Path, options: LogOptions, history: History, cases: Any) -> Any:
    """Read the log again with a case for each row, to find the later reports of each incident."""
    apart = options.model_copy(update={"id": None, "group": None, "baseline": None})
    rows = read_log(path, apart, [options.id or ""]).history
    ids, names = rows.agents[attribute_name(options.id or "")], history.agents["agent"]
    if pd.api.types.is_numeric_dtype(ids):
        names = pd.to_numeric(names, errors="coerce")
    case = ids.astype(object).map(dict(zip(names, range(len(names)), strict=True)))
    time = rows.first(rows.stages[0]) + (rows.start - history.start).days  # type: ignore[operator]
    return _reports(history, cases, case.dropna().to_numpy(int), time[case.notna()])


def _reports(history: History, cases: pd.DataFrame, case: Any, time: Any) -> pd.DataFrame | None:
    until = history.first(*history.stages[1:], "declined", "dropped")
    district = cases["district"].reindex(case).array
    reports = pd.DataFrame({"case": case, "district": district, "time": time, "until": until[case]})
    reports = reports.drop_duplicates(["case", "time"]).sort_values(["case", "time"])
    return reports if reports["case"].duplicated().any() else None


def _cases(
    agents: pd.DataFrame, options: LogOptions, category: str | None
) -> tuple[pd.DataFrame, list[Note]]:
    def column(name: str | None, otherwise: Any) -> pd.Series:
        if name and attribute_name(name) not in agents:
            raise unknown("column", name, agents.columns)
        return agents[attribute_name(name)] if name else pd.Series(otherwise, agents.index)

    notes, group = [], column(options.group, "city")
    area = column(options.area, None)
    income = group if options.by_number and "income" in (options.group or "").lower() else np.nan
    if options.by_number:
        group = thirds(group, area if options.area else None)
    elif group.nunique() > _MOST_DISTRICTS:
        raise InputError(
            f"{options.group!r} has {group.nunique():,} values, over the limit of "
            f"{_MOST_DISTRICTS}. If it is a number, add --numeric."
        )
    by_area = area.notna().any() and (options.by_number or not options.group)
    if by_area and area.nunique() > _MOST_DISTRICTS:
        how = f"There are over {_MOST_DISTRICTS} areas, so the twin's districts are the groups."
        notes.append(Note("assumed", "districts", how))
        by_area = False
    elif by_area:
        how = "Each area is one. If a team covers several, give the teams' column as --group."
        notes.append(Note("assumed", "districts", how))
    district = _named(area if by_area else group, _RESERVED, "area")
    kind = column(category, "request").astype("str")
    if not category:
        how = "All cases are of one kind, so no policy can tell them apart by it. Add --category."
        notes.append(Note("assumed", "categories", how))
    elif kind.nunique() > _MOST_CATEGORIES:
        common = kind.value_counts().sort_index().nlargest(_MOST_CATEGORIES - 1).index
        how = f"All but the {len(common)} most common are merged as 'other'."
        notes.append(Note("assumed", "categories", how))
        kind = kind.where(kind.isin(common) | kind.isna(), "other")
    group = group.astype("category")
    cases = {
        "district": district,
        "category": _named(kind, _RESERVED | set(district.cat.categories), "kind"),
        "group": group.cat.remove_unused_categories().cat.rename_categories({"all": "group all"}),
        "risk": agents.get("risk", np.nan),
        "income": income,
    }
    return pd.DataFrame(cases), notes


def _named(values: pd.Series, taken: set[str], prefix: str) -> pd.Series:
    """Return labels that a scenario file and a policy's options can both hold."""
    values = values.astype("str").fillna("unknown")
    names = {each: " ".join(UNWRITABLE.sub(" ", each).split()) for each in values.unique()}
    names = {k: f"{prefix} {v}".strip() if v in taken or not v else v for k, v in names.items()}
    in_order = sorted(set(names.values()), key=lambda n: n.zfill(20) if n.isdecimal() else n)
    return values.map(names).astype(pd.CategoricalDtype(in_order))
