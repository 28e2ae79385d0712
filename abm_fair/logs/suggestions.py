"""A first look at a log whose stages have not been named."""

import re
import shlex
from pathlib import Path

import pandas as pd

from abm_fair.logs.dates import ORDERS, is_placeholder, read_dates
from abm_fair.logs.options import LogOptions
from abm_fair.logs.tables import read_table

_SAMPLE = 20_000
_ROLES = {
    "id": r"(?i:case.?id|incident.*id|^case$|^id$)",
    "activity": r"(?i)activity|^event$|^concept:name$",
    "group": r"(?i)boro|district|ward|protected|gender|sex|race|group$|^age$",
    "area": r"(?i)tract|geoid|zip|postcode|area",
    "risk": r"(?i)risk",
}


def suggest(path: Path, options: LogOptions) -> str:
    """Return a message that lists the likely columns, and a command to start from."""
    cells = read_table(path, None).cells.head(_SAMPLE)
    dates = pd.DataFrame({name: _dates(text) for name, text in cells.items()})
    dates = dates.dropna(axis=1, how="all")
    likely = _likely(cells.drop(columns=dates.columns).nunique())
    chosen = {role: getattr(options, role) or next(iter(likely[role]), None) for role in likely}
    lines = [f"Name at least two stages of {path.name}, in order, with --stage NAME=COLUMN."]
    for role, names in {"dates": list(dates), **likely}.items():
        lines += [f"  Likely {role}: {', '.join(names[:12])}"] if names else []
    stages = sorted(
        dates, key=lambda name: (-round(dates[name].notna().mean(), 1), dates[name].mean())
    )
    case, activity = cells.get(chosen["id"]), cells.get(chosen.pop("activity"))
    if stages and case is not None and activity is not None and case.duplicated().mean() > 0.3:
        chosen |= {"activity": activity.name, "time": options.time or stages[0]}
        stages = _activities(case, activity, dates.get(chosen["time"], dates[stages[0]]))
        lines.append(f"  Activities, for --stage NAME=ACTIVITY: {', '.join(stages[:30])}")
    if len(stages) < 2:
        return "\n".join([*lines, "It needs a column of dates for each, or a row for each event."])
    words = ["abm-fair", "audit", str(path)]
    for source in stages[:3]:
        words += ["--stage", f"{_stage_name(source)}={source}"]
    del chosen["risk"]
    words += [word for role, name in chosen.items() if name for word in (f"--{role}", name)]
    lines.append("A command to start from (fit takes the same options):")
    return "\n".join([*lines, f"  {shlex.join(words)} --out audit"])


def _likely(sizes: pd.Series) -> dict[str, list[str]]:
    """Return the columns for each role, by their names and their numbers of distinct values."""
    named = {
        role: [name for name in sizes.index[sizes > 1] if re.search(pattern, name)]
        for role, pattern in _ROLES.items()
    }
    groups = [name for name in named["group"] if sizes[name] <= 100]
    return named | {"group": list(dict.fromkeys([*groups, *sizes.index[sizes.between(2, 12)]]))}


def _stage_name(source: str) -> str:
    """Turn ``SRCreatedDate`` into ``sr_created``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", source).lower()
    name = "_".join(word for word in re.findall(r"[^\W_]+", spaced) if word != "date")
    return f"{name}_stage" if name in ("", "declined", "dropped") else name


def _dates(text: pd.Series) -> pd.Series:
    """Return a column's dates if nearly all of its cells are written as dates, or else none."""
    text = text.where(text.str.contains(r"\d[-/. ]\w+[-/., ]+\d"))
    found = max((read_dates(text)[order] for order in ORDERS), key=pd.Series.count)
    return found.where(~is_placeholder(found) & (found.count() >= 0.9 * text.count()))


def _activities(case: pd.Series, activity: pd.Series, times: pd.Series) -> list[str]:
    """Return the activities in order of how many cases have them, then of how early."""
    rows = pd.DataFrame({"case": case, "since": times - times.groupby(case).transform("min")})
    found = rows.groupby(activity).agg(cases=("case", "nunique"), since=("since", "median"))
    return list(found.sort_values(["cases", "since"], ascending=[False, True]).index)
