from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.timeseries.sources.reading import EVER, advice, hourly, lines
from workbench.engine.params.input_files import fingerprint_files
from workbench.timeseries.sources.tables.reader import file_index, parts


def write_day(path, day, value=None, head="time,n"):
    path.write_text(lines(head, *(f"2024-01-{day:02} 0{h}:00,{value or day}" for h in range(2))))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "exports").mkdir()
    for day in (1, 2, 3):
        write_day(folder / f"day {day}.csv", day)
    return folder


WAYS = {
    "folder": lambda folder: folder,
    "pattern": lambda folder: str(folder / "day ?.csv"),
    "pattern of folders": lambda folder: str(folder.parent / "ex*" / "*"),
    "list": lambda folder: [folder / "day 1.csv", folder / "day [2-9].csv"],
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_files_that_are_added_changed_or_removed_are_seen(folder, way):
    for other in ("README.txt", ".hidden.csv", "chart.png"):
        (folder / other).write_text("not a table")
    source = ts.CsvSource(way(folder))
    versions = set()

    def days():
        versions.add(fingerprint_files(source))
        return source.fetch(*EVER)["n"].tolist()[::2]

    assert days() == [1, 2, 3]
    write_day(folder / "day 4.csv", 4)
    assert days() == [1, 2, 3, 4]
    write_day(folder / "day 2.csv", 2, 20)
    assert days() == [1, 20, 3, 4]
    (folder / "day 3.csv").unlink()
    assert days() == [1, 20, 4]
    assert len(versions) == 4


@pytest.fixture
def opened(monkeypatch):
    names, read = [], parts.read_utf8
    monkeypatch.setattr(parts, "read_utf8", lambda *a: names.append(a[0].stem) or read(*a))
    return names


def test_only_the_files_that_a_range_needs_are_read_again(folder, opened):
    for day in range(4, 20):
        write_day(folder / f"day {day}.csv", day)
    pipeline = ts.DataPipeline([ts.CsvSource(folder)])
    pipeline.run("2024-01-01", "2024-01-01")
    opened.clear()

    edited = pipeline.run("2024-01-07", "2024-01-08")
    edited.iloc[0] = 99
    assert pipeline.run("2024-01-07", "2024-01-07")["n"].tolist() == [7, 7]
    assert opened == ["day 7", "day 8"]

    opened.clear()
    write_day(folder / "day 15.csv", 7, 7, head="time,m")
    assert pipeline.run("2024-01-07", "2024-01-07").to_dict("list") == {"n": [7, 7], "m": [7, 7]}
    assert set(opened) == {"day 7", "day 14", "day 15", "day 16"}
    (folder / "day 15.csv").unlink()
    assert list(pipeline.run("2024-01-07", "2024-01-07")) == ["n"]


def test_a_first_fetch_holds_a_few_files_at_a_time(folder, monkeypatch):
    for day in range(4, 20):
        write_day(folder / f"day {day}.csv", day)
    counts, read = [], file_index.read_files
    monkeypatch.setattr(file_index, "BATCH_BYTES", 100)
    monkeypatch.setattr(file_index, "read_files", lambda s, p: counts.append(len(p)) or read(s, p))

    assert ts.CsvSource(folder).fetch("2024-01-02", "2024-01-02")["n"].tolist() == [2, 2]
    assert max(counts) == 4


SETTLED_BY_ANOTHER = {
    "day first": ("t,n", "0{n}/01/2024,1", "13/01/2024,1"),
    "decimal mark": ("t;n", "2024-01-0{n};1.50{n}", "2024-01-13;1.000,5"),
    "a gap": ("t,n", "2024-01-0{n},1", "2024-01-13,"),
    "a gap among long numbers": ("t,n", "2024-01-0{n},12345678901234567{n}", "2024-01-13,"),
    "series": ("t,zone,n", "2024-01-0{n},a,1", "2024-01-13,a,1\n2024-01-13,b,1"),
    "length": ("period end,n", "2024-01-0{n} 06:00,1", "2024-01-09 18:00,1"),
}


@pytest.mark.parametrize("batch", [1, 1 << 20])
@pytest.mark.parametrize("rows", SETTLED_BY_ANOTHER.values(), ids=SETTLED_BY_ANOTHER)
def test_a_range_has_the_rows_and_types_of_all_the_files(tmp_path, monkeypatch, rows, batch):
    head, usual, telling = rows
    for n, row in enumerate([*(usual.format(n=n) for n in range(1, 10)), telling]):
        (tmp_path / f"{n}.csv").write_text(lines(head, row))
    options = {"series_column": "zone"} if "zone" in head else {}
    whole = ts.CsvSource(tmp_path, **options).fetch(*EVER)
    monkeypatch.setattr(file_index, "BATCH_BYTES", batch)
    source = ts.CsvSource(tmp_path, **options)

    for day in ("2024-01-02", "2024-01-08", "2024-01-20"):
        pd.testing.assert_frame_equal(source.fetch(day, day), whole.loc[day:day])


def test_a_cache_file_and_a_wrapped_pipeline_follow_the_folder(folder, tmp_path):
    pipeline = ts.DataPipeline([ts.CsvSource(str(folder / "*.csv"))])
    store = il.ParquetDestination(base_path=tmp_path / "store")
    dag, days = (
        il.DAG(il.from_pipeline(pipeline, key="load", destinations=store)),
        "2024-01-01..2024-01-03",
    )
    dag.backfill(days)

    def seen():
        frame = pipeline.run("2024-01-01", "2024-01-03", cache=tmp_path / "cache.parquet")
        return frame["n"].sum(), "".join(
            each.status[0] for each in dag.status(days)["load"].values()
        )

    assert seen() == (12, "fff")
    write_day(folder / "day 2.csv", 2, 20)
    assert seen() == (48, "fsf")
    (folder / "day 2.csv").unlink()
    assert seen() == (8, "fsf")
    (folder / "late.csv").write_text(lines("time,n", "2024-01-03 02:00,5"))
    assert seen() == (13, "fss")


def test_equal_overlaps_merge_and_a_blank_contradicts_nothing(folder):
    (folder / "again.csv").write_text(lines("time,n", "2024-01-02 00:00,2.0", "2024-01-02 01:00,"))
    assert ts.CsvSource(folder).fetch(*EVER)["n"].tolist() == [1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("name", ["day 2 (1).csv", "day 10.csv"])
def test_differing_overlaps_name_both_files_and_the_later_can_win(folder, name):
    write_day(folder / name, 2, 20)
    source = ts.CsvSource(folder)

    with pytest.raises(ValueError, match=r"is 2 in day 2\.csv, line 2, but 20 in") as caught:
        source.fetch(*EVER)

    assert name in str(caught.value)
    assert advice(source) == [{"overlap": "later"}]
    later = replace(source, overlap="later")
    assert later.fetch(*EVER)["n"].tolist() == [1, 1, 20, 20, 3, 3]
    listed = replace(later, file_path=[folder / name, folder / "day 2.csv"])
    assert listed.fetch(*EVER)["n"].tolist() == [2, 2]


def test_one_file_settles_the_order_of_day_and_month_for_those_like_it(tmp_path):
    for day in ("02", "13"):
        (tmp_path / f"{day}.csv").write_text(lines("time,n", f"{day}/01/2024 00:00,1"))
    assert ts.CsvSource(tmp_path).fetch(*EVER).index.month.tolist() == [1, 1]


def test_files_may_differ_in_columns_zone_and_layout(folder):
    (folder / "day 4.csv").write_text("Day 04.01.2024\nTime (UTC+1);m;n\n01:00;0,5;4\n")
    (folder / "day 5.csv").write_text("time,n\n")
    frame = ts.CsvSource(folder).fetch(*EVER)
    assert frame.loc["2024-01-04 00:00"].to_dict() == {"n": 4, "m": 0.5}
    assert frame["m"].count() == 1


def test_an_error_names_its_file_and_offers_nothing_that_would_harm_the_others(folder):
    (folder / "day 3.csv").write_text(lines("time,n", "2024-01-03 00:00,1", "soon,2"))
    with pytest.raises(ValueError, match=r"day 3\.csv, line 3: 'soon'"):
        ts.CsvSource(folder).fetch(*EVER)
    assert advice(ts.CsvSource(folder)) == []


def test_a_pattern_that_matches_nothing_is_refused(folder):
    with pytest.raises(FileNotFoundError, match=r"no file .*\*\.tsv"):
        ts.CsvSource(folder / "*.tsv")


@settings(max_examples=15)
@given(
    cuts=st.lists(
        st.tuples(st.integers(0, 11), st.integers(2, 6), st.sampled_from(["", "\n", "Total,0\n"])),
        min_size=2,
        max_size=5,
    )
)
def test_each_cell_is_explained_by_a_file_and_line_that_hold_it(tmp_path_factory, cuts):
    folder, times = tmp_path_factory.mktemp("cuts"), hourly("2024-01-01", 18)
    for number, (first, length, ending) in enumerate(cuts):
        rows = (f"{times[n]:%F %R},{n}" for n in range(first, first + length))
        (folder / f"{number}.csv").write_text(lines("time,n", *rows) + ending)

    t = wb.trace(ts.DataPipeline([ts.CsvSource(folder)]), start="2024-01-01", end="2024-01-01")

    held = sorted({n for first, length, _ in cuts for n in range(first, first + length)})
    assert t.result["n"].to_dict() == {times[n]: n for n in held}
    for row in (0, len(held) // 2, len(held) - 1):
        (origin,) = t.explain("n", times[held[row]]).origins
        assert Path(origin.url).read_text().split("\n")[origin.line - 1].endswith(f",{held[row]}")


def test_the_repeated_hour_is_told_apart_in_each_file(tmp_path):
    times = pd.date_range("2024-10-26 22:00", periods=6, freq="h", tz="UTC")
    rows = [f"{time:%F %R},{n}" for n, time in enumerate(times.tz_convert("Europe/Oslo"))]
    (tmp_path / "a.csv").write_text(lines("time,n", *rows[:5]))
    (tmp_path / "b.csv").write_text(lines("time,n", *rows[1:]))
    frame = ts.CsvSource(tmp_path, timezone="Europe/Oslo").fetch(*EVER)
    assert frame["n"].to_dict() == {time: n for n, time in enumerate(times)}


def write_parquet(path, first, values):
    pd.DataFrame({"n": values}, hourly(first, len(values))).to_parquet(path)


def test_parquet_files_may_be_a_pattern_or_a_list_and_may_overlap(tmp_path):
    write_parquet(a := tmp_path / "a.parquet", "2024-01-01", [1, 2])
    write_parquet(b := tmp_path / "b.parquet", "2024-01-01 01:00", [2, 3])
    write_parquet(other := tmp_path / "other.parquet", "2024-01-01 01:00", [9])

    assert ts.ParquetSource(tmp_path / "?.parquet").fetch(*EVER)["n"].tolist() == [1, 2, 3]
    source = ts.ParquetSource([a, other, b])
    with pytest.raises(ValueError, match=r"2 in .*a\.parquet, but 9 in .*other\.parquet"):
        source.fetch(*EVER)
    assert advice(source) == [{"overlap": "later"}]
    later = ts.ParquetSource([a, b, other], overlap="later")
    assert later.fetch(*EVER)["n"].tolist() == [1, 9, 3]


def test_a_long_whole_number_beside_a_null_in_parquet_keeps_its_digits(tmp_path):
    table = pa.table({"t": hourly("2024-01-01", 2), "id": [2**53 + 1, None]})
    pq.write_table(table, tmp_path / "a.parquet")
    assert ts.ParquetSource(tmp_path).fetch(*EVER)["id"].iloc[0] == str(2**53 + 1)
