import pandas as pd
import pytest

from tests.timeseries.cache.publisher import Publisher, hours, run, utc
from workbench.timeseries.cache import joining


class ByDay(Publisher):
    def fetch_chunks(self, start, end):
        for first in pd.date_range(start, end, freq="D", inclusive="left"):
            last = min(end, first + pd.Timedelta(days=1))
            yield first, last, self.fetch(first, last)


def files(folder):
    return len(list(folder.rglob("*.parquet")))


@pytest.mark.parametrize(("most_cells", "expected"), [(1000, 1), (72, 2), (24, 6)])
def test_the_chunks_of_a_request_share_files_of_a_bounded_size(
    tmp_path, monkeypatch, most_cells, expected
):
    monkeypatch.setattr(joining, "_MOST_CELLS", most_cells)
    source = ByDay(hours())
    run(source, "2024-01-01", "2024-01-06")
    source.asked.clear()

    assert files(tmp_path) == expected
    assert run(source, "2024-01-01", "2024-01-06").equals(source.table[:"2024-01-06"])
    assert run(source, "2024-01-03", "2024-01-04").equals(source.table["2024-01-03":"2024-01-04"])
    assert source.asked == []


def test_a_hole_in_one_chunk_is_still_asked_for(tmp_path):
    source = ByDay(hours().drop(utc("2024-01-03 12:00")))
    run(source, "2024-01-01", "2024-01-05")
    assert files(tmp_path) == 3
    source.table = hours()

    assert len(run(source, "2024-01-01", "2024-01-05")) == 120


def test_chunks_with_other_columns_stay_apart_so_that_each_can_be_served(tmp_path):
    table = hours()
    source = ByDay(table.assign(late=table["price"]["2024-01-03":]))
    run(source, "2024-01-01", "2024-01-04")
    source.asked.clear()

    assert list(run(source, "2024-01-01", "2024-01-02")) == ["price"]
    assert (files(tmp_path), source.asked) == (2, [])
