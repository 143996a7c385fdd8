import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.io.csv.rows import csv_rows
from workbench.io.text import TableError

ROWS = [{"id": "007", "name": "Max", "mw": "1.50"}, {"id": "8", "name": "Total", "mw": ""}]
CLEAN = "id,name,mw\n007,Max,1.50\n8,Total,\n"


def read(text, size=1 << 16, **options):
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    defaults = {"delimiter": None, "header_line": None, "short_rows": "error", "note": print}
    return list(csv_rows(chunks, **defaults | options))


@given(
    st.lists(st.tuples(*[st.text('x1 ,;"\r\né')] * 2), max_size=6),
    st.sampled_from(",;\t"),
    st.integers(1, 40),
)
def test_cells_come_back_exactly_as_they_were_written(cells, delimiter, size):
    rows = [{"id": str(n), "a": a, "b": b} for n, (a, b) in enumerate(cells)]
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "a", "b"], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)

    assert read(text.getvalue(), size) == rows


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN + CLEAN.splitlines()[0],
        CLEAN + "# end of export\n",
        "id,name,mw\n007,Max,1.50,\n8,Total,,\n",
        "sep=,\n" + CLEAN,
        "Power plants\n" + CLEAN,
        "Power plants,,\nExported,2024-02-01,\n,,\n" + CLEAN,
        "# Plants, by id, with capacity\n" + CLEAN,
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(text):
    assert read(text) == ROWS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "full name\nNew York\nfull name\n",
            [{"full name": "New York"}, {"full name": "full name"}],
        ),
        ("Output\nland,2020,2021\nPL,1,2\n", [{"land": "PL", "2020": "1", "2021": "2"}]),
        ("Codes\n\ncode,land\nPL,Poland\n", [{"code": "PL", "land": "Poland"}]),
        (",a,a\n0,x,y\n", [{"Unnamed: 0": "0", "a": "x", "a.1": "y"}]),
        ("#,name\n1,x\n", [{"#": "1", "name": "x"}]),
        ("id,note\nx,\ny,\nz,\n", [{"id": id, "note": ""} for id in "xyz"]),
        ("Plant,,Size\nid,name,mw\n1,x,2\n", [{"id": "1", "name": "x", "mw": "2"}]),
        ("id,name,mw\n,,-\n1,x,2\n", [{"id": "1", "name": "x", "mw": "2"}]),
        ("a,b\n", []),
    ],
)
def test_the_header_is_found_in_tables_of_any_kind(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "9,Smith, Jo,2\n", "line 4 has 4 fields, but the header names 3"),
        (CLEAN + "9,Smith, Jo,\n", "line 4 has 4 fields"),
        ("a,b\n1,2,5\n3,4,5\n", "line 1 has 2 .* line 2 has 3"),
        ("name\nSmith, Jo\nDoe, Al\n", "either may be the header"),
        (CLEAN + "1,x,2\n" * 300 + "9,Jo", "line 304 has 2 of the header's 3"),
        (CLEAN + '9,"Jo,1\n10,Al,2\n', "line 4 opens a quote"),
        (CLEAN + '9,"Jo,1\n10,"Al",2\n', "line 4 opens a quote"),
        ("<html><body>Sign in, please</body>", "HTML or XML page, not CSV"),
        ("Plant,,Size\nland,name,mw\nPL,x,2\n", "either may be the header"),
        (f"```csv\n{CLEAN}```\n", "Markdown fence"),
        ("\n\n", "empty"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_row_that_could_be_misread_is_named(text, message):
    with pytest.raises(TableError, match=message):
        read(text)


def test_short_rows_can_be_kept_or_skipped_with_a_note():
    notes = []

    assert read(CLEAN + "9,Jo\n", short_rows="keep") == [*ROWS, {"id": "9", "name": "Jo"}]
    assert read(CLEAN + "Source: us\n", short_rows="skip", note=notes.append) == ROWS
    assert notes == ["line 4 is left out, since it has too few fields for a row."]


def test_units_and_totals_are_left_out_only_where_they_cannot_be_data():
    notes = []

    rows = read("day,mw\n,MW\n2024-01-01,1\n2024-01-02,2\nTotal,3\n", note=notes.append)

    assert [row["mw"] for row in rows] == ["1", "2"]
    assert [note[:6] for note in notes] == ["line 2", "line 5"]
    assert read(CLEAN.replace("\n", "\n,-,MW\n", 1)) == ROWS
    assert read("firm,mw\n,[GW el]\nRWE,1\n") == [{"firm": "RWE", "mw": "1"}]
    assert len(read("firm,mw\n,pending\nRWE,1\nEDF,2\n")) == 3
    assert len(read("firm,mw\nEnel,n/a\nRWE,1\nEDF,2\nTotal,7\n")) == 4


def test_header_line_and_delimiter_settle_an_ambiguous_file():
    assert read("Names\nlast,first\nDoe,Al\n", header_line=2) == [{"last": "Doe", "first": "Al"}]
    assert read("name\nDoe, Al\n", delimiter=";") == [{"name": "Doe, Al"}]


def test_a_long_cell_is_read_without_changing_the_limit_of_the_csv_module():
    cell = "x" * 200_000

    assert read(f"id,shape\n1,{cell}\n") == [{"id": "1", "shape": cell}]
    assert csv.field_size_limit() < len(cell)


PLANTS = "id,name,mw\nA1,Mill,10.5\nB2,Bay,4\n"
MANY = "firm,mw\n" + "".join(f"F{n},1\n" for n in range(300))


@pytest.mark.parametrize(
    ("table", "footer"),
    [
        (PLANTS, "Total,,14.5\n"),
        (PLANTS, "Grand total:,all,14.5\nAverage,,7.25\n"),
        (PLANTS, ",Total,14.5\n"),
        (PLANTS, ",,14.5\n"),
        (PLANTS, "Subtotal,,14.5\n# end\n"),
        ("firm;mw\nRWE;1.000,5\nEDF;2\n", "Summe;1.002,5\n"),
        (MANY, "Total (300 firms),300\n"),
        (MANY, ",300\n"),
        (PLANTS, "Total for January,,1.45E+01\n"),
        (PLANTS, "Total for January,,14.5\n"),
        (PLANTS, "Gesamtsumme,,14.5\n"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_footer_of_totals_is_no_record_unless_asked_for(table, footer):
    assert read(table + footer) == read(table)
    assert len(read(table + footer, keep_totals=True)) > len(read(table))


@pytest.mark.parametrize(
    "text",
    [
        PLANTS + "Total,Donges,7\n",
        MANY + "Total,17\n",
        "firm,mw\nRWE,1\nEDF,2\nTotal Energies,7\n",
        PLANTS + ",Weir,7\n",
        "firm,mw\nRWE,1\nEDF,2\nTotal,3\nEnel,4\n",
        MANY + "Max,1\n",
    ],
    ids=lambda text: text[-20:],
)
def test_a_record_that_is_only_named_like_a_total_stays_in_its_place(text):
    assert [",".join(row.values()) for row in read(text)] == text.splitlines()[1:]


@pytest.mark.parametrize(
    "head", [",North,,South,\nid,mw,gwh,mw,gwh", "id,North,North,South,South\n,mw,gwh,mw,gwh"]
)
def test_stacked_headers_keep_the_words_that_tell_columns_apart(head):
    (row, _) = read(f"{head}\nA,1,2,3,4\nB,5,6,7,8\n")
    assert list(row) == ["id", "North mw", "North gwh", "South mw", "South gwh"]
