"""The links that a user's transformer gives through its hooks."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.cell_origins import CellOrigins, InputCell

HOURS = pd.date_range("2024-01-01", periods=24, freq="h", tz="UTC")
FRAME = pd.DataFrame({"x": np.arange(24.0), "z": 100.0}, HOURS)
FRAME.iloc[10:14, 1] = np.nan


def trace_of(*transformers):
    pipeline = ts.DataPipeline([ts.FrameSource(FRAME)], transformers, [ts.CoverageValidator()])
    return wb.trace(pipeline, start="2024-01-01", end="2024-01-01")


def origins(trace, column, hour):
    return [(each.column, each.row.hour) for each in trace.explain(column, HOURS[hour]).origins]


class Opaque(ts.Transformer):
    def transform(self, df):
        return df.assign(y=np.convolve(df["x"].tolist(), [0, 1])[:24])


def test_a_cell_hook_gives_its_cells_and_its_sentence():
    class Late(Opaque):
        def cell_origins(self, before, after, column, row):
            if column == "y" and row:
                return CellOrigins("the {value} before", [InputCell("x", row - 1)])
            return None

    trace = trace_of(Late())

    assert origins(trace, "y", 5) == [("x", 4)]
    assert trace.explain("y", HOURS[5]).exact
    assert trace.explain("y", HOURS[5]).hops[0].sentence == "the {value} before"
    assert not trace.explain("y", HOURS[0]).exact
    assert origins(trace, "z", 5) == [("z", 5)]


def test_a_column_hook_names_columns_but_is_not_exact():
    class Declared(Opaque):
        def column_origins(self, columns):
            return {name: [name] for name in columns} | {"y": ["x"]}

    trace = trace_of(Declared())

    assert trace["Declared"].column_origins["y"] == [("Join", "x")]
    assert {column for column, _ in origins(trace, "y", 5)} == {"x"}
    assert not trace.explain("y", HOURS[5]).exact


@pytest.mark.parametrize(
    ("hook", "answer", "complaint"),
    [
        ("cell_origins", lambda *_: 1 / 0, "raised ZeroDivisionError"),
        ("cell_origins", lambda *_: "x", "returned a str, not a CellOrigins"),
        ("cell_origins", lambda *_: CellOrigins("", [("w", 0)]), "'w', which its input lacks"),
        ("cell_origins", lambda *_: CellOrigins("", [("x", 24)]), "row 24 of its 24 input rows"),
        ("column_origins", lambda *_: ["x"], "returned a list, not a dict"),
        ("column_origins", lambda *_: {"y": ["w"]}, "'w', which its input lacks"),
    ],
)
def test_a_faulty_hook_fails_only_explain(hook, answer, complaint):
    trace = trace_of(type("Faulty", (Opaque,), {hook: answer})())

    with pytest.raises(ValueError, match=f"`{hook}` of Faulty .*{complaint}"):
        trace.explain("y", HOURS[5])
    assert trace.findings
    assert trace["Faulty"].diff.added_columns == ["y"]
    assert trace["Faulty"].column_origins["y"] is None


def test_a_hook_cannot_change_the_trace():
    class Meddling(Opaque):
        def cell_origins(self, before, after, column, row):
            before["x"] = after["x"] = -1

    trace = trace_of(Meddling())
    trace.explain("y", HOURS[5])

    assert trace["Join"].frame["x"].min() == trace.result["x"].min() == 0


def test_a_subclass_with_its_own_transform_never_gives_its_parents_answer():
    class Further:
        def transform(self, df):
            return df.assign(**{"x_h-1": df["z"] * 2})

    class Own(ts.LagTransformer):
        transform = Further.transform

    class Mixed(Further, ts.LagTransformer):
        pass

    class Renamed(ts.LagTransformer):
        pass

    assert origins(trace_of(Own("x")), "x_h-1", 5) == [("z", 5)]
    assert origins(trace_of(Mixed("x")), "x_h-1", 5) == [("z", 5)]
    assert origins(trace_of(Renamed("x")), "x_h-1", 5) == [("x", 4)]


def test_a_built_in_parent_speaks_where_the_hook_of_its_subclass_does_not():
    class Noted(ts.LagTransformer):
        def cell_origins(self, before, after, column, row):
            if column == "x_h-1" and row == 0:
                return CellOrigins("the day has just begun", [])
            return super().cell_origins(before, after, column, row)

    trace = trace_of(Noted("x", [1, 2]))

    said = [
        trace.explain(*cell).hops[0].sentence for cell in [("x_h-1", HOURS[0]), ("x_h-2", HOURS[1])]
    ]
    assert said == ["the day has just begun", "empty: no row at 31 Dec 2023 23:00"]
    assert origins(trace, "x_h-1", 5) == [("x", 4)]
