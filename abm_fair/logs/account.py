"""The account of a log's rows: each is used, or set aside for one stated reason."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from abm_fair.errors import InputError

USED, SET_ASIDE, NOTED = "used", "set aside", "noted"


class Account:
    def __init__(self, rows: pd.Index) -> None:
        self._entries: list[tuple[str, str, pd.Index]] = []
        self._left = np.zeros(rows.max() + 1 if len(rows) else 0, bool)
        self._left[rows] = True

    def left(self, rows: pd.Index) -> pd.Series:
        """Tell which of these rows have not been set aside."""
        return pd.Series(self._left[rows], rows)

    def set_aside(self, marked: pd.Series, reason: str) -> None:
        """Set aside those of the marked rows that are left. The first reason given stands."""
        self._left[self._enter(marked, SET_ASIDE, reason)] = False

    def note(self, marked: pd.Series, remark: str) -> None:
        """Count rows that are odd in some way, and are not set aside for it."""
        self._enter(marked, NOTED, remark)

    def use(self, marked: pd.Series, reason: str) -> None:
        self._enter(marked, USED, reason)

    def require_some(self, name: str, hints: Sequence[str] = ()) -> None:
        if not self._left.any():
            aside = [(why, len(rows)) for fate, why, rows in self._entries if fate == SET_ASIDE]
            reasons = "; ".join(f"{why} ({size:,})" for why, size in aside) or "it has no data rows"
            raise InputError(" ".join([f"No row of {name} is left to use: {reasons}.", *hints]))

    def reasons(self) -> pd.Series:
        """Return, by row, why each was set aside."""
        aside = [pd.Series(why, rows) for fate, why, rows in self._entries if fate == SET_ASIDE]
        return pd.concat(aside) if aside else pd.Series(dtype="str")

    def table(self, groups: pd.Series) -> pd.DataFrame:
        """Return ``fate, reason, group, rows``, given each row's group."""
        parts = []
        for fate, reason, rows in self._entries:
            sizes = groups.reindex(rows).value_counts(dropna=False, sort=False).sort_index()
            found = {"fate": fate, "reason": reason, "group": [*sizes.index], "rows": sizes.values}
            parts.append(pd.DataFrame(found)[sizes.to_numpy() > 0])
        return pd.concat(parts, ignore_index=True)

    def _enter(self, marked: pd.Series, fate: str, reason: str) -> pd.Index:
        rows = marked.index[marked.to_numpy() & self._left[marked.index]]
        if len(rows):
            self._entries.append((fate, reason, rows))
        return rows
