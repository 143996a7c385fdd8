import gzip
import json
from hashlib import md5

import pandas as pd
import pytest

from tests.servers import serve
from workbench.timeseries import DataPipeline
from workbench.timeseries.sources.benchmark import EpftoolboxBenchmarkSource

RECORD = "/api/records/4624805"
GENERATED = (
    b"Date, Prices, Generation forecast, System load forecast\n"
    b"2011-01-09 00:00:00,30.5,1,2\n2011-01-09 01:00:00,-4,3,4\n"
)


def publish(server, content, name="BE.csv", link=None):
    entry = {"key": name, "checksum": f"md5:{md5(content).hexdigest()}"}
    entry |= {"links": {"self": server.url(link)}} if link else {}
    server.routes[RECORD] = json.dumps({"files": [entry]})
    server.routes[link or f"{RECORD}/files/{name}/content"] = content


@pytest.fixture
def server():
    with serve() as server:
        publish(server, GENERATED)
        yield server


def fetch(server, folder, dataset="be", end="2020", **options):
    source = EpftoolboxBenchmarkSource(dataset, folder, base_url=server.url(""), **options)
    return source.fetch("2010", end)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize(
    ("dataset", "first", "row"),
    [
        (
            "NP",
            "2012-12-31 23:00Z",
            {"price": 31.05, "load_forecast": 42497, "wind_forecast": 2798},
        ),
        (
            "PJM",
            "2013-01-01 05:00Z",
            {"price": 25.464211, "load_forecast": 85049, "zonal_load_forecast": 11509},
        ),
        (
            "FR",
            "2011-01-08 23:00Z",
            {"price": 32.542, "load_forecast": 63000, "generation_forecast": 63065},
        ),
        (
            "DE",
            "2012-01-08 23:00Z",
            {"price": 34.97, "load_forecast_amprion": 16382, "wind_solar_forecast": 3569.5275},
        ),
    ],
)
def test_a_recorded_file_gives_six_whole_years(
    server, tmp_path, recorded_data, dataset, first, row
):
    content = gzip.decompress((recorded_data / "benchmark" / f"{dataset}.csv.gz").read_bytes())
    publish(server, content, f"{dataset}.csv", link="/download")
    source = EpftoolboxBenchmarkSource(dataset, tmp_path, base_url=server.url())

    frame = source.fetch("2010", "2020")

    assert frame.index.equals(pd.date_range(first, periods=52_416, freq="h"))
    assert list(frame.iloc[0].items()) == list(row.items())
    assert set(map(str, frame.dtypes)) == {"float64"}
    pipeline = DataPipeline([source], timezone=source.index_timezone)
    assert len(pipeline.run(*source.test_period)) == 17_472


def test_an_intact_copy_needs_no_network(server, tmp_path):
    first, again = (fetch(server, tmp_path, prefix="be") for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    assert list(first) == ["be_price", "be_load_forecast_fr", "be_generation_forecast_fr"]
    assert len(server.requests) == 2


def test_a_changed_copy_is_set_aside_and_fetched_again(server, tmp_path):
    fetch(server, tmp_path)
    (tmp_path / "BE.csv").write_bytes(b"edited")

    assert fetch(server, tmp_path)["price"].tolist() == [30.5, -4]
    assert files(tmp_path)["BE.csv"] == GENERATED
    assert b"edited" in files(tmp_path).values()


@pytest.mark.parametrize("names", [["BE.csv"], ["BE.csv.md5"], ["BE.csv", "BE.csv.md5"]])
def test_someone_elses_file_is_left_alone(server, tmp_path, names):
    for name in names:
        (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(FileExistsError, match="cache_dir"):
        fetch(server, tmp_path)
    assert files(tmp_path) == dict.fromkeys(names, b"mine")


def test_someone_elses_true_copy_is_read_but_not_claimed(server, tmp_path):
    (tmp_path / "BE.csv").write_bytes(GENERATED)
    assert len(fetch(server, tmp_path)) == 2
    assert list(files(tmp_path)) == ["BE.csv"]


def test_a_download_with_the_wrong_checksum_is_not_kept(server, tmp_path):
    server.routes[f"{RECORD}/files/BE.csv/content"] = GENERATED[:-2]
    with pytest.raises(ValueError, match="checksum"):
        fetch(server, tmp_path)
    assert not files(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b"01:00:00", b"00:00:00", "increase"),
        (b"System load", b"Other", "'load'"),
        (b"\n", b",0\n", "two forecasts"),
        (b"30.5", b"dear", "dear"),
    ],
)
def test_a_file_of_another_shape_is_refused(server, tmp_path, old, new, reason):
    publish(server, GENERATED.replace(old, new))
    with pytest.raises(ValueError, match=f"not the BE benchmark.*{reason}"):
        fetch(server, tmp_path)


def test_a_dataset_must_be_known_and_listed(server, tmp_path):
    with pytest.raises(ValueError, match="'PJM'"):
        fetch(server, tmp_path, "PL")
    with pytest.raises(ValueError, match="does not list NP"):
        fetch(server, tmp_path, "NP")


def test_a_range_outside_the_data_is_empty_and_logged(server, tmp_path, caplog):
    assert fetch(server, tmp_path, end="2010").empty
    assert "only from 8 Jan 2011 23:00" in caplog.text


def test_each_server_has_its_own_default_folder(server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    fetch(server, None)
    with serve() as other:
        publish(other, GENERATED.replace(b"30.5", b"7"))
        assert fetch(other, None)["price"].iloc[0] == 7
    assert len(list(tmp_path.rglob("BE.csv"))) == 2
