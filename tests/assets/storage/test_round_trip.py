"""Every built-in destination gives back what was written, and a preview gives the same."""

import shutil
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.assets.storage.shelf import D1, D2, D3, MAKERS, Shelf, row
from workbench.assets.data.tables import as_frame, as_rows, flat
from workbench.assets.errors import RepresentationError, SchemaError

BIG = 2**53 + 1
WARSAW = ZoneInfo("Europe/Warsaw")
# The hour that clocks repeat, both times.
FOLD = [datetime(2024, 10, 27, 2, 30, fold=fold, tzinfo=WARSAW) for fold in (0, 1)]
OFFSETS = [datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=n))) for n in (1, -5)]
SPANS = [timedelta(hours=25), timedelta(seconds=-1), None]
NAIVE = [datetime(2026, 1, 1, 5), datetime(1969, 12, 31), None]
TEXTS = ["", "a", "=1", 'ż,"\n', "None", None]
COLUMNS = [
    *[(kind, [0, 1, 100]) for kind in ("int8", "int64", "uint8")],
    ("uint64", [2**64 - 1, 0]),
    ("Int64", [BIG, -1, None]),
    ("UInt16", [1, None]),
    ("float64", [0.1, -np.inf, 2.0, None]),
    ("float32", [0.1, None]),
    ("float16", [0.5, None]),
    ("Float64", [0.1, None]),
    ("bool", [True, False]),
    ("boolean", [True, False, None]),
    *[(kind, TEXTS) for kind in ("str", "string", "string[python]", object)],
    *[(f"datetime64[{unit}]", NAIVE) for unit in ("s", "ms", "us")],
    ("datetime64[ns]", [pd.Timestamp(1), None]),
    *[(f"datetime64[{unit}, Europe/Warsaw]", [*FOLD, None]) for unit in ("s", "us", "ns")],
    *[(f"datetime64[us, {zone}]", OFFSETS) for zone in ("UTC", "-05:30")],
    *[(f"timedelta64[{unit}]", SPANS) for unit in ("s", "us", "ns")],
    (pd.CategoricalDtype(["low", "high", "unused"], ordered=True), ["high", "low", None]),
    (pd.CategoricalDtype([BIG, 1]), [1, BIG, None]),
    (pd.CategoricalDtype(pd.DatetimeIndex(FOLD)), FOLD),
    (pd.ArrowDtype(pa.int32()), [1, None]),
    (pd.ArrowDtype(pa.decimal128(9, 2)), [Decimal("1.50"), None]),
    (pd.ArrowDtype(pa.list_(pa.int64())), [[BIG], [], None]),
    (object, [BIG, 1, None]),
    (object, [2**100, None]),
    (object, [True, None]),
    (object, [Decimal("0.123456789012345"), Decimal("-1.000000000000000"), None]),
    (object, [date(2026, 1, 1), date(1, 1, 1), None]),
    (object, [time(1, 2, 3, 4), None]),
    (object, [b"\x00\xff", b"", None]),
    (object, [*FOLD, None]),
    (object, [*OFFSETS, FOLD[0], None]),
    (object, [[BIG, None], [], None]),
    (object, [{"n": BIG, "at": FOLD[1], "spans": SPANS}, None]),
]
INDEXES = [
    pd.RangeIndex,
    lambda n: pd.Index(np.arange(n)[::-1] * 3 + 2020),
    lambda n: pd.Index(range(n), name="id", dtype="int32"),
    lambda n: pd.Index([f"r{i % 2}" for i in range(n)], dtype="str"),
    lambda n: pd.date_range("2024-10-27", periods=n, freq="h", tz=WARSAW),
    lambda n: pd.date_range("2024", periods=n, freq="D", unit="s", name="time"),
    lambda n: pd.CategoricalIndex(["b"] * n, ["b", "a"], name="kind"),
    lambda n: pd.MultiIndex.from_arrays([np.arange(n), np.ones(n)], names=["id", None]),
]
LABELS = [
    lambda n: pd.Index([f"c{i}" for i in range(n)][::-1]),
    lambda n: pd.Index([f'a "{i}".b' for i in range(n)], name="measure"),
    lambda n: pd.Index(range(2020, 2020 + n)),
    lambda n: pd.MultiIndex.from_product([["sum"], range(n)], names=["how", None]),
]


@pytest.fixture(params=MAKERS)
def store(request, tmp_path):
    return MAKERS[request.param](tmp_path)


def generated_frame(seed):
    """Eight seeds in a row use every kind of column, index and label."""
    random = Random(seed)
    length = random.choice([0, 1, 5, 5, 5]) if seed >= 8 else 6
    kinds = COLUMNS[seed::8] if seed < 8 else random.sample(COLUMNS, 5)
    columns = [pd.Series(random.choices(cells, k=length), dtype=kind) for kind, cells in kinds]
    frame = pd.DataFrame(dict(enumerate(columns)))
    frame.index = INDEXES[seed % 8](length)
    frame.columns = LABELS[(seed + seed // 8) % 4](len(kinds))
    return frame


def spelled(cell):
    """`==` takes one instant in two zones for the same, and 1 for True."""
    if isinstance(cell, dict):
        return {name: spelled(item) for name, item in cell.items()}
    if isinstance(cell, list):
        return [spelled(item) for item in cell]
    if isinstance(cell, datetime):
        return cell.isoformat(), getattr(cell.tzinfo, "key", None)
    return repr(cell)


def assert_same(found, written):
    assert type(found) is type(written)
    if isinstance(written, list):
        assert spelled(found) == spelled(written)
        return
    loose = np.array([dtype == "O" for dtype in written.dtypes], bool)
    assert list(found.dtypes) == list(written.dtypes)
    assert spelled(found.loc[:, loose].to_numpy().tolist()) == spelled(
        written.loc[:, loose].to_numpy().tolist()
    )
    pd.testing.assert_frame_equal(found.loc[:, ~loose], written.loc[:, ~loose], check_exact=True)
    pd.testing.assert_index_equal(found.columns, written.columns, exact="equiv")


@pytest.mark.parametrize("seed", range(16))
def test_a_frame_comes_back_as_it_was_written(store, seed):
    shelf, frame = Shelf(store, None), generated_frame(seed)

    shelf.write(None, frame)

    assert_same(shelf.read()[0], frame)
    assert_same(store.as_read(shelf.context(), frame), frame)


@pytest.mark.parametrize("seed", range(8))
def test_partitions_written_one_by_one_come_back_alone_and_joined(store, seed):
    shelf, frame = Shelf(store), generated_frame(seed)
    frame.columns = [f"c{n}" for n in range(frame.shape[1])]
    frame["day"] = [D1] * 5 + [D3]
    parts = {day: frame[frame["day"] == day] for day in (D3, D2, D1)}

    for day, part in parts.items():
        shelf.write(day, part)

    for day, part in parts.items():
        assert_same(shelf.read(day)[0], part)
    assert_same(shelf.read(f"{D1}..{D3}")[0], frame)
    assert_same(store.as_read(shelf.context(f"{D1}..{D3}"), frame), frame)


@pytest.mark.parametrize("kind", ["frame", "arrow"])
def test_a_reader_may_edit_any_cell_and_what_is_stored_stays(store, kind):
    # Arrow hands over its own memory only where a column has no gap.
    columns = [pd.Series(cells[:1] * 2, dtype=dtype) for dtype, cells in COLUMNS]
    frame = pd.DataFrame({f"c{n}": column for n, column in enumerate(columns)})
    if kind == "arrow":
        frame = frame.select_dtypes(["int64", "float64", "datetime"])
        frame = pa.table({name: pa.array(column) for name, column in frame.items()})
    shelf = Shelf(store, None)
    shelf.write(None, frame)
    before = spelled(shelf.rows())

    for given in shelf.read()[0], store.as_read(shelf.context(), frame):
        given = as_frame(given)
        for at, dtype in enumerate(given.dtypes):
            given.iloc[0, at] = given.iloc[1, at] if dtype.kind in "iub" else None

    assert spelled(shelf.rows()) == before


@pytest.mark.parametrize("cells", [FOLD, OFFSETS, [{"at": FOLD[0]}], [[timedelta(1)]], [None]])
def test_rows_keep_their_zones(store, cells):
    shelf, rows = Shelf(store), [row(D1, cell=cell) for cell in cells]

    shelf.write(D1, rows)

    assert spelled(shelf.rows(D1)) == spelled(rows)
    assert_same(store.as_read(shelf.context(D1), rows), shelf.read(D1)[0])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(),
        pd.DataFrame(index=pd.Index(["a"], name="id")),
        pd.DataFrame({"id": [1, 2], "n": 3}).set_index("id", drop=False),
        pd.DataFrame([[1, 2]], columns=pd.date_range("2026", periods=2).date),
        pd.DataFrame([[1, 2]], columns=pd.period_range("2026", periods=2, freq="M")),
        pd.DataFrame([[1, 2]], columns=pd.cut([1, 3], [0, 2, 4])),
        pd.DataFrame({"band": pd.cut([1, 3, 9], [0, 2, 4])}),
        pd.DataFrame({"n": 1}, pd.cut(pd.date_range("2026", periods=3, tz="Europe/Warsaw"), 2)),
        pd.DataFrame({"month": pd.period_range("2026", periods=2, freq="M").astype("category")}),
    ],
)
def test_frames_of_odd_shapes_come_back(store, frame):
    shelf = Shelf(store, None)

    shelf.write(None, frame)

    assert_same(shelf.read()[0], frame)


def test_a_long_window_keeps_the_order_of_rows_within_each_partition(store):
    shelf, days = Shelf(store), np.random.default_rng(0).choice([D1, D2, D3], 5000)
    frame = pd.DataFrame({"day": days, "rowid": np.arange(5000)[::-1]})

    shelf.write(f"{D1}..{D3}", frame)

    assert_same(
        shelf.read(f"{D1}..{D3}")[0], frame.sort_values("day", kind="stable", ignore_index=True)
    )


def test_a_partition_keeps_its_own_types_when_another_widens_the_table(store):
    shelf = Shelf(store)
    first = pd.DataFrame({"day": [D1], "n": [3], "kind": pd.Categorical(["a"])})
    shelf.write(D1, first)

    shelf.write(D2, pd.DataFrame({"kind": pd.Categorical(["b"]), "n": [2.5], "day": [D2]}))

    assert_same(shelf.read(D1)[0], first)
    both = {"day": [D1, D2], "n": [3, 2.5], "kind": pd.Categorical(["a", "b"])}
    assert_same(shelf.read(f"{D1}..{D2}")[0], pd.DataFrame(both))


@pytest.mark.parametrize(
    "column",
    [
        pd.to_datetime([1], utc=True),
        pd.to_timedelta([1]),
        pd.Series([pd.Timedelta(1)], dtype=object),
        pd.Series([pd.Timestamp(1, tz=WARSAW)], dtype=object),
        [[pd.Timestamp(1)]],
        [OFFSETS],
        [{1: "a"}],
        [{"a": 1, "A": 2}],
        [1j],
        pd.period_range("2026", periods=1, freq="M"),
        pd.interval_range(0, 1),
        pd.cut([1], [0, 2]),
    ],
    ids=lambda column: str(list(column))[:30],
)
def test_what_a_destination_cannot_hold_is_refused_in_a_preview_too_and_nothing_is_lost(
    store, column
):
    shelf, frame = Shelf(store, None), pd.DataFrame({"odd": column})
    shelf.write(None, [{"n": 1}])

    try:
        shelf.write(None, frame)
    except (RepresentationError, SchemaError):
        assert shelf.rows() == [{"n": 1}]
        with pytest.raises((RepresentationError, SchemaError)):
            store.as_read(shelf.context(), frame)
    else:
        assert_same(shelf.read()[0], frame)


@pytest.mark.parametrize("name", ["csv", "parquet", "duckdb"])
def test_frames_stored_without_a_layout_open_whole_and_take_more_partitions(name, tmp_path):
    def frame(day):
        hours = pd.date_range(f"{day} 12:00", periods=2, freq="h", tz=WARSAW, name="at")
        cells = {"day": day, "n": pd.array([BIG, None]), "kind": pd.Categorical(["a", "b"])}
        return pd.DataFrame(cells, index=hours)

    shutil.unpack_archive(Path(__file__).with_name("generated_format_1_frames.tar.gz"), tmp_path)
    shelf = Shelf(MAKERS[name](tmp_path / name))
    assert shelf.rows(D1) == as_rows(frame(D1))

    shelf.write(D2, frame(D2))

    assert_same(shelf.read(D2)[0], frame(D2))
    assert shelf.rows(f"{D1}..{D2}") == as_rows(frame(D1)) + as_rows(frame(D2))
    times = flat(shelf.read(f"{D1}..{D2}")[0])["at"]
    assert [at.hour for at in times] == [12, 13, 12, 13]


def test_rows_changed_with_sql_keep_their_new_values(tmp_path):
    store = MAKERS["duckdb"](tmp_path)
    shelf = Shelf(store, None)
    frame = pd.DataFrame({"kind": pd.Categorical(["a"]), "flag": True, "n": 1}, index=[7])
    shelf.write(None, frame)

    with store.connection.session() as database:
        database.execute("alter table shop.shop.orders alter n type double")
        database.execute("insert into shop.shop.orders values ('b', null, 2.5)")

    assert shelf.rows() == [
        {"kind": "a", "flag": True, "n": 1},
        {"kind": "b", "flag": None, "n": 2.5},
    ]


def test_an_unnamed_index_past_the_limit_is_refused_with_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.assets.destinations.formats.table_layout.MAX_PACKED_BYTES", 10)
    shelf, frame = Shelf(MAKERS["parquet"](tmp_path), None), pd.DataFrame({"n": 1}, [9, 4, 70])

    with pytest.raises(RepresentationError, match="rename_axis"):
        shelf.write(None, frame)
    shelf.write(None, frame.rename_axis("id"))

    assert shelf.read()[0].index.tolist() == [9, 4, 70]
