import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.explain import probing

HOURS = pd.date_range("2024-01-01", periods=48, freq="h", tz="UTC")


class Opaque(ts.Transformer):
    def __init__(self, make):
        self.make = make

    def transform(self, df):
        return df.assign(out=self.make(df))


def traced(*steps):
    frame = pd.DataFrame(
        {"a": np.arange(48.0) + 100, "b": np.arange(48) % 7, "gap": 1.0, "zero": 0.0, "nil": 0.0},
        index=HOURS,
    ).assign(kind=["x", "y"] * 24, flag=True)
    frame.loc[HOURS[19:21], "gap"] = np.nan
    pipeline = ts.DataPipeline(sources=[ts.FrameSource(frame)], transformers=list(steps))
    return wb.trace(pipeline, start="2024-01-01", end="2024-01-02")


def cells(why):
    return {(origin.column, HOURS.get_loc(origin.row)) for origin in why.origins}


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda df: df.a - df.b, {("a", 20), ("b", 20)}),
        (lambda df: df.a.diff(), {("a", 19), ("a", 20)}),
        (lambda df: df.a.shift(-3), {("a", 23)}),
        (lambda df: df.a.clip(0, 5), {("a", 20)}),
        (lambda df: df.a.rolling(3).max(), {("a", 18), ("a", 19), ("a", 20)}),
        (lambda df: df.a.rolling(3).std(), {("a", 18), ("a", 19), ("a", 20)}),
        (lambda df: df.a / df.a.mean(), {("a", row) for row in range(48)}),
        (lambda df: df.gap.ffill(), {("gap", 18), ("gap", 19), ("gap", 20)}),
        (lambda df: df.zero * df.nil, {("zero", 20), ("nil", 20)}),
        (lambda df: (df.kind == "x") & df.flag, {("kind", 20), ("flag", 20)}),
        (lambda df: df.a + np.random.normal(size=48), {("a", 20)}),
        (lambda df: 7, set()),
    ],
)
def test_the_inputs_of_opaque_code_are_found_and_never_called_exact(make, expected):
    why = traced(Opaque(make)).explain("out", HOURS[20])

    assert cells(why) == expected
    assert not why.exact
    assert "running it again" in why.hops[0].sentence


def test_a_cell_that_opaque_code_left_alone_is_passed_on():
    why = traced(Opaque(lambda df: df.b)).explain("a", HOURS[3])

    assert (why.hops[0].passed_on, why.hops[0].exact, cells(why)) == (True, False, {("a", 3)})


def test_a_step_that_differs_on_every_run_is_said_to():
    why = traced(Opaque(lambda df: np.random.default_rng().normal(size=48))).explain(
        "out", HOURS[3]
    )

    assert "not give the same value twice" in why.hops[0].sentence
    assert (why.origins, why.exact) == ([], False)


def test_a_spent_budget_is_stated(monkeypatch):
    monkeypatch.setattr(probing, "PROBE_SECONDS", -1)

    why = traced(Opaque(lambda df: df.b)).explain("a", HOURS[3])

    assert "ran out, so assumed" in why.hops[0].sentence


def test_a_step_that_writes_a_file_is_stopped_before_it_does(tmp_path):
    log = tmp_path / "log.csv"
    t = traced(Opaque(lambda df: df.to_csv(log, mode="a")))
    written = log.read_text()

    why = t.explain("a", HOURS[3])

    assert log.read_text() == written
    assert "writes or connects" in why.hops[0].sentence


def test_probing_leaves_a_fitted_attribute_and_the_trace_as_they_were(capsys):
    class Centre(ts.Transformer):
        def transform(self, df):
            print("fitting")
            self.mean = df.a.mean()
            df["a"] -= self.mean
            return df

    centre = Centre()
    t = traced(centre)
    capsys.readouterr()

    t.explain("a", HOURS[3])

    assert (centre.mean, t["Join"].frame.a.mean()) == (123.5, 123.5)
    assert capsys.readouterr().out == ""


def test_a_wide_frames_other_columns_are_tried_although_its_own_gives_the_value():
    frame = pd.DataFrame({"a": 9.0} | {f"c{n}": 1.0 for n in range(40)}, index=HOURS)
    step = ts.LambdaTransformer(lambda df: df.assign(a=df.filter(["a", "c7"]).max(axis=1)))
    pipeline = ts.DataPipeline(sources=[ts.FrameSource(frame)], transformers=[step])

    why = wb.trace(pipeline, start="2024-01-01", end="2024-01-02").explain("a", HOURS[3])

    assert cells(why) == {("a", 3), ("c7", 3)}
