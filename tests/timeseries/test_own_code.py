"""A user's functions, transformers and sources, as traces inside a pipeline's."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.peer import ask_peer, needs_peer, peer
from workbench import stepping
from workbench.engine.tables.copies import buffers

HOURS = pd.date_range("2024-01-01", periods=48, freq="h", tz="UTC", name="datetime")
FRAME = pd.DataFrame({"a": np.arange(48.0) + 100, "b": np.arange(48.0) % 7}, HOURS)
DAYS = {"start": "2024-01-01", "end": "2024-01-02"}


class Own(ts.Transformer):
    def __init__(self, make):
        self.make = make

    def transform(self, df):
        return df.assign(out=self.make(df))


def traced(*steps, source=None):
    trace = wb.trace(ts.DataPipeline([source or ts.FrameSource(FRAME)], list(steps)), **DAYS)
    assert trace.ok, [step.error for step in trace.steps]
    return trace


def cells(trace, column, row=20):
    """`None` where the answer is not exact."""
    why = trace.explain(column, HOURS[row])
    return {(each.column, HOURS.get_loc(each.row)) for each in why.origins} if why.exact else None


FORMS = {
    "class": Own,
    "entry": lambda make: ts.LambdaTransformer(columns={"out": make}),
    "whole frame": lambda make: ts.LambdaTransformer(lambda df: df.assign(out=make(df))),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda df: df.a - df.b, {("a", 20), ("b", 20)}),
        (lambda df: df.a.shift(-3), {("a", 23)}),
        (lambda df: df.a.rolling(3).max(), {("a", 18), ("a", 19), ("a", 20)}),
        (lambda df: df.a.mean(), {("a", row) for row in range(48)}),
        (lambda df: df.a[df.b > 2], {("a", 20)}),
        (lambda df: np.where(df.b > 2, df.a, 0), {("a", 20)}),
        (lambda df: np.convolve(df.a.tolist(), [0, 1])[:48], None),
    ],
)
def test_an_explanation_runs_through_a_users_code(form, make, expected):
    trace = traced(FORMS[form](make))

    assert cells(trace, "out") == expected
    assert cells(trace, "b") == {("b", 20)}


def test_functions_text_and_expressions_read_each_other_in_order():
    entries = {"c": "a.shift(1)", "a": "lambda df: df.c * df.b", "d": "a.shift(2)", "b": "d + 1"}
    trace = traced(ts.LambdaTransformer(columns=entries | {"e": lambda df: -df.b}))

    assert cells(trace, "c") == {("a", 19)}
    assert cells(trace, "a") == {("a", 19), ("b", 20)}
    assert cells(trace, "e") == cells(trace, "b") == {("a", 17), ("b", 18)}


def test_a_column_that_a_function_edited_on_the_side_is_not_called_unchanged():
    def meddle(df):
        df["b"] = df["a"] * 2
        return df["a"]

    trace = traced(ts.LambdaTransformer(columns={"f": meddle, "y": "b + 1", "z": "a + 1"}))

    assert cells(trace, "z") == {("a", 20)}
    assert cells(trace, "b") is cells(trace, "y") is None


def test_built_in_transformers_keep_their_links_inside_a_users_code():
    class Twice(ts.LagTransformer):
        def transform(self, df):
            lagged = super().transform(df)
            return ts.LagTransformer("a_h-1", 2).transform(lagged)

    assert cells(traced(Twice("a")), "a_h-1_h-2") == {("a", 17)}


def test_a_source_is_followed_through_its_changes_to_the_line(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv")

    class Late(ts.DataSource):
        def fetch(self, start, end):
            frame = ts.CsvSource(tmp_path / "a.csv", prefix="p").fetch(start, end)
            frame["p_a"] = frame["p_a"] * 1000
            return frame.shift(2)

    why = traced(source=Late()).explain("p_a", HOURS[20])

    assert [(origin.line, origin.value) for origin in why.origins] == [(20, 118)]
    assert why.exact


def test_a_source_that_wraps_a_file_still_says_where_its_data_lies(tmp_path):
    FRAME.shift(365, freq="D").to_csv(tmp_path / "a.csv")

    class Wrapping(ts.DataSource):
        def fetch(self, start, end):
            return ts.CsvSource(tmp_path / "a.csv").fetch(start, end)

    assert "runs from 31 Dec 2024" in traced(source=Wrapping()).findings[0].message


def test_code_runs_once_in_a_trace_and_unrecorded_in_a_run(tmp_path, monkeypatch):
    def noting(df):
        with (tmp_path / "calls").open("a") as file:
            file.write("x")
        return df.a

    steps = [form(noting) for form in FORMS.values()]
    trace = traced(*steps)
    trace.explain("out", HOURS[3])
    trace.lookahead()
    assert (tmp_path / "calls").read_text() == "xxx"

    monkeypatch.delattr(stepping, "call")
    monkeypatch.delattr(stepping, "call_for_column")
    result = ts.DataPipeline([ts.FrameSource(FRAME)], steps).run(**DAYS)
    pd.testing.assert_frame_equal(result, trace.result)


@pytest.mark.parametrize("make", [lambda df: df.a * 2, lambda df: df["nope"]])
def test_a_trace_with_recorded_code_is_freed(make):
    trace = wb.trace(ts.DataPipeline([ts.FrameSource(FRAME)], [Own(make)]), **DAYS)
    joined = weakref.ref(trace["Join"])

    del trace
    gc.collect()
    assert joined() is None


def test_a_failing_function_keeps_its_own_error():
    step = ts.LambdaTransformer(columns={"c": "a + 1", "d": lambda df: df["nope"]})
    trace = wb.trace(ts.DataPipeline([ts.FrameSource(FRAME)], [step]), **DAYS)

    assert isinstance(trace["LambdaTransformer"].error, KeyError)


@needs_peer
def test_epftoolbox2s_steps_are_explained_through_their_twins_and_functions(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv")

    def look():
        steps = [
            peer.TimezoneTransformer("Europe/Warsaw"),
            peer.ResampleTransformer("1h"),
            peer.LambdaTransformer(columns={"c": "a - b", "d": lambda df: df.c * 2}),
            peer.LagTransformer(["d"], [1], "1h"),
        ]
        pipeline = peer.DataPipeline([peer.CsvSource(str(tmp_path / "a.csv"))], steps)
        return cells(wb.trace(pipeline, **DAYS), "d_h-1")

    assert ask_peer(look) == {("a", 19), ("b", 19)}


def test_the_statements_of_a_function_hold_no_second_copy_of_its_input_or_result():
    trace = traced(ts.LambdaTransformer(lambda df: df.clip(upper=120)))
    step = trace["LambdaTransformer"]
    first, last = step.report.inner_trace

    assert buffers(first.table) == buffers(step.inputs[0].table)
    assert buffers(last.table) == buffers(step.table)
    assert (first.table["a"].max(), last.table["a"].max()) == (147, 120)
