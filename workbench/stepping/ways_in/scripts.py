"""Running a script or a notebook file, recorded, in a namespace of its own."""

import ast
import inspect
import json
import linecache
import re
import sys
import tokenize
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any

from workbench.engine import context
from workbench.engine.params.nearby_secrets import collect
from workbench.engine.run.event_loop import wait_for
from workbench.engine.tables.adapter import is_table
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.stepping.graph.recording import Recording
from workbench.stepping.recorder.activation import Activation
from workbench.stepping.recorder.failures import record_failure
from workbench.stepping.recorder.hooks import Hooks
from workbench.stepping.syntax.programs import script_program
from workbench.stepping.syntax.sites import SourceFile

ENDINGS = (".py", ".ipynb")

_ONLY_WRAPPING = re.compile(
    r"\A\s*%%(?:workbench|time|capture|prun)\b.*|^([ \t]*(?:\w+ *= *)?)%time +", re.MULTILINE
)
"""Magics whose code is Python that runs once, so that it can run without them."""


def record_file(recording: Recording, path: Path) -> None:
    trace, is_notebook = recording.root.trace, path.suffix == ".ipynb"
    files = list(_cells(path)) if is_notebook else [_script(path)]
    module = ModuleType("__main__")
    vars(module).update(_notebook_names() if is_notebook else {"__file__": str(path)})
    earlier = None
    try:
        with _as_main(module, path):
            for file in files:
                earlier = _run(recording, file, vars(module), is_notebook, earlier)
    except SystemExit as exit:
        if exit.code:
            raise RuntimeError(f"{path.name} exited with {exit.code!r}.") from exit
    finally:
        collect(vars(module))
        recording.close()
        recording.tracker.close()
    trace.result_step = last_table(trace)


def last_table(trace: Trace) -> StepRecord | None:
    made = (step for step in reversed(list(trace.walk())) if step.kind != "output")
    return next((step for step in made if step.succeeded and _is_table(step)), None)


def _is_table(step: StepRecord) -> bool:
    return step.snapshot is not None and is_table(step.snapshot.value)


def _run(
    recording: Recording,
    file: SourceFile,
    namespace: dict[str, Any],
    may_await: bool,
    earlier: Activation | None,
) -> Activation:
    # Tracebacks and the file's own functions then find the text that ran, whatever is on disk.
    linecache.cache[file.name] = len(file.text), None, file.text.splitlines(True), file.name
    program = script_program(file, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT * may_await)
    activation = Activation(recording, program, recording.root)
    if earlier:
        activation.variables, activation.unwatched = earlier.variables, earlier.unwatched
    activation.code = program.bound_to(Hooks(activation))
    try:
        if inspect.iscoroutine(outcome := eval(activation.code, namespace)):
            wait_for(outcome)
    except Exception as error:
        record_failure(activation, error)
        raise
    finally:
        activation.leave(None)
    return activation


def _script(path: Path) -> SourceFile:
    with tokenize.open(path) as file:
        return SourceFile(str(path), file.read())


def _cells(path: Path) -> Iterator[SourceFile]:
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        cells = json.loads(path.read_bytes())["cells"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is not a notebook. Save it again from Jupyter.") from None
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] == "code":
            text = "".join(cell["source"])
            text = _ONLY_WRAPPING.sub(lambda found: "#" if found[1] is None else found[1], text)
            # IPython drops the blank lines at the top, by which all others would move up.
            blank = "\n" * text.removesuffix(text.lstrip()).count("\n")
            text = blank + TransformerManager().transform_cell(text)
            yield SourceFile(f"{path}, cell {number}", text)


class _NoShell:
    """A notebook that is traced has no kernel of its own to take magics and shell commands."""

    def __getattr__(self, _: str) -> Any:
        return self._skip

    def _skip(self, name: str = "", *_: Any) -> None:
        if name not in ("matplotlib", "workbench", "load_ext", "config"):
            context.log(f"The magic or command {name!r} was skipped.", "warning")


def _notebook_names() -> dict[str, Any]:
    from IPython.display import display

    return {"get_ipython": _NoShell, "display": display}


@contextmanager
def _as_main(module: ModuleType, path: Path) -> Iterator[None]:
    """As Python runs a script, and as Jupyter runs a notebook: in its own folder."""
    main, arguments, folder = sys.modules["__main__"], sys.argv, str(path.parent)
    sys.modules["__main__"], sys.argv = module, [str(path)]
    sys.path.insert(0, folder)
    try:
        with chdir(folder) if path.suffix == ".ipynb" else nullcontext():
            yield
    finally:
        sys.modules["__main__"], sys.argv = main, arguments
        if folder in sys.path:
            sys.path.remove(folder)
