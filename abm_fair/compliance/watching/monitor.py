"""Watching which fields are read. This guards against mistakes, and is no sandbox."""

import warnings
from collections.abc import Iterable
from typing import Any

import pandas as pd

from abm_fair.compliance.fields.mapping import matches, samples
from abm_fair.compliance.ledger import entries
from abm_fair.compliance.rules import Rule, Rulebook, Rules
from abm_fair.compliance.verdicts import Verdict, alert, verdict_table
from abm_fair.compliance.watching.frames import WatchedFrame
from abm_fair.errors import InputError


class ViolationError(Exception):
    """A forbidden field was about to be read, under rules that block."""


class ViolationWarning(UserWarning):
    """A forbidden field was read, under rules that warn."""


class Monitor:
    """Hands out a table as `data`, and notes each field that is read from it.

    `data_name` and `model_name` say, for a ledger, what the table is and what reads it.
    """

    def __init__(
        self, rules: Rules, data: pd.DataFrame, *, data_name: str = "", model_name: str = ""
    ) -> None:
        if not isinstance(data, pd.DataFrame):
            raise InputError(f"A monitor takes rules and a DataFrame, not a {type(data).__name__}.")
        self._book, self._original = Rulebook.of(rules), data.copy(deep=False)
        self._data_name, self._model_name = data_name, model_name
        self._attributes = {f: m.attribute for f, m in matches(self._book, samples(data)).items()}
        self._verdicts: list[Verdict] = []
        self.accessed: set[str] = set()
        """The fields that were read."""
        self.data: Any = WatchedFrame(data, self)
        """The table, to use in place of the original."""

    @property
    def verdicts(self) -> pd.DataFrame:
        """A violation for each rule and forbidden field that was read or blocked."""
        return verdict_table(self._verdicts)

    @property
    def violated(self) -> bool:
        """Whether a forbidden field was read or blocked."""
        return bool(self._verdicts)

    @property
    def unreviewed(self) -> set[str]:
        """The fields that were read and that nothing identifies. They may still be proxies."""
        return self.accessed - self._attributes.keys()

    def _record(self) -> dict[str, Any]:
        data = {"name": self._data_name, "sha256": entries.digest(self._original)}
        model = {"name": self._model_name}
        return entries.record(self._book.fingerprint, data, model, self.accessed, self._verdicts)

    def _bans(self, columns: Iterable[Any]) -> list[tuple[str, Rule]]:
        return [
            (field, rule)
            for field in map(str, columns)
            for rule in self._book.bans(field, self._attributes.get(field))
        ]

    def _read(self, columns: Iterable[Any]) -> None:
        for field, rule in self._bans(columns):
            message = alert(field, self._attributes[field], rule)
            verdict = Verdict(rule.id, "access", field, "violation", message)
            if new := verdict not in self._verdicts:
                self._verdicts.append(verdict)
            if self._book.on_access == "block":
                raise ViolationError(message)
            if new:
                warnings.warn(message, ViolationWarning, stacklevel=3)
        self.accessed.update(map(str, columns))
