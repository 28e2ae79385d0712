"""The extensions as a user has them: beside an installed wheel, away from the checkout."""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import import_module

import pandas as pd
import pytest

import abm_fair

EXTENSIONS = ["appeals", "own_policy", "contagion"]

COMMANDS = """
import contextlib, sys
import abm_fair, abm_fair.cli

assert "installed" in abm_fair.__file__
for line in [
    "run both.toml --set days=20 --reps 2 --jobs 2 --no-report --out both",
    "compare contagion.toml --policy random --policy centrality"
    " --reps 2 --no-report --out contagion",
    "list outbreak",
]:
    sys.argv = ["abm-fair", *line.split()]
    try:
        abm_fair.cli.main()
    except SystemExit as stop:
        assert not stop.code, line

import gymnasium, abm_fair.learning
gymnasium.make("abm_fair/outbreak-v0", reward=len).reset()
"""


@pytest.mark.parametrize("name", EXTENSIONS)
def test_an_extension_imports_only_public_names(root, name):
    for node in ast.walk(ast.parse((root / f"scenarios/{name}.py").read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("abm_fair"):
            assert {each.name for each in node.names} <= {*import_module(node.module).__all__}
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_") or node.attr == "__init__"


def test_the_extensions_run_from_a_wheel_in_two_processes(root, tmp_path):
    source, site, work = (tmp_path / name for name in ("source", "installed", "work"))
    shutil.copytree(root / "abm_fair", source / "abm_fair", ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, source)
    pip = "-m pip install --quiet --no-deps --no-build-isolation --no-index --no-compile --target"
    subprocess.run([sys.executable, *pip.split(), site, source], check=True)
    files = [{p.relative_to(top) for p in top.glob("abm_fair/**/*.*")} for top in (source, site)]
    assert {path for path in files[0] if "__pycache__" not in path.parts} <= files[1]
    shutil.copytree(root / "scenarios", work)
    own = (work / "own-policy.toml").read_text()
    (work / "both.toml").write_text(own.replace('"pipeline"', '"city.py:Appeals"'))
    (work / "city.py").write_text("from appeals import Appeals")
    shutil.copy(work / "contagion.py", site / "outbreaks.py")
    (package := site / "outbreaks-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: outbreaks\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[abm_fair.scenarios]\noutbreak=outbreaks:Contagion")

    # With -S, the checkout's editable install is not on the path.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", "-c", COMMANDS]
    subprocess.run(command, cwd=work, env=os.environ | {"PYTHONPATH": path}, check=True)

    expected = {"both": {"cases_appealed", "done_in_two_weeks"}, "contagion": {"steps_ill"}}
    for folder, metrics in expected.items():
        outside, here = abm_fair.load(work / folder), abm_fair.repeat(work / folder)
        assert metrics <= {*outside.metrics.query("value > 0")["metric"]}
        pd.testing.assert_frame_equal(outside.metrics, here.metrics)
