"""Every public name has a docstring, and every example in a docstring runs."""

import doctest
import inspect
from operator import attrgetter

import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.help.public_names import modules, public_names
from workbench.records.define import registry

MAIN_NAMES = {
    wb: "trace show build load runs report fixture to_code component WorkbenchError Trace.explain",
    ts: "DataPipeline CsvSource FrameSource CalendarSource EntsoeSource OpenMeteoSource "
    "ResampleTransformer ImputeTransformer LagTransformer LambdaTransformer CoverageValidator",
    il: "asset source DAG DAG.backfill from_pipeline ParquetDestination TimePartitionConfig",
    wb.records: "pipeline BulkJsonSource",
    wb.checks: "Unique NotEmpty AcceptedValues RowCount Rule KeysPresent",
    wb.plots: "series",
}
USUAL_IMPORTS = {"wb": wb, "ts": ts, "il": il, "pd": pd}
EXAMPLES = [
    example
    for module in modules()
    if ">>>" in inspect.getsource(module)
    for example in doctest.DocTestFinder().find(module, extraglobs=USUAL_IMPORTS)
    if example.examples
]


def test_every_public_name_has_a_docstring():
    names = public_names()

    # Reached only through what `wb.trace` and then `explain` give back.
    assert "workbench.engine.explain.explanation.Hop.sentence" in names
    assert [name for name, documented in names.items() if not documented] == []


def test_the_main_names_have_an_example():
    lacking = [
        name
        for package, names in MAIN_NAMES.items()
        for name in names.split()
        if ">>>" not in attrgetter(name)(package).__doc__
    ]

    assert lacking == []


@pytest.mark.parametrize("example", EXAMPLES, ids=attrgetter("name"))
def test_an_example_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORKBENCH_RUNS", str(tmp_path / "runs"))
    monkeypatch.setattr(registry, "_REGISTRY", {})
    # As in a notebook, what an example defines is the user's code.
    example.globs["__name__"] = "__main__"
    said = []

    doctest.DocTestRunner(verbose=False).run(example, out=said.append)

    assert not any(line.options.get(doctest.SKIP) for line in example.examples)
    assert not said, "".join(said)
