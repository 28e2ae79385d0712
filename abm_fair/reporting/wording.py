"""Numbers as a reader wants them, in the report and in the terminal alike."""

import math
from typing import Any

import pandas as pd


def number(value: float) -> str:
    """Write three significant digits, or a whole number with commas where that is more."""
    if math.isnan(value):
        return "n/a"
    if abs(value) >= 100 or value == int(value):
        return f"{value + 0.0:,.0f}"
    return f"{value:.{min(6, 2 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float) -> str:
    if math.isnan(share):
        return "n/a"
    return f"{share:.0%}" if share in (0, 1) or 0.0995 <= abs(share) < 0.995 else f"{share:.1%}"


def with_interval(row: Any, write: Any = number) -> str:
    """Write a row's ``estimate``, then ``(ci_low to ci_high)`` where it has an interval."""
    if math.isnan(row.ci_low) or write(row.ci_low) == write(row.ci_high):
        return write(row.estimate)
    return f"{write(row.estimate)} ({write(row.ci_low)} to {write(row.ci_high)})"


def cell(value: Any) -> str:
    """Write any value of a table."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if pd.api.types.is_number(value) and not pd.api.types.is_bool(value):
        return number(value)
    return str(value)


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def spoken(name: str) -> str:
    """Turn an identifier, such as ``work_order``, into words."""
    return name.replace("_", " ")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def group(name: str) -> str:
    """Name a group in a sentence, where a bare ``2`` would read as a number."""
    return f"group {name}" if name[:1].isdigit() else name


def less(name: str, reference: str) -> str:
    return f"{group(name)} less {group(reference)}"


def setting(value: Any) -> str:
    """Write a setting's value as it would be typed."""
    if not cell(value):
        return "none"
    return f"{value:g}" if isinstance(value, float) else str(value)


def settings(values: pd.Series) -> str:
    return ", ".join(f"{key}={setting(value)}" for key, value in values.items())
