import gc
import linecache
import os
import sqlite3
import weakref
from types import SimpleNamespace

import pandas as pd
import pytest

import workbench as wb
from tests.frames import JANUARY, Apply, Fixed, hours, pipeline_of
from workbench.timeseries import (
    CsvSource,
    DataPipeline,
    DataSource,
    LagTransformer,
    LambdaTransformer,
    TimezoneTransformer,
)


def again(pipeline, earlier, **arguments):
    """The steps that ran, after checking that the result is that of a fresh run."""
    t = wb.trace(pipeline, reuse=earlier, **JANUARY | arguments)
    pd.testing.assert_frame_equal(t.result, pipeline.run(**JANUARY | arguments))
    return [step.name for step in t.steps if step.status != "reused"]


def test_only_an_edited_step_and_those_after_it_run_again():
    def lags(middle):
        return pipeline_of(*(LagTransformer("price", lag) for lag in (1, middle, 9)))

    t = wb.trace(lags(2), **JANUARY)

    assert again(lags(2), t) == []
    assert again(lags(3), t) == ["LagTransformer#2", "LagTransformer#3"]


def test_without_reuse_nothing_is_remembered():
    source = Fixed(hours())
    for _ in range(2):
        wb.trace(DataPipeline([source]), **JANUARY)

    assert source.calls == 2


def test_a_users_source_is_kept_with_the_time_of_its_fetch():
    pipeline = DataPipeline([Fixed(hours())])
    first = t = wb.trace(pipeline, **JANUARY)

    for _ in range(2):
        t = wb.trace(pipeline, reuse=t, **JANUARY)

    assert pipeline.sources[0].calls == 1
    assert t["Fixed"].provenance[0].fetched_at == first["Fixed"].provenance[0].fetched_at


def test_another_range_or_zone_fetches_again():
    t = wb.trace(pipeline_of(), **JANUARY)

    assert "FrameSource" in again(pipeline_of(), t, end="2024-01-01")
    assert "FrameSource" in again(pipeline_of(timezone="Europe/Warsaw"), t)


def define_source(factor):
    """As if a notebook cell with this text were run."""
    cell = f"""
class Mine(DataSource):
    def __init__(self, settings):
        super().__init__()
        self._settings = settings
    def fetch(self, start, end):
        return hours() * {factor} + self._settings.offset
"""
    names = {"DataSource": DataSource, "hours": hours, "__name__": "__main__"}
    exec(cell, names)
    return names["Mine"]


@pytest.mark.parametrize(("factor", "offset", "ran"), [(1, 0, False), (2, 0, True), (1, 5, True)])
def test_a_source_defined_again_is_kept_unless_its_code_or_settings_differ(factor, offset, ran):
    settings = SimpleNamespace(offset=0)
    t = wb.trace(DataPipeline([define_source(1)(settings)]), **JANUARY)
    settings.offset = offset

    assert ("Mine" in again(DataPipeline([define_source(factor)(settings)]), t)) is ran


def test_an_edited_file_is_read_again(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("datetime,price\n2024-01-01 00:00,1\n")
    pipeline = DataPipeline([CsvSource(path)])
    t = wb.trace(pipeline, **JANUARY)
    assert again(pipeline, t) == []

    path.write_text("datetime,price\n2024-01-01 00:00,2\n")
    os.utime(path, (0, 0))

    assert again(pipeline, t) == ["CsvSource", "Join"]


def test_a_frame_edited_in_place_is_read_again():
    frame = hours()
    pipeline = pipeline_of(frame=frame)
    t = wb.trace(pipeline, **JANUARY)

    frame.iloc[3, 0] = -1

    assert again(pipeline, t) == ["FrameSource", "Join"]


def test_user_code_always_runs_and_later_steps_only_if_its_frame_differs():
    notebook = {"factor": 2}
    scale = LambdaTransformer(func=lambda df: df * notebook["factor"])
    pipeline = pipeline_of(scale, LagTransformer("price"))
    t = wb.trace(pipeline, **JANUARY)

    assert again(pipeline, t) == ["LambdaTransformer"]
    notebook["factor"] = 3
    assert again(pipeline, t) == ["LambdaTransformer", "LagTransformer"]


def test_a_subclass_of_a_built_in_is_user_code_and_an_expression_is_not():
    class Mine(TimezoneTransformer):
        pass

    pipeline = pipeline_of(LambdaTransformer(columns={"x": "price * 2"}), Mine("UTC"))

    assert again(pipeline, wb.trace(pipeline, **JANUARY)) == ["Mine"]


def test_a_new_trace_does_not_keep_the_one_it_reused_alive():
    pipeline = pipeline_of(Apply(lambda df: df + 1), Apply(lambda df: 1 / 0))
    earlier = wb.trace(pipeline, **JANUARY)
    frame = weakref.ref(earlier["Apply"].table)

    t = wb.trace(pipeline, reuse=earlier, **JANUARY)
    del earlier
    gc.collect()

    assert not t.ok
    assert frame() is None


@pytest.mark.parametrize("setting", ["class", "dict", "glob"])
def test_a_file_is_watched_however_a_users_source_names_it(tmp_path, setting):
    path = tmp_path / "factor.txt"
    path.write_text("1")

    class Mine(DataSource):
        shared = str(path) if setting == "class" else None

        def __init__(self):
            self.own = {"dict": {"pl": str(path)}, "glob": str(tmp_path / "*.txt")}.get(setting)

        def fetch(self, start, end):
            return hours() * int(path.read_text())

    t = wb.trace(DataPipeline([Mine()]), **JANUARY)
    assert again(DataPipeline([Mine()]), t) == []
    path.write_text("22")

    assert "Mine" in again(DataPipeline([Mine()]), t)


def test_settings_in_slots_count():
    class Slotted(DataSource):
        __slots__ = ("factor", "options")

        def __init__(self, factor, options):
            self.factor, self.options = factor, options

        def fetch(self, start, end):
            return hours() * self.factor + self.options.offset

    options = SimpleNamespace(offset=0)
    t = wb.trace(DataPipeline([Slotted(1, options)]), **JANUARY)

    assert again(DataPipeline([Slotted(1, options)]), t) == []
    assert "Slotted" in again(DataPipeline([Slotted(2, options)]), t)
    options.offset = 1
    assert "Slotted" in again(DataPipeline([Slotted(1, options)]), t)


@pytest.mark.parametrize("read", ["zone", "ZONES['now']", "helper()", "int(os.environ['ZONE'])"])
def test_a_source_is_fetched_again_when_a_variable_that_it_reads_changes(read, monkeypatch):
    cell = f"""
def helper():
    return zone
class Mine(DataSource):
    def fetch(self, start, end):
        calls.append(start)
        return hours() * {read}
"""
    names = globals() | {"calls": [], "__name__": "__main__"}
    monkeypatch.setattr(linecache, "cache", {"<cell>": (0, None, cell.splitlines(True), "<cell>")})
    exec(compile(cell, "<cell>", "exec"), names)
    pipeline, t, ran = DataPipeline([names["Mine"]()]), None, []
    for zone in (1, 1, 2):
        names.update(zone=zone, ZONES={"now": zone})
        monkeypatch.setenv("ZONE", str(zone))
        t = wb.trace(pipeline, reuse=t, **JANUARY)
        ran.append((len(names["calls"]), t.result["load"].iloc[0]))

    assert ran == [(1, 1000), (1, 1000), (2, 2000)]


@pytest.mark.parametrize(("config", "ran"), [(None, True), ({}, False)])
def test_a_source_with_a_connection_is_reused_only_if_it_lists_its_settings(config, ran):
    class Connected(Fixed):
        def get_cache_config(self):
            return config

    source = Connected(hours())
    source.connection = sqlite3.connect(":memory:")
    pipeline = DataPipeline([source])

    assert ("Connected" in again(pipeline, wb.trace(pipeline, **JANUARY))) is ran
    source.connection.close()
