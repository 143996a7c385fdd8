"""Tables past the memory budget, and the tables of other libraries as a step's value."""

import gc
import stat
import sys
import tempfile
from itertools import count

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dateutil import tz

import workbench as wb
from tests.export.plans import PRICES, chain
from tests.frames import JANUARY, Apply, pipeline_of
from workbench.engine.codec.parts import Parts

LATER = {name: lambda _: PRICES + 1 for name in ("second", "third", "last")}


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def first_of(make, **options):
    return wb.trace(chain(first=lambda _: make(), **LATER), **{"memory_budget": 0} | options)


def test_a_frame_past_the_budget_comes_back_from_disk_and_its_step_does_not_run_again():
    added = count(1)
    steps = [Apply(lambda df: df + next(added)) for _ in range(5)]

    t = wb.trace(pipeline_of(*steps), memory_budget=0, **JANUARY)

    assert t["FrameSource"].snapshot.in_memory
    assert (t["Apply"].shape, t["Apply"].snapshot.in_memory) == ((72, 2), False)
    assert [step.frame["price"].iloc[0] for step in t] == [0, 0, 1, 3, 6, 10, 15]
    assert next(added) == 6


def test_the_folder_is_private_and_goes_with_the_trace(temporary):
    t = first_of(lambda: PRICES * 2)

    assert list(t.budget.folder.path.iterdir())
    assert sys.platform == "win32" or stat.S_IMODE(t.budget.folder.path.stat().st_mode) == 0o700
    del t
    gc.collect()
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    "table",
    [
        PRICES.assign(text=["a", None, "", "é"], cells=[[1], {"a": None}, 1.5, None]),
        PRICES["price"].astype("category"),
        pa.table({"a": [1, None], "b": [["x"], []]}),
        pa.record_batch({"a": [1, None]}),
    ],
    ids=lambda table: type(table).__name__,
)
def test_a_table_comes_back_as_what_it_was(table):
    step = first_of(lambda: table)["first"]

    assert not step.snapshot.in_memory
    assert type(step.value) is type(table)
    assert step.value.equals(table)
    assert step.shape[0] == len(table)


def test_polars_tables_count_and_a_lazy_one_runs_once():
    pl = pytest.importorskip("polars")
    frame, calls = pl.DataFrame({"a": [1, None], "b": ["x", "y"]}), []
    lazy = frame.lazy().map_batches(lambda batch: calls.append(1) or batch)

    for table in (frame, frame["a"]):
        step = first_of(lambda table=table: table)["first"]
        assert not step.snapshot.in_memory
        assert step.value.equals(table)
    t = wb.trace(chain(lazy, more=lambda rows: rows.drop_nulls(), **LATER), memory_budget=0)

    assert (t["more"].frame["b"].tolist(), t["fetch"].shape, calls) == (["x"], (2, 2), [1])
    assert t["more"].value.collect().equals(frame.head(1))


def test_a_relation_shows_the_rows_that_it_had_when_its_step_ended():
    database = duckdb.connect()
    database.execute("create table t as select * from range(3) r(n)")
    plan = chain(
        first=lambda _: database.table("t"), big=lambda rows: rows.filter("n > 0"), **LATER
    )

    t = wb.trace(plan, memory_budget=0)
    database.execute("delete from t")

    assert not t["first"].snapshot.in_memory
    assert (t["first"].frame["n"].tolist(), t["big"].frame["n"].tolist()) == ([0, 1, 2], [1, 2])


@pytest.mark.parametrize(
    "table",
    [
        (PRICES * 2).assign(cell=object()),
        (PRICES * 2).tz_convert(tz.tzutc()),
        (PRICES * 2).set_flags(allows_duplicate_labels=False),
        (PRICES * 2).set_axis(pd.bdate_range("2024", periods=4, freq="C", holidays=["2024-01-02"])),
    ],
    ids=["object", "zone", "flags", "holidays"],
)
def test_what_would_not_come_back_exactly_stays_in_memory(table):
    def itself(frame):
        return frame.copy().copy().copy().copy()

    t = wb.trace(lambda frame: itself(frame.copy()), table, memory_budget=0)

    assert all(step.snapshot.in_memory for step in t.walk())


def test_with_a_full_disk_frames_stay_in_memory(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Parts, "flush", full)

    assert first_of(lambda: PRICES * 2)["first"].frame.equals(PRICES * 2)


def test_a_shared_column_counts_once_and_a_sources_not_at_all():
    frame = pd.DataFrame({"a": np.zeros(1000), "text": ["x"] * 1000})

    def widen(df):
        return df.assign(b=np.ones(1000)).add_prefix("_").add_suffix("_").head(0).copy()

    assert wb.trace(widen, frame).budget.used == 8_000


def test_memory_falls_and_stays_low_after_every_link_is_worked_out():
    def grow(df):
        for step in range(12):
            df = df[df["a"] > -1] + step
        return df

    def tables_alive(budget):
        t = wb.trace(grow, pd.DataFrame({"a": np.ones(777), "b": 1.0}), memory_budget=budget)
        assert (t.explain("a", 5).exact, t.findings) == (True, [])
        gc.collect()
        frames = [each for each in gc.get_objects() if type(each) is pd.DataFrame]
        return len({f["b"].to_numpy().ctypes.data for f in frames if len(f) == 777 and "b" in f})

    assert tables_alive(2**30) >= 12
    assert tables_alive(0) <= 6
