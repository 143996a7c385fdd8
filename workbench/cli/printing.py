"""All that the commands print. Text is masked, and is never read as markup or terminal codes."""

import logging
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent
from typing import Literal

import typer

from workbench.engine.outcomes.failure import Failure, traceback_of
from workbench.engine.params.code.usercode import user_frames
from workbench.io.secrets import mask

_SAID_ALREADY = " of this run."
"""Ends the note that names a failed asset."""
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(
    text: str, depth: int = 0, tone: Literal["error", "detail"] | None = None, *, err: bool = False
) -> None:
    plain = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], mask(text))
    colour, dim = "red" if tone == "error" else None, tone == "detail" or None
    typer.secho(indent(plain, "  " * depth), fg=colour, dim=dim, err=err)


def say_table(rows: Sequence[Sequence[str]], depth: int = 0) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip(), depth)


def say_failure(
    failure: Failure, traceback: str | None, *, depth: int = 0, err: bool = True, of: str = ""
) -> None:
    """As `say_error`, for a step's failure, and with the text of the user's line."""
    say(of + _message(failure), depth, "error", err=err)
    for file, line, code in failure.lines[-1:]:
        say(f"{_short(file)}:{line}  {code}", depth + 1, "detail", err=err)
    if traceback:
        say(traceback.rstrip(), depth, "detail", err=err)


def say_error(error: BaseException, *, verbose: bool) -> None:
    """Two lines: the type and message, then the deepest line of the user's own code."""
    say(_message(Failure.of(error)), tone="error", err=True)
    if place := _place(error):
        say(place, 1, "detail", err=True)
    if verbose:
        say(traceback_of(error).rstrip(), tone="detail", err=True)


class Outcome:
    """Whether anything in a command has failed. One failure does not stop the other pipelines."""

    def __init__(self, verbose: bool) -> None:
        self.verbose, self.failed = verbose, False

    def report(self, error: BaseException) -> None:
        self.failed = True
        say_error(error, verbose=self.verbose)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # A user's `sys.exit(0)` is no success.
            self.report(error)


@contextmanager
def command(verbose: bool) -> Iterator[Outcome]:
    outcome = Outcome(verbose)
    with outcome.attempt():
        yield outcome
    if outcome.failed:
        raise typer.Exit(1)


@contextmanager
def saying_log(say_record: Callable[[logging.LogRecord], None]) -> Iterator[None]:
    """Each warning as it is logged, since a run may go on for long after."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say_record(record)

    logger, handler = logging.getLogger("workbench"), Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _message(failure: Failure) -> str:
    # A rejected row's note holds the message too, without the input that pydantic would quote.
    marker, notes = f": {failure.type}: ", failure.notes
    row = next((note for note in notes if note.startswith("Row ") and marker in note), None)
    if row:
        where, _, message = row.partition(marker)
        parts = [message, where]
    else:
        news = (note for note in notes if not note.endswith(_SAID_ALREADY))
        parts = [failure.message, *(note for note in news if "step 'records'" not in note)]
    lines = (line.strip() for part in parts for line in part.splitlines())
    text = f"{failure.type}: {' · '.join(filter(None, lines))}"
    return text.replace("`allow_empty=True`", "--allow-empty").replace("`trust=True`", "--trust")


def _place(error: BaseException) -> str | None:
    from workbench.records.define.registry import registered

    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_file():
        return f"{_short(error.filename)}:{error.lineno}"
    # An installed pipeline lies among the libraries.
    installed = {pipeline.defining_file for pipeline in registered().values()}
    frames = user_frames(error) or [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).resolve() in installed
    ]
    return f"{_short(frames[-1].filename)}:{frames[-1].lineno}" if frames else None


def _short(filename: str) -> Path:
    path = Path(filename)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
