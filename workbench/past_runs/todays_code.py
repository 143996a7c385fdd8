"""Finding the pipeline of a past run, as it is defined now."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from workbench.assets.graph.dag import DAG
from workbench.engine.params.usercode import is_user_module
from workbench.io.python_files import load_defined, split_target
from workbench.journal.keeper import NotKeptError
from workbench.journal.layout import Head
from workbench.records.define.registry import resolve
from workbench.records.loading import load_pipelines
from workbench.timeseries.pipeline import DataPipeline


def todays_pipeline(head: Head, step: str) -> Any:
    """From the file that `workbench run` was given, or else from this notebook's variables."""
    if head.target and head.form == "code":
        return head.target
    if head.form == "records" and not (head.target and Path(head.target).is_absolute()):
        return resolve(head.name)
    if head.target is None:
        return _in_notebook(step)
    file, _ = split_target(head.target)
    with _imported_afresh(file.parent):
        if head.form == "records":
            return load_pipelines(head.target.removesuffix(f":{head.name}"))[head.name]
        if head.form == "assets":
            return load_defined(head.target, DAG, "dag = DAG(orders)")
        if file.suffix != ".py":
            return DataPipeline.load(file, trust=head.trusted)
        return load_defined(head.target, DataPipeline, "pipeline = DataPipeline(...)")


def _in_notebook(step: str) -> DAG:
    variables: Mapping[str, Any] = vars(sys.modules["__main__"])
    # Names such as `_` and `_12` hold earlier outputs, and so earlier definitions.
    dags = {n: v for n, v in list(variables.items()) if isinstance(v, DAG) and n[0] != "_"}
    found = {id(dag): dag for dag in dags.values() if step in map(dag.name_of, dag.operations)}
    if len(found) == 1:
        return next(iter(found.values()))
    raise NotKeptError(
        f"`workbench run` did not start this run, and {'several DAGs' if found else 'no DAG'} here "
        f"{'have' if found else 'has'} {step!r}. Name the DAG, as in `wb.runs()[0].replay(dag)`."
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
