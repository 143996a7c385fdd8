"""Sending the calls that one block makes of a library's functions to stand-ins."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any

from workbench.io.context_variables import set_to

Call = Callable[..., Any]
Target = tuple[Any, str]
"""A module or a class, and the name of its function."""

_TABLES: ContextVar[tuple[dict[Target, Call], ...]] = ContextVar("workbench_diverted", default=())
_patches: dict[Target, tuple[Call, int]] = {}
"""Each real function, and how many blocks divert it."""
_lock = threading.Lock()


@contextmanager
def diverting(stand_ins: Mapping[Target, Call]) -> Iterator[None]:
    """A stand-in is given the real function first. Threads that the block starts are in it too."""
    table = {(threading.Thread, "start"): _start, **stand_ins}
    with set_to(_TABLES, (*_TABLES.get(), table)), ExitStack() as undo:
        for target in table:
            undo.enter_context(_patched(target))
        undo.callback(table.clear)  # A thread may outlive the block.
        yield


@contextmanager
def _patched(target: Target) -> Iterator[None]:
    """Blocks on several threads end in any order, so only the last puts the function back."""
    with _lock:
        real, blocks = _patches.get(target, (getattr(*target), 0))
        _patches[target] = real, blocks + 1
        setattr(*target, _diverted(target, real))
    try:
        yield
    finally:
        with _lock:
            if blocks := _patches.pop(target)[1] - 1:
                _patches[target] = real, blocks
            else:
                setattr(*target, real)


def _diverted(target: Target, real: Call) -> Call:
    @wraps(real)
    def call(*args: Any, **kwargs: Any) -> Any:
        function = real
        for table in _TABLES.get():
            if stand_in := table.get(target):
                function = partial(stand_in, function)
        return function(*args, **kwargs)

    return call


def _start(real: Call, thread: Any) -> None:
    run, tables = thread.run, _TABLES.get()
    thread.run = lambda: (_TABLES.set(tables), run())
    real(thread)
