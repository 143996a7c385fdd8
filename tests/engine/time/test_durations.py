import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.engine.time.clock import DAY, HOUR, MINUTE
from workbench.engine.time.durations import LONGEST, format_step, parse_day_step, parse_duration
from workbench.engine.time.spacing import commonest_spacing


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        *[(text, 60) for text in ("h", "1H", " 1 hour ", "PT1H", "0 days 01:00:00")],
        *[("PT15M", 15), ("PT1.5H", 90), ("P0.5D", 720), ("1 day, 0:01:00", 1441)],
        *[("15min", 15), ("1h30min", 90), ("1.5h", 90), ("2d", 2880), ("1W", 10080)],
    ],
)
def test_durations_are_read_as_people_write_them(text, minutes):
    assert parse_duration(text) == minutes * MINUTE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3", "has no unit"),
        ("0h", "longer than zero"),
        ("-1h", "longer than zero"),
        ("99999999D", "at most 100 years"),
        ("1M", "counts months"),
        ("MS", "counts months"),
        *[(text, "not a duration") for text in ("1,5h", "1 5min", "1.5.2h", "h h")],
        ("P1M", "counts months"),
        ("soon", "not a duration"),
        ("NaT", "not a duration"),
        ("", "not a duration"),
    ],
)
def test_a_bad_duration_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_duration(text)


def test_a_day_step_must_divide_a_day():
    assert parse_day_step("8h") == 8 * HOUR
    with pytest.raises(ValueError, match="does not divide a day"):
        parse_day_step("7h")


@given(st.integers(1, LONGEST))
def test_a_written_step_reads_back(length):
    assert parse_duration(format_step(length)) == length


def test_a_step_is_written_in_its_largest_exact_unit():
    assert [format_step(n) for n in (90 * MINUTE, HOUR, DAY)] == ["90min", "1h", "1D"]


@pytest.mark.parametrize(
    ("times", "spacing"),
    [([0, 4, 8, 9], 4), ([0, 4, 5], 1), ([8, 0, 4, 4, 4], 4), ([3, 3], None), ([], None)],
)
def test_the_commonest_spacing_ignores_order_and_repeats(times, spacing):
    assert commonest_spacing(np.array(times, dtype=np.int64)) == spacing
