import linecache
import runpy
import sys
from importlib import import_module

import pytest

import abm_fair
from abm_fair.experiments.references import fingerprint


def test_a_users_file_imports_those_beside_it_and_a_change_there_is_noticed(tmp_path):
    (tmp_path / "cut_offs.py").write_text("LEAST = 99")
    (tmp_path / "rule.py").write_text(
        "from cut_offs import LEAST\ndef strict(application): return application.score >= LEAST"
    )
    options = {"settings": {"steps": 20}, "out": tmp_path / "out", "report": False}
    results = abm_fair.run("lending", f"{tmp_path}/rule.py:strict", **options)
    assert len(results.history(0).happened("declined")) == 20
    assert str(tmp_path) not in sys.path
    (tmp_path / "cut_offs.py").write_text("LEAST = 0")
    with pytest.raises(abm_fair.InputError, match="code changed"):
        abm_fair.repeat(tmp_path / "out")


WORLD = """
from abm_fair.engine import Agent, World

class Teller(Agent):
    speed = 1

class Bank(World):
    end, policies = 1, {"any": len}
    def build(self): Teller(self, "teller", speed=Teller.speed)
"""


def test_an_imported_class_is_repeated_and_an_edit_beside_it_is_noticed(tmp_path, monkeypatch):
    (file := tmp_path / "my_bank.py").write_text(WORLD)
    monkeypatch.syspath_prepend(tmp_path)
    bank, options = import_module("my_bank").Bank, {"out": tmp_path / "out", "report": False}
    abm_fair.run(bank, **options)
    assert list(abm_fair.repeat(tmp_path / "out").agents.speed) == [1]
    file.write_text(WORLD.replace("speed = 1", "speed = 2"))
    with pytest.raises(abm_fair.InputError, match="other code"):
        abm_fair.run(bank, reps=2, **options)
    del sys.modules["my_bank"]


def test_a_script_may_change_its_calls_but_not_its_classes(tmp_path, monkeypatch):
    def run(text, reps):
        call = f"abm_fair.run(Bank, reps={reps}, out={str(tmp_path / 'out')!r}, report=False)"
        (script := tmp_path / f"script{reps}.py").write_text(f"import abm_fair{text}{call}")
        runpy.run_path(str(script), run_name="__main__")

    run(WORLD, 1)
    run(WORLD, 2)
    with pytest.raises(abm_fair.InputError, match="other code"):
        run(WORLD.replace("speed = 1", "speed = 2"), 3)
    with pytest.raises(abm_fair.InputError, match="Bank was a Python object"):
        abm_fair.repeat(tmp_path / "out")


def test_an_edited_method_of_a_notebooks_class_is_noticed(monkeypatch):
    def cell(text):
        monkeypatch.setitem(linecache.cache, "<cell>", (0, None, text.splitlines(True), "<cell>"))
        exec(compile(text, "<cell>", "exec"), names := {"__name__": "__main__"})
        return fingerprint(names["Bank"])

    assert cell(WORLD) == cell(WORLD) != cell(WORLD.replace('"teller"', '"clerk"'))
