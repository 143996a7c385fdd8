import re
from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.records.generated import define, named, stored
from workbench import records
from workbench.records.define.identifiers import encode_key, id_prefix, need_no_encoding

AWKWARD = st.lists(st.sampled_from(["_", "x", "_x", "5F", "2", " ", ".", "é"]) | st.characters())


@settings(max_examples=300)
@given(st.lists(AWKWARD.map("".join), min_size=1, max_size=3).filter(lambda key: key != [""]))
def test_any_key_fits_the_id_pattern_and_decodes_to_itself(key):
    esker_id = id_prefix("xx.things", "thing") + encode_key(key)

    assert re.fullmatch(r"esker:[a-z]{2,}:[a-z]+:[\w.-]+", esker_id)
    assert records.parse_id(esker_id) == ("xx", "thing", tuple(key))
    if need_no_encoding(key):
        assert [encode_key([part]) for part in key] == key


def test_only_keys_that_need_it_are_encoded(tmp_path):
    model = define(named("BRK-B.1", "pos_x", "Łódź", "a b", "a/b", "a_b", "a_x20_b"))

    ids = stored(model, tmp_path).frame["esker_id"].str.removeprefix("esker:xx:thing:")

    assert list(ids) == ["BRK-B.1", "pos_x", "Łódź", "a_x20_b", "a_x2F_b", "a_b", "a_x5F_x20_b"]


def test_equal_composite_keys_give_one_id_however_they_are_written(tmp_path):
    rows = [
        {"name": "a", "at": "2024-01-01T01:00+01:00", "size": "1.50"},
        {"name": "a", "at": "2024-01-01T00:00Z", "size": "1.5"},
    ]
    model = define(rows, {"at": datetime, "size": Decimal}, key=("name", "at", "size"))

    found = stored(model, tmp_path)

    (esker_id,) = set(found.frame["esker_id"])
    assert records.parse_id(esker_id).key == ("a", "2024-01-01T00:00:00Z", "1.5")
    assert found.manifest.repeated_key_count == 1


@pytest.mark.parametrize("empty", ["", None])
def test_an_empty_key_is_a_bad_row(empty, tmp_path):
    with pytest.raises(records.UnfitValueError, match="name: the key is empty"):
        records.run(define(named("a", empty), {"name": str | None}), tmp_path)


def test_a_jurisdiction_may_hold_digits():
    assert records.parse_id(id_prefix("eu27.prices", "zone") + "1").jurisdiction == "eu27"
