from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from typing import Annotated, Any, Literal, NamedTuple, NewType, NotRequired
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import (
    BaseModel,
    Field,
    HttpUrl,
    NaiveDatetime,
    PlainSerializer,
    RootModel,
    SecretStr,
    computed_field,
    condecimal,
    field_serializer,
)
from typing_extensions import TypedDict

from tests.records.generated import NOON, URL, define, named, stored
from workbench import records
from workbench.records.runs.batches import publish_batch, transform_batch
from workbench.records.store.frames import table_to_frame

BIG = 2**53 + 1
MICRO = datetime(2024, 10, 27, 0, 30, 0, 1, UTC)


class Fuel(Enum):
    WIND = "wind"


class Grade(IntEnum):
    HIGH = 3


class Point(BaseModel):
    x: int | None
    fuel: Fuel = Fuel.WIND


class Tree(BaseModel):
    children: list["Tree"]


class Open(BaseModel, extra="allow"):
    x: int


class Pair(NamedTuple):
    left: int
    right: str


class Sparse(TypedDict):
    a: int
    b: NotRequired[str]


@dataclass
class Span:
    start: date


CASES = [
    (int, BIG, BIG),
    (bool, True, True),
    (float, 0.1, 0.1),
    (bytes, b"\x00\xff", b"\x00\xff"),
    (date, "0001-01-01", date(1, 1, 1)),
    (datetime, "2024-10-27T02:30:00.000001+02:00", MICRO),
    (NaiveDatetime, "2024-10-27T02:30", datetime(2024, 10, 27, 2, 30)),
    (time, "02:30", time(2, 30)),
    (timedelta, 90, timedelta(seconds=90)),
    (Decimal, "0.1234567891", Decimal("0.1234567891")),
    (condecimal(max_digits=60, decimal_places=30), "1e25", Decimal("1e25")),
    (condecimal(max_digits=4), "0.1234", Decimal("0.1234")),
    (UUID, UUID(int=1), str(UUID(int=1))),
    (HttpUrl, "https://h.test/a", "https://h.test/a"),
    (Fuel, "wind", "wind"),
    (Grade, 3, 3),
    (Literal["a", "b"], "b", "b"),
    (Literal["a"] | HttpUrl, "https://h.test/", "https://h.test/"),
    (NewType("Code", str), "a", "a"),
    (list[int | None], [BIG, None], [BIG, None]),
    (tuple[int, ...], (1, 2), [1, 2]),
    (tuple[int, str], (1, "a"), (1, "a")),
    (set[str], ["c", "a", "b"], ["a", "b", "c"]),
    (dict[int, list[dict[str, float]]], {1: [{"a": 0.5}, {}]}, {1: [{"a": 0.5}, {}]}),
    (Point, {"x": BIG}, {"x": BIG, "fuel": "wind"}),
    (list[Point | None], [None, {"x": None}], [None, {"x": None, "fuel": "wind"}]),
    (Pair, (1, "a"), {"left": 1, "right": "a"}),
    (Sparse, {"a": 1}, {"a": 1, "b": None}),
    (Span, {"start": "2024-01-02"}, {"start": date(2024, 1, 2)}),
    (RootModel[list[int]], [1], [1]),
    (Annotated[int, PlainSerializer(hex, return_type=str)], 255, "0xff"),
]


@pytest.mark.parametrize(
    ("annotation", "given", "expected"), CASES, ids=lambda case: str(case)[:30]
)
def test_each_type_and_its_optional_form_come_back_unchanged(annotation, given, expected, tmp_path):
    rows = [{"name": "a", "sure": given, "maybe": maybe} for maybe in (None, given)]
    model = define(rows, {"sure": annotation, "maybe": annotation | None})

    found = stored(model, tmp_path)

    assert found.frame["sure"].tolist() == [expected, expected]
    assert found.frame["maybe"].isna().tolist() == [True, False]
    assert found.frame["maybe"].tolist()[1] == expected
    schema = pq.read_schema(found.path)
    assert schema == records.to_arrow_schema(model)
    assert (schema.field("sure").nullable, schema.field("maybe").nullable) == (False, True)


def test_a_first_row_group_of_nulls_does_not_decide_the_type(tmp_path):
    model = define([{"name": "a", "n": n} for n in (None, None, 7)], {"n": int | None})
    records.resolve(model).ROW_GROUP_SIZE = 2

    found = stored(model, tmp_path)

    file = pq.ParquetFile(found.path)
    assert [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)] == [2, 1]
    assert file.schema_arrow.field("n") == pa.field("n", pa.int64(), nullable=True)
    pd.testing.assert_series_equal(
        found.frame["n"], pd.Series([None, None, 7], dtype="Int64", name="n")
    )


@pytest.mark.parametrize(
    ("annotation", "good", "bad", "field", "remedy"),
    [
        (Decimal, "1", "1e25", "value", "max_digits"),
        (Decimal, "1", "1e-19", "value", "max_digits"),
        (condecimal(decimal_places=9), "1", "0.1234567891", "value", "Widen it"),
        (int, 2**63 - 1, 2**63, "value", "Declare the field as `str`"),
        (list[Point], [], [{"x": 1}, {"x": -(2**63) - 1}], "value.1.x", "64-bit"),
        (datetime, MICRO, "2024-01-01T00:00", "value", "NaiveDatetime"),
        (datetime, MICRO, pd.Timestamp(1, tz="UTC"), "value", "nanoseconds"),
        (time, "02:30", "02:30+01:00", "value", "time zone"),
        (timedelta, 1, timedelta.max, "value", "292,000 years"),
        (str, "a", "\ud83d", "value", "surrogate"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_row_and_field(
    annotation, good, bad, field, remedy, tmp_path
):
    model = define([{"name": "a", "value": v} for v in (good, bad, good)], {"value": annotation})

    with pytest.raises(ValueError, match=rf"Row 1 \(from {URL}\), field '{field}'.*{remedy}"):
        records.run(model, tmp_path)
    found = stored(model, tmp_path, on_error="quarantine")

    assert found.positions().tolist() == [0, 2]
    assert found.rejected()["problems"][0][0]["field"] == field


@pytest.mark.parametrize(
    ("annotation", "value"),
    [(int, 1.5), (date, MICRO), (str, None), (float, BIG), (list[str], "ab"), (Decimal, 0.1)],
)
def test_a_value_that_skipped_validation_is_not_coerced(annotation, value, tmp_path):
    rows = [{"name": "a", "value": value}]
    model = define(
        rows, {"value": annotation}, transform=lambda cls, raw: cls.model_construct(**raw)
    )

    with pytest.raises(records.UnfitValueError, match=r"^value: "):
        records.run(model, tmp_path)


@given(st.lists(st.tuples(st.decimals(allow_nan=False, allow_infinity=False), st.integers())))
def test_numbers_are_stored_exactly_or_rejected(pairs):
    pipeline = records.resolve(define([], {"d": Decimal, "n": int | None}))()
    fetched = [records.Fetched({"name": "a", "d": d, "n": n}, URL, NOON) for d, n in pairs]

    published = publish_batch(pipeline, transform_batch(pipeline, fetched, 0))

    fits = [
        (d, n)
        for d, n in pairs
        if -(10**20) < d < 10**20
        and 10**18 % d.as_integer_ratio()[1] == 0
        and -(2**63) <= n < 2**63
    ]
    frame = table_to_frame(published.table)
    assert list(zip(frame["d"], frame["n"].tolist(), strict=True)) == fits
    assert len(published.errors) == len(pairs) - len(fits)


@pytest.mark.parametrize(
    "annotation",
    [
        Any,
        dict,
        list,
        dict[str, Any],
        int | str,
        Literal[1, "a"],
        Tree,
        Open,
        SecretStr,
        complex,
        condecimal(max_digits=77),
    ],
    ids=str,
)
def test_a_type_without_a_column_is_refused_before_the_fetch(annotation, tmp_path):
    rows = iter(named("a"))

    with pytest.raises(ValueError, match=r"Thing\.value\S* cannot be stored"):
        records.run(define(rows, {"value": annotation}), tmp_path)

    assert list(rows) == named("a")


def test_serializers_computed_fields_and_exclusions_decide_what_is_stored(tmp_path):
    class Person(BaseModel):
        email: str
        password: str = Field(exclude=True)

        @field_serializer("email")
        def hide(self, email):
            return email.partition("@")[2]

    def length(self) -> int:
        return 6 // len(self.name)

    person = {"email": "me@h.test", "password": "hunter22"}
    rows = [{"name": name, "Owner": person} for name in ("abc", "")]
    members = {"owner": Field(alias="Owner"), "share": computed_field(property(length))}

    found = stored(
        define(rows, {"owner": Person}, members=members), tmp_path, on_error="quarantine"
    )

    assert found.frame.iloc[0, :-3].to_dict() == {
        "name": "abc",
        "owner": {"email": "h.test"},
        "share": 2,
    }
    assert found.rejected()["error_type"].tolist() == ["ZeroDivisionError"]
