import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.engine.wording import (
    exact,
    first_lines,
    in_a_sentence,
    listed,
    place,
    shown,
    stretch,
    time_text,
    time_texts,
)
from workbench.io.secrets import also_masking
from workbench.plots.time_axis import labels

AUTUMN = pd.date_range("2024-10-27 00:00", periods=2, freq="h", tz="UTC", unit="ns").tz_convert(
    "Europe/Warsaw"
)


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Warsaw", "Africa/Monrovia"])
@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_column_of_times_is_written_as_each_of_them_is(zone, unit):
    instants = np.random.default_rng(0).integers(-(2**61), 2**61, 50)
    rounded = [instants // size * size for size in (1, 10**6, 10**9, 60 * 10**9)]
    times = pd.to_datetime(np.concatenate([*rounded, AUTUMN.asi8]), utc=True).as_unit(unit)
    column = pd.Series(times.tz_convert(zone), range(len(times), 0, -1))

    assert time_texts(column).tolist() == list(map(time_text, column))


def test_a_question_names_the_pass_of_a_repeated_hour():
    trace = wb.trace(lambda df: df * 2, pd.DataFrame({"price": [1, 2]}, AUTUMN))

    assert [trace.explain("price", hour).question for hour in AUTUMN] == [
        "Why is price 2 at 27 Oct 2024 02:00 CEST?",
        "Why is price 4 at 27 Oct 2024 02:00 CET?",
    ]


def test_seconds_are_said_where_a_time_has_them():
    start = pd.Timestamp("2024-03-01 07:00:15", tz="UTC")

    assert place(start) == "1 Mar 2024 07:00:15 UTC"
    assert stretch(start, start + pd.Timedelta("30s")) == "1 Mar 2024 07:00:15 to 07:00:45"


def test_the_grid_and_the_plots_write_a_time_alike():
    expected = ["2024-10-27 02:00 +02:00", "2024-10-27 02:00 +01:00"]

    assert list(map(exact, AUTUMN)) == labels(AUTUMN.asi8, "Europe/Warsaw") == expected


@pytest.mark.parametrize(
    ("value", "said", "in_full"),
    [
        (1234.56789012, "1,234.568", "1234.56789012"),
        (" two  words", "' two  words'", " two  words"),
        (None, "empty", "empty"),
        ({"a": [1, "b"]}, '{"a": [1, "b"]}', '{"a": [1, "b"]}'),
    ],
)
def test_a_value_in_a_sentence(value, said, in_full):
    assert (shown(value), shown(value, in_full=True)) == (said, in_full)


@pytest.mark.parametrize(
    ("items", "as_list", "as_sentence"),
    [
        ("a", "a", "a"),
        ("ab", "a, b", "a and b"),
        ("abc", "a, b and 1 more", "a, b and c"),
        ("abcd", "a, b and 2 more", "a, b and 2 more"),
    ],
)
def test_a_long_list_counts_the_rest(items, as_list, as_sentence):
    assert (listed(items, 2), in_a_sentence(items, 2)) == (as_list, as_sentence)


def test_lines_past_the_limit_are_counted():
    assert first_lines(["a", "b"], 2) == ["a", "b"]
    assert first_lines(["a", "b", "c"], 2) == ["a", "b", "and 1 more"]


def test_a_secret_with_a_quote_is_masked_inside_a_list():
    secret = 'k9"Zq7-w2Lp'

    with also_masking([secret]):
        assert shown([secret]) == '["***"]'
