"""The manual is run: each page's commands and programs, in order, in an empty folder.

A block whose first line is ``# NAME.ext`` is saved as that file. Blocks marked ``console`` are
slow or need the reader's own files, so their commands are only parsed.
"""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from abm_fair.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def runs(page):
    return any(language in ("sh", "python") for language, _ in blocks(page))


@pytest.mark.parametrize("page", list(filter(runs, PAGES)), ids=lambda page: page.name)
def test_the_page_runs(page, cli, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("scenarios").symlink_to(ROOT / "scenarios")
    if any("data/" in text for language, text in blocks(page) if language != "console"):
        Path("data").symlink_to(request.getfixturevalue("shared") / "data")
    names = {"__name__": "manual"}
    for language, text in blocks(page):
        if file := re.match(r"# ([\w-]+\.\w+)\n", text):
            Path(file[1]).write_text(text[file.end() :], encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                follow(line, cli)


def follow(line, cli):
    if not (words := shlex.split(line, comments=True)):
        return
    assert words[0] == "abm-fair", line
    target = words[-1] if words[-2] == ">" else None
    result = cli(shlex.join(words[1:-2] if target else words[1:]))
    assert result.status == (1 if line.endswith("# exits 1") else 0), (line, result.err)
    if target:
        Path(target).write_text(result.out, encoding="utf-8")


def test_commands_that_are_not_run_have_real_flags():
    texts = [text for page in PAGES for language, text in blocks(page) if language == "console"]
    lines = "".join(texts).replace("\\\n", " ").splitlines()
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("abm-fair")
    ]
    for words in commands:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)
    assert len(commands) > 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, _, anchor in (
        link.partition("#")
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text(encoding="utf-8"))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
