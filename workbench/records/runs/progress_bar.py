"""A progress bar for a run, which leaves no trace once the run has ended."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any
from uuid import uuid4

from workbench.engine.context import current
from workbench.engine.outcomes.events import Event, Listener
from workbench.io.ipython import current_shell

_REDRAW_SECONDS = 0.2
_NOTHING = {"text/plain": ""}


@contextmanager
def progress_bar(title: str, wanted: bool | None) -> Iterator[Listener]:
    """By default it shows in a terminal or a notebook, unless this run is a step of another."""
    shell = _notebook_shell()
    if wanted is None:
        wanted = current() is None and (shell is not None or sys.stderr.isatty())
    if not wanted:
        yield lambda event: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn(title, markup=False),
        BarColumn(),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        console=Console(stderr=True, force_jupyter=False),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=None)
    with _in_notebook(shell, bar) if shell else bar as shown:

        def listen(event: Event) -> None:
            if event.kind != "progress":
                return
            # A download knows the fraction, and the run knows the count.
            if event.fraction is None:
                bar.update(task, description=event.message)
            else:
                bar.update(task, total=1, completed=min(event.fraction, 0.999))
            if callable(shown):
                shown()

        yield listen


def _notebook_shell() -> Any:
    shell = current_shell()
    return shell if hasattr(shell, "kernel") else None


@contextmanager
def _in_notebook(shell: Any, bar: Any) -> Iterator[Callable[[], None]]:
    """One output that starts and ends empty, however long the run takes."""
    display = {"display_id": uuid4().hex}
    drawn_at = monotonic()

    def redraw() -> None:
        nonlocal drawn_at
        if monotonic() - drawn_at >= _REDRAW_SECONDS:
            drawn_at = monotonic()
            shell.display_pub.publish(
                bar._repr_mimebundle_(None, None), transient=display, update=True
            )

    shell.display_pub.publish(_NOTHING, transient=display)
    try:
        yield redraw
    finally:
        shell.display_pub.publish(_NOTHING, transient=display, update=True)
