"""What each metric of an experiment means, as its manifest records it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from abm_fair.history import Definition


def definition_of(metric: str, manifest: Mapping[str, Any]) -> Definition:
    """Return the definition under a metric's own name, else under the first pattern that fits."""
    known = manifest["definitions"]
    for pattern in [metric] if metric in known else known:
        if match := re.fullmatch("(.+)".join(map(re.escape, pattern.split("*"))), metric):
            part = "".join(match.groups()).replace("_", " ")
            fields: dict[str, Any] = {
                name: value.replace("{}", part) if isinstance(value, str) else value
                for name, value in known[pattern].items()
            }
            return Definition(**fields | {"bounds": tuple(fields["bounds"])})
    return Definition(metric.replace("_", " "), window="")


def definitions(metrics: Iterable[str], manifest: Mapping[str, Any]) -> pd.DataFrame:
    rows = [{"metric": metric, **asdict(definition_of(metric, manifest))} for metric in metrics]
    columns = ["metric", "label", "unit", "among", "window", "higher_is_better"]
    return pd.DataFrame(rows, columns=columns)


def within_bounds(summary: pd.DataFrame, manifest: Mapping[str, Any]) -> pd.DataFrame:
    """Cut each interval at its metric's bounds. No mean lies beyond them, so coverage stands."""
    bounds = {each: definition_of(each, manifest).bounds for each in summary["metric"].unique()}
    least, most = (summary["metric"].map(lambda m, i=i: bounds[m][i]).astype(float) for i in (0, 1))
    return summary.assign(**{end: summary[end].clip(least, most) for end in ("ci_low", "ci_high")})
