"""A history from the evaluator, for studies that need many simulated logs."""

import numpy as np
import pandas as pd

from abm_fair.history import History
from abm_fair.models.pipeline.inputs.geography import lay_out
from abm_fair.models.pipeline.settings import PipelineSettings
from abm_fair.twin.evaluating.evaluator import Evaluator


def simulate(settings: PipelineSettings, policy: str, seed: int = 0, rep: int = 0) -> History:
    """Return the engine's history of sites and incidents. Staff and residents are left out."""
    evaluator = Evaluator(settings, seed, rep)
    city, times, reports = evaluator.city, evaluator.times(policy), evaluator.demand.reports
    everyone = np.arange(len(times.reported))
    case, time = reports["incident"].to_numpy(), reports["time"].to_numpy()
    closed = np.fmin(times.resolved, times.dropped)
    again = reports["incident"].duplicated().to_numpy() & ~(time > closed[case])
    columns = {"hidden_arose": times.incidents["arose"], "report": times.reported}
    columns["duplicate"], risks = np.where(again, time, np.nan), {}
    for number, (name, stage) in enumerate(city.stages.items()):
        columns.setdefault(city.milestones[2 * number], times.joined[number])
        columns |= {f"{name}_started": times.started[number], name: times.finished[number]}
        if stage.rates_risk:
            risks[name] = evaluator.known_risk[number + 1]
    columns |= {"done": times.done, "declined": times.declined, "dropped": times.dropped}

    agents, parts = _agents(city, evaluator.demand.incidents), []
    for code, (event, time) in enumerate(columns.items()):
        some = ~np.isnan(time)
        rows = (case if event == "duplicate" else everyone)[some]
        risk = risks[event][rows] if event in risks else np.full(len(rows), np.nan)
        parts.append((time[some], rows, np.full(len(rows), code), risk))
    time, rows, codes, risk = map(np.concatenate, zip(*parts, strict=True))
    order, names = np.argsort(time, kind="stable"), pd.CategoricalDtype(agents["agent"])
    rows += len(agents) - len(everyone)
    events = {
        "time": time[order],
        "agent": pd.Categorical.from_codes(rows[order], dtype=names),
        "event": pd.Categorical.from_codes(codes[order], pd.Index(columns, dtype="str")),
        "other": pd.Categorical.from_codes(np.full(len(order), -1), dtype=names),
    }
    table = pd.DataFrame(events | ({"risk": risk[order]} if risks else {}))
    start = pd.Timestamp(evaluator.period.start)
    return History(table, agents, times.end, start, city.warm_up, city.milestones)


def _agents(city: PipelineSettings, incidents: pd.DataFrame) -> pd.DataFrame:
    sites = lay_out(city)
    cases = sites[["district", "income"]].reset_index().take(incidents["site"])
    cases = cases.set_axis(incidents["name"]).assign(
        category=pd.Index(city.categories).take(incidents["category"]),
        hidden_risk=incidents["risk"].to_numpy(),
    )
    agents = pd.concat({"site": sites, "incident": cases}, names=["kind", "agent"])
    return agents.swaplevel().reset_index()
