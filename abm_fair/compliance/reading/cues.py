"""The patterns of cues.toml, which says what each is for."""

import re
import tomllib
from pathlib import Path
from string import Template


def _compiled() -> dict[str, re.Pattern[str]]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    earlier: dict[str, str] = {}
    cues = {}
    for table, edge in [("words", r"\b"), ("text", "")]:
        for name, lines in tables[table].items():
            alternatives = "|".join(re.sub(r"\n +", "", lines).splitlines())
            earlier[name] = f"(?:{Template(alternatives).safe_substitute(earlier)})"
            cues[name] = re.compile(edge + earlier[name] + edge)
    return cues


CUES = _compiled()
