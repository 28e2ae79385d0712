"""Watching which fields are read. This guards against mistakes, and is no sandbox."""

import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from abm_fair.compliance import verdicts
from abm_fair.compliance.fields.mapping import matches, samples
from abm_fair.compliance.rules import Rule, Rulebook, Rules
from abm_fair.compliance.verdicts import Verdict

_ABOUT = {"columns", "index", "dtypes", "shape", "size", "ndim", "empty", "axes", "keys"}
"""What a table tells without showing a value."""
_NARROWING = {"drop", "head", "tail", "copy", "filter", "select_dtypes", "take", "sample"}
"""Methods that only leave out rows or columns."""


class ViolationError(Exception):
    """A forbidden field was about to be read, under rules that block."""


class ViolationWarning(UserWarning):
    """A forbidden field was read, under rules that warn."""


def alert(field: str, attribute: str, rule: Rule) -> str:
    unless = f" The exception is for a person to judge: {rule.exception}." * rule.has_exception
    return f"The field {field!r} records {attribute}. Its use is forbidden by {rule.cited}.{unless}"


class Monitor:
    """Hands out a table as `data`, and notes each field that is read from it.

    `model` and `name` say, for a ledger, what reads the table and what the table is.
    """

    def __init__(
        self, data: pd.DataFrame, rules: Rules, *, model: str = "", name: str = ""
    ) -> None:
        self._book, self._model = Rulebook.of(rules), model
        self._source = {"name": name, "sha256": verdicts.fingerprint_of(data)}
        self._attributes = {f: m.attribute for f, m in matches(self._book, samples(data)).items()}
        self.accessed: set[str] = set()
        self.verdicts: list[Verdict] = []
        """A violation for each rule and forbidden field that was read or blocked."""
        self.data: Any = _WatchedFrame(data, self)

    @property
    def unreviewed(self) -> list[str]:
        """The fields that were read and that nothing identifies. They may still be proxies."""
        return sorted(self.accessed - self._attributes.keys())

    def record(self) -> dict[str, Any]:
        model = {"name": self._model}
        return verdicts.record(
            self._book.fingerprint, self._source, model, self.accessed, self.verdicts
        )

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
            if new := verdict not in self.verdicts:
                self.verdicts.append(verdict)
            if self._book.on_access == "block":
                raise ViolationError(message)
            if new:
                warnings.warn(message, ViolationWarning, stacklevel=3)
        self.accessed.update(map(str, columns))


class _WatchedFrame:
    """Stands in for a table. Whatever does more than pick rows or columns reads all of it."""

    def __init__(self, frame: pd.DataFrame, monitor: Monitor) -> None:
        self._frame, self._monitor = frame, monitor

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._frame, name):
            raise AttributeError(f"The watched table has no attribute {name!r}.")
        if name in ("loc", "iloc", "at", "iat"):
            return _WatchedIndexer(self, name)
        if name in _NARROWING:
            return lambda *given, **named: self._narrowed(
                getattr(self._frame, name)(*given, **named)
            )
        if name == "get":
            return lambda key, default=None: self[key] if key in self._frame else default
        if name not in _ABOUT:
            self._monitor._read(self._frame if hasattr(pd.DataFrame, name) else [name])
        return getattr(self._frame, name)

    def __getitem__(self, key: Any) -> Any:
        picked = self._frame[key]
        if (
            isinstance(key, slice)
            or pd.api.types.infer_dtype(key if hasattr(key, "__len__") else []) == "boolean"
        ):
            return self._narrowed(picked)
        self._monitor._read(picked if picked.ndim == 2 else [picked.name])
        return picked

    def __setitem__(self, key: Any, value: Any) -> None:
        self._frame[key] = value

    def __len__(self) -> int:
        return len(self._frame)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._frame)

    def __repr__(self) -> str:
        return f"<watched table: {len(self):,} rows of {', '.join(map(str, self))}>"

    def _narrowed(self, frame: pd.DataFrame | None) -> Any:
        """Keep watching, unless nothing forbidden is left: then all the rest counts as read."""
        if frame is None:
            return None
        if self._monitor._bans(frame):
            return _WatchedFrame(frame, self._monitor)
        self._monitor._read(frame)
        return frame


def _reading_all(name: str) -> Callable[..., Any]:
    def method(watched: _WatchedFrame, *given: Any, **named: Any) -> Any:
        watched._monitor._read(watched._frame)
        return getattr(watched._frame, name)(*given, **named)

    return method


for _name in "array add radd sub rsub mul rmul truediv matmul eq ne lt le gt ge".split():  # noqa: SIM905
    setattr(_WatchedFrame, f"__{_name}__", _reading_all(f"__{_name}__"))


class _WatchedIndexer:
    def __init__(self, watched: _WatchedFrame, name: str) -> None:
        self._watched, self._name = watched, name

    def __getitem__(self, key: Any) -> Any:
        frame = self._watched._frame
        picked, columns = getattr(frame, self._name)[key], frame.columns
        if isinstance(key, tuple) and len(key) == 2:
            names = frame.columns.to_series()
            chosen = (names.iloc if self._name[0] == "i" else names.loc)[key[1]]
            columns = list(chosen) if isinstance(chosen, pd.Series) else [chosen]
        if isinstance(picked, pd.DataFrame) and len(columns) == frame.shape[1]:
            return self._watched._narrowed(picked)
        self._watched._monitor._read(columns)
        return picked

    def __setitem__(self, key: Any, value: Any) -> None:
        getattr(self._watched._frame, self._name)[key] = value


def watched_view(view: Any, on_read: Callable[[str], None]) -> type:
    """Return a subclass of a decision's view that reports each field as it is read."""
    names = view._fields

    def field(place: int) -> property:
        def read(self: Any) -> Any:
            on_read(names[place])
            return tuple.__getitem__(self, place)

        return property(read)

    def pick(self: Any, key: Any) -> Any:
        for name in names[key] if isinstance(key, slice) else [names[operator.index(key)]]:
            on_read(name)
        return tuple.__getitem__(self, key)

    def unpack(self: Any) -> Iterator[Any]:
        return iter(self[:])

    members: Mapping[str, Any] = {name: field(place) for place, name in enumerate(names)}
    return type(
        "View", (view,), {**members, "__getitem__": pick, "__iter__": unpack, "__slots__": ()}
    )
