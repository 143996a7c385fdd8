"""The file and line that an explanation gives for a cell."""

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts

WINTER = {"start": "2024-01", "end": "2024-02"}


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORKBENCH_CACHE_DIR", str(tmp_path / "cache"))
    for name, month in (("jan", 1), ("feb", 2)):
        hours = pd.date_range(f"2024-{month}-1", periods=24, freq="h", tz="UTC")
        columns = {"datetime": hours, "load": range(24), "flag": [0] * 23 + [1]}
        pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)


def place(source, column, row, **arguments):
    trace = wb.trace(ts.DataPipeline([source]), **WINTER, **arguments)
    return [(origin.url, origin.line) for origin in trace.explain(column, row).origins]


class Folder(ts.DataSource):
    def fetch(self, start, end):
        return pd.concat([ts.CsvSource(name).fetch(start, end) for name in ("jan.csv", "feb.csv")])

    def get_cache_config(self):
        return {"source_type": "folder"}


def test_each_of_two_joined_files_is_named_for_its_own_cells():
    assert place(Folder(), "load", "2024-01-01 05:00") == [("jan.csv", 7)]
    assert place(Folder(), "load", "2024-02-01 06:00") == [("feb.csv", 8)]


@pytest.mark.parametrize("cache", [True, "held.parquet"])
def test_a_cached_cell_never_names_the_other_file(cache):
    first, second = (place(Folder(), "load", "2024-01-01 05:00", cache=cache) for _ in range(2))

    assert first == [("jan.csv", 7)]
    assert second in ([("jan.csv", 7)], [("Folder.fetch", None)])


def test_a_prefix_keeps_the_line():
    assert place(ts.CsvSource("jan.csv", prefix="pl"), "pl_load", "2024-01-01 05:00") == [
        ("jan.csv", 7)
    ]


@pytest.mark.parametrize("prefix", ["", "pl"])
def test_with_hours_across_each_series_has_its_own_line(tmp_path, prefix):
    rows = [["date", "series", *range(1, 25)]]
    rows += [["2024-01-01", "price", *range(24)], ["2024-01-01", "load", *range(100, 124)]]
    rows += [["2024-01-02", "load", *range(200, 224)], ["2024-01-02", "price", *range(300, 324)]]
    (tmp_path / "wide.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    source = ts.CsvSource("wide.csv", hours_across=True, timezone="UTC", prefix=prefix)

    lines = [
        place(source, f"{prefix}_{name}".lstrip("_"), f"2024-01-0{day} 05:00")[0][1]
        for day in (1, 2)
        for name in ("price", "load")
    ]
    assert lines == [2, 3, 5, 4]


def test_a_shifted_cell_that_equals_its_neighbour_does_not_get_that_ones_line():
    class Late(ts.DataSource):
        def fetch(self, start, end):
            return ts.CsvSource("jan.csv").fetch(start, end).shift(1, freq="h")

    # Through a cache, its statements are not recorded.
    assert place(Late(), "flag", "2024-01-01 05:00", cache="held.parquet") == [(None, None)]
