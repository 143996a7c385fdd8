"""The notebook's cells as they run. This loads with the package, so it imports nothing heavy."""

import sys
import time
from types import ModuleType
from typing import Any, Protocol
from weakref import WeakSet

from workbench.io.ipython import current_shell


class Listener(Protocol):
    def cell_ran(self, source: str) -> None: ...


listeners: WeakSet[Listener] = WeakSet()
_imports: dict[str, tuple[Any, float]] = {}
"""Each module's spec, which a reload replaces, and the end of the cell that first had it."""
_assignments: dict[str, tuple[int, str | None, str]] = {}
"""The id of each variable's value, and the id and source of the cell that left it there."""


class Clock:
    """It ticks as a cell starts, and as it ends."""

    ticks = 0
    is_running = succeeded = False
    cell: str | None = None


def variables() -> dict[str, Any]:
    return getattr(current_shell(), "user_ns", {})


def public_variables() -> dict[str, Any]:
    """A copy, without IPython's `_` and the other names that start so."""
    return {name: value for name, value in variables().copy().items() if name[0] != "_"}


def names_of(value: object) -> list[str]:
    return [name for name, held in public_variables().items() if held is value]


def latest_source() -> str:
    """That of the cell that is running, or else of the last that ran, as plain Python."""
    history = getattr(current_shell(), "history_manager", None)
    return history.input_hist_parsed[-1] if history else ""


def assigned_in(name: str) -> str | None:
    """The id of the cell that gave the variable its value."""
    return _assignment(name)[0]


def assigned_by(name: str) -> str:
    """The source of that cell, as plain Python."""
    return _assignment(name)[1]


def _assignment(name: str) -> tuple[str | None, str]:
    value, cell, source = _assignments.get(name, (None, None, ""))
    return (cell, source) if value == id(variables().get(name)) else (Clock.cell, latest_source())


def spec_of(module: Any) -> Any:
    # A lazy module would load itself at any other way of asking.
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__").get("__spec__") if is_module else None


def imported_by(name: str, spec: Any) -> float:
    """A time by which the module had been imported."""
    seen, at = _imports.get(name, (None, 0.0))
    return at if seen is spec else time.time()


def listen(ipython: Any) -> None:
    """Asking again does nothing."""
    if ipython is not None:
        ipython.events.register("pre_run_cell", _before_cell)
        ipython.events.register("post_run_cell", _after_cell)


def _before_cell(info: Any) -> None:
    Clock.ticks, Clock.is_running, Clock.cell = Clock.ticks + 1, True, info.cell_id


def _after_cell(result: Any) -> None:
    info, now = getattr(result, "info", None), time.time()
    source, Clock.cell = getattr(info, "raw_cell", None) or "", getattr(info, "cell_id", None)
    Clock.succeeded = getattr(result, "success", False)
    for name, value in list(variables().items()):
        if _assignments.get(name, (None,))[0] != id(value):
            _assignments[name] = id(value), Clock.cell, latest_source()
    loaded = sys.modules.copy()
    may_renew = "load" in source or "import" in source
    for name in loaded if may_renew else loaded.keys() - _imports.keys():
        if (spec := spec_of(loaded[name])) is not _imports.get(name, (...,))[0]:
            _imports[name] = spec, now
    for listener in list(listeners):
        listener.cell_ran(source)
    Clock.ticks, Clock.is_running = Clock.ticks + 1, False
