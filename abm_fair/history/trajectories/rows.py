"""Tables with a row for an individual: grouping them, and picking one by a rule."""

from collections.abc import Iterator, Sequence

import pandas as pd

from abm_fair.errors import InputError, unknown
from abm_fair.history.record import History

Names = str | Sequence[str]

LEFT = "left"
_RULES = {"lowest": 0.0, "median": 0.5, "highest": 1.0}


def pick(
    history: History, table: pd.DataFrame, column: str, rule: str, *, by: str | None = None
) -> pd.DataFrame:
    """Return each group's row of `table` with the lowest, median or highest value of a column.

    `table` has an ``agent`` column, as all these functions give. The median of an even number is
    the lower one, and ties go to the first name. The column ``picked_as`` states the rule.
    """
    if rule not in _RULES:
        raise unknown("rule", rule, _RULES)
    if column not in table:
        raise unknown("column", column, table)
    picked = []
    for group, rows in groups(history, table.dropna(subset=column), by):
        if len(rows):
            value = rows[column].quantile(_RULES[rule], interpolation="lower")
            tied = rows[rows[column] == value].astype({"agent": "str"}).sort_values("agent")
            why = f"{rule} {column} among {len(rows):,} rows, first by name of {len(tied):,}"
            picked.append(tied.head(1).assign(picked_as=why).set_axis([group]))
    return pd.concat(picked or [table.head(0).assign(picked_as="")]).rename_axis("group")


def groups(
    history: History, rows: pd.DataFrame, by: str | None
) -> Iterator[tuple[str, pd.DataFrame]]:
    if by is not None and by not in history.agents:
        raise unknown("attribute", by, history.agents.columns[1:])
    yield "all", rows
    if by is not None:
        labels = history.agents.set_index("agent", drop=False)[by].astype("str").fillna("unknown")
        yield from rows.groupby(rows["agent"].map(labels).astype("str").array)


def require(history: History, events: Names = ()) -> None:
    """Refuse events of which none ever happened, as that is what a misspelling looks like."""
    if not isinstance(history, History):
        raise InputError(
            f"Give one history, as in results.history(), not {type(history).__name__}."
        )
    if (names := listed(events)) and history.happened(*names).empty:
        raise unknown("event", names[0], history.events["event"].unique())


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def differs(column: pd.Series) -> pd.Series:
    return column != column.shift()
