"""Bringing what user code warns, logs and prints into the log of a trace or of a real run.

The hooks are process-wide, so each one passes on whatever comes from outside a step.
"""

import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from typing import Any, TextIO

from workbench.engine.context import StepContext, current
from workbench.engine.outcomes.events import Event, MessageLevel
from workbench.engine.params.nearby_secrets import mask_said
from workbench.io.secrets import MIN_LENGTH

MOST_NOTED = 1000
_LEVELS: dict[int, MessageLevel] = {logging.INFO: "info", logging.WARNING: "warning"}

_lock = threading.Lock()
_hooks = ExitStack()
_traces_running = 0


@contextmanager
def capturing() -> Iterator[None]:
    global _traces_running
    with _lock:
        if not _traces_running:
            _install_hooks()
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


def _install_hooks() -> None:
    _hooks.callback(setattr, warnings, "showwarning", warnings.showwarning)
    warnings.showwarning = partial(_show_warning, warnings.showwarning)
    # A handler would do, but adding one changes what `logging` prints for everyone else.
    _hooks.callback(logging.setLogRecordFactory, logging.getLogRecordFactory())
    logging.setLogRecordFactory(partial(_make_record, logging.getLogRecordFactory()))
    # Under `pythonw` there is no stream, and `print` must go on doing nothing.
    printed: Any = sys.stdout and _Printed(sys.stdout)
    _hooks.enter_context(redirect_stdout(printed))


def _say(step: StepContext, level: MessageLevel, message: str, via: str) -> None:
    """A real run's record keeps what is said, and it is still said as usual."""
    if step.recording:
        step.say(level, message, via)
    elif len(said := step.report.messages) < MOST_NOTED:
        message = mask_said(message)
        # What goes through `context.log` or `context.warn` has just been added.
        if not (said and message.endswith(said[-1].message)):
            said.append(Event("message", step.step, message, level))


def _show_warning(original: Any, message: Any, category: type, *args: Any, **kwargs: Any) -> None:
    if step := current():
        is_old = issubclass(category, DeprecationWarning | FutureWarning)
        via = f"{'deprecation' if is_old else 'warnings'}:{category.__name__}"
        _say(step, "warning", f"{category.__name__}: {message}", via)
    if not (step and step.recording) or step.shows_warnings:
        original(message, category, *args, **kwargs)


def _make_record(original: Any, /, *args: Any, **kwargs: Any) -> Any:
    record = original(*args, **kwargs)
    # Libraries' debug records are noise, and are where request headers get logged.
    if (step := current()) and (record.levelno or 0) >= logging.INFO:
        try:
            text = record.getMessage()
        except (TypeError, ValueError):  # `logging` reports a bad format without raising.
            text = str(record.msg)
        _say(step, _LEVELS.get(record.levelno, "error"), text, f"logging:{record.name}")
    return record


class _Printed:
    """Stands in for `sys.stdout`. Text printed from a button's thread would reach no cell."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        step = current()
        if step is None or not (step.recording and step.keeps_print):
            return self._stream.write(text)
        step.report.printed.write(mask_said(text) if len(text) >= MIN_LENGTH else text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
