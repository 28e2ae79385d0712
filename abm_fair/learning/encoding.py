"""The shapes that a decision declares, as Gymnasium's spaces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from abm_fair.engine import Allocation, Decision, Number, Numbers, OneOf, Shape, YesNo
from abm_fair.errors import InputError, unknown

MOST_LISTED = 10_000
"""Up to this many allocations are numbered. Past it, an action names a place for each unit."""


@dataclass(frozen=True)
class _Code:
    """A space, and the ways from a shape's values into it and back."""

    space: Space[Any]
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


@dataclass(frozen=True)
class Role:
    """The part that a learning agent plays: which decision, seeing what, choosing among what."""

    decision: str | None
    sees: Sequence[str] | None
    action: Shape | None
    oracle: bool

    def covers(self, decision: Decision) -> bool:
        return decision.name == self.decision if self.decision else decision.first


class Encoding:
    """Turns one decision's views into observations, and actions into its answers."""

    def __init__(self, decision: Decision, role: Role) -> None:
        self._name, self._shape = decision.name, role.action or decision.action
        self._declared = decision.action
        action = _code(self._shape, np.float64)
        if action is None:
            raise InputError(
                f"The answer to {self._name!r} has no space. Give a shape, as in action=OneOf(...)."
            )
        self._action, self._fields = action, _fields(decision, role)
        self.action_space = action.space
        self.observation_space = spaces.Dict([(k, code.space) for k, code in self._fields.items()])
        self.layout = {
            name: getattr(code.space, "n", code.space.shape)
            for name, code in [*self._fields.items(), ("the action", action)]
        }
        """The size of each field and of the action, which is what a trained agent relies on."""

    def require(self, layout: dict[str, Any], source: str) -> None:
        """Refuse a layout that differs from this one. `source` says whose it is."""
        for name in self.layout | layout:
            if (ours := self.layout.get(name)) != (theirs := layout.get(name)):
                raise InputError(
                    f"The size of {name} is {ours} here, but {source} {theirs}. "
                    "Use a scenario and settings that keep it the same."
                )

    def observation(self, view: Any) -> dict[str, Any]:
        return {name: code.encode(getattr(view, name)) for name, code in self._fields.items()}

    def answer(self, action: Any) -> Any:
        try:
            return self._declared.check(self._shape.check(self._action.decode(action)))
        except (IndexError, TypeError, ValueError) as wanted:
            raise InputError(
                f"The action {action!r} is no answer to {self._name!r} from {self.action_space}: "
                f"it must give {wanted}."
            ) from None

    def action(self, answer: Any) -> Any:
        try:
            return self._action.encode(self._shape.check(answer))
        except ValueError as wanted:
            raise InputError(f"No action gives the answer {answer!r}, only {wanted}.") from None


def _fields(decision: Decision, role: Role) -> dict[str, _Code]:
    shapes = decision.sees | decision.hides if role.oracle else decision.sees
    codes = {name: code for name in shapes if (code := _code(shapes[name], np.float32))}
    for name in role.sees or ():
        if name in decision.hides and not role.oracle:
            raise InputError(f"{name!r} is hidden truth. If that is meant, add oracle=True.")
        if name not in codes:
            raise unknown(f"field with a space in {decision.name!r}:", name, codes)
    if not codes:
        raise InputError(f"The decision {decision.name!r} shows no field that has a space.")
    return {name: codes[name] for name in role.sees or codes}


def _code(shape: Shape, dtype: Any) -> _Code | None:
    """Return None for a shape, such as a `Record`, that no space can hold."""
    array = partial(np.array, dtype=dtype, ndmin=1)
    match shape:
        case YesNo():
            return _listed([False, True])
        case OneOf(options):
            return _listed(list(options))
        case Number(low, high):
            return _Code(spaces.Box(low, high, (1,), dtype), array, lambda a: array(a).item())
        case Numbers(None, low, high):
            return _Code(
                spaces.Sequence(spaces.Box(low, high, (), dtype), stack=True), array, array
            )
        case Numbers(size, low, high):
            return _Code(spaces.Box(low, high, np.empty(size or 0).shape, dtype), array, array)
        case Allocation(units, places) if comb(units + places - 1, units) <= MOST_LISTED:
            return _listed(_allocations(units, places), list)
        case Allocation(units, places):
            return _Code(
                spaces.MultiDiscrete([places] * units),
                partial(np.repeat, np.arange(places)),
                partial(np.bincount, minlength=places),
            )
    return None


def _listed(options: list[Any], plain: Callable[[Any], Any] = lambda value: value) -> _Code:
    space: Space[Any] = spaces.Discrete(len(options))

    def decode(action: Any) -> Any:
        if not 0 <= action < len(options) or action != int(action):
            raise ValueError(f"a whole number from 0 to {len(options) - 1}")
        return plain(options[int(action)])

    return _Code(space, lambda value: np.int64(options.index(plain(value))), decode)


@lru_cache(maxsize=8)
def _allocations(units: int, places: int) -> list[list[int]]:
    """List every allocation, from all units at the first place to all at the last."""
    choices = combinations_with_replacement(range(places), units)
    return [np.bincount(np.array(each, int), minlength=places).tolist() for each in choices]
