"""What a scenario's code says about itself: docstrings, policies' options and settings."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from abm_fair.experiments.policies import options_of
from abm_fair.settings import Settings


def paragraphs(thing: Any) -> list[str]:
    """Return the paragraphs of a class's or function's own docstring, each on one line."""
    return [" ".join(text.split()) for text in (thing.__doc__ or "").split("\n\n") if text.strip()]


def usage(name: str, policy: Any) -> str:
    """Write a policy as it is named in a command, with the defaults of its options."""
    options = [
        "NAME=..."
        if p.kind is p.VAR_KEYWORD
        else f"{key}={'...' if p.default is p.empty else p.default}"
        for key, p in options_of(policy).items()
    ]
    return f"{name}:{','.join(options)}" if options else name


def setting_rows(tables: Mapping[str, Settings], path: str = "") -> Iterator[tuple[str, str, str]]:
    """Yield the key, value and meaning of each setting of some tables of one kind.

    Such tables, as districts are, share a row for each setting that any of them sets.
    """
    for name, field in type(next(iter(tables.values()))).model_fields.items():
        values = {label: getattr(table, name) for label, table in tables.items()}
        values = {label: value for label, value in values.items() if value not in (None, [], {})}
        inner = {
            f"{label} {key}".strip(): table
            for label, value in values.items()
            for key, table in _tables(value)
        }
        if inner:
            yield from setting_rows(inner, f"{path}{name}.{'' if '' in inner else '*.'}")
        elif values:
            texts = {label: _text(value) for label, value in values.items()}
            shown = "; ".join(f"{label}: {text}" for label, text in texts.items())
            if len(texts) == len(tables) and len({*texts.values()}) == 1:
                shown = texts.popitem()[1]
            yield f"`{path}{name}`", shown, field.description or ""
        elif not path:
            yield f"`{name}`", "unset", field.description or ""


def _tables(value: Any) -> list[tuple[Any, Settings]]:
    if isinstance(value, list):
        value = dict(enumerate(value))
    named = value if isinstance(value, dict) else {"": value}
    return [(key, each) for key, each in named.items() if isinstance(each, Settings)]


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, Path):
        return value.name
    return f"{value:g}" if isinstance(value, float) else str(value)
