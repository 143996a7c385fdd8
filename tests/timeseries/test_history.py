import dataclasses
import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.frames import Watched
from tests.timeseries.gappy import random_case
from workbench.engine import context
from workbench.engine.params.keys import fingerprint
from workbench.timeseries.sources.tables.reader.reading import TableReading

HOURS = pd.date_range("2024-01-01", "2024-03-01", freq="h", tz="UTC", inclusive="left")
PRICES = pd.DataFrame({"price": np.arange(len(HOURS), dtype=float)}, HOURS)


class Remote(Watched, ts.DataSource):
    def __init__(self, frame=PRICES):
        self.frame, self.asked = frame, []

    def fetch(self, start, end):
        self.asked.append((f"{start:%F %H}", f"{end:%F %H}"))
        rows = self.frame[(self.frame.index >= start) & (self.frame.index < end)]
        return rows if len(rows) else None


class Smooth(ts.Transformer):
    def transform(self, df):
        return df.rolling("3h").mean()


class DeclaredSmooth(Smooth):
    def reach(self):
        return ts.Reach(back="3h")


class LongerLag(ts.LagTransformer):
    def transform(self, df):
        return super().transform(df).shift(100)


def with_gap(first, last):
    frame = PRICES.copy()
    frame.loc[first:last] = np.nan
    return frame


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(30))
def test_day_by_day_runs_equal_one_long_run(seed):
    pipeline, history, days = random_case(seed)
    whole = pipeline.run(*(pd.Timestamp(days[0]).date() + timedelta(n) for n in (-40, 40)))

    result = pd.concat([pipeline.run(day, day, history=history) for day in days])

    expected = whole[whole.index.strftime("%F").isin(days)]
    assert result.index.tolist() == expected.index.tolist()
    tables = (frame.reset_index(drop=True).astype(object) for frame in (result, expected))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_reaches_add_up_on_each_side():
    source = Remote()
    steps = [ts.LagTransformer("price", [5, -2]), DeclaredSmooth()]

    result = ts.DataPipeline([source], steps).run("2024-01-10", "2024-01-10", history="auto")

    assert source.asked == [("2024-01-09 16", "2024-01-11 02")]
    assert (result["price"] - result["price_h-5"]).tolist() == [5] * 24
    assert result.attrs == {}


def test_auto_works_out_a_bounded_expression():
    source = Remote()
    step = ts.LambdaTransformer(columns={"x": "price.shift(24).rolling(168).mean()"})

    result = ts.DataPipeline([source], [step]).run("2024-01-10", "2024-01-10", history="auto")

    assert source.asked == [("2024-01-02 00", "2024-01-11 00")]
    assert (result["price"] - result["x"]).tolist() == [24 + 167 / 2] * 24


@pytest.mark.parametrize("step", ["15min", "1h", "1D"])
@pytest.mark.parametrize(
    "entries",
    [
        {"a": "x.shift(24).rolling(30, 1).max()"},
        {"a": "x.diff(-3) + x.pct_change(2)"},
        {"a": "x.shift(2, '1D').rolling('2D', closed='both').min().shift(5)"},
        {"a": "x.rolling(9, 1, center=True).max().ffill(limit=4).bfill(limit=2)"},
        {"x": "x.shift(9)", "a": "x.rolling('h').max()", "b": "a.shift(9) + x.shift(-1)"},
    ],
    ids=str,
)
def test_expressions_that_count_rows_get_them_at_any_step_and_over_gaps(entries, step):
    index = pd.date_range("2024-08-01", "2024-11-30", freq=step, tz="Europe/Warsaw")
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(len(index))}, index)
    frame = frame[~frame.index.strftime("%m-%d").isin(["10-21", "10-22", "10-25", "10-29"])]
    steps = [ts.TimezoneTransformer(daily_columns=[]), ts.LambdaTransformer(columns=entries)]
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], steps, timezone="Europe/Warsaw")
    days = ["2024-10-26", "2024-10-27", "2024-10-28"]

    result = pd.concat([pipeline.run(day, day, history="auto") for day in days])

    expected = pipeline.run("2024", "2024")[days[0] : days[-1]]
    pd.testing.assert_frame_equal(result, expected, check_freq=False)


def test_rows_are_counted_far_back_in_a_built_in_source_that_has_no_end():
    source = ts.CalendarSource("PL", "UTC", freq="1D", holidays=False, weekday="number")
    step = ts.LambdaTransformer(columns={"n": "weekday.rolling(70).sum()"})

    result = ts.DataPipeline([source], [step]).run("2024-01-10", "2024-01-10", history="auto")

    assert result["n"].tolist() == [10 * sum(range(7))]


@pytest.mark.parametrize("history", ["2D", timedelta(days=2)])
def test_a_duration_pads_both_sides(history):
    source = Remote()

    trace = wb.trace(
        ts.DataPipeline([source], [Smooth()]), start="2024-01-10", end="2024-01-10", history=history
    )

    assert source.asked == [("2024-01-08 00", "2024-01-13 00")]
    assert [len(step.frame) for step in trace] == [120, 120, 120, 24]
    assert trace.overview.arguments[-1].value == "2D"


def test_a_duration_shorter_than_a_declared_reach_does_not_cut_it():
    pipeline = ts.DataPipeline([Remote()], [ts.LagTransformer("price", 48)])

    assert pipeline.run("2024-01-10", "2024-01-10", history="1h").notna().all(axis=None)


def test_without_history_there_is_no_padding_step_or_argument():
    trace = wb.trace(ts.DataPipeline([Remote()], [Smooth()]), start="2024-01-10", end="2024-01-10")

    assert [step.name for step in trace] == ["Remote", "Join", "Smooth"]
    assert [argument.name for argument in trace.overview.arguments] == ["start", "end"]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Smooth(), "Smooth is unknown"),
        (LongerLag(), "LongerLag is unknown"),
        (ts.ImputeTransformer("price"), "no `limit`"),
        (ts.ImputeTransformer("price", "previous_day", limit=3), "steps back"),
        (ts.LambdaTransformer("lambda df: df"), "any row"),
        (ts.LambdaTransformer(columns={"x": "price.cumsum()"}), "'x' reads other rows"),
    ],
)
def test_auto_names_the_step_that_has_no_bound(step, cause):
    with pytest.raises(ValueError, match=f"{cause}.*history='7D'"):
        ts.DataPipeline([Remote()], [step]).run("2024-01-10", "2024-01-10", history="auto")


@pytest.mark.parametrize("freq", ["3D", "7h", "45min", "2W"])
def test_bins_counted_from_the_first_day_are_refused(freq):
    pipeline = ts.DataPipeline([Remote()], [ts.ResampleTransformer(freq)])

    with pytest.raises(ValueError, match="from the first day loaded"):
        pipeline.run("2024-01-10", "2024-01-10", history="30D")


@pytest.mark.parametrize("history", ["7", 7, "-1D", timedelta(-1), "soon"])
def test_history_must_be_a_duration(history):
    with pytest.raises(ValueError, match="`history` is 'auto' or a duration"):
        ts.DataPipeline([Remote()]).run("2024-01-10", "2024-01-10", history=history)


@pytest.mark.parametrize("source", [ts.FrameSource, Remote])
@pytest.mark.parametrize(("gap_ends", "filled"), [("2024-02-20", 3), (None, 0)])
def test_a_gap_that_outlasts_the_padding_is_filled_only_if_it_closes(source, gap_ends, filled):
    frame = with_gap("2024-01-10 12:00", gap_ends)
    pipeline = ts.DataPipeline([source(frame)], [ts.ImputeTransformer("price", limit="3h")])

    first = wb.trace(pipeline, start="2024-01-10", end="2024-01-10", history="auto")
    again = wb.trace(pipeline, start="2024-01-10", end="2024-01-10", history="auto", reuse=first)

    assert again["ImputeTransformer"].status == "reused"
    assert [t.result["price_imputed"].sum() for t in (first, again)] == [filled, filled]


class Doubling(ts.Transformer):
    def transform(self, df):
        context.warn(f"Doubling {len(df)} rows.")
        calls.append(len(df))
        return df * 2

    def reach(self):
        return ts.Reach()


calls = []
TENTH = {"start": "2024-01-10", "end": "2024-01-10", "history": "auto"}


@pytest.mark.filterwarnings("ignore:Doubling")
@pytest.mark.parametrize("gap_ends", ["2024-02-20", None])
def test_the_padding_is_settled_before_a_users_step_runs(gap_ends):
    source = ts.FrameSource(with_gap("2024-01-10 12:00", gap_ends))
    pipeline = ts.DataPipeline([source], [ts.ImputeTransformer("price", limit="3h"), Doubling()])
    expected = pipeline.run("2024", "2024").loc["2024-01-10"]
    calls.clear()

    trace = wb.trace(pipeline, **TENTH)

    assert trace.result.equals(expected)
    assert pipeline.run(**TENTH).equals(expected)
    assert calls == [24 + 3 + 24] * 2
    assert trace.explain("price", expected.index[13]).exact == (gap_ends is None)


def test_a_value_from_outside_the_padding_passes_through_every_step_of_the_users():
    capacity = ts.FrameSource(pd.DataFrame({"mw": [5.0]}, HOURS[:1]), periods={"mw": "YS"})
    pipeline = ts.DataPipeline([capacity], [ts.ResampleTransformer(), Doubling(), Doubling()])
    calls.clear()

    trace = wb.trace(pipeline, start="2024-06-01", end="2024-06-01", history="auto")

    assert (trace.result["mw"].tolist(), len(calls)) == ([20] * 24, 2)


def test_a_users_step_that_must_run_again_is_named_and_heard():
    source = ts.FrameSource(with_gap("2024-01-10 12:00", "2024-01-20"))
    pipeline = ts.DataPipeline([source], [Doubling(), ts.ImputeTransformer("price", limit="3h")])

    said = "\n".join(event.message for event in wb.trace(pipeline, **TENTH).log)

    assert "That called Doubling again." in said
    assert f"Doubling, on the wider range: Doubling {calls[-1]} rows." in said


def test_a_yearly_value_reaches_a_day_far_from_its_stamp():
    capacity = ts.FrameSource(
        pd.DataFrame({"capacity": [5.0]}, HOURS[:1]), periods={"capacity": "YS"}
    )
    pipeline = ts.DataPipeline([ts.FrameSource(PRICES), capacity], [ts.ResampleTransformer()])

    assert pipeline.run("2024-02-20", "2024-02-20", history="auto")["capacity"].tolist() == [5] * 24


def test_checks_and_findings_ignore_the_padding():
    pipeline = ts.DataPipeline(
        [ts.FrameSource(with_gap("2024-01-02 03:00", "2024-01-02 09:00"))],
        [ts.LagTransformer("price", 24)],
        source_validators=[ts.CoverageValidator(["price"])],
        validators=[ts.CoverageValidator(["price"])],
    )

    first, second = (
        wb.trace(pipeline, start=day, end=day, history="3D") for day in ("2024-01-01", "2024-01-02")
    )

    assert (first.ok, first.findings) == (True, [])
    assert {f.step for f in second.findings} == {"CoverageValidator", "CoverageValidator#2"}


@pytest.fixture
def parses(monkeypatch):
    calls, read = [], TableReading.read
    monkeypatch.setattr(TableReading, "read", lambda self: calls.append(1) or read(self))
    return calls


def test_a_file_is_parsed_once_until_it_changes(tmp_path, parses):
    PRICES.to_csv(path := tmp_path / "prices.csv")
    source = ts.CsvSource(path)
    before = fingerprint(source), pickle.dumps(source)
    pipeline = ts.DataPipeline([source])

    for day in ("2024-01-01", "2024-01-02"):
        pipeline.run(day, day, history="auto")

    assert len(parses) == 1
    assert (fingerprint(source), pickle.dumps(source)) == before
    assert source == dataclasses.replace(source)
    (PRICES - 1000).to_csv(path)
    assert pipeline.run("2024-01-01", "2024-01-01", history="auto")["price"].iloc[0] == -1000


def test_a_kept_parse_repeats_its_warnings(tmp_path):
    PRICES.tz_localize(None).to_csv(path := tmp_path / "prices.csv")
    pipeline = ts.DataPipeline([ts.CsvSource(path)], timezone="Europe/Warsaw")

    for day in ("2024-01-02", "2024-01-03"):
        with pytest.warns(UserWarning, match="were read as UTC"):
            pipeline.run(day, day, history="auto")
