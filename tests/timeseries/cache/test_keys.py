"""A cache answers only the question that its rows answered."""

import os
import sqlite3
from contextlib import closing

import pytest
import requests

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.cache.publisher import Publisher, hours, run

EVERY_MODE = pytest.mark.parametrize("cache", [True, "held.parquet", "folder/"])
DATES = {"start": "2024-01-01", "end": "2024-01-04"}
SETTINGS = {"scale": 1}


class Listed(ts.DataSource):
    def get_cache_config(self):
        return {}


@EVERY_MODE
@pytest.mark.parametrize("changed", ["closure", "global", "environment"])
def test_a_variable_that_the_source_reads_is_part_of_the_question(cache, changed, monkeypatch):
    factor, calls = 1, []
    monkeypatch.setenv("SCALE", "1")

    class Reading(Listed):
        def fetch(self, start, end):
            calls.append(start)
            return hours() * factor * SETTINGS["scale"] * int(os.environ["SCALE"])

    assert [run(Reading(), cache=cache)["price"].iloc[0] for _ in range(2)] == [0.5, 0.5]
    if changed == "closure":
        factor = 10
    elif changed == "global":
        monkeypatch.setitem(SETTINGS, "scale", 10)
    else:
        monkeypatch.setenv("SCALE", "10")

    assert (run(Reading(), cache=cache)["price"].iloc[0], len(calls)) == (5, 2)


@pytest.mark.parametrize(
    "read",
    [lambda name: os.environ[name], lambda name: os.getenv(f"{name}_OF_PRICES")],
    ids=["given", "put together"],
)
def test_an_environment_variable_counts_however_its_name_is_found(read, monkeypatch):
    class Reading(Listed):
        variable = "SCALE"

        def fetch(self, start, end):
            return hours() * int(read(self.variable))

    for factor in (2, 4):
        monkeypatch.setenv("SCALE", str(factor))
        monkeypatch.setenv("SCALE_OF_PRICES", str(factor))
        assert run(Reading())["price"].iloc[0] == factor / 2


@EVERY_MODE
def test_rows_are_not_kept_if_a_variable_changed_during_their_fetch(cache):
    factor, edits = 1, ["once"]

    class Notebook:
        _not_parameters = ("run_a_cell",)

    def run_a_cell():
        nonlocal factor
        factor = 10 if edits and edits.pop() else factor

    notebook = Notebook()
    notebook.run_a_cell = run_a_cell

    class Slow(Listed):
        def fetch(self, start, end):
            notebook.run_a_cell()
            return hours() * factor

    assert run(Slow(), cache=cache)["price"].iloc[0] == 5
    factor = 1
    assert run(Slow(), cache=cache)["price"].iloc[0] == 0.5


@EVERY_MODE
def test_a_source_that_reads_what_has_no_key_is_fetched_again(cache, caplog):
    class Querying(Listed):
        def fetch(self, start, end):
            return hours() * database.execute("pragma user_version").fetchone()[0]

    with closing(sqlite3.connect(":memory:")) as database:
        for factor in (2, 4):
            database.execute(f"pragma user_version = {factor}")
            assert run(Querying(), cache=cache)["price"].iloc[0] == factor / 2
    assert "Querying is not cached, since there is no telling whether 'database" in caplog.text


@EVERY_MODE
@pytest.mark.parametrize("name", ["api_key", "headers"])
def test_two_accounts_never_share_rows_although_the_config_leaves_their_keys_out(cache, name):
    def account(token, factor):
        source = Publisher(hours() * factor)
        setattr(source, name, token if name == "api_key" else {"Authorization": token})
        return run(source, cache=cache)["price"].iloc[0]

    assert [account("first-token", 2), account("other-token", 4), account("other-token", 6)] == [
        *(1, 2, 2)
    ]


@EVERY_MODE
def test_a_counter_and_a_session_beside_a_config_keep_the_cache(cache):
    class Counting(Listed):
        def __init__(self):
            self.calls, self.session = 0, requests.Session()

        def fetch(self, start, end):
            self.calls += 1
            return hours()

    pipeline = ts.DataPipeline([source := Counting()])
    pipeline.run(**DATES, cache=cache)
    pipeline.run(**DATES, cache=cache)

    assert wb.trace(pipeline, **DATES, cache=cache).steps[0].report.requests[0].cached
    assert source.calls == 1
