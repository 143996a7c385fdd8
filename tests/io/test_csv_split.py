import pytest

from workbench.assets.destinations.formats.typed_csv import loads, loads_foreign
from workbench.io.csv.sheet import read_sheet
from workbench.io.text import TableError


def test_a_foreign_file_is_text_with_none_for_empty_cells():
    content = b'\xef\xbb\xbfid,id,\n007,"a\nb",NA\n\n8\n'

    assert loads_foreign(content, None) == [
        {"id": "007", "id.1": "a\nb", "Unnamed: 2": "NA"},
        {"id": "8", "id.1": None, "Unnamed: 2": None},
    ]


def test_a_foreign_row_with_a_cell_too_many_does_not_shift_the_columns():
    with pytest.raises(TableError, match=r"Line 2 .* more cells"):
        loads_foreign(b"id,price\n7,12,50\n", None)


def test_a_stored_column_keeps_empty_text_apart_from_none():
    assert loads(b'a\r\n""\r\n\r\n', {"a": "str"}) == [{"a": ""}, {"a": None}]


def test_a_long_cell_of_several_lines_is_read():
    cell = "word\n" * 30_000 + "end"

    assert read_sheet(f'a,b\n1,"{cell}"\n'.encode(), ",").cells[1][1].as_py() == cell
