import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from tests.timeseries.transformers.feature_frames import counting
from workbench.timeseries.transformers.daily.profile import DailyProfileTransformer

pytestmark = pytest.mark.filterwarnings("error")
EARLY = ["price_h01", "price_h02", "price_h03"]


def test_every_row_holds_its_own_days_values():
    result = DailyProfileTransformer("price").transform(counting("2024-01-01 22:00", 4))
    assert_array_equal(result["price_h23"], [1, 1, nan, nan])
    assert_array_equal(result["price_h00"], [nan, nan, 2, 2])


def test_a_skipped_slot_is_empty():
    with pytest.warns(UserWarning, match="clocks change.*2024-03-31"):
        result = DailyProfileTransformer("price").transform(counting("2024-03-31", 23))
    assert_array_equal(result[EARLY], [[1, nan, 2]] * 23)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_repeated_slot_takes_its_first_pass_in_any_row_order(direction):
    with pytest.warns(UserWarning, match="clocks change.*2024-10-27"):
        result = DailyProfileTransformer("price").transform(counting("2024-10-27", 25)[::direction])
    assert_array_equal(result[EARLY], [[1, 2, 4]] * 25)


@pytest.mark.parametrize(
    ("freq", "last"),
    [
        ("60min", "price_h23"),
        (pd.Timedelta(minutes=15), "price_s95"),
        ("5min", "price_s287"),
        ("1D", "price_s00"),
    ],
)
def test_slots_are_numbered_to_one_width(freq, last):
    result = DailyProfileTransformer("price", freq).transform(counting("2024-01-01", 1))
    assert result.columns[-1] == last
    assert len(result.columns[1]) == len(last)


def test_more_than_a_column_a_minute_is_refused():
    with pytest.raises(ValueError, match="1,440 columns"):
        DailyProfileTransformer("price", "1s")
