import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.io.csv import split
from workbench.io.csv.sheet import read_sheet
from workbench.io.csv.split import find_separator
from workbench.io.text import TableError


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("id;price, EUR\nA7;1,5\nA8;2,5\n", ";"),
        ("id,tags\nA7,a;b\nA8,c;d\n", ","),
        ("Prices, by hour, in EUR\nid\tprice\nA7\t1\n", "\t"),
        ('id,note\nA7,"a|b|c"\n', ","),
        ("id\nA7\n", ","),
    ],
)
def test_the_separator_is_the_one_that_sets_the_key_apart(text, separator):
    assert find_separator(text.encode(), key=r"A\d") == separator


@given(
    rows=st.lists(st.lists(st.text('aż,;" \n', max_size=4), min_size=1, max_size=3), min_size=1),
    separator=st.sampled_from(",;\t"),
)
def test_written_cells_are_read_back(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    found = read_sheet(text.getvalue().encode(), separator).rows(np.arange(len(rows)))
    assert list(found.values()) == [[cell.strip() for cell in row] for row in rows]


@pytest.mark.parametrize("quote", ["", '"'])
def test_rows_of_another_width_keep_their_places_in_a_long_table(quote):
    rows = [[str(n), "x" * 30, "y"] for n in range(60_000)]
    rows[0], rows[40_000], rows[-1] = ["Title"], ["a", "b", "c", "d"], ["Total", "7"]
    text = "\r\n".join(";".join(f"{quote}{cell}{quote}" for cell in row) for row in rows)

    sheet = read_sheet(text.encode(), ";")

    assert list(sheet.rows(np.arange(len(rows))).values()) == rows
    assert sheet.lines[40_000] == 40_001


@pytest.mark.parametrize("text", ["a,b,c\n" * 4, "a\n" * 3 + "a,b,c\n"])
def test_a_table_past_the_limit_of_cells_is_refused(monkeypatch, text):
    monkeypatch.setattr(split, "MAX_CELLS", 11)
    with pytest.raises(TableError, match="4 rows of 3 columns are past the limit"):
        read_sheet(text.encode(), ",")
