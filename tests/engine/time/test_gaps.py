import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.engine.time.gaps import find_gaps


def gaps(times, end, step=1):
    starts, ends = find_gaps(np.array(times, np.int64), (0, end), step)
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


@pytest.mark.parametrize(
    ("times", "end", "expected"),
    [
        ([0, 1, 2, 5, 6], 7, [(3, 5)]),
        ([2, 3, 4], 7, [(0, 2), (5, 7)]),
        ([], 7, [(0, 7)]),
        ([3], 7, [(0, 3), (4, 7)]),
        ([0, 6], 7, [(1, 6)]),
        ([0, 2, 4, 5, 6], 7, [(1, 2), (3, 4)]),
    ],
)
def test_gaps_inside_and_at_either_end(times, end, expected):
    assert gaps(times, end) == expected


def test_a_coarser_column_has_gaps_only_where_its_own_values_are_missing():
    hours = [4 * n for n in range(60) if n != 30]

    assert gaps(hours, 240) == [(120, 124)]


def test_a_change_of_resolution_is_no_gap():
    assert gaps([*range(0, 200, 4), *range(200, 300)], 300) == []


@pytest.mark.parametrize("freq", ["D", "W"])
def test_days_and_weeks_of_unequal_length_have_no_gaps(freq):
    edges = pd.date_range("2023", "2025", freq=freq, tz="Europe/Warsaw", unit="ns").asi8

    starts, _ = find_gaps(edges[:-1], (edges[0], edges[-1]), 3600 * 10**9)

    assert starts.tolist() == []


@given(st.sets(st.integers(0, 79), max_size=10))
def test_the_gaps_are_exactly_the_missing_rows(missing):
    found = gaps([n for n in range(80) if n not in missing], 80)

    assert {n for start, end in found for n in range(start, end)} == missing
