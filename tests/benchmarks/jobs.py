"""One measurement, in a process of its own: `python -m tests.benchmarks.jobs RESULT JOB ARG...`.

A job imports and prepares, and returns the work to be timed. Unless RESULT is empty, what the work
returns is stored there afterwards.
"""

import gc
import importlib
import json
import logging
import os
import resource
import sys
import tempfile
import time

from tests.benchmarks.laps import LAPS


def importing(module):
    return lambda: importlib.import_module(module)


def generate(path, years=1):
    from tests.benchmarks.reference import write_input

    return lambda: write_input(path, **_last(years))


def _last(years):
    return {"start": f"{2025 - int(years)}-01-01", "end": "2024-12-31"}


def pipeline(side, path, variant="", years=1, freq="15min"):
    from tests.benchmarks.reference import answer_of, library, reference_pipeline

    built = answer_of(side, lambda: reference_pipeline(library(side), path, freq, variant))
    return lambda: answer_of(side, lambda: built.run(**_last(years)))


def tracing(path, variant=""):
    from tests.benchmarks.reference import library, reference_pipeline
    from workbench import trace

    built = reference_pipeline(library("workbench"), path, variant=variant)
    return lambda: trace(built, **_last(1)).result


def editing(path, edits):
    """A builder in which a lag is added to the last step and taken away again, in turn."""
    from tests.benchmarks.reference import library, reference_pipeline
    from workbench import build

    view = build(reference_pipeline(library("workbench"), path), **_last(1))
    item = next(item for item, step in view.draft.steps().items() if step == "LagTransformer#2")
    lags = list(map(str, view.draft.by_id()[item].value.lags))

    def edit():
        for number in range(int(edits)):
            typed = {"lags": lags if number % 2 else [*lags, "2"]}
            before = view.trace.result.shape
            view.answer("edit.apply", {"item": item, "typed": typed})
            assert view.wait(60).result.shape != before

    return edit


def same_results(*paths):
    import pandas as pd

    from tests.benchmarks.reference import assert_same_result

    return lambda: assert_same_result(*map(pd.read_pickle, paths))


def explaining(column, path):
    """The first question put to a new trace, about a cell whose lag lands on the made-up hour."""
    import workbench.engine.explain  # noqa: F401

    traced = _traced(path)

    def explain():
        explanation = traced.explain(column, "2024-04-01 02:00")
        assert explanation.exact
        assert explanation.origins

    return explain


def looking_ahead(path, decision="", years=1):
    import workbench.engine.lookahead.check  # noqa: F401

    traced = _traced(path, "rolling", years)
    known = {"price": "D-1 13:00", "*_forecast": "D-1 10:00", "load_actual": "+1h"}

    def look():
        found = traced.lookahead(decision, known, "price") if decision else traced.lookahead()
        names = {item.column for item in found}
        assert (bool(found.surprises), found.unprobed) == (bool(decision), {})
        assert names & {"price_day_max", "price_day_max_d-1"} == {"price_day_max"}

    return look


def _traced(path, variant=None, years=1):
    import workbench as wb
    from tests.benchmarks.reference import reference_pipeline

    return wb.trace(reference_pipeline(wb.timeseries, path, variant=variant), **_last(years))


def generate_records(path, rows):
    from tests.benchmarks.record_workload import write_input

    return lambda: write_input(path, int(rows))


def records(how, path, output):
    """`how` is `workbench`, `dlt` or `floor`."""
    from tests.benchmarks import record_workload

    return getattr(record_workload, how)(path, output)


def compare_records(path, output):
    from tests.benchmarks.record_workload import assert_same_result

    return lambda: assert_same_result(path, output)


def asset_graph(name, size):
    from tests.benchmarks.asset_workload import library, run_graph

    il = library(name)
    return lambda: run_graph(il, int(size))


def asset_backfill(name):
    from tests.benchmarks.asset_workload import backfill, library

    il = library(name)
    return lambda: backfill(il)


def storage(workload, *arguments):
    """`workload` names a function in `storage_workload`."""
    from tests.benchmarks.storage_workload import prepared

    return prepared(workload, *arguments)


def collected(job, *arguments):
    """The imports leave a full collection due, which would fall in one side's time by chance."""
    work = globals()[job](*arguments)
    gc.collect()
    return work


def unrecorded(job, *arguments):
    """The same work on assets, with nothing done for the record of the run."""
    from workbench.assets.execution.runs import run

    run.Journal = lambda *_: None
    return globals()[job](*arguments)


def generate_frames(folder):
    from tests.benchmarks.component_workload import write_inputs

    return lambda: write_inputs(folder)


def component(workload, *arguments):
    """`workload` names a function in `component_workload`."""
    from tests.benchmarks import component_workload

    return getattr(component_workload, workload)(*arguments)


def files(workload, *arguments):
    """`workload` names a function in `file_workload`."""
    from tests.benchmarks import file_workload

    return getattr(file_workload, workload)(*arguments)


def plain_pandas(workload, *arguments):
    """`workload` names a function in `pandas_workload`."""
    from tests.benchmarks import pandas_workload

    return getattr(pandas_workload, workload)(*arguments)


def growth(workload, *arguments):
    """`workload` names a function in `growth_workload`."""
    from tests.benchmarks import growth_workload

    return getattr(growth_workload, workload)(*arguments)


def commands(workload, *arguments):
    """`workload` names a function in `command_workload`."""
    from tests.benchmarks import command_workload

    return getattr(command_workload, workload)(*arguments)


def shapes(workload, side, folder):
    """`workload` names a function in `shape_workload`, which gives the work of both sides."""
    from tests.benchmarks import shape_workload

    os.chdir(tempfile.mkdtemp(dir=folder))
    ours, theirs = getattr(shape_workload, workload)()
    return ours if side == "ours" else theirs


def drafting(workload, path):
    """`workload` names a function in `draft_workload`."""
    from tests.benchmarks import draft_workload

    return getattr(draft_workload, workload)(path)


def again(job, *arguments):
    """The same work a second time in one process."""
    work = globals()[job](*arguments)
    work()
    return work


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    result_to, job, *arguments = sys.argv[1:]
    work = globals()[job](*arguments)
    began = time.process_time()
    result = work()
    seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    if result_to:
        result.to_pickle(result_to)
    laps = {name: moment - began for name, moment in LAPS.items()}
    laps |= {f"after {name}": seconds - taken for name, taken in laps.items()}
    print(json.dumps({"seconds": seconds, "megabytes": megabytes, **laps}))
