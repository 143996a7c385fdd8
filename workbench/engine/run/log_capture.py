"""Bringing what user code warns, logs and prints into the log of a trace or of a real run.

The hooks are process-wide, so each one passes on whatever comes from outside a step.
"""

import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any, TextIO

from workbench.engine.context import StepContext, current
from workbench.engine.outcomes.events import Event, MessageLevel
from workbench.engine.params.nearby_secrets import mask_said
from workbench.io.secrets import MIN_LENGTH

MOST_NOTED = 1000

_lock = threading.Lock()
_hooks = ExitStack()
_traces_running = 0


@contextmanager
def capturing() -> Iterator[None]:
    global _traces_running
    with _lock:
        if not _traces_running:
            printed: Any = _Printed(sys.stdout)
            for hook in (_warnings_hook(), _logging_hook(), redirect_stdout(printed)):
                _hooks.enter_context(hook)
        _traces_running += 1
        # Python shows a warning once per line of code; entering this makes it forget those shown.
        with warnings.catch_warnings():
            pass
    try:
        yield
    finally:
        with _lock:
            _traces_running -= 1
            if not _traces_running:
                _hooks.close()


def _note(level: MessageLevel, message: str) -> None:
    """A real run's record keeps what is said, and it is still said as usual."""
    if (step := current()) is None or len(step.report.messages) >= MOST_NOTED:
        return
    said, message = step.report.messages, mask_said(message)
    # What goes through `context.log` or `context.warn` has just been added.
    if not (said and message.endswith(said[-1].message)):
        said.append(Event("message", step.step, message, level))


def _traced_step() -> StepContext | None:
    step = current()
    return step if step and step.recording else None


@contextmanager
def _warnings_hook() -> Iterator[None]:
    original = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if step := _traced_step():
            is_old = issubclass(category, DeprecationWarning | FutureWarning)
            via = f"{'deprecation' if is_old else 'warnings'}:{category.__name__}"
            step.say("warning", f"{category.__name__}: {message}", via)
        else:
            _note("warning", f"{category.__name__}: {message}")
        if not step or step.shows_warnings:
            original(message, category, *args, **kwargs)

    warnings.showwarning = show
    try:
        yield
    finally:
        warnings.showwarning = original


@contextmanager
def _logging_hook() -> Iterator[None]:
    # A handler would do, but adding one changes what `logging` prints for everyone else.
    original = logging.getLogRecordFactory()

    def make_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = original(*args, **kwargs)
        # Libraries' debug records are noise, and are where request headers get logged.
        if current() and (record.levelno or 0) >= logging.INFO:
            levels: dict[int, MessageLevel] = {logging.INFO: "info", logging.WARNING: "warning"}
            try:
                text = record.getMessage()
            except (TypeError, ValueError):  # `logging` reports a bad format without raising.
                text = str(record.msg)
            level = levels.get(record.levelno, "error")
            if step := _traced_step():
                step.say(level, text, f"logging:{record.name}")
            else:
                _note(level, text)
        return record

    logging.setLogRecordFactory(make_record)
    try:
        yield
    finally:
        logging.setLogRecordFactory(original)


class _Printed:
    """Stands in for `sys.stdout`. Text printed from a button's thread would reach no cell."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        step = _traced_step()
        if step is None or not step.keeps_print:
            return self._stream.write(text)
        step.report.printed.write(mask_said(text) if len(text) >= MIN_LENGTH else text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
