"""What is read through Arrow may be edited in place, like any frame."""

import pandas as pd
import pytest

import workbench.timeseries as ts

HOURS = pd.date_range("2024", periods=24, freq="h", tz="UTC", name="datetime")
FRAME = pd.DataFrame({"kind": pd.Categorical(["a", "b"] * 12), "n": 1.5, "at": HOURS}, HOURS)


class Service(ts.DataSource):
    def fetch(self, start, end):
        return FRAME.copy()

    def get_cache_config(self):
        return {}


@pytest.mark.parametrize("cache", [False, True, "kept.parquet"])
def test_a_result_may_be_edited(cache, tmp_path):
    FRAME.to_parquet(file := tmp_path / "prices.parquet")
    source = Service() if cache else ts.ParquetSource(file, datetime_column="datetime")
    pipeline = ts.DataPipeline([source], timezone="UTC")

    for _ in range(3):
        result = pipeline.run("2024-01-01", "2024-01-01", cache=cache)
        assert result.iloc[0].tolist() == FRAME.iloc[0].tolist()
        for position in range(3):
            result.iloc[0, position] = None
