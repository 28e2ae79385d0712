import gc
import shlex
import sys
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import duckdb
import pytest
from hypothesis import settings

from abm_fair.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

gc.set_threshold(50_000)  # As the command does.

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference values, which is kept beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is not here")
    return folder


@pytest.fixture(autouse=True, scope="session")
def one_database():
    """Starting DuckDB takes longer than reading a test's log. Tests in new processes start it."""
    with duckdb.connect() as database, patch("duckdb.connect", lambda **_: database.cursor()):
        yield


class Exit(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run abm-fair in this process, given a command line or its words."""

    def run(*words):
        words = shlex.split(words[0]) if len(words) == 1 else map(str, words)
        monkeypatch.setattr(sys, "argv", ["abm-fair", *words])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Exit(stop.value.code or 0, *capsys.readouterr())

    return run
