"""Finding the pipeline of a past run, as it is defined now."""

import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from workbench.assets.graph.asset import Asset
from workbench.assets.graph.dag import DAG
from workbench.engine.outcomes.failure import Failure
from workbench.engine.params.code.usercode import is_user_module
from workbench.errors import WorkbenchError
from workbench.io.files.python_files import load_defined, split_target
from workbench.journal.layout import Head
from workbench.records.define.registry import resolve
from workbench.records.loading import load_pipelines
from workbench.timeseries.pipeline import DataPipeline


class NoCodeError(WorkbenchError, LookupError):
    """The pipeline of a past run cannot be found, or no longer loads."""


def todays_pipeline(head: Head, step: str) -> Any:
    """From the file that `workbench run` was given, or else from this notebook's variables."""
    if head.target and head.form == "code":
        return head.target
    if head.form == "records" and not (head.target and Path(head.target).is_absolute()):
        return resolve(head.name)
    if head.target is None:
        return _in_notebook(step)
    file, _ = split_target(head.target)
    # Its relative paths start from where it ran.
    folder = head.folder if Path(head.folder).is_dir() else "."
    try:
        with _imported_afresh(file.parent), chdir(folder):
            return _loaded(head, head.target, file)
    except (Exception, SystemExit) as error:
        raise NoCodeError(
            f"{file} does not load here. {Failure.of(error)}\n"
            "It may need the environment variables that its run had."
        ) from error


def _loaded(head: Head, target: str, file: Path) -> Any:
    if head.form == "records":
        return load_pipelines(target.removesuffix(f":{head.name}"))[head.name]
    if head.form == "assets":
        return load_defined(target, DAG, "dag = DAG(orders)")
    if file.suffix != ".py":
        return DataPipeline.load(file, trust=head.trusted)
    return load_defined(target, DataPipeline, "pipeline = DataPipeline(...)")


def _in_notebook(step: str) -> DAG | Asset:
    # Names such as `_` and `_12` hold earlier outputs, and so earlier definitions.
    held = [v for name, v in list(vars(sys.modules["__main__"]).items()) if name[0] != "_"]
    dags = [v for v in held if isinstance(v, DAG) and step in map(v.name_of, v.operations)]
    alone = [v for v in held if isinstance(v, Asset) and v.qualified_key == step]
    found = list({id(each): each for each in dags or alone}.values())
    if len(found) == 1:
        return found[0]
    which = "several DAGs here have" if found else "no DAG here has"
    raise NoCodeError(
        f"`workbench run` did not start this run, and {which} {step!r}. Name the DAG, as in "
        "`wb.runs()[0].replay(dag)`."
    )


@contextmanager
def _imported_afresh(folder: Path) -> Iterator[None]:
    """The modules beside the file may have been edited too. Those in use here are put back."""
    earlier = {
        name: module
        for name, module in list(sys.modules.items())
        if name != "__main__"
        and is_user_module(module)
        and Path(vars(module).get("__file__") or "").is_relative_to(folder)
    }
    for name in earlier:
        del sys.modules[name]
    try:
        yield
    finally:
        sys.modules.update(earlier)
