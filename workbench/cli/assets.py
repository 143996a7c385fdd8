"""`workbench run` for a file that defines a DAG of assets."""

import re
import runpy
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.cli.printing import say

if TYPE_CHECKING:
    from workbench.assets.dag import DAG

_IMPORTS_ASSETS = re.compile(
    rb"^\s*(?:(?:import|from) workbench\.assets\b|from workbench import .*\bassets\b)", re.MULTILINE
)


def _split(target: str) -> tuple[Path, str]:
    file, _, name = target.rpartition(":")
    if not (file and name.isidentifier()):
        file, name = target, ""
    return Path(file).expanduser(), name


def defines_assets(target: str) -> bool:
    """Judged by the text, so that the file is run only once."""
    file, _ = _split(target)
    return file.is_file() and bool(_IMPORTS_ASSETS.search(file.read_bytes()))


def run_assets(target: str, window: str | None, scheduler: str | None, missing_only: bool) -> bool:
    """Whether every partition succeeded."""
    dag = load_dag(target)
    partitioned = any(asset.partitioning for asset in dag.operations)
    if partitioned and window is None:
        raise ValueError(f"{target} has partitioned assets. Add --window FIRST..LAST.")
    if window is not None and not partitioned:
        raise ValueError(f"{target} has no partitioned asset. Leave out --window.")
    with ExitStack() as stack:
        client = None
        if scheduler:
            from distributed import Client

            client = stack.enter_context(Client(scheduler))
        result = dag.backfill(window, executor=client, missing_only=missing_only)
    say(repr(result))
    return bool(result.ok)


def load_dag(target: str) -> "DAG":
    from workbench.assets.dag import DAG

    file, name = _split(target)
    if not file.is_file():
        raise FileNotFoundError(f"There is no Python file at {file}.")
    sys.path.insert(0, str(file.resolve().parent))
    # Under a name that no worker can import, so that its assets are sent to them whole.
    defined = runpy.run_path(str(file.resolve()), run_name="__workbench_assets__")
    dags = {key: value for key, value in defined.items() if isinstance(value, DAG)}
    if not dags:
        raise LookupError(f"{file} defines no DAG. Add a line such as `dag = DAG(orders)`.")
    if name in dags or (not name and len(set(dags.values())) == 1):
        return dags[name or next(iter(dags))]
    raise LookupError(
        f"{file} defines {', '.join(dags)}. Choose one, as in {file}:{next(iter(dags))}."
    )
