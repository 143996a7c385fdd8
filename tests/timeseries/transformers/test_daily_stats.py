import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from tests.timeseries.transformers.feature_frames import counting
from workbench.timeseries.transformers.daily.stats import DailyStatsTransformer

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("day", "zone", "hours"),
    [
        ("2024-03-31", "Europe/Warsaw", 23),
        ("2024-10-27", "Europe/Warsaw", 25),
        ("2024-10-27", None, 24),
    ],
)
def test_a_day_needs_all_of_its_own_hours(day, zone, hours):
    result = DailyStatsTransformer("price").transform(counting(day, hours + 2, tz=zone))
    last = hours - 1
    assert_array_equal(result.iloc[:, 1:], [[0, last, last / 2, last]] * hours + [[nan] * 4] * 2)


def test_one_empty_cell_empties_its_day_in_that_column_only():
    frame = counting("2024-01-01", 48).assign(load=1).replace({"price": {5: nan}})
    result = DailyStatsTransformer(["price", "load"], ["max", "min", "max"]).transform(frame)
    assert list(result)[2:] == ["price_day_max", "price_day_min", "load_day_max", "load_day_min"]
    assert_array_equal(result.iloc[[0, 47], 2:], [[nan, nan, 1, 1], [47, 24, 1, 1]])


def test_a_doubled_row_neither_stands_in_for_an_absent_one_nor_counts_twice():
    frame = counting("2024-01-01", 48).iloc[[0, 0, *range(2, 48), 47]]
    with pytest.warns(UserWarning, match="2 repeated timestamp"):
        result = DailyStatsTransformer("price", "mean").transform(frame)
    assert_array_equal(result["price_day_mean"], [nan] * 24 + [35.5] * 25)


@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
@pytest.mark.parametrize("freq", ["2h", "3h", "1D"])
def test_a_clock_change_day_is_complete_at_steps_longer_than_the_change(day, freq):
    hours = counting(day, 25).loc[day]
    wall = hours.index.tz_localize(None)
    frame = hours[wall == wall.floor(freq)]
    result = DailyStatsTransformer("price", "last", freq).transform(frame)
    assert (result["price_day_last"] == frame["price"].iloc[-1]).all()


def test_a_column_with_no_complete_day_warns():
    with pytest.warns(UserWarning, match="no day has a value of 'price' in every 1h slot"):
        DailyStatsTransformer("price").transform(counting("2024-01-01", 5))


@pytest.mark.parametrize("settings", [{"stats": []}, {"stats": "median"}, {"freq": "1ms"}])
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(ValueError, match=f"`{next(iter(settings))}`"):
        DailyStatsTransformer("price", **settings)


def test_a_result_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr("workbench.timeseries.size_limit.MAX_CELLS", 100)
    with pytest.raises(ValueError, match="48 rows of 4 columns"):
        DailyStatsTransformer("price").transform(counting("2024-01-01", 48))
