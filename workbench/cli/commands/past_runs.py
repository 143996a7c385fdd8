"""`workbench runs`, and the record that `workbench run` leaves."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.options import Verbose
from workbench.cli.printing import command, say, say_failure, say_table
from workbench.io.context_variables import set_to
from workbench.io.files.python_files import split_target

if TYPE_CHECKING:
    from workbench.journal.layout import Level
    from workbench.journal.recorder import Launch
    from workbench.past_runs import PastRun

_LONGEST_SUMMARY = 100


def list_runs(
    run: Annotated[str | None, typer.Argument(help="The id of a run to show in full.")] = None,
    failed: Annotated[
        bool, typer.Option("--failed", help="Only those that did not succeed.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    verbose: Verbose = False,
) -> None:
    """List past runs, newest first, or show one run's steps."""
    from workbench.engine.wording import count
    from workbench.past_runs import runs
    from workbench.past_runs.listing import NONE_YET

    with command(verbose):
        recorded = runs()
        if run:
            _show(recorded[run], verbose)
            return
        listed = [each for each in recorded if not (failed and each.ok)]
        say_table([_line(each) for each in listed[:limit]])
        for problem in recorded.unreadable:
            say(problem, err=True)
        if not listed:
            say("No recorded run has failed." if recorded else NONE_YET, err=True)
        elif earlier := len(listed[limit:]):
            say(f"and {count(earlier, 'earlier run')}; see --limit", tone="detail")


def _line(run: "PastRun") -> tuple[str, ...]:
    began = f"{run.began.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    summary = shorten(run.summary, _LONGEST_SUMMARY, placeholder=" …")
    return run.id, began, run.status, run.name, run.window, summary


def _show(run: "PastRun", verbose: bool) -> None:
    from workbench.engine.wording import count

    say("  ".join(filter(None, _line(run)[:-1])))
    for step in run.steps:
        rows = "" if step.rows is None else count(step.rows, "row")
        seconds = f"{step.seconds:.1f}s" if step.status in ("ok", "failed") else ""
        facts = [step.name, step.window, step.status, rows, seconds, step.skipped_because]
        say(" · ".join(filter(None, facts)), 1, "error" if step.failure else None)
        for level, message in [*(found[:2] for found in step.findings), *step.log]:
            say(f"{level}: {message}", 2, "detail")
        if step.failure:
            say_failure(step.failure, step.traceback if verbose else None, depth=2, err=False)


@contextmanager
def launched(target: str, level: "Level", *, trusted: bool = False) -> Iterator["Launch"]:
    """Runs in the block are noted as this target's. If it fails before any, that is recorded."""
    from workbench.journal.recorder import LAUNCH, Launch, Recorder

    file, name = split_target(target)
    if not file.exists():  # A record pipeline's domain may follow the colon, and has dots.
        path, _, name = target.rpartition(":")
        file = split_target(path)[0] if path else file
    whole = ":".join(filter(None, [str(file.resolve()), name])) if file.exists() else target
    launch = Launch(":".join(filter(None, [file.name, name])), whole, trusted)
    with set_to(LAUNCH, launch):
        try:
            yield launch
        except (Exception, SystemExit):
            if launch.records:
                raise
            with Recorder(launch.name, "", level):
                raise


def say_where_recorded(launch: "Launch") -> None:
    from workbench.journal.folder import id_of

    if launch.records and (folder := launch.records[-1].folder):
        say(
            f'To open this run in a notebook: wb.runs()["{id_of(folder)}"]', tone="detail", err=True
        )
