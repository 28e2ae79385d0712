"""How unequal a clause lets outcomes be."""

import re
from typing import Any

from abm_fair.compliance.reading.cues import CUES

_FRACTIONS = {
    r"four.fifths?|vier funftel|eighty per ?cent": 0.8,
    r"nine.tenths|ninety per ?cent": 0.9,
    r"three.(?:quarters|fourths)|seventy.five per ?cent": 0.75,
    r"two.thirds": 2 / 3,
    r"(?:than|least|below) (?:one.)?half": 0.5,
}
_NUMBER = re.compile(
    r"\b((?:\d|(?<=within )|(?<=more than ))\d(?:\.\d+)?) ?(?:%|per ?cent|prozent)(?!age|punkt)"
    r"|(?<![\d.])(0?[.,]\d+)|\b(\d)/(\d+)\b"
)


def standard(text: str) -> dict[str, Any]:
    """Return what a clause about disparity compares, and how unequal that may be."""
    points = re.search(r"(?<![\d.])(\d\d?(?:\.\d+)?) ?(?:percentage points?|prozentpunkt)", text)
    return {
        "threshold": _threshold(text),
        "tolerance": points and float(points[1]) / 100,
        "compares": "errors" if CUES["errors"].search(text) else None,
    }


def _threshold(text: str) -> float | None:
    """Return the least ratio that a clause states. "Within 10%" is a ratio of 0.9."""
    for pattern, ratio in _FRACTIONS.items():
        if re.search(pattern, text):
            return ratio
    for percent, decimal, top, bottom in _NUMBER.findall(text):
        if percent:
            ratio = float(percent) / 100
            ratio = max(ratio, 1 - ratio)
        else:
            ratio = float(decimal.replace(",", ".")) if decimal else int(top) / (int(bottom) or 1)
        if 0.5 <= ratio <= 1:
            return round(ratio, 6)
    return None
