"""The parts of the user's source in which steps lie, as views and reports show them."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from workbench.engine.step_record import StepRecord
from workbench.engine.trace import Trace

_CELL_FILE = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|^<ipython-input-")


class Excerpt(NamedTuple):
    file: str
    title: str
    lines: list[tuple[int, str]]
    """Each with its number in the file."""


def steps_in_code(trace: Trace) -> Iterator[StepRecord]:
    """The steps of one run of plain code, with those in its helpers and loops."""
    for step in trace:
        if step.code:
            yield step
            if step.report.inner_trace:
                yield from steps_in_code(step.report.inner_trace)


def excerpts(trace: Trace) -> list[Excerpt]:
    """Of a cell or a script that has steps of its own, all. Otherwise, the functions that ran."""
    texts, places = dict(trace.files), dict[str, set[int]]()
    for step in steps_in_code(trace):
        texts |= step.report.inner_trace.files if step.report.inner_trace else {}
        places.setdefault(step.file or "", set()).add(step.line or 0)
    return [
        Excerpt(file, cell_title(file) or PurePath(file).name, _around(texts[file], lines))
        for file, lines in places.items()
        if file in texts
    ]


def cell_title(file: str) -> str | None:
    """What a notebook calls the cell that this file stands for, if it stands for one."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if named := shell and shell.compile.format_code_name(file):
        return " ".join(named)
    return "Cell" if _CELL_FILE.search(file) else None


def _around(text: str, places: set[int]) -> list[tuple[int, str]]:
    lines = list(enumerate(text.rstrip().replace("# %%workbench", "%%workbench", 1).split("\n"), 1))
    try:
        functions = list(_functions(ast.parse(text)))
    except (SyntaxError, RecursionError):  # Masking a secret can break the syntax.
        return lines
    kept = {line for span in functions if not places.isdisjoint(span) for line in span}
    return [line for line in lines if line[0] in kept] if places <= kept else lines


def _functions(node: ast.AST) -> Iterator[range]:
    """The lines of each outermost function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            first = min(each.lineno for each in (child, *getattr(child, "decorator_list", ())))
            yield range(first, (child.end_lineno or first) + 1)
        else:
            yield from _functions(child)
