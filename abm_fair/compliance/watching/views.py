"""A decision's view that tells which of its fields a policy reads."""

import operator
from collections.abc import Callable
from typing import Any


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

    members = {
        **{name: field(place) for place, name in enumerate(names)},
        "__getitem__": pick,
        "__iter__": lambda self: iter(self[:]),
        "__hash__": lambda self: hash(self[:]),
        "__slots__": (),
    }
    return type("View", (view,), members)
