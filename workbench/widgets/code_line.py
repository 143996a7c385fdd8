"""The line of code that gives a step's frame, in the names that the notebook uses."""

import json
import sys
from typing import Any

from IPython import get_ipython

from workbench.engine.trace import Trace


def frame_code(view: object, trace: Trace, step: str, inside: str | None) -> dict[str, Any]:
    """`complete` is false if the notebook has no name for the view, its trace or its pipeline."""
    wrapper = f"[{_quoted(inside)}].report.inner_trace" if inside else ""
    ending = f"{wrapper}[{_quoted(step)}].frame"
    if name := _name_of(view):
        return {"code": f"{name}.trace{ending}", "complete": True}
    if name := _name_of(trace):
        return {"code": f"{name}{ending}", "complete": True}
    pipeline, package = _name_of(trace.pipeline), _name_of(sys.modules["workbench"])
    given = [
        f"{argument.name}={_quoted(argument.value)}"
        for argument in trace.plan.arguments
        if argument.value is not None
    ]
    call = f"{package or 'workbench'}.trace({', '.join([pipeline or 'pipeline', *given])})"
    code = f"{call}{ending}" if package else f"import workbench; {call}{ending}"
    return {"code": code, "complete": bool(pipeline)}


def _name_of(value: object) -> str | None:
    names = getattr(get_ipython(), "user_ns", {})
    return next((n for n, held in list(names.items()) if held is value and n[0] != "_"), None)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
