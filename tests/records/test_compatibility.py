import json
import re
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from itertools import product
from typing import Annotated, Literal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, create_model

from tests.record_projects import project as project
from workbench.records.catalog.compatibility import CompatReport, check
from workbench.records.catalog.compatibility.patterns import is_looser
from workbench.records.define.schema_exports import to_arrow_bytes, to_json_schema
from workbench.records.runs.job import run


def model(**fields):
    return create_model("Model", **fields)


def limited(kind, **limits):
    return Annotated[kind, Field(**limits)]


def kinds(*values):
    return Enum("Kind", {value: value for value in values})


@pytest.mark.parametrize(
    ("narrow", "wide", "message"),
    [
        (int, (int, 0), "x: is now optional"),
        (int, int | None, "x: may now be null"),
        (Literal["a"], Literal["a", "b"], 'x: enum gained "b"'),
        (kinds("a", "b"), kinds("b", "c", "a"), 'x: enum gained "c"'),
        (limited(str, max_length=5), limited(str, max_length=9), "maxLength changed from 5 to 9"),
        (limited(list[int], min_length=1), list[int], "minItems changed from 1 to none"),
        (limited(float, gt=0), limited(float, ge=0), "x: minimum changed from > 0 to >= 0"),
        (limited(Decimal, le=1), limited(Decimal, le=2), "maximum changed from <= 1.0 to <= 2.0"),
        (limited(int, multiple_of=4), limited(int, multiple_of=2), "multipleOf changed"),
        (limited(str, pattern="^a"), str, "x: pattern ^a removed"),
        (limited(str, pattern=r"^\d{10}$"), limited(str, pattern=r"^[\dA-Z]{1,10}$"), "loosened"),
        (set[int], list[int], "uniqueItems changed"),
        (model(a=int) | None, model(a=int, b=(int, 0)) | None, "x.b: optional field added"),
        (list[model(a=int)], list[model(a=int | None)], "x[].a: may now be null"),
        (dict[str, int], dict[str, int | None], "x{}: may now be null"),
        (tuple[int, str], tuple[int, str | None], "x[1]: may now be null"),
    ],
)
def test_widening_is_additive_and_narrowing_breaks(narrow, wide, message):
    widened, narrowed = check(model(x=narrow), model(x=wide)), check(model(x=wide), model(x=narrow))

    assert (widened.required_bump, widened.compatible) == ("minor", True)
    assert message in widened.additive[0]
    assert (narrowed.required_bump, narrowed.compatible, narrowed.additive) == ("major", False, [])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"x": int}, {"x": float}),
        ({"x": date}, {"x": datetime}),
        ({"x": str}, {"x": Literal["a"]}),
        ({"x": list[int]}, {"x": list[str]}),
        ({"x": int}, {"x": int, "y": int}),
        ({"x": limited(str, pattern="^(a|b)$")}, {"x": limited(str, pattern="^(a|b|c)$")}),
    ],
)
def test_some_changes_break_in_both_directions(one, other):
    assert len(check(model(**one), model(**other)).breaking) == 1
    assert len(check(model(**other), model(**one)).breaking) == 1


def test_order_wording_and_equivalent_bounds_change_nothing():
    old = model(a=limited(int, gt=0), title=(str, Field(description="Old")))
    new = model(title=(str, Field(description="New", alias="Title")), a=limited(int, ge=1))

    assert check(old, new) == CompatReport()


def test_a_changed_default_is_seen():
    report = check(model(x=(str, "MW")), model(x=(str, "kW")))

    assert report.additive == ['x: default changed from "MW" to "kW"']


def test_a_recursive_model_reports_a_change_once():
    class Old(BaseModel):
        size: int
        children: list["Old"]

    class New(BaseModel):
        size: str
        children: list["New"]

    assert check(Old, New).breaking == ["size: type changed from integer to string"]


def test_a_change_that_only_the_columns_or_ids_show_is_breaking(project):
    field = "cost: Annotated[Decimal, Field(max_digits=9, decimal_places={})] = Decimal(1)"
    old = project.load(field=field.format(2))

    assert check(old, project.load(field=field.format(4), key="mw")).breaking == [
        "cost: column type changed from decimal128(9, 2) to decimal128(9, 4)",
        "esker_id: changed from plant:<code> to plant:<mw>",
    ]


@pytest.mark.parametrize(
    ("version", "accepted"),
    [
        ("1.9.0", []),
        ("1.10.0-rc.1", []),
        ("1.10.0", ["none"]),
        ("1.10.1", ["none"]),
        ("1.11.0", ["none", "additive"]),
        ("2.0.0", ["none", "additive", "breaking"]),
    ],
)
def test_the_version_must_own_up_to_the_changes(version, accepted):
    changes = {"none": ([], []), "additive": ([], ["x"]), "breaking": (["x"], [])}
    reports = {name: CompatReport(*lists, "1.10.0", version) for name, lists in changes.items()}

    assert [name for name, report in reports.items() if report.ok] == accepted
    assert [r.required_version for r in reports.values()] == ["1.10.0", "1.11.0", "2.0.0"]


ATOMS = ["a", "-", r"\d", r"\w", r"\.", ".", "[a-c]", "[^a]", r"[\d.]", "[a-]", r"[\.-a]", "[.-a]"]
PIECES = st.tuples(st.sampled_from(ATOMS), st.sampled_from(["", "?", "*", "+", "{2}", "{1,2}"]))
TEXTS = ["".join(text) for size in range(4) for text in product("ab1.-_٣", repeat=size)]


@settings(max_examples=400)
@given(st.lists(st.tuples(PIECES, PIECES), min_size=1, max_size=2))
def test_a_pattern_called_looser_accepts_all_that_the_old_one_did(pairs):
    old, new = (f"^{''.join(map(''.join, side))}$" for side in zip(*pairs, strict=True))

    if is_looser(old, new):
        assert [text for text in TEXTS if re.match(old, text) and not re.match(new, text)] == []


def test_the_exports_describe_the_written_file(project):
    import pyarrow.parquet as pq

    pipeline = project.load(field="tags: frozenset[str] = frozenset('dcba')")

    exported = pa.ipc.read_schema(pa.py_buffer(to_arrow_bytes(pipeline)))
    schema = json.loads(json.dumps(to_json_schema("test.plants")))

    assert exported == pq.read_schema(run(pipeline).path)
    assert schema["required"] == ["code", "mw"]
    assert schema["properties"]["tags"]["default"] == list("abcd")


def test_a_default_of_nan_is_exported_as_valid_json():
    assert '"NaN"' in json.dumps(to_json_schema(model(x=(float, float("nan")))), allow_nan=False)
