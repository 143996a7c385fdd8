"""A raw field that reaches a record by a side way is not missed."""

import contextlib
import heapq

import pytest

from workbench.stepping.syntax.field_flow import EVERY, field_flow

LATEST = {}


def through_an_alias(raw):
    parts = []
    same = parts
    same.append(raw["a"])
    return {"x": sum(parts)}


def through_a_list_that_a_call_fills(raw):
    parts = []
    heapq.heappush(parts, raw["a"])
    return {"x": parts[0]}


def through_a_break(raw):
    turns = 0
    for _ in range(2):
        if raw["a"]:
            break
        turns = 1
    return {"x": turns}


def through_a_context(raw):
    with contextlib.nullcontext(raw["a"]) as value:
        return {"x": value}


def through_an_inner_function(raw):
    value = 0

    def read():
        nonlocal value
        value = raw["a"]

    read()
    return {"x": value}


def from_an_earlier_row(raw):
    if raw["a"]:
        LATEST["a"] = raw["a"]
    return {"x": LATEST["a"], "y": raw["b"]}


@pytest.mark.parametrize(
    "transform",
    [through_an_alias, through_a_list_that_a_call_fills, through_a_break, through_a_context],
)
def test_the_field_is_found(transform):
    reads = field_flow(transform, object)["x"]

    assert reads.values | reads.conditions == {"a"}


@pytest.mark.parametrize("transform", [through_an_inner_function, from_an_earlier_row])
def test_what_is_changed_out_of_sight_may_hold_any_field(transform):
    assert EVERY in field_flow(transform, object)["x"].values


def through_a_pop(raw):
    fields = {"x": 1}
    if raw["a"]:
        fields.pop("x")
    return {"x": fields.get("x")}


def through_a_pop_from_the_row(raw):
    if raw["a"]:
        _ = raw.pop("x", None)
    return raw


def through_a_clear(raw):
    fields = {"x": 1}
    if raw["a"]:
        fields.clear()
    return fields


@pytest.mark.parametrize("transform", [through_a_pop, through_a_pop_from_the_row, through_a_clear])
def test_a_test_that_removes_a_field_is_its_condition(transform):
    assert field_flow(transform, object)["x"].conditions == {"a"}


def test_a_field_beside_it_keeps_its_own():
    assert field_flow(from_an_earlier_row, object)["y"].values == {"b"}
