import os
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from pydantic import TypeAdapter

from tests.timeseries.sources.reading import EVER, hourly, provenance, utc
from workbench.engine.params.input_files import fingerprint_files
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.tables.frame import FrameSource
from workbench.timeseries.sources.tables.parquet import ParquetSource

HOURS = pd.date_range("2024-10-27", periods=4, freq="h", tz="Europe/Warsaw", name="time")
PRICES = pd.DataFrame({"price": [1.0, 2.0, 3.0, 4.0], "load": [5, 6, 7, 8]}, index=HOURS)
IN_UTC = hourly("2024-10-26 22:00", 4)
AUTUMN = PRICES.set_axis(HOURS + pd.Timedelta(hours=1)).tz_localize(None)


@pytest.fixture(params=["frame", "parquet"])
def source_of(request, tmp_path):
    def make(frame, **options):
        if request.param == "frame":
            return FrameSource(frame, **options)
        frame.to_parquet(tmp_path / "table.parquet")
        return ParquetSource(tmp_path / "table.parquet", **options)

    return make


@pytest.mark.parametrize(
    "frame",
    [
        PRICES,
        PRICES[::-1],
        PRICES.reset_index(),
        PRICES.reset_index().convert_dtypes(dtype_backend="pyarrow"),
        PRICES.set_index("load", append=True),
    ],
)
def test_the_index_or_the_only_datetime_column_gives_the_time(source_of, frame):
    result = source_of(frame).fetch(*EVER)
    assert (list(result.index), str(result.index.tz), result.index.name) == (IN_UTC, "UTC", "time")
    assert result.to_dict("list") == PRICES.to_dict("list")


def test_columns_prefix_periods_and_range_apply(source_of):
    source = source_of(PRICES, columns="load", prefix="pl", periods={"load": "1D"})
    assert source.fetch(IN_UTC[1], IN_UTC[3]).to_dict("list") == {"pl_load": [6, 7]}
    assert source.column_periods() == {"pl_load": "1D"}
    assert provenance(source, IN_UTC[1:3]).span == (IN_UTC[0], IN_UTC[3])
    with pytest.raises(ValueError, match="Did you mean 'price'"):
        source_of(PRICES, columns="prise").fetch(*EVER)


def test_two_datetime_columns_need_a_choice(source_of):
    frame = PRICES.reset_index().assign(issued=pd.Timestamp("2024-01-01"))
    with pytest.raises(ValueError, match=r"`datetime_column='time'`.*='issued'"):
        source_of(frame).fetch(*EVER)
    assert list(source_of(frame, datetime_column="time").fetch(*EVER).index) == IN_UTC


@pytest.mark.parametrize(
    ("times", "options"),
    [
        ([date(2024, 2, 1)], {}),
        (pd.period_range("2024-02", periods=1, freq="M"), {}),
        (["01.02.2024"], {"datetime_column": "when"}),
        ([1706745600], {"datetime_column": "when"}),
    ],
)
def test_dates_periods_text_and_epochs_are_times_too(source_of, times, options):
    source = source_of(pd.DataFrame({"when": times, "n": [1]}), **options)
    assert list(source.fetch(*EVER).index) == utc("2024-02-01")


def test_naive_times_follow_the_rules_of_csv_files(source_of):
    result = source_of(AUTUMN, timezone="Europe/Warsaw").fetch(*EVER)
    assert list(result.index) == hourly("2024-10-26 23:00", 4)
    with pytest.raises(ValueError, match=r"position 1 and .* position 2 are both for"):
        source_of(AUTUMN).fetch(*EVER)
    with pytest.raises(ValueError, match="repeated_hour="):
        source_of(AUTUMN[:2], timezone="Europe/Warsaw").fetch(*EVER)
    with RunScope("Europe/Warsaw", *EVER).active(), pytest.warns(UserWarning, match="as UTC"):
        source_of(AUTUMN[:1]).fetch(*EVER)


def test_a_missing_time_is_an_error(source_of):
    with pytest.raises(ValueError, match="position 1 has no timestamp"):
        source_of(PRICES[:2].set_axis(pd.DatetimeIndex(["2024-01-01", None]))).fetch(*EVER)


def test_a_frame_is_held_by_reference_and_never_shared():
    frame = PRICES.copy()
    source = FrameSource(frame)

    result = source.fetch(*EVER)
    result["price"].array[0] = -1.0
    result.index.name = result.columns.name = "renamed"

    pd.testing.assert_frame_equal(frame, PRICES)
    frame.loc[HOURS[0], "price"] = 9.0
    assert source.fetch(*EVER)["price"].iloc[0] == 9.0


def test_the_frame_stays_out_of_the_json_schema():
    assert list(TypeAdapter(FrameSource).json_schema()["properties"])[:2] == [
        "datetime_column",
        "columns",
    ]


def test_a_folder_is_read_with_the_columns_of_all_its_files(tmp_path):
    for part, rows in enumerate([PRICES[:2][["load"]], PRICES[2:].astype(float)]):
        (tmp_path / f"part={part}").mkdir()
        rows.to_parquet(tmp_path / f"part={part}" / "data.parquet")
    (tmp_path / "notes.txt").write_text("not data")
    (tmp_path / ".half-written.parquet").write_text("PAR1")

    result = ParquetSource(tmp_path).fetch(*EVER)

    assert list(result.index) == IN_UTC
    assert result.fillna(0).to_dict("list") == {
        "load": [5, 6, 7, 8],
        "part": [0, 0, 1, 1],
        "price": [0, 0, 3, 4],
    }


def test_a_folder_is_read_and_watched_while_a_writers_drafts_come_and_go(tmp_path, monkeypatch):
    PRICES.to_parquet(tmp_path / "data.parquet")
    source, drafts, scandir = ParquetSource(tmp_path), tmp_path / ".drafts", os.scandir
    at_rest = fingerprint_files(source)

    def racing(folder):
        if Path(folder) == drafts:
            drafts.rmdir()
        else:
            drafts.mkdir(exist_ok=True)
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", racing)
        assert fingerprint_files(source) == at_rest
        assert list(source.fetch(*EVER).index) == IN_UTC


def test_a_partition_that_may_not_be_listed_is_not_left_out_in_silence(tmp_path, monkeypatch):
    PRICES.to_parquet(tmp_path / "data.parquet")
    (closed := tmp_path / "part=1").mkdir()
    scandir = os.scandir

    def refusing(folder):
        if Path(folder) == closed:
            raise PermissionError(13, "Permission denied", str(closed))
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        with pytest.raises(PermissionError, match="part=1"):
            ParquetSource(tmp_path).fetch(*EVER)


def test_a_path_without_parquet_data_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError):
        ParquetSource(tmp_path / "absent.parquet")
    with pytest.raises(ValueError, match=r"holds no \.parquet file"):
        ParquetSource(tmp_path).fetch(*EVER)
    (tmp_path / "text.parquet").write_text("time,price\n")
    with pytest.raises(ValueError, match="cannot be read as one Parquet table"):
        ParquetSource(tmp_path / "text.parquet").fetch(*EVER)


def test_a_damaged_page_names_its_file(tmp_path):
    path = tmp_path / "prices.parquet"
    hours = pd.date_range("2024", periods=500, freq="h", tz="UTC")
    pd.DataFrame({"price": range(500)}, hours).to_parquet(path)
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 40 + content[44:])

    with pytest.raises(ValueError, match=r"prices\.parquet: it cannot be read"):
        ParquetSource(path).fetch("2024", "2025")
