"""`workbench run` for a file that defines a DAG of assets."""

import logging
import re
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from workbench.cli.printing import say, say_failure, saying_log
from workbench.cli.relative_dates import absolute_window
from workbench.io.files.python_files import load_defined, split_target

if TYPE_CHECKING:
    from workbench.assets.graph.dag import DAG

_IMPORTS_ASSETS = re.compile(
    rb"^\s*(?:(?:import|from) workbench\.assets\b|from workbench import .*\bassets\b)", re.MULTILINE
)


def defines_assets(target: str) -> bool:
    """Judged by the text, so that the file is run only once."""
    file, _ = split_target(target)
    return file.is_file() and bool(_IMPORTS_ASSETS.search(file.read_bytes()))


def run_assets(
    target: str, window: str | None, scheduler: str | None, verbose: bool, **options: Any
) -> bool:
    """Whether every partition succeeded. The `options` are those of `backfill`."""
    dag = load_dag(target)
    partitioned = any(asset.partitioning for asset in dag.operations)
    if partitioned and window is None:
        raise ValueError(f"{target} has partitioned assets. Add --window FIRST..LAST.")
    if window is not None and not partitioned:
        raise ValueError(f"{target} has no partitioned asset. Leave out --window.")
    with saying_log(partial(_say_record, verbose)), ExitStack() as stack:
        client = None
        if scheduler:
            from distributed import Client

            client = stack.enter_context(Client(scheduler))
        result = dag.backfill(resolved_window(dag, window), executor=client, **options)
    say(repr(result).replace("`allow_incomplete=True`", "--allow-incomplete"))
    return bool(result.ok)


def resolved_window(dag: "DAG", window: str | None) -> str | None:
    from workbench.assets.execution.windows import in_order, main_partitioning

    return window and absolute_window(window, main_partitioning(in_order(dag)))


def _say_record(verbose: bool, record: logging.LogRecord) -> None:
    task = getattr(record, "task", None)
    if task and task.execution.failure:
        traceback = task.execution.traceback if verbose else None
        say_failure(task.execution.failure, traceback, of=f"{task.label} failed: ")
    else:
        say(record.getMessage(), err=True)


def load_dag(target: str) -> "DAG":
    from workbench.assets.graph.dag import DAG

    return load_defined(target, DAG, "dag = DAG(orders)")
