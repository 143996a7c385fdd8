import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.lookahead.timing import Offset, TimingError, parse_known
from workbench.engine.time.time_step import TimeStep

PERIODS = {
    "MS": "M",
    "ME": "M",
    "QS": "Q",
    "QS-FEB": "Q-JAN",
    "YE": "Y",
    "YS-OCT": "Y-SEP",
    "W": "W",
    "W-TUE": "W-TUE",
    "1 day": "D",
    "1h": "h",
}


@pytest.mark.parametrize(("text", "period"), PERIODS.items())
def test_the_period_around_a_time_is_that_of_pandas(text, period):
    random = np.random.default_rng(0)
    hours = pd.DatetimeIndex(random.integers(300_000, 500_000, 500).astype("M8[h]"))
    times = hours.append([hours.normalize(), hours.to_period(period).start_time]).as_unit("ns")

    starts, ends = TimeStep.parse(text).around(times.asi8)

    assert starts.tolist() == times.to_period(period).start_time.as_unit("ns").asi8.tolist()
    assert ends.tolist() == (times.to_period(period) + 1).start_time.as_unit("ns").asi8.tolist()


def test_a_gas_year_is_known_only_when_september_ends():
    years = pd.DataFrame(
        {"booked": [1.0, 2.0]}, pd.to_datetime(["2022-10-01", "2023-10-01"], utc=True)
    )
    pipeline = ts.DataPipeline([ts.FrameSource(years, periods={"booked": "YS-OCT"})])

    (late,) = wb.trace(pipeline, start="2023-10-01", end="2024-09-30").lookahead("+0h")

    assert late.reach == pd.Timedelta(days=366)


def test_coverage_refuses_a_step_that_makes_no_even_grid():
    with pytest.raises(ValueError, match="'B' makes no even grid"):
        ts.CoverageValidator(freq="B")


def test_an_offset_of_zero_still_needs_a_real_unit():
    assert parse_known("0min") == parse_known("+0 hours") == Offset(0)
    with pytest.raises(TimingError):
        parse_known("+0 months")
