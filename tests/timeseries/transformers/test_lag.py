import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from tests.peer import needs_peer
from tests.timeseries.transformers.feature_frames import (
    SEEDS,
    assert_same_as_peer,
    assert_same_error_as_peer,
    assert_shares_its_input,
    counting,
    generated_market,
)
from tests.timeseries.transformers.linked import columns_read
from workbench.timeseries.transformers.lag import LagTransformer

pytestmark = pytest.mark.filterwarnings("error")
HOURS = counting("2024-01-01", 4)


def test_a_day_lag_keeps_the_clock_time_and_is_empty_after_the_skipped_hour():
    # 30 March is rows 0-23, 31 March rows 24-46 with no 02:00, 1 April rows 47-70.
    frame = counting("2024-03-30", 71, tz="Europe/Amsterdam")

    result = LagTransformer("price", 1, "1D").transform(frame)

    assert result.index.identical(frame.index)
    assert_array_equal(result["price_d-1"].iloc[24:28], [0, 1, 3, 4])
    assert_array_equal(result["price_d-1"].iloc[47:51], [24, 25, nan, 26])


def test_a_day_lag_gives_both_passes_one_value_and_reads_the_first_pass():
    # 27 October is rows 24-48, with 02:00 at rows 26 and 27.
    frame = counting("2024-10-26", 73, tz="Europe/Amsterdam")

    result = LagTransformer("price", 1, "1D").transform(frame)

    assert result.index.identical(frame.index)
    assert_array_equal(result["price_d-1"].iloc[24:29], [0, 1, 2, 2, 3])
    assert_array_equal(result["price_d-1"].iloc[49:53], [24, 25, 26, 28])


def test_a_second_pass_reads_the_second_pass_of_an_earlier_clock_change():
    stamps = ["2023-10-29 00:00", "2023-10-29 01:00", "2024-10-27 00:00", "2024-10-27 01:00"]
    frame = HOURS.set_axis(pd.DatetimeIndex(stamps, tz="UTC").tz_convert("Europe/Warsaw"))
    result = LagTransformer("price", 364, "1D").transform(frame)
    assert_array_equal(result["price_d-364"], [nan, nan, 0, 1])


def test_24_hours_is_elapsed_time_across_a_clock_change():
    result = LagTransformer("price", 1, "24h").transform(counting("2024-03-30", 71))
    assert_array_equal(result["price_h-24"].iloc[24:], np.arange(47))


def test_a_missing_row_gives_an_empty_cell_not_its_neighbour():
    result = LagTransformer("price", [1, -1]).transform(HOURS.drop(HOURS.index[1]))
    assert_array_equal(result["price_h-1"], [nan, nan, 2])
    assert_array_equal(result["price_h+1"], [nan, 3, nan])


@pytest.mark.parametrize(
    ("freq", "lags", "suffixes"),
    [
        ("Days", [7, 0, 7, -1], ["d-7", "d+1"]),
        ("2D", 1, ["d-2"]),
        ("15min", [1, 4], ["min-15", "h-1"]),
        ("minutes", 60, ["min-60"]),
        ("90s", np.array([1, 2]), ["s-90", "min-3"]),
        ("1W", range(1, 2), ["h-168"]),
    ],
)
def test_names_say_how_far_back(freq, lags, suffixes):
    origins = columns_read(LagTransformer("price", lags, freq), HOURS)
    assert list(origins) == ["price", *(f"price_{suffix}" for suffix in suffixes)]


def test_patterns_pick_each_column_once_and_an_exact_name_wins():
    frame = HOURS.assign(price_h00=1, price_h01=2, load1=3, **{"load[1]": 4})
    step = LagTransformer(["price_h01", "price_h*", "load[1]"])

    result = step.transform(frame)

    assert result.iloc[1, 5:].to_dict() == {
        "price_h01_h-1": 2,
        "price_h00_h-1": 1,
        "load[1]_h-1": 4,
    }
    assert columns_read(step, frame)["price_h00_h-1"] == ["price_h00"]


@pytest.mark.parametrize(("entry", "hint"), [("prise", "Did you mean 'price'"), ("load*", "load")])
def test_an_entry_that_picks_no_column_is_an_error(entry, hint):
    with pytest.raises(KeyError, match=hint):
        LagTransformer(entry).transform(HOURS)


@pytest.mark.parametrize("freq", ["-1h", "-1D", "0h", "1", "500ms"])
def test_a_step_that_would_mislabel_its_values_is_refused(freq):
    with pytest.raises(ValueError, match="freq"):
        LagTransformer("price", 1, freq)


def test_a_lag_that_would_overflow_a_timestamp_is_refused():
    with pytest.raises(ValueError, match="100 years"):
        LagTransformer("price", 10**12)


@pytest.mark.parametrize(
    ("freq", "cause"),
    [("15min", "_min-15 columns are empty.*1h apart"), ("1D", "_d-1 .*longer range")],
)
def test_a_lag_that_finds_no_row_says_why(freq, cause):
    with pytest.warns(UserWarning, match=f"LagTransformer.*{cause}"):
        result = LagTransformer("price", 1, freq).transform(HOURS)
    assert result.iloc[:, 1].isna().all()


def test_day_lags_on_a_utc_index_warn():
    with pytest.warns(UserWarning, match="UTC days"):
        LagTransformer(freq="1D").transform(counting("2024-01-01", 48, tz="UTC"))


def test_what_is_held_is_what_runs():
    columns, lags = ["price"], [1]
    step = LagTransformer(columns, lags)
    columns.append("load")
    lags.append(2)
    with pytest.raises(AttributeError, match="replace"):
        step.freq = "1D"
    assert list(step.transform(HOURS)) == ["price", "price_h-1"]


def test_input_columns_are_shared_not_copied():
    assert_shares_its_input(LagTransformer(), HOURS)


def test_many_lags_take_little_more_memory_than_their_values_and_do_not_fragment():
    wide = LagTransformer("price", range(1, 201)).transform(counting("2024-01-01", 5000))
    step = LagTransformer("price_h-*", [1, 2])

    tracemalloc.start()
    result = step.transform(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 1.1 * (400 * 5000 * 8)
    result["more"] = 1  # pandas warns here if the frame is fragmented.


@needs_peer
def test_equals_the_peer_on_a_long_frame_with_few_gaps():
    frame = counting("2024-10-01", 6000, "15min").assign(load=np.arange(6000))
    frame = frame.drop(frame.index[[900, 901]])
    assert_same_as_peer(LagTransformer, frame, list(frame), [1, 7, -2], "1D")
    assert_same_as_peer(LagTransformer, frame, list(frame), [1, -5], "15min")
    assert_same_as_peer(LagTransformer, frame[:1500] > 99)


@needs_peer
@pytest.mark.parametrize("seed", SEEDS)
def test_equals_the_peer_on_generated_data(seed):
    frame, freq = generated_market(seed)
    frame = frame.sample(frac=1, random_state=seed) if seed % 4 == 0 else frame
    assert_same_as_peer(
        LagTransformer, frame, list(frame)[::-1], [1, -1, 3], ["1D", "2d"][seed % 2]
    )
    assert_same_as_peer(LagTransformer, frame, None, [24, 0, 1, 24], freq)


@needs_peer
@pytest.mark.parametrize(
    "freq", ["D", "DAYS", "2 D", "2 days", "1.5D", "Hour", "60min", "MIN", "1m", "s", "90s", "1W"]
)
def test_names_equal_the_peers(freq):
    assert_same_as_peer(LagTransformer, HOURS, "price", [1, 60, -2], freq)


@needs_peer
@pytest.mark.parametrize(
    "frame",
    [
        HOURS.astype(int)[:0],
        HOURS.set_axis(HOURS.index - HOURS.index[0]),
        HOURS.tz_localize(None).to_period("h"),
        HOURS.set_axis([7], axis=1),
        HOURS.assign(age=pd.Timedelta("1h"), month=pd.Period("2024-01"), any=[1, "a", None, 2.5]),
    ],
)
def test_equals_the_peer_on_unusual_frames(frame):
    assert_same_as_peer(LagTransformer, frame)


@needs_peer
@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        *((HOURS, {"lags": lags}) for lags in (1.0, True, "1", None, [1, 2.5], 0, [], -1)),
        *((HOURS, {"columns": columns}) for columns in ([], "load", ["price", "price"])),
        *((HOURS, {"freq": freq}) for freq in ("MS", "soon", "")),
        (HOURS.iloc[[0, 0, 1]], {}),
        (HOURS.assign(**{"price_h-1": 1}), {"columns": "price"}),
        (HOURS[["price", "price"]], {}),
        (HOURS.reset_index(drop=True), {}),
    ],
)
def test_errors_are_of_the_peers_type(frame, settings):
    assert_same_error_as_peer(LagTransformer, frame, **settings)
