"""A record pipeline's fixtures as a notebook that `pytest --nbval` checks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from workbench.io.files.paths import seen_from
from workbench.io.staging import write_file
from workbench.records.fixtures import FixtureReport

_FORMAT_VERSION = 1
_INTRODUCTION = """\
# Fixtures

Each case is a raw row and the record that it should become. Nothing is fetched.

`pytest --nbval` runs this notebook as a test. After adding or accepting a case, write it again \
with `workbench test --notebook`."""
_IMPORTS = """\
from IPython.utils.capture import capture_output

from workbench.records.fixtures import run_fixtures
from workbench.records.loading import load_pipelines"""


@dataclass(frozen=True)
class Tested:
    report: FixtureReport
    file: Path | None
    """What to load; `None` if an entry point registers the pipeline."""

    @property
    def domain(self) -> str:
        return self.report.ref.partition("@")[0]


def write_notebook(tested: Sequence[Tested], path: Path) -> None:
    """Write the notebook with its outputs. It replaces only one of ours that nobody has edited."""
    if path.suffix != ".ipynb":
        raise ValueError(f"A notebook's name ends in .ipynb, and {path} does not.")
    if not tested:
        raise ValueError("No pipeline has fixtures, so the notebook would test nothing.")
    path = path.expanduser().resolve()
    if path.exists() and not _is_ours(path):
        raise FileExistsError(
            f"{path} was not written by `workbench test`, or has been edited since. "
            "Delete it, or give the notebook another name."
        )
    cells = [_text(_INTRODUCTION), _code(_IMPORTS)]
    for one in tested:
        one.report.raise_for_failures()
        cells += _section(one, path.parent)
    notebook = {
        "cells": _numbered(cells),
        "metadata": {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "workbench": {"format": _FORMAT_VERSION, "sources": _digest(cells)},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    text = json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False)
    write_file(path, f"{text}\n".encode())


def _section(tested: Tested, folder: Path) -> list[dict[str, Any]]:
    pipeline = repr(tested.domain)
    if tested.file:
        # Jupyter and nbval both start the kernel in the notebook's folder.
        relative = seen_from(folder, tested.file.resolve())
        pipeline = f"load_pipelines({relative!r})[{pipeline}]"
    source = (
        "with capture_output():  # What a transform prints is not under test.\n"
        f"    pipeline = {pipeline}\n"
        "    report = run_fixtures(pipeline)\n"
        "report.raise_for_failures()\n"
        "print(report.summary)"
    )
    cases = tested.report.cases
    return [
        _text(f"## `{tested.report.ref}`"),
        _code(source, f"{len(cases):,} passed\n"),
        *(_code(f'print(report[{case.label!r}].actual, end="")', case.actual) for case in cases),
    ]


def _text(source: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "metadata": {}, "source": source.splitlines(keepends=True)}


def _code(source: str, printed: str | None = None) -> dict[str, Any]:
    lines = (printed or "").splitlines(keepends=True)
    outputs = [{"output_type": "stream", "name": "stdout", "text": lines}] if lines else []
    return {**_text(source), "cell_type": "code", "outputs": outputs}


def _numbered(cells: list[dict[str, Any]]) -> list[dict[str, Any]]:
    # nbval does not compare the outputs of a cell that has no execution count.
    code = (cell for cell in cells if cell["cell_type"] == "code")
    for number, cell in enumerate(code, 1):
        cell["execution_count"] = number
    return [{**cell, "id": f"cell-{index}"} for index, cell in enumerate(cells)]


def _digest(cells: list[dict[str, Any]]) -> str:
    """Of what a person could have typed. Running a notebook may add an empty cell at its end."""
    sources = [text for cell in cells if (text := "".join(cell["source"]))]
    return sha256(json.dumps(sources).encode()).hexdigest()


def _is_ours(path: Path) -> bool:
    try:
        notebook = json.loads(path.read_bytes())
        mark = {"format": _FORMAT_VERSION, "sources": _digest(notebook["cells"])}
        return bool(notebook["metadata"]["workbench"] == mark)
    except (OSError, ValueError, KeyError, TypeError):
        return False
