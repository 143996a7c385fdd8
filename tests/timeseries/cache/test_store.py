import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.timeseries.cache.publisher import Publisher, hours, run, utc
from workbench.io.secrets import register_secret
from workbench.timeseries.cache.store import Store

HERE = Path(__file__).parent
BOTH_MODES = pytest.mark.parametrize("cache", [True, "held.parquet"])
SCRIPT = """
import os, pathlib, sys, time
from tests.timeseries.cache.publisher import Publisher, hours, run

class Noted(Publisher):
    def fetch(self, start, end):
        pathlib.Path(f"fetched-{os.getpid()}").touch()
        while len(list(pathlib.Path().glob("ready-*"))) < 2:
            time.sleep(0.01)
        return super().fetch(start, end)

pathlib.Path(f"ready-{os.getpid()}").touch()
print(run(Noted(hours()))["price"].sum())
"""


def start(script):
    environment = os.environ | {"PYTHONPATH": str(HERE.parents[2])}
    return subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE)


def test_two_processes_fetch_once_between_them(tmp_path):
    outputs = [process.communicate(timeout=60)[0] for process in [start(SCRIPT), start(SCRIPT)]]

    assert [float(output) for output in outputs] == [96 * 48] * 2
    assert len(list(tmp_path.glob("fetched-*"))) == 1


@BOTH_MODES
@pytest.mark.parametrize("damage", ["lost", "cut short", "one bit"])
def test_a_lost_or_damaged_file_is_a_miss(tmp_path, cache, damage):
    expected = run(source := Publisher(hours()), cache=cache)
    (path,) = tmp_path.rglob("v2_*.parquet")
    content = bytearray(path.read_bytes())
    content[100] ^= 1
    path.write_bytes(content[:50] if damage == "cut short" else content)
    if damage == "lost":
        path.unlink()

    assert run(source, cache=cache).equals(expected)
    assert run(source, cache=cache).equals(expected)
    assert len(source.asked) == 2


def test_expiry_removes_only_our_own_files(tmp_path):
    run(Publisher(hours()))
    (ours,) = tmp_path.rglob("*.parquet")
    theirs = ours.with_name("copy.parquet")
    theirs.write_bytes(ours.read_bytes())

    Store(ours.parent).expire(utc("2000-01-01"), utc("2100-01-01"))

    assert list(tmp_path.rglob("*.parquet")) == [theirs]


@pytest.mark.parametrize("cache", [True, "held.csv"])
@pytest.mark.parametrize("in_rows", [False, True])
def test_no_key_is_stored(tmp_path, cache, in_rows):
    key = "cache-test-key-5f2a91"
    register_secret(key)

    class Keyed(Publisher):
        def get_cache_config(self):
            return {"api_key": key}

    run(Keyed(hours().assign(link=f"/?k={key}" if in_rows else "/")), cache=cache)

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert any(path.suffix == ".parquet" for path in files) != in_rows
    assert [path for path in files if key.encode() in bytes(path) + path.read_bytes()] == []


@pytest.mark.parametrize(
    ("values", "dtype", "fetches"),
    [
        (["007", None], object, 1),
        ([1, None], "Int64", 1),
        (["a", "b"], "category", 1),
        ([1, "one"], object, 2),
    ],
)
def test_columns_come_back_exactly_or_are_not_held(values, dtype, fetches):
    table = hours(days=4)
    table.index = table.index.as_unit("s").rename("time")
    table["other"] = pd.Series(values * 48, table.index, dtype)
    run(source := Publisher(table))

    pd.testing.assert_frame_equal(run(source), table, check_freq=False)
    assert len(source.asked) == fetches


def test_the_generated_sample_of_format_1_opens():
    (piece,) = Store(HERE / "format_1").read().values()

    assert piece.frame["price"].tolist() == [0.5, 1.5, 2.5]
    assert piece.covers == [(utc("2024-01-01"), utc("2024-01-01 03:00"))]
    assert (piece.origin, piece.fetched_at) == ("generated", utc("2024-06-01"))
