"""The parts of the user's source in which steps lie, as views and reports show them."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from workbench.engine.step_record import StepRecord
from workbench.engine.trace import Trace

_CELL_FILE = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|^<ipython-input-")
_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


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
    texts, places = dict(trace.files), dict[str, set[tuple[int, int]]]()
    for step in steps_in_code(trace):
        texts |= step.report.inner_trace.files if step.report.inner_trace else {}
        if code := step.caption.code:
            places.setdefault(code.file, set()).add((code.line, code.character))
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


def _around(text: str, steps: set[tuple[int, int]]) -> list[tuple[int, str]]:
    """`steps` has the line and character at which each starts."""
    lines = list(enumerate(text.rstrip().replace("# %%workbench", "%%workbench", 1).split("\n"), 1))
    try:
        functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, _FUNCTIONS)]
    except (SyntaxError, RecursionError):  # Masking a secret can break the syntax.
        return lines
    kept: set[int] = set()
    for start in steps:
        around = [
            _lines_of(each)
            for each in functions
            if (each.lineno, each.col_offset) < start < (each.end_lineno, each.end_col_offset)
        ]
        if not around:
            return lines
        innermost = min(around, key=len)
        kept.update(innermost)
    return [line for line in lines if line[0] in kept]


def _lines_of(function: Any) -> range:
    first = min(each.lineno for each in (function, *getattr(function, "decorator_list", ())))
    return range(first, function.end_lineno + 1)
