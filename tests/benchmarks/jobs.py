"""One measurement, in a process of its own: `python -m tests.benchmarks.jobs JOB ARGUMENT...`."""

import importlib
import json
import logging
import resource
import sys
import time

YEAR = {"start": "2024-01-01", "end": "2024-12-31"}


def importing(module):
    return lambda: importlib.import_module(module)


def generate(path):
    from tests.benchmarks.reference import write_input

    return lambda: write_input(path, **YEAR)


def pipeline(how, path, variant=None):
    """`how` is `peer`, `run` or `trace`. Imports happen here, outside the measurement."""
    import astral.sun  # noqa: F401
    import holidays.countries  # noqa: F401

    from tests.benchmarks.reference import reference_pipeline

    if how == "peer":
        return _peer_run(path)
    import workbench as wb

    built, trace = reference_pipeline(wb.timeseries, path, variant=variant), wb.trace
    return lambda: built.run(**YEAR) if how == "run" else trace(built, **YEAR).result.shape


def explaining(column, path):
    """The first question put to a new trace, about a cell whose lag lands on the made-up hour."""
    import workbench.engine.explain  # noqa: F401

    traced = _traced(path)

    def explain():
        explanation = traced.explain(column, "2024-04-01 02:00")
        assert explanation.exact
        assert explanation.origins

    return explain


def looking_ahead(path):
    import workbench.engine.lookahead  # noqa: F401

    traced = _traced(path, "rolling")

    def look():
        found = traced.lookahead()
        assert (found.surprises, found.unprobed) == ([], {})
        assert "price_day_max" in {item.column for item in found}

    return look


def _traced(path, variant=None):
    import workbench as wb
    from tests.benchmarks.reference import reference_pipeline

    return wb.trace(reference_pipeline(wb.timeseries, path, variant=variant), **YEAR)


def _peer_run(path):
    from tests.benchmarks.reference import reference_pipeline
    from tests.peer import ask_peer, peer

    built = ask_peer(lambda: reference_pipeline(peer, path))

    def run():
        result = ask_peer(lambda: built.run(**YEAR))
        if isinstance(result, Exception):
            raise SystemExit(f"the peer raised {result!r}")
        return result

    return run


def compare(path):
    from tests.benchmarks.reference import assert_same_result

    return lambda: assert_same_result(pipeline("run", path)(), _peer_run(path)())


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


def reading(side, location, earlier_reads=0):
    """`side` names a reader in `input_workload`, and `location` is its URL or file."""
    from tests.benchmarks import input_workload

    read = getattr(input_workload, side)(location)
    for _ in range(int(earlier_reads)):
        read()
    return read


def compare_inputs(url, path):
    from tests.benchmarks.input_workload import assert_same_results

    return lambda: assert_same_results(url, path)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    work = globals()[sys.argv[1]](*sys.argv[2:])
    began = time.process_time()
    work()
    seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({"seconds": seconds, "megabytes": megabytes}))
