import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.transformers.generated import series, shares_memory
from tests.timeseries.transformers.linked import columns_read, traced

FRAME = series([1.0, 2.0], price=3.0, load=4.0, price_lag=5.0)
DAY = {"start": "2024-01-01", "end": "2024-01-01"}


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"columns": ["load", "price*", "price"]}, ["load", "price", "price_lag"]),
        ({"drop": "price*"}, ["x", "load"]),
        ({"columns": ["price_lag", "*"], "drop": "x"}, ["price_lag", "price", "load"]),
    ],
)
def test_select_keeps_columns_in_the_order_given(settings, kept):
    step = ts.SelectTransformer(**settings)

    pd.testing.assert_frame_equal(step.transform(FRAME), FRAME[kept])
    assert columns_read(step, FRAME) == {name: [name] for name in kept}


def test_select_and_rename_copy_no_data():
    for step in (ts.SelectTransformer(drop="price"), ts.RenameTransformer({"price": "p"})):
        assert shares_memory(step.transform(FRAME)["load"], FRAME["load"])


def test_columns_can_swap_names():
    step = ts.RenameTransformer({"price": "load", "load": "price"})

    assert step.transform(FRAME).iloc[0].to_dict() == {
        "x": 1,
        "load": 3,
        "price": 4,
        "price_lag": 5,
    }
    assert columns_read(step, FRAME)["load"] == ["price"]


def test_a_renamed_cell_is_explained_by_its_old_name():
    trace = traced(ts.RenameTransformer({"price": "p"}), FRAME)

    assert trace.explain("p", FRAME.index[0]).hops[0].sentence == "taken from price"


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        (ts.SelectTransformer("prise"), "Did you mean 'price'"),
        (ts.SelectTransformer(drop="wind*"), "needs 'wind\\*'"),
        (ts.SelectTransformer("x", drop="*"), "would leave no column"),
        (ts.RenameTransformer({"prise": "p"}), "Did you mean 'price'"),
        (ts.RenameTransformer({"price": "load"}), "'load', which the frame already has"),
        (ts.RenameTransformer({"price": "p", "load": "p"}), "'p' more than once"),
    ],
)
def test_a_wrong_name_is_refused(step, problem):
    with pytest.raises(ValueError, match=problem):
        step.transform(FRAME)


def test_each_needs_something_to_do():
    with pytest.raises(ValueError, match="Add a column, with its new name"):
        ts.RenameTransformer({})
    with pytest.raises(ValueError, match="`columns` to keep, or those to `drop`"):
        ts.SelectTransformer()


def test_a_renamed_column_keeps_its_declared_period():
    source = ts.FrameSource(series([5.0]), periods={"x": "YS"})
    steps = [ts.RenameTransformer({"x": "capacity"}), ts.ResampleTransformer()]

    assert ts.DataPipeline([source], steps).run(**DAY)["capacity"].tolist() == [5] * 24


def test_a_renamed_source_column_must_still_cover_the_run():
    pipeline = ts.DataPipeline(
        [ts.FrameSource(series([1.0] * 20))],
        [ts.RenameTransformer({"x": "price"})],
        validators=[ts.CoverageValidator("price")],
    )

    assert "4 hours missing" in wb.trace(pipeline, **DAY).findings[-1].message
