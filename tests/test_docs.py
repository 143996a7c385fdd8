"""The manual's examples run, each page's in order, and its links lead somewhere."""

import json
import linecache
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from workbench.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = sorted((ROOT / "notebooks").glob("*.ipynb"))
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^workbench ((?:run|test) .*)", re.MULTILINE)
FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)


def name(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    text = page.read_text("utf-8")
    if page.suffix != ".ipynb":
        return text
    cells = json.loads(text)["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def links(page):
    """Each link within the project, as a file and an anchor, which may be empty."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", text_of(page)))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors(page):
    """The names that GitHub gives to the headings, numbers for repeated ones aside."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(text_of(p))], ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # As in a notebook, whose `__main__` has no file.
    monkeypatch.delattr("__main__.__file__", raising=False)
    names = {"__name__": "__main__"}
    for number, example in enumerate(EXAMPLE.findall(text_of(page))):
        # As in a notebook, a function's source can be found.
        cell = f"{page}#{number}"
        monkeypatch.setitem(linecache.cache, cell, (0, None, example.splitlines(True), cell))
        exec(compile(example, cell, "exec"), names)
    # A page's commands work on the files that its Python wrote.
    for command in COMMAND.findall(text_of(page)):
        result = CliRunner().invoke(app, shlex.split(command))
        assert result.exit_code == 0, f"{command}\n{result.output}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", *TUTORIALS], ids=name)
def test_links_lead_to_files_and_headings(page):
    broken = [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]

    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(ROOT / "README.md")} == set()


def test_the_tour_leads_to_every_tutorial():
    tour = ROOT / "notebooks/tour.ipynb"

    assert set(TUTORIALS) - {file for file, _ in links(tour)} == {tour}


def options_by_command():
    return {
        command_name: {option for parameter in command.params for option in parameter.opts}
        for command_name, command in get_command(app).commands.items()
    }


def test_shell_examples_use_real_commands_and_options():
    text = "\n".join(text_of(page) for page in [*PAGES, *TUTORIALS])
    lines = re.findall(r"(?:^|`|\$ )workbench ([a-z][^`\n]*)", text, re.MULTILINE)
    real = options_by_command()

    unknown = [
        (command, word)
        for command, *words in (shlex.split(line, comments=True) for line in lines)
        for word in [command, *words]
        if command not in real or (word.startswith("-") and word not in real[command])
    ]

    assert lines
    assert unknown == []


def test_the_reference_names_every_option_of_the_command_line():
    named = set(re.findall(r"--[a-z][a-z-]*", text_of(ROOT / "docs/reference/cli.md")))
    real = set().union(*options_by_command().values())

    assert {option for option in real if option.startswith("--")} == named
