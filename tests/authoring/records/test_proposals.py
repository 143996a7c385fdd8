import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb
from tests.record_drafts import edit, fields, previewed, start
from workbench.authoring.records import start_records
from workbench.authoring.records.proposal import sampling

ROWS = [{"id": "a", "mw": 1.5}, {"id": "b", "mw": 2.0}]
LINES = "\n".join(map(json.dumps, ROWS))


def keys(draft):
    return [name for name, field in fields(draft).items() if field.key]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("array.json", ROWS),
        ("counted.json", dict(enumerate(ROWS))),
        ("by_own_id.json", {row["id"]: row for row in ROWS}),
        ("by_name.json", {"a": {"mw": 1.5}, "b": {"mw": 2}}),
        ("wrapped.json", {"count": 2, "data": {"results": ROWS}}),
        ("dotted.json", {"count": 2, "v1.0": ROWS}),
        ("lines.jsonl", LINES),
        ("no_ending", LINES),
        ("packed.json.gz", gzip.compress(json.dumps(ROWS).encode(), mtime=0)),
        ("titled.csv", "Plants\n\nid;mw\na;1,5\nb;2\n"),
        ("tabs.txt", "\ufeffid\tmw\r\na\t1.5\r\nb\t2\r\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_each_layout_gives_the_same_records(name, content):
    draft = start(content, name).draft

    assert previewed(draft) == ROWS
    assert keys(draft) == ["id"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["7", "-12"], [7, -12]),
        (["007", "12"], ["007", "12"]),
        (["+48123456789", "12"], ["+48123456789", "12"]),
        (["12E3", "12"], ["12E3", "12"]),
        (["9223372036854775808", "1"], ["9223372036854775808", "1"]),
        (["0.12345678901234567891", "1"], ["0.12345678901234567891", "1"]),
        (["1234567890123456.78", "1"], [Decimal("1234567890123456.78"), Decimal(1)]),
        (["1.234,5", "2"], [1234.5, 2.0]),
        (["1,234,567", "2"], [1234567, 2]),
        (["1\u00a0234,5", "2"], [1234.5, 2.0]),
        (["−1.5", "2"], [-1.5, 2.0]),
        (["1.5", "n/a", "", " 2 "], [1.5, None, None, 2.0]),
        (["NA", "EU", ""], ["NA", "EU", None]),
        (["TRUE", "false"], [True, False]),
        ([" true", "false"], [" true", "false"]),
        (["NO", "NO"], ["NO", "NO"]),
        (["31.01.2024", "1.2.2024"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["01/31/2024", "02/01/2024"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["5 May 2024", ""], [date(2024, 5, 5), None]),
        (["2024-01-31 10:30"], [datetime(2024, 1, 31, 10, 30)]),
        (["2024-01-31T10:30+01:00"], [datetime(2024, 1, 31, 9, 30, tzinfo=UTC)]),
        (["2024-01-31T10:30:00.123456789Z"], ["2024-01-31T10:30:00.123456789Z"]),
    ],
)
def test_a_column_of_cells_loses_nothing(cells, expected):
    text = "id;x\n" + "".join(f"r{n};{cell}\n" for n, cell in enumerate(cells))

    found = [record["x"] for record in previewed(start(text, "cells.csv").draft)]

    assert [(type(value), value) for value in found] == [(type(value), value) for value in expected]


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["01/02/2024", "03/04/2024"], "%d/%m/%Y or %m/%d/%Y"),
        (["31/01/24", "03/04/24"], "no century"),
        (["1.234", "5.678"], "decimal mark or a thousands mark"),
        (["2024-01-01 10:00", "2024-01-01 10:00Z"], "only some"),
        ([*map(str, range(20)), "soon"], "'soon' among numbers"),
    ],
)
def test_an_ambiguous_column_stays_text_and_says_why(cells, said):
    begun = start("id;x\n" + "".join(f"r{n};{c}\n" for n, c in enumerate(cells)), "cells.csv")

    assert [record["x"] for record in previewed(begun.draft)] == cells
    assert any(note.startswith("x stays text") and said in note for note in begun.draft.notes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id;x;y\na;1.234;0,5\n", 1234),
        ("id,x,y\na,1.234,b\n", 1.234),
        ('id,x\na,"1,234"\n', "1,234"),
        ("id,x\na,18.500\nb,950\n", "18.500"),
    ],
)
def test_the_rest_of_the_file_settles_a_decimal_mark_where_it_can(text, expected):
    assert previewed(start(text, "cells.csv").draft)[0]["x"] == expected


def test_nested_and_mixed_json_values_are_all_kept():
    rows = [
        {"id": 1, "size": {"m": 2}, "days": ["2024-01-31"], "parts": [{"n": 1}], "big": 2**70},
        {"id": 2, "size": None, "days": [], "parts": [], "big": 1, "mixed": "x"},
        {"id": 3, "days": [], "parts": [], "big": 2, "mixed": True},
    ]

    first, _, last = previewed(start(rows).draft)

    assert first == {
        "id": 1,
        "size_m": 2,
        "days": [date(2024, 1, 31)],
        "parts": '[{"n": 1}]',
        "big": "1180591620717411303424",
        "mixed": None,
    }
    assert (last["size_m"], last["mixed"]) == (None, "true")


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ({"fields": ["a", "b"], "data": [["x", 1], ["y", 2]]}, {"field_0": "x", "field_1": 1}),
        (["x", "y"], {"value": "x"}),
        ({"id": "x", "mw": 1}, {"id": "x", "mw": 1}),
    ],
)
def test_rows_that_are_lists_or_values_or_alone_get_fields(content, first):
    assert previewed(start(content).draft)[0] == first


def test_awkward_keys_become_distinct_names_that_a_model_accepts():
    names = {
        "class": "class_",
        "Net price (%)": "net_price_percent",
        "userId": "user_id",
        "user id": "user_id_2",
        "json": "json_",
        "model_config": "model_config_",
        "model_dump_x": "field_model_dump_x",
        "transform": "transform_",
        "esker_id": "esker_id_",
        "schema_version": "schema_version_",
        "_id": "id",
        "1 Mo": "field_1_mo",
        "": "field",
        "Łódź": "lodz",
        "Цена": "цена",
        "self": "self",
        "date": "date",
    }

    (record,) = previewed(start([{key: f"of {key}" for key in names}]).draft)

    assert record == {name: f"of {key}" for key, name in names.items()}


def test_parquet_keeps_its_text_dates_and_decimals():
    row = {"id": "12", "day": date(2024, 1, 31), "price": Decimal("1.10"), "tags": ["a"]}
    pq.write_table(pa.Table.from_pylist([row]), "plants.data")

    assert previewed(start_records("plants.data").draft) == [row]


def test_a_field_that_repeats_only_late_in_the_file_is_not_the_key():
    rows = [{"id": min(n, 2998), "name": f"n{n}"} for n in range(3000)]

    assert keys(start(rows).draft) == ["name"]


def test_several_fields_make_the_key_before_a_measurement_does():
    text = "site,day,mw\na,2024-01-01,1\na,2024-01-02,2\nb,2024-01-01,3\n"

    assert keys(start(text, "meters.csv").draft) == ["site", "day"]


def test_a_key_that_repeats_is_said_to():
    begun = start([ROWS[0], ROWS[0]])

    assert "share an id" in begun.draft.notes[0]
    assert len(previewed(begun.draft)) == 2


def test_a_partial_sample_is_said_to_be_one_and_keeps_codes_as_text(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 2)

    begun = start("code,n\n11,1\n12,2\n013,3\n", "codes.csv")

    assert "the first 2 rows" in begun.draft.notes[0]
    assert previewed(begun.draft)[2] == {"code": "013", "n": 3}


def test_leading_zeros_past_the_sample_are_rejected_and_the_remedy_keeps_them(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 2)
    draft = start("name,agent,share\na,1,0.5\nb,0,1\nc,007,0.25\n", "agents.csv").draft

    trace = wb.trace(draft.pipeline())

    assert trace.result["agent"].tolist() == [1, 0]
    (finding,) = trace.findings
    assert "leading zeros" in finding.message
    (remedy,) = draft.remedies(finding, trace)
    assert [row["agent"] for row in previewed(remedy.draft)] == ["1", "0", "007"]


def test_a_broken_row_is_the_first_thing_said():
    begun = start("id,mw\n" + "".join(f"{n},1\n" for n in range(300)) + "a,b,c\n", "plants.csv")

    assert begun.draft.notes[0].startswith("The sample ends early")
    assert "line 302" in begun.draft.notes[0]


def test_a_file_in_another_encoding_gets_fields_once_that_is_set():
    begun = start("id;ort\n1;Köln\n".encode("cp1252"), "orte.csv")

    assert "cp1252" in begun.draft.notes[0]
    assert previewed(edit(begun.draft, "source", encoding="cp1252")) == [{"id": 1, "ort": "Köln"}]


@pytest.mark.parametrize(
    ("name", "key", "rows", "optional"),
    [
        ("sec_company_tickers.json.gz", "ticker", 10_061, None),
        ("spacex_rockets_v3.json", "id", 4, "landing_legs_material"),
        ("treasury_par_yield_2021.csv", "date", 251, None),
        ("treasury_par_yield_2022.csv", "date", 249, "field_4_mo"),
        ("treasury_par_yield_2025_resaved.csv", "date", 131, "field_1_5_mo"),
    ],
)
def test_recorded_files_give_every_row_under_a_unique_key(recorded_data, name, key, rows, optional):
    begun = start_records(str(recorded_data / "records" / name))

    trace = wb.trace(begun.draft.pipeline(), **begun.arguments)

    assert (keys(begun.draft), len(trace.result), trace.findings) == ([key], rows, [])
    assert optional is None or fields(begun.draft)[optional].optional
