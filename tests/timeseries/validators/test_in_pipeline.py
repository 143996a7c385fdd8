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
