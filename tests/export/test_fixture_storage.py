import json
import os
import shutil
import threading
from collections import OrderedDict
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st
from pydantic import SecretStr

import workbench as wb
import workbench.timeseries as ts
from tests.export.plans import HOURS, PRICES, chain, contents, mismatch
from workbench.engine.plan import Plan, Step
from workbench.export.fixtures import FixtureError, FixtureExistsError

FORMAT_1 = Path(__file__).parent / "generated-format-1"
ZONES = [None, UTC, ZoneInfo("UTC"), ZoneInfo("Europe/Warsaw"), timezone(timedelta(hours=5.5))]
NUMBERS = ["bool", "int8", "int64", "uint64", "float16", "float32", "float64", "complex128"]

scalars = st.one_of(
    st.sampled_from([None, pd.NA, pd.NaT, HOURS[3], np.float32(0.1), np.int8(3), True, 2**70]),
    st.integers(),
    st.floats(),
    st.text(max_size=3),
    st.binary(max_size=3),
    st.decimals(allow_nan=False),
    st.dates(),
    st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=st.sampled_from(ZONES)),
    st.timedeltas(),
)
cells = st.one_of(
    scalars,
    st.lists(scalars, max_size=2),
    st.tuples(scalars),
    st.dictionaries(st.integers() | st.text(max_size=2), scalars, max_size=2),
)


@st.composite
def columns(draw, rows, labels=False):
    def some(values):
        return draw(st.lists(values, min_size=rows, max_size=rows))

    small = st.none() | st.integers(0, 100)
    unit = draw(st.sampled_from(["s", "ms", "us", "ns"]))
    kinds = ["time", "number", "object", "nullable", "text", "category", "length", "period"]
    match draw(st.sampled_from(kinds)):
        case "number":
            dtype = draw(st.sampled_from([n for n in NUMBERS if not labels or n != "float16"]))
            return pd.Series(draw(numpy_st.arrays(dtype, rows)))
        case "time":
            ticks = some(st.none() | st.integers(0, 2 * 10**9))
            times, zone = pd.Series(np.array(ticks, f"M8[{unit}]")), draw(st.sampled_from(ZONES))
            return times.dt.tz_localize("UTC").dt.tz_convert(zone)
        case "length":
            return pd.Series(np.array(some(small), f"m8[{unit}]"))
        case "period":
            return pd.Series(np.array(some(small), "M8[D]")).dt.to_period("M")
        case "nullable":
            dtype = draw(st.sampled_from(["Int8", "UInt64", "Float32", "int32[pyarrow]"]))
            return pd.Series(some(small), dtype=dtype)
        case "text":
            dtype = draw(st.sampled_from(["str", "string", "string[python]", "object"]))
            return pd.Series(some(st.none() | st.text(max_size=3)), dtype=dtype)
        case "category":
            categories = draw(st.sampled_from([["b", "a", "c"], [3, 1, 2], HOURS, [1, "1", 2.5]]))
            codes = some(st.integers(-1, 1))
            return pd.Series(pd.Categorical.from_codes(codes, categories, draw(st.booleans())))
    return pd.Series(some(scalars if labels else cells), dtype=object)


@st.composite
def indexes(draw, length):
    name = draw(st.sampled_from([None, "time", 0]))
    match draw(st.sampled_from(["any", "any", "range", "hours", "levels", "repeated"])):
        case "range":
            return pd.RangeIndex(5, 5 + 2 * length, 2, name=name)
        case "hours":
            return HOURS[:length].rename(name)
        case "levels":
            levels = [HOURS[:length], ["b", None, "a", "b"][:length]]
            return pd.MultiIndex.from_arrays(levels, names=[name, "area"])
        case "repeated":
            return pd.Index(["a"] * length, name=name)
    labels = draw(columns(length, labels=True))
    return pd.Index(labels, dtype=labels.dtype, name=name)


@st.composite
def frames(draw):
    rows, width = (draw(st.sampled_from([3, 1, 4, 0])) for _ in range(2))
    frame = pd.DataFrame({n: draw(columns(rows)) for n in range(width)}, pd.RangeIndex(rows))
    frame.index, frame.columns = draw(indexes(rows)), draw(indexes(width))
    return frame


def replayed(value, folder):
    """What a step is handed when a fixture of `value` is replayed."""
    seen = []
    wb.fixture(wb.trace(chain(value, keep=lambda given: given)), folder)
    wb.check_fixture(chain(None, keep=lambda given: seen.append(given) or given), folder)
    return seen[0]


def spelled_out(frame):
    """Types and values in full, since `==` takes 1 for True and one zone for another."""
    parts = [frame.index, frame.columns, *(column for _, column in frame.items())]
    return [(repr(part.dtype), [repr(cell) for cell in part]) for part in parts]


@given(frames())
@settings(max_examples=150)
def test_any_frame_comes_back_exactly(frame):
    with TemporaryDirectory() as folder:
        back = replayed(frame, folder)

    assert spelled_out(back) == spelled_out(frame)
    pd.testing.assert_frame_equal(
        back, frame, check_exact=True, check_index_type=True, check_column_type=True
    )


def test_rarer_columns_and_attrs_come_back_exactly(tmp_path):
    frame = pd.DataFrame(
        {
            "bins": pd.cut([1, 5], [0, 2, 9]),
            "zeros": [0.0, -0.0],
            "flags": pd.array([True, None]),
            "spans": pd.arrays.IntervalArray.from_breaks(HOURS[:3]),
            "lists": pd.array([[1], None], pd.ArrowDtype(pa.list_(pa.int8()))),
            "seconds": pd.array(
                [HOURS[3], None], pd.ArrowDtype(pa.timestamp("s", "Europe/Warsaw"))
            ),
        }
    )
    frame.attrs = {"units": {"zeros": "MW"}}

    back = replayed(frame, tmp_path)

    assert (spelled_out(back), back.attrs) == (spelled_out(frame), frame.attrs)


def test_values_other_than_frames_come_back_exactly(tmp_path):
    value = {
        "times": [
            time(2, 30, fold=1),
            date(2024, 1, 1),
            pd.Period("2024Q1"),
            pd.Timedelta(1, "ns"),
        ],
        (1, None): [{2}, frozenset("a"), OrderedDict(b=1, a=2), UUID(int=5), Decimal("1.10"), 1j],
        "arrays": [np.eye(2, dtype="f4"), np.array(["ab"]), np.array([{}, 1]), np.str_("")],
        "tables": [PRICES, PRICES["load"].rename(("a", 1)), HOURS],
        "lookalike": {"decimal": "1"},
    }

    assert repr(replayed(value, tmp_path)) == repr(value)


def cyclic():
    (held := []).append(held)
    return held


@pytest.mark.parametrize(
    ("value", "said"),
    [
        (PRICES.assign(lock=threading.Lock()), "a lock in column 'lock'"),
        (PRICES.astype({"load": "Sparse[int]"}), "the type Sparse"),
        ([{"key": SecretStr("hunter2")}], "a SecretStr"),
        ([Path.home()], "Path"),
        ([10**5000], "an integer"),
        (cyclic(), "nested more than 100 deep"),
        (PRICES.tz_convert("dateutil/Europe/Warsaw"), "a time zone"),
    ],
    ids=["lock", "sparse", "secret", "path", "huge", "cycle", "zone"],
)
def test_a_value_that_cannot_be_stored_is_refused_with_nothing_written(tmp_path, value, said):
    trace = wb.trace(chain(step=lambda _: value))

    with pytest.raises(FixtureError, match=f"Step 'step' gave .*{said}.*plain data"):
        wb.fixture(trace, tmp_path / "fixture")

    assert list(tmp_path.iterdir()) == []


def test_a_failed_cancelled_or_large_trace_is_refused(tmp_path):
    (token := wb.CancelToken()).cancel()
    refused = {
        "failed at step": wb.trace(chain(step=lambda df: df["wind"])),
        "cancelled": wb.trace(chain(), cancel=token),
        "more than 50 MB.*shorter range": wb.trace(
            chain(pd.DataFrame({"x": np.zeros(3_200_000)}), step=lambda df: df + 1)
        ),
    }

    for said, trace in refused.items():
        with pytest.raises(FixtureError, match=said):
            wb.fixture(trace, tmp_path)

    assert list(tmp_path.iterdir()) == []


def test_a_column_that_steps_share_is_stored_once(tmp_path):
    plan = chain(
        a=pd.DataFrame.copy, b=lambda df: df.tz_convert("UTC"), c=lambda df: df.assign(x=0)
    )

    wb.fixture(wb.trace(plan), tmp_path)

    stored = sum(pq.read_metadata(path).num_columns for path in tmp_path.glob("*.parquet"))
    assert stored == len(["index", "price", "load", "x"])


def test_step_names_never_become_paths(tmp_path):
    plan = chain(**{"../../up": lambda df: df + 1, 'CON:"\n\0': lambda df: df + 1})

    wb.fixture(wb.trace(plan), folder := tmp_path / "a" / "b")

    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder}
    assert wb.check_fixture(plan, folder).steps == tuple(plan.by_name)


def test_replacing_must_be_asked_for_and_leaves_other_files_alone(tmp_path):
    theirs = {"README.md": b"notes", "data.parquet": b"x", f"fixture-{'0' * 20}.parquet": b"x"}
    for name, content in theirs.items():
        (tmp_path / name).write_bytes(content)
    wb.fixture(wb.trace(chain(PRICES)), tmp_path)
    before, other = contents(tmp_path), wb.trace(chain(PRICES + 1))

    with pytest.raises(FixtureExistsError, match="replace=True"):
        wb.fixture(other, tmp_path)
    assert contents(tmp_path) == before
    wb.fixture(other, tmp_path, replace=True)

    assert len(contents(tmp_path)) == len(before)
    assert dict(contents(tmp_path).items() & before.items()) == theirs


@pytest.mark.parametrize("pattern", ["*.json", "*.parquet"])
def test_someone_elses_file_of_the_same_name_is_never_replaced(tmp_path, pattern):
    trace = wb.trace(chain())
    wb.fixture(trace, tmp_path / "model")
    name = next((tmp_path / "model").glob(pattern)).name
    (folder := tmp_path / "theirs").mkdir()
    (folder / name).write_bytes(b'{"version": 1}')

    with pytest.raises(FixtureError, match="left alone") as raised:
        wb.fixture(trace, folder, replace=True)

    assert not isinstance(raised.value, FixtureExistsError)
    assert contents(folder) == {name: b'{"version": 1}'}


def test_the_folder_holds_the_old_fixture_or_the_new_at_every_moment(tmp_path, monkeypatch):
    """A copy taken around each write, rename and removal is what a kill there would leave."""

    def plan(shift):
        return chain(PRICES + shift, step=lambda df: df * 2 + shift)

    def copying(operation):
        def wrapped(*args, **kwargs):
            result = operation(*args, **kwargs)
            shutil.copytree(folder, tmp_path / f"moment-{next(moments):02}")
            return result

        return wrapped

    def torn(path, content):
        for part in (content[: len(content) // 2], content):
            write_and_copy(path, part)

    folder, moments, write_and_copy = tmp_path / "live", count(), copying(Path.write_bytes)
    wb.fixture(wb.trace(plan(0)), folder)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", torn)
        for name in ("replace", "unlink"):
            patch.setattr(os, name, copying(getattr(os, name)))
        wb.fixture(new := wb.trace(plan(1)), folder, replace=True)

    held = []
    for moment in sorted(tmp_path.glob("moment-*")):
        for shift in (0, 1):
            with suppress(AssertionError):
                wb.check_fixture(plan(shift), moment)
                held.append(shift)
        wb.fixture(new, moment, replace=True)
        assert {path.name for path in moment.glob("fixture*")} == contents(folder).keys()
    assert len(held) == next(moments)
    assert held == sorted(held)
    assert set(held) == {0, 1}


def test_a_newer_format_is_neither_read_nor_replaced(tmp_path):
    wb.fixture(trace := wb.trace(chain()), tmp_path)
    manifest = tmp_path / "fixture.json"
    stored = json.loads(manifest.read_text()) | {"version": 3}
    manifest.write_text(json.dumps(stored, sort_keys=True))

    with pytest.raises(FixtureError, match=r"format 3.*Upgrade"):
        wb.check_fixture(chain(), tmp_path)
    with pytest.raises(FixtureError, match=r"format 3.*Upgrade"):
        wb.fixture(trace, tmp_path, replace=True)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.parquet", lambda content: None),
        ("*.parquet", lambda content: content[:30] + b"?" + content[31:]),
        ("*.json", lambda content: content[:-40]),
        ("*.json", lambda content: content.replace(b'"steps"', b'"stops"')),
        ("*.json", lambda content: content.replace(b'"numbers"', b'"pickle"')),
        ("*.json", lambda content: content.replace(b"Europe/Warsaw", b"../Warsaw")),
        ("*.json", lambda content: content.replace(b'"fixture-', b'"../fixture-')),
    ],
    ids=["missing", "altered", "cut off", "field", "type", "zone", "path"],
)
def test_damage_is_named_and_saving_again_repairs_it(tmp_path, pattern, damage):
    wb.fixture(trace := wb.trace(chain()), tmp_path)
    intact, path = contents(tmp_path), next(tmp_path.glob(pattern))
    path.unlink()
    if content := damage(intact[path.name]):
        path.write_bytes(content)

    with pytest.raises(FixtureError, match=f"is damaged: {path.name}"):
        wb.check_fixture(chain(), tmp_path)
    wb.fixture(trace, tmp_path, replace=True)

    assert contents(tmp_path) == intact


def test_windows_line_ends_from_git_do_no_harm(tmp_path):
    wb.fixture(wb.trace(chain()), tmp_path)
    manifest = tmp_path / "fixture.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))

    assert wb.check_fixture(chain(), tmp_path).steps == ("fetch",)


def test_a_wrong_folder_is_explained(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(FixtureError, match="There is no fixture in"):
        wb.check_fixture(chain(), tmp_path, update=True)
    with pytest.raises(FixtureError, match="Choose another folder"):
        wb.fixture(wb.trace(chain()), tmp_path / "file")


def format_1_input():
    return PRICES.assign(
        area=pd.Categorical(["PL", "DE", None, "PL"]),
        units=pd.array([1, None, 3, 4]),
        note=["a", None, "ł", ""],
        mixed=[Decimal("1.5"), date(2024, 10, 27), {"a": (1, np.nan)}, None],
    )


def format_1_pipeline(frame, factor=2):
    return ts.DataPipeline(
        [ts.FrameSource(frame, timezone="Europe/Warsaw")],
        [ts.LambdaTransformer(columns={"price": f"price * {factor}"})],
        timezone="Europe/Warsaw",
    )


def test_a_stored_sample_of_format_1_still_opens():
    """Never save this sample again: it stands for the fixtures in users' repositories."""
    seen = []
    reader = Plan(
        [Step("FrameSource", "source", list), Step("x", "check", seen.append, ("FrameSource",))]
    )

    mismatch(reader, FORMAT_1)

    assert spelled_out(seen[0]) == spelled_out(format_1_input().tz_convert("UTC"))
    assert wb.check_fixture(format_1_pipeline(pd.DataFrame()), FORMAT_1).remarks == ()
    assert mismatch(format_1_pipeline(pd.DataFrame(), 3), FORMAT_1).cells[0].expected == 20
