"""Doing part of a step's work without its messages reaching the run."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.engine import context
from workbench.engine.cancel import CancelToken


@contextmanager
def silenced() -> Iterator[context.Report]:
    """Collect what the code inside reports. It can still be cancelled."""
    outer = context.current()
    token = outer.token if outer else CancelToken()
    inner = context.StepContext("", lambda event: None, token, recording=True)
    with inner.active():
        yield inner.report
