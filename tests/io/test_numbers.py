from math import nan

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.io.csv.numbers import ValueReader
from workbench.io.text import TableError


def values(cells, beside=(), separator=";", **options):
    columns = {
        name: pa.chunked_array([[cell or None for cell in column]], pa.string())
        for name, column in {"a": cells, "b": beside}.items()
    }
    return list(
        ValueReader(columns, lambda name, row: f"line {row + 2}", separator, **options).values("a")
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,5", "2.987,78", "18.500"], [12.5, 2987.78, 18500]),
        (["12.5", "2,987.78", "18,500"], [12.5, 2987.78, 18500]),
        (["1\u00a0234,5", "18 500", "1'000"], [1234.5, 18500, 1000]),
        (["1.234.567", "18.500"], [1234567, 18500]),
        (["0.125", "18.500"], [0.125, 18.5]),
        (["−3,5", "(2,5)", "1,5-"], [-3.5, -2.5, -1.5]),
        (["\uff11\uff12\uff0e\uff15"], [12.5]),
        (["$12.5", "-$3"], [12.5, -3]),
        (["12,5 €/MWh", "3 €/MWh"], [12.5, 3]),
        (["1", "n/e", "-", "N/A", "#DIV/0!", ""], [1, nan, nan, nan, nan, nan]),
        (["n/e", "n/e"], [nan, nan]),
    ],
)
def test_numbers_are_read_in_the_convention_that_the_column_shows(cells, expected):
    assert values(cells) == pytest.approx(expected, nan_ok=True)


def test_a_mark_that_could_be_either_is_settled_by_other_columns_or_an_option():
    cells = ["950", "18.500"]
    assert values(cells, beside=["1,5", "2"]) == [950, 18500]
    assert values(cells, beside=["1.5", "2"]) == [950, 18.5]
    assert values(cells, thousands=".") == [950, 18500]
    assert values(cells, decimal=".") == [950, 18.5]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["1", "18.500"], ";"),
        (["1", "18,500"], ";"),
        (["950", "18.500"], ","),
        (["", "1,500"], ","),
    ],
)
def test_a_mark_that_nothing_settles_is_an_error(cells, separator):
    with pytest.raises(TableError, match=r"line 3: .*`decimal=.*`thousands="):
        values(cells, separator=separator)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "about 2", "3"],
        ["1,5", "2.5", "3,5"],
        ["1", "0x10", "3"],
        ["1", "off", "off", "off", "2"],
        ["1 MW", "2 kW"],
    ],
)
def test_stray_text_among_numbers_is_an_error_with_line_and_cell(cells):
    with pytest.raises(TableError, match=f"line 3: '{cells[1]}' in column 'a'.*text_columns="):
        values(cells)


def test_more_words_and_numbers_can_be_declared_missing():
    found = values(["1", "off", "-999"], missing_values=["off", "-999"])
    assert found == pytest.approx([1, nan, nan], nan_ok=True)


def test_text_keeps_words_that_would_be_placeholders_among_numbers():
    assert values(["low", "none", "-"]) == ["low", "none", "-"]


def test_digits_too_long_for_an_integer_are_not_rounded():
    assert values(["123456789012345678901234"]) == ["123456789012345678901234"]


@given(
    cents=st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    marks=st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]),
)
def test_formatted_numbers_round_trip(cents, marks):
    swap = str.maketrans(dict(zip(",.", marks, strict=True)))
    numbers = [amount / 100 for amount in cents]
    assert values([f"{number:,.2f}".translate(swap) for number in numbers]) == numbers
