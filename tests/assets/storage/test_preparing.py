from datetime import UTC, datetime
from typing import Annotated

import pandas as pd
import pyarrow as pa
import pytest
from pydantic import BaseModel, Field, field_validator

from workbench.assets import data
from workbench.assets.data import DataFrameNormalizer, MaterializationStrategy, Normalizer, as_rows
from workbench.assets.errors import AssetError, NormalizerError, RepresentationError, SchemaError

every_table = pytest.mark.parametrize("kind", [list, pd.DataFrame, pa.Table.from_pylist])


@data.schema
class Order:
    n: int = Field(ge=0)
    name: str = "none"
    note: str | None = None

    @field_validator("name")
    @classmethod
    def shout(cls, name):
        return name.upper()


class Plain(BaseModel):
    n: int


def prepare(result, schema=None, normalizer=None, strategy=None, warn=pytest.fail):
    return data.prepare(result, schema=schema, normalizer=normalizer, strategy=strategy, warn=warn)


@pytest.mark.parametrize(
    "result",
    [{"n": 1}, Plain(n=1), [Plain(n=1)], iter([{"n": 1}]), iter([[{"n": 1}], []])],
)
def test_results_are_shaped_into_rows(result):
    assert prepare(result) == [{"n": 1}]


def test_what_is_no_table_passes_unless_a_table_is_needed():
    assert prepare("text") == "text"
    with pytest.raises(AssetError, match="describes a table"):
        prepare("text", Plain)
    with pytest.raises(RepresentationError, match="list holding int"):
        as_rows([1])


@every_table
def test_casts_validators_and_defaults_apply_to_every_table(kind):
    table, warnings = kind([{"n": "5", "name": "a", "x": 1}, {"n": "6", "x": 2}]), []

    result = prepare(table, Order, warn=warnings.append)

    assert type(result) is type(table)
    assert as_rows(result) == [
        {"n": 5, "name": "A", "note": None},
        {"n": 6, "name": "none", "note": None},
    ]
    assert warnings == ["Dropped the columns ['x'], which Order does not declare."]


@every_table
def test_constraints_apply_to_every_table(kind):
    with pytest.raises(SchemaError, match=r"Row 1 .* n: .*found -5"):
        prepare(kind([{"n": 1}, {"n": -5}]), Order)


@pytest.mark.parametrize("strict", ["strict", MaterializationStrategy.STRICT])
def test_strict_means_the_same_as_text_and_as_enum(strict):
    assert prepare([{"n": "5"}], Plain, strategy=strict) == [{"n": 5}]
    with pytest.raises(SchemaError, match=r"\['x'\]"):
        prepare([{"n": 1, "x": 1}], Plain, strategy=strict)
    with pytest.raises(AssetError, match="needs a schema"):
        prepare([], strategy=strict)


def test_a_text_field_takes_anything():
    rows = Order.reconcile([{"n": 1, "note": {"a": [1]}}, {"n": 1, "note": 2}])

    assert [row["note"] for row in rows] == ['{"a": [1]}', "2"]


def test_a_conformed_frame_keeps_its_time_index_and_an_empty_one_gains_the_columns():
    frame = pd.DataFrame({"n": [1]}, index=pd.DatetimeIndex(["2026-01-01"]))

    pd.testing.assert_frame_equal(prepare(frame, Plain), frame)
    assert list(prepare(pd.DataFrame(), Order)) == ["n", "name", "note"]


def test_an_inferred_schema_has_optional_typed_fields():
    specs = data.Schema.infer([{"n": 1, "name": "a"}, {"n": 2.5}]).field_specs()

    assert [(s.name, s.type, s.nullable) for s in specs] == [
        ("n", float, True),
        ("name", str, True),
    ]


def test_a_column_of_any_object_must_still_be_there():
    class Loose(BaseModel):
        n: int
        payload: object

    with pytest.raises(SchemaError, match="payload: Field required"):
        prepare([{"n": 1}], Loose)


def test_a_list_of_an_annotated_union_has_that_union_for_its_type():
    class Noted(BaseModel):
        values: list[Annotated[int | str, {"unit": "MW"}]]

    assert prepare(pa.table({"values": [[1]]}), Noted).to_pylist() == [{"values": [1]}]


@pytest.mark.parametrize("other", [None, 0.5])
def test_a_frame_keeps_every_digit(other):
    rows = [{"n": 2**53 + 1}, {"n": other}]

    assert as_rows(data.as_frame(rows)) == rows


@pytest.mark.parametrize("normalizer", [Normalizer, DataFrameNormalizer])
class TestNormalizers:
    def test_names_go_to_snake_case_and_keep_their_letters(self, normalizer):
        rows = [dict.fromkeys(["userID", "HTTPCode2", "Größe (m)", "价格", "कीमत"], 1)]

        names = list(as_rows(normalizer().normalize(rows))[0])

        assert names == ["user_id", "http_code2", "größe_m", "价格", "कीमत"]

    @pytest.mark.parametrize("other", [{"userId": 2}, {"user": {"id": 2}}])
    def test_two_columns_may_not_get_one_name(self, normalizer, other):
        with pytest.raises(NormalizerError, match="both be named 'user_id'"):
            normalizer(flatten_max_level=1).normalize([{"user_id": 1}, other])

    def test_nested_values_are_flattened_to_the_level(self, normalizer):
        rows = [{"a": {"b": {"c": 1}}, "blank": ""}, {"a": None}]
        tidy = normalizer(flatten_max_level=1, replace_empty_strings=True, drop_na_columns=True)

        assert as_rows(tidy.normalize(rows)) == [{"a_b": {"c": 1}}, {"a_b": None}]


def test_only_the_frame_normalizer_takes_frames_and_reads_epochs():
    frame = pd.DataFrame({"madeAt": [86_400_000]})

    result = DataFrameNormalizer(epoch_columns=["made_at"], epoch_unit="ms").normalize(frame)

    assert as_rows(result) == [{"made_at": datetime(1970, 1, 2, tzinfo=UTC)}]
    with pytest.raises(NormalizerError, match="DataFrameNormalizer"):
        Normalizer().normalize(frame)


@every_table
def test_a_schema_that_fits_no_column_does_not_turn_the_rows_into_nulls(kind):
    class Loose(BaseModel):
        user_id: int | None = None

    with pytest.raises(SchemaError, match=r"none of the columns \['userId'\]"):
        prepare(kind([{"userId": 1}]), Loose, warn=lambda message: None)


def test_a_conformed_frame_keeps_its_row_labels():
    assert prepare(pd.DataFrame({"n": ["1"]}, index=[2024]), Plain).to_dict() == {"n": {2024: 1}}


def test_joined_parts_keep_digits_flags_and_times():
    hours = pd.date_range("2026", periods=1, name="at")
    parts = [
        pd.DataFrame({"n": [2**53 + 1], "flag": [True]}, index=hours),
        pd.DataFrame({"at": hours, "n": [0.5], "flag": [2]}),
    ]

    rows = as_rows(prepare(iter(parts)))

    assert rows == [
        {"at": hours[0], "n": 2**53 + 1, "flag": True},
        {"at": hours[0], "n": 0.5, "flag": 2},
    ]
    assert rows[0]["flag"] is True
