"""What the daily profile and the daily statistics have in common."""

import pandas as pd
import pytest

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
from workbench.timeseries.transformers.daily.profile import DailyProfileTransformer
from workbench.timeseries.transformers.daily.stats import DailyStatsTransformer

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.parametrize("step", [DailyProfileTransformer, DailyStatsTransformer]),
]
DAYS = counting("2024-01-01", 48)


def test_quarter_hour_slots_on_hourly_data_warn(step):
    with pytest.warns(
        UserWarning, match=f"{step.__name__}: on 2 day.*'price' are 1h or more apart"
    ):
        step("price", freq="15min").transform(DAYS)


def test_the_warning_counts_only_the_coarser_days(step):
    frame = pd.concat([DAYS, counting("2024-01-03", 96, "15min")])[24:]
    with pytest.warns(UserWarning, match="on 1 day.* from 2024-01-02"):
        step("price", freq="15min").transform(frame)


def test_hourly_slots_on_daily_data_warn(step):
    with pytest.warns(UserWarning, match="1D or more apart"):
        step("price").transform(DAYS[::24])


def test_different_values_at_one_timestamp_are_refused(step):
    day = counting("2024-01-01", 24)
    refused = pytest.raises(ValueError, match="different values of 'price' at the repeated")
    with pytest.warns(UserWarning, match="1 repeated timestamp"), refused:
        step("price").transform(pd.concat([day, day[:1] + 1]))


def test_a_utc_index_warns(step):
    with pytest.warns(UserWarning, match="UTC days"):
        step("price").transform(counting("2024-01-01", 24, tz="UTC"))


def test_a_column_of_times_is_not_read_as_numbers(step):
    with pytest.raises(ValueError, match="needs numbers, but 'issued'"):
        step("issued").transform(DAYS.assign(issued=DAYS.index))


def test_a_column_named_twice_is_refused(step):
    with pytest.raises(ValueError, match="more than once"):
        step(["price", "price"]).transform(DAYS)


def test_origins_name_every_output_column(step):
    frame = DAYS.assign(load=1)
    added = list(step("load").transform(frame))[2:]
    expected = {"price": ["price"], "load": ["load"]} | {name: ["load"] for name in added}
    assert columns_read(step("load"), frame) == expected


def test_input_columns_are_shared_not_copied(step):
    assert_shares_its_input(step("price"), DAYS)


@needs_peer
@pytest.mark.parametrize("seed", SEEDS)
def test_equals_the_peer_on_generated_data(step, seed):
    frame, freq = generated_market(seed)
    columns = ["price", "hourly", "load", "peak", "count", "small"]
    assert_same_as_peer(step, frame, columns, freq=freq)


@needs_peer
@pytest.mark.parametrize(
    "frame",
    [
        DAYS[:0],
        DAYS[::-1],
        DAYS.replace(3, float("inf")),
        DAYS.assign(price=[True, None] + [False] * 46),
        pd.concat([DAYS[3:4] * float("nan"), DAYS]),
    ],
)
def test_equals_the_peer_on_unusual_frames(step, frame):
    assert_same_as_peer(step, frame, "price")


@needs_peer
@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        *((DAYS, {"columns": columns}) for columns in ([], "prise")),
        *((DAYS, {"freq": freq}) for freq in ("7h", "-1h", "0h", "MS", "soon", "2h")),
        (DAYS.shift(freq="5min"), {}),
        (DAYS.assign(price="high"), {}),
        (DAYS.assign(price_h00=1, price_day_min=1), {}),
        (DAYS[["price", "price"]], {}),
        (DAYS.reset_index(drop=True), {}),
    ],
)
def test_errors_are_of_the_peers_type(step, frame, settings):
    assert_same_error_as_peer(step, frame, **{"columns": "price"} | settings)
