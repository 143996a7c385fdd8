from math import nan

import numpy as np
import pandas as pd
import pytest

from tests.peer import needs_peer
from tests.timeseries.transformers.generated import (
    WARSAW,
    assert_equal,
    both,
    market,
    peer_error,
    same,
    series,
    shares_memory,
)
from tests.timeseries.transformers.linked import columns_read
from workbench.timeseries.transformers.impute import ImputeTransformer


def impute(frame, *settings, **named):
    return ImputeTransformer("x", *settings, **named).transform(frame)


def counting(start, size, empty):
    """Warsaw hours that hold their row number."""
    return series([nan if row in empty else row for row in range(size)], start, tz=WARSAW)


def test_only_cells_between_real_values_are_filled_and_flagged():
    result = impute(series([nan, 1, nan, 3, nan]))

    same(result.x, [nan, 1, 1, 3, nan])
    assert result.x_imputed.tolist() == [0, 0, 1, 0, 0]
    assert result.x_imputed.dtype == np.int64


@pytest.mark.parametrize("limit", [2, np.int64(2), "2h", "150min"])
def test_a_limit_fills_the_head_of_a_long_gap(limit):
    same(impute(series([1, nan, nan, nan, nan, 6]), limit=limit).x, [1, 1, 1, nan, nan, 6])


def test_the_previous_day_is_the_same_wall_time_across_a_clock_change():
    # Row 26 is 03:00 on the short day; row 49 is the next 02:00, which that day skipped.
    result = impute(counting("2024-03-30", 60, {26, 49}), "previous_day")

    assert result.x.iloc[[26, 49]].tolist() == [3, 2]


@pytest.mark.parametrize(
    ("empty", "expected"), [([26, 27], [2, 2]), ([27], [2]), ([51], [26]), ([26, 51], [2, 27])]
)
def test_a_repeated_hour_lends_its_first_real_pass_but_never_to_itself(empty, expected):
    # Rows 2, 26, 27 and 51 are all at 02:00.
    result = impute(counting("2024-10-26", 60, empty), "previous_day")

    assert result.x.iloc[empty].tolist() == expected


def test_a_second_pass_lends_its_value_if_the_first_has_no_row():
    frame = counting("2024-10-26", 60, {51})

    assert impute(frame[frame.x != 26], "previous_day").x["2024-10-28 02:00"] == 27


def test_the_previous_day_is_found_where_midnight_is_skipped():
    frame = series([*range(47), nan, 48], "2024-03-09", tz="America/Havana")

    assert impute(frame, "previous_day").x["2024-03-11 00:00"] == 0


def test_the_previous_week_steps_back_until_it_finds_a_real_value():
    result = impute(counting("2024-01-01", 400, {5, 170, 338}), "previous_week")

    same(result.x.iloc[[5, 170, 338]], [nan, 2, 2])


def test_text_is_filled_from_the_previous_day():
    result = impute(series(["a", "b", None, None, "e"], freq="12h"), "previous_day")

    assert result.x.tolist() == ["a", "b", "a", "b", "e"]
    assert result.x.dtype == "str"


@pytest.mark.parametrize("dtype", ["float32", "Int64", "category", "object"])
def test_a_column_keeps_its_type(dtype):
    result = impute(series([1, None, 3]).astype(dtype))

    assert result.x.tolist() == [1, 1, 3]
    assert result.x.dtype == dtype


def test_an_earlier_flag_is_kept_and_an_empty_one_counts_as_not_filled():
    frame = series([1, 2, nan, 4], x_imputed=[nan, 1, 0, 0])

    assert impute(frame).x_imputed.tolist() == [0, 1, 1, 0]


def test_untouched_columns_are_shared_but_safe_to_edit():
    frame = series([1, nan, 3], whole=[1.0, 2.0, 3.0])

    result = ImputeTransformer(["x", "whole"]).transform(frame)

    assert shares_memory(result.whole, frame.whole)
    result.iloc[1] = 99
    same(frame.iloc[1], [nan, 2])


@pytest.mark.parametrize(
    ("settings", "origins"),
    [
        ({"flag": False}, {"x": ["x"], "x_imputed": ["x_imputed"]}),
        ({}, {"x": ["x"], "x_imputed": ["x", "x_imputed"]}),
        (
            {"suffix": "_f"},
            {"x": ["x"], "x_imputed": ["x_imputed"], "x_f": ["x"], "x_f_imputed": ["x"]},
        ),
    ],
)
def test_origins_name_each_output_column(settings, origins):
    step, frame = ImputeTransformer("x", **settings), series([1, nan, 3], x_imputed=0)

    assert columns_read(step, frame) == origins
    assert list(step.transform(frame)) == list(origins)


def test_a_limit_without_a_unit_is_refused():
    with pytest.raises(ValueError, match=r"'3' has no unit\. For rows, give the number 3"):
        ImputeTransformer("x", limit="3")


def test_a_column_name_held_twice_is_refused():
    with pytest.raises(ValueError, match="several columns called 'x'"):
        impute(pd.concat([series([1])] * 2, axis=1))


REFUSALS = [
    (series([1]), {"columns": []}, "`columns`"),
    (series([1]), {"columns": ["xx"]}, "Did you mean 'x'"),
    (series([1]), {"columns": ["x"], "method": "bfill"}, "`method`"),
    *[(series([1]), {"columns": ["x"], "limit": n}, "`limit`") for n in (0, 1.5, True, "-1h")],
    (series([1, 2])[::-1], {"columns": ["x"]}, "needs sorted timestamps"),
    (series([1]).iloc[[0, 0]], {"columns": ["x"]}, "duplicate timestamp"),
    (series([1]).reset_index(), {"columns": ["x"]}, "needs a DatetimeIndex"),
]


@pytest.mark.parametrize(("frame", "settings", "cause"), REFUSALS)
def test_bad_input_is_refused_with_its_cause(frame, settings, cause):
    with pytest.raises(ValueError, match=cause):
        ImputeTransformer(**settings).transform(frame)


@needs_peer
@pytest.mark.parametrize(("frame", "settings", "cause"), REFUSALS)
def test_the_peer_refuses_the_same_input(frame, settings, cause):
    assert isinstance(peer_error(ImputeTransformer, frame, settings), ValueError)


@needs_peer
@pytest.mark.parametrize("seed", range(48))
def test_generated_markets_are_filled_as_in_the_peer(seed):
    rng = np.random.default_rng(seed)
    frame = market(seed, ["15min", "1h"][rng.integers(2)], days=9, margin=0)
    # Most small hours are empty, so that clock changes meet gaps.
    frame["load"] = frame.load.mask((frame.index.hour < 4) & (rng.random(len(frame)) < 0.6))
    frame = frame[rng.random(len(frame)) > 0.1]
    method = ["ffill", "previous_day", "previous_week"][seed % 3]
    settings = {
        "columns": ["load", "price", "units", "peak", *(["note"] if method == "ffill" else [])],
        "method": method,
        "limit": [None, None, 3, "2h", "2D"][rng.integers(5)],
        "flag": seed % 4 > 0,
        "suffix": "_filled" if seed % 5 == 0 else "",
    }

    assert_equal(
        *both(ImputeTransformer, frame.tz_convert(None) if seed > 43 else frame, **settings)
    )
