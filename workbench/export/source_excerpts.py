"""The parts of the user's source in which steps lie, as views and reports show them."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from workbench.engine.params.code.syntax import first_line
from workbench.engine.plan.captions import Code
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.io.ipython import current_shell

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


def excerpts(trace: Trace, *, whole: bool = True) -> list[Excerpt]:
    """The functions that ran, and all of a cell or script that has steps of its own.

    Unless `whole`, only the statements that are steps: the rest may spell out a password.
    """
    texts, codes = dict(trace.files), defaultdict[str, set[Code]](set)
    for step in steps_in_code(trace):
        texts |= step.report.inner_trace.files if step.report.inner_trace else {}
        if code := step.caption.code:
            codes[code.file].add(code)
    return [
        Excerpt(file, cell_title(file) or PurePath(file).name, _around(texts[file], found, whole))
        for file, found in codes.items()
        if file in texts
    ]


def cell_title(file: str) -> str | None:
    """What a notebook calls the cell that this file stands for, if it stands for one."""
    shell = current_shell()
    if named := shell and shell.compile.format_code_name(file):
        return " ".join(named)
    return "Cell" if _CELL_FILE.search(file) else None


def _around(text: str, codes: set[Code], whole: bool) -> list[tuple[int, str]]:
    lines = text.rstrip().replace("# %%workbench", "%%workbench", 1).split("\n")
    kept = {line for code in codes for line in range(code.line, code.end_line + 1)}
    try:
        # A masked secret reads as a name.
        nodes: list[Any] = list(ast.walk(ast.parse(text.replace("***", "___"))))
    except (SyntaxError, RecursionError):
        nodes, whole = [], False
    functions = [node for node in nodes if isinstance(node, _FUNCTIONS)]
    statements = [n for n in nodes if isinstance(n, ast.stmt) and not hasattr(n, "body")]
    for code in codes:
        function = _innermost(functions, code)
        if whole:
            kept.update(_lines_of(function) if function else range(1, len(lines) + 1))
        elif isinstance(function, ast.Lambda):
            kept.update(_lines_of(function))
        else:
            statement = _innermost(statements, code)
            kept.update(_lines_of(statement) if statement else ())
            kept.update([function.lineno] if function else ())
    return [(number, line) for number, line in enumerate(lines, 1) if number in kept]


def _innermost(nodes: list[Any], code: Code) -> Any:
    """`nodes` come as `ast.walk` gives them, each before those inside it."""
    start = code.line, code.character
    around = (
        n
        for n in reversed(nodes)
        if (n.lineno, n.col_offset) <= start < (n.end_lineno, n.end_col_offset)
    )
    return next(around, None)


def _lines_of(node: Any) -> range:
    return range(first_line(node), node.end_lineno + 1)
