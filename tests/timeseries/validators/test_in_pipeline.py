"""Coverage inside a real pipeline, whose range and zone it takes over."""

import pandas as pd
import pytest

from tests.timeseries.validators.frames import WARSAW, series
from workbench.timeseries import (
    CoverageValidator,
    DataPipeline,
    DataValidationError,
    DSTNormalizeTransformer,
    FrameSource,
    LagTransformer,
    ResampleTransformer,
    TimezoneTransformer,
)

PRICES = series("2024-01-01", price=[float(hour) for hour in range(8784)])


def checked(frame, transformers=(), timezone=WARSAW, columns="price"):
    validators = [CoverageValidator(columns)]
    return DataPipeline([FrameSource(frame)], transformers, validators, None, timezone, "raise")


@pytest.mark.parametrize("timezone", [WARSAW, None])
def test_complete_data_passes_after_normalising_and_lagging(timezone):
    steps = [
        TimezoneTransformer(WARSAW),
        DSTNormalizeTransformer(),
        LagTransformer("price", 7, "d"),
    ]
    pipeline = checked(PRICES, steps, timezone, ["price", "price_d-7"])

    pipeline.run("2024-03-01", "2024-10-31")

    assert pipeline.validation_results["validators.CoverageValidator"].findings == []


def test_a_source_that_stops_early_fails():
    with pytest.raises(DataValidationError, match="price: 364 days missing from 3 Jan 2024 00:00"):
        checked(PRICES[:48]).run("2024-01-01", "2024-12-31")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_source_with_nothing_in_range_fails():
    with pytest.raises(DataValidationError, match="price: no values"):
        checked(PRICES).run(pd.Timestamp("2030-01-01"), "2030-01-31")


@pytest.mark.parametrize("columns", [None, "price"])
@pytest.mark.parametrize("as_empty_cell", [False, True])
@pytest.mark.parametrize(
    ("step", "kept", "rows", "missing"),
    [
        ("1h", [0, 2], 3, "1 hour"),
        ("1h", [0, 3], 4, "2 hours"),
        ("15min", [0, 2], 3, "15 minutes"),
        ("6h", [0, 1], 2, None),
        ("1h", [0, 1], 2, None),
    ],
)
def test_a_hole_between_two_lone_values_is_found(step, kept, rows, missing, as_empty_cell, columns):
    index = pd.date_range("2024-01-01 05:00", periods=rows + 1, freq=step, tz="UTC")
    frame = pd.DataFrame({"price": 1.0}, index[kept])
    frame = frame.reindex(index[:-1]) if as_empty_cell else frame
    pipeline = DataPipeline([FrameSource(frame)], validators=[CoverageValidator(columns)])

    pipeline.run(index[0], index[-1])

    (result,) = pipeline.validation_results.values()
    said = [error.partition(" missing")[0] for error in result.errors]
    assert said == ([f"price: {missing}"] if missing else [])
    if as_empty_cell:
        assert CoverageValidator().validate(frame).is_valid == (not missing)


def test_resampling_does_not_hide_the_missing_hour_of_a_three_hour_run():
    hours = pd.date_range("2024-01-01", periods=4, freq="h", tz="UTC")
    source = FrameSource(pd.DataFrame({"price": 1.0}, hours[[0, 2]]))
    pipeline = DataPipeline([source], [ResampleTransformer()], validators=[CoverageValidator()])

    assert pipeline.run(hours[0], hours[3])["price"].isna().tolist() == [False, True, False]
    assert not pipeline.validation_results["validators.CoverageValidator"]
