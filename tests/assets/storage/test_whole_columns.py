"""Working on whole columns gives what working on each row or partition gives."""

import datetime as dt
import random
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import Field, create_model, field_validator

import workbench.assets as il
from tests.assets.storage.test_round_trip import generated_frame
from workbench.assets.data import materialization, schemas
from workbench.assets.data.slices import Slice
from workbench.assets.destinations.formats.table_layout import arrow_with_layout, each_with_layout
from workbench.assets.destinations.io_context import key_or_none, keyed_rows
from workbench.assets.execution.freshness.content import content_digest, content_digests

SIZE = 30
NUMBERS = pd.Series(np.arange(SIZE) - 3)
TIMES = pd.Series(pd.date_range("2024-10-26 20:00", periods=SIZE, freq="47min", tz="Europe/Berlin"))
COLUMNS = {
    int: [NUMBERS, NUMBERS.astype("int8"), NUMBERS.astype("Int64"), NUMBERS / 2],
    float: [NUMBERS, NUMBERS / 3, (NUMBERS / 3).astype("float32"), NUMBERS.astype("Float64")],
    bool: [NUMBERS > 0, (NUMBERS > 0).astype("boolean"), NUMBERS.clip(0, 1)],
    str: [NUMBERS.astype(str), NUMBERS.astype("string"), NUMBERS],
    dt.date: [TIMES.dt.date, TIMES],
    dt.datetime: [TIMES, TIMES.dt.as_unit("s"), TIMES.dt.as_unit("ns").dt.tz_localize(None)],
}


def conformed(frame, model):
    warnings = []
    try:
        made = materialization.prepare(
            frame, schema=model, normalizer=None, strategy=None, warn=warnings.append
        )
    except il.errors.SchemaError as error:
        return pd.DataFrame(), [str(error), *warnings]
    return made, warnings


@pytest.mark.parametrize("seed", range(4))
def test_a_schema_gives_the_same_frame_error_and_warnings_either_way(seed, monkeypatch):
    rng = random.Random(seed)
    for _ in range(40):
        fields, columns = {}, {"extra": NUMBERS} if rng.random() < 0.3 else {}
        for name in rng.sample("ab", 2):
            kind = rng.choice(list(COLUMNS))
            bounds = rng.choice([{}, {"ge": -3}, {"lt": 8}]) if kind in (int, float) else {}
            fields[name] = (rng.choice([kind, kind | None]), Field(**bounds))
            columns[name] = rng.choice(COLUMNS[kind]).mask((NUMBERS == 5) & (rng.random() < 0.3))
        frame = pd.DataFrame(columns).sort_index(axis=1).sample(frac=1, random_state=seed)
        frame = frame.set_index("a") if rng.random() < 0.2 else frame
        model = create_model("Row", __base__=il.Schema, **fields)

        expected, said = conformed(frame, model)
        with monkeypatch.context() as patch:
            patch.setattr(materialization, "_FEW_ROWS", 0)
            result, now_said = conformed(frame, model)

        pd.testing.assert_frame_equal(result, expected, check_exact=True)
        assert now_said == said


def test_a_plain_schema_validates_few_rows_and_a_validator_sees_all(monkeypatch):
    class Plain(il.Schema):
        n: int = Field(ge=0)
        at: dt.datetime | None

    class Doubling(Plain):
        double = field_validator("n")(lambda n: 2 * n)

    seen, validated = [], schemas._validated
    monkeypatch.setattr(schemas, "_validated", lambda *given: seen.append(1) or validated(*given))
    frame = pd.DataFrame({"n": range(1000), "at": TIMES[0]})

    assert conformed(frame, Plain)[0]["n"].sum() == 499_500
    assert len(seen) < 5
    assert conformed(frame, Doubling)[0]["n"].sum() == 999_000


@pytest.mark.parametrize("unit", list(il.TimeGranularity))
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "Asia/Kathmandu"])
def test_a_column_is_split_as_its_cells_would_be(unit, zone):
    config = il.TimePartitionConfig(column="at", granularity=unit, timezone=zone)
    times = TIMES.mask(NUMBERS == 9).sample(frac=1, random_state=0)
    old = times.dt.tz_localize(None) - pd.DateOffset(years=60)
    for column in (times, old, times.dropna().dt.date, times.astype(str)):
        expected = {}
        for position, cell in enumerate(column):
            expected.setdefault(key_or_none(config, cell), []).append(position)

        for given in (column, pa.chunked_array([pa.array(column)])):
            assert {key: [*rows] for key, rows in keyed_rows(config, given).items()} == expected


@pytest.mark.parametrize("other", [TIMES, NUMBERS.astype(object).mask(NUMBERS < 9, None)])
def test_partitions_that_are_converted_together_are_as_if_converted_alone(other):
    frame = pd.DataFrame({"day": TIMES.dt.date, "text": NUMBERS.astype(str), "other": other})
    positions = [[0, 1, 2, 3], [], [*range(4, SIZE, 2)], [*range(5, SIZE, 2)]]
    slices = [Slice(frame, frame, each) for each in positions]

    assert each_with_layout(slices, None) == [arrow_with_layout(s.data, None) for s in slices]


@pytest.mark.parametrize("seed", range(8))
def test_partitions_that_are_digested_together_are_as_if_digested_alone(seed):
    frame = generated_frame(seed)
    slices = [Slice(frame, frame, each) for each in ([0, 1], [], [2, 4], [3], [5])]

    assert content_digests(slices) == [content_digest(each.data) for each in slices]


def test_a_backfill_lets_go_of_a_duckdb_file_while_it_waits_and_at_its_end(tmp_path):
    file = tmp_path / "lake.duckdb"

    def is_free():
        try:
            duckdb.connect(file, read_only=True).close()
        except duckdb.Error:
            return False
        return True

    @il.asset(partitioning=il.TimePartitionConfig(column="day"))
    def days(context):
        deadline = time.monotonic() + 30
        while context.partition_date.day == 3 and not is_free():
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return [{"day": context.partition_date}]

    asset = days(destinations=[il.DuckDBDestination(connection=il.DuckDBConnection(database=file))])
    with ThreadPoolExecutor(1) as one:
        assert il.DAG(asset).backfill("2024-01-01..2024-01-04", one)

    assert is_free()
    assert len(asset.partition_row_counts()) == 4


def test_a_parquet_backfill_keeps_one_folder_of_drafts_and_leaves_none(tmp_path):
    seen = set()

    class Refusing(il.MemoryDestination):
        def _staging(self, context, parts):
            drafts = list(tmp_path.glob(".workbench/*.tmp/*"))
            seen.add((drafts[0].parent, len(drafts)))
            if parts[0].key == "2024-01-02":
                raise OSError("full")
            return super()._staging(context, parts)

    @il.asset(partitioning=il.TimePartitionConfig(column="day"))
    def days(context):
        return [{"day": context.partition_date}]

    asset = days(destinations=[il.ParquetDestination(base_path=tmp_path), Refusing()])
    with ThreadPoolExecutor(1) as one:
        il.DAG(asset).backfill("2024-01-01..2024-01-03", one)

    assert [count for _, count in seen] == [1]
    assert list(asset.partition_row_counts()) == ["2024-01-01", "2024-01-03"]
    assert not list(tmp_path.glob(".workbench/.workbench-*"))
