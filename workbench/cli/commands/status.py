"""`workbench status`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.forms.assets import load_dag
from workbench.cli.options import Verbose, Window
from workbench.cli.printing import command, say
from workbench.cli.relative_dates import absolute_window, now

if TYPE_CHECKING:
    from workbench.assets.graph.dag import DAG
    from workbench.engine.plan.partition_board import PartitionState


def status(
    target: Annotated[str, typer.Argument(help="A Python file with a DAG, or FILE:NAME.")],
    window: Window = None,
    stale: Annotated[bool, typer.Option("--stale", help="Only what is stale.")] = False,
    verbose: Verbose = False,
) -> None:
    """Show which partitions are fresh, stale, missing or failed. Nothing is run."""
    with command(verbose) as outcome:
        dag = load_dag(target)
        window = _window(dag, window)
        report = dag.status(window)
        say(f"{target} {window or ''}".rstrip())
        for name, states in report.items():
            shown = {key: s for key, s in states.items() if not stale or s.status == "stale"}
            _say_asset(name, shown)
        found = {state.status for states in report.values() for state in states.values()}
        if stale and "stale" not in found:
            say("Nothing is stale.", 1)
        outcome.failed = ("stale" if stale else "failed") in found


def _window(dag: "DAG", given: str | None) -> str | None:
    """By default what is stored, and on to the last partition that is over."""
    from workbench.assets.execution.preview.board import Board
    from workbench.assets.partitions import TimePartitionConfig

    board = Board(dag)
    if given is not None:
        return absolute_window(given, board.config)
    if (stored := board.default_range()) is None:
        return None
    first, last = stored
    if isinstance(config := board.config, TimePartitionConfig):
        begun = config.instants(config.partition_of(now()))[0]
        last = max(last, config.key_of(begun - begun.resolution))
    return f"{first}..{last}"


def _say_asset(name: str, states: "dict[str | None, PartitionState]") -> None:
    """Neighbours that are alike share a line."""
    if states:
        say(name, 1)
    for (status, reason), alike in groupby(states, lambda k: (states[k].status, states[k].reason)):
        first, *others = alike
        keys = f"{first}..{others[-1]}" if others else first
        line = "  ".join(filter(None, [keys, status, reason]))
        say(line, 2, "error" if status == "failed" else None)
