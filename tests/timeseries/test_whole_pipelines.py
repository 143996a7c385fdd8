"""Whole pipelines against the peer's, on generated data around each clock change."""

import gc

import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb
from tests.benchmarks.reference import assert_same_result, reference_pipeline, write_input
from tests.peer import ask_peer, needs_peer, peer


@needs_peer
@pytest.mark.parametrize(
    ("start", "end", "freq", "seed"),
    [
        ("2024-03-20", "2024-04-10", "1h", 1),
        ("2024-10-15", "2024-11-05", "1h", 2),
        ("2023-03-15", "2023-04-05", "15min", 3),
    ],
)
def test_the_reference_pipeline_gives_the_peers_frame_and_verdicts(
    tmp_path, start, end, freq, seed
):
    path = tmp_path / "input.csv"
    write_input(path, start, end, seed)
    ours = reference_pipeline(wb.timeseries, path, freq)
    theirs = ask_peer(lambda: reference_pipeline(peer, path, freq))

    result = ours.run(start, end)

    assert_same_result(result, ask_peer(lambda: theirs.run(start, end)))
    assert [(key, bool(found)) for key, found in ours.validation_results.items()] == [
        (key, bool(found)) for key, found in theirs.validation_results.items()
    ]
    pd.testing.assert_frame_equal(wb.trace(ours, start=start, end=end).result, result)


def test_a_run_leaves_no_table_for_the_garbage_collector(tmp_path):
    write_input(tmp_path / "days.csv", "2024-03-25", "2024-04-05")
    pipeline = reference_pipeline(wb.timeseries, tmp_path / "days.csv")
    gc.collect()
    gc.disable()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        pipeline.run("2024-03-25", "2024-04-05")
        gc.collect()
        in_cycles = {type(held) for held in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.enable()
        gc.garbage.clear()

    assert not in_cycles & {pa.ChunkedArray, pd.DataFrame, pd.Series}
