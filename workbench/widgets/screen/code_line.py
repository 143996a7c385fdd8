"""The line of code that gives a step's frame, in the names that the notebook uses."""

import json
import sys
from typing import Any

from workbench.engine.trace.tree import Trace
from workbench.widgets.notebook.cells import names_of


def frame_code(view: object, trace: Trace, path: str, *, can_run: bool) -> dict[str, Any]:
    """`missing` is a word in the code that stands for something the notebook has no name for."""
    ending = f"[{_quoted(path)}].frame"
    if name := _name_of(view):
        return {"code": f"{name}.trace{ending}", "missing": None}
    if (name := _name_of(trace)) or not can_run:
        return {"code": f"{name or 'trace'}{ending}", "missing": None if name else "trace"}
    pipeline, package = _name_of(trace.pipeline), _name_of(sys.modules["workbench"])
    given = [
        f"{argument.name}={_quoted(argument.value)}"
        for argument in trace.overview.arguments
        if argument.value is not None
    ]
    call = f"{package or 'workbench'}.trace({', '.join([pipeline or 'pipeline', *given])})"
    code = f"{call}{ending}" if package else f"import workbench; {call}{ending}"
    return {"code": code, "missing": None if pipeline else "pipeline"}


def _name_of(value: object) -> str | None:
    return next(iter(names_of(value)), None)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
