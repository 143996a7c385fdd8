import copy
import dataclasses
import pickle
import traceback
from typing import Protocol

import numpy as np
import pytest
from pydantic import Field

import workbench.timeseries as ts
from tests.frames import hours
from workbench.engine.params.component import REGISTRY, Integer, Names, ParameterError, component


@component
class Window:
    columns: Names = Field(min_length=1)
    size: Integer = 3
    key: str = Field(default="", repr=False)


def test_arguments_work_by_position_and_a_string_is_one_name():
    assert Window("price", np.int64(2)) == Window(columns=["price"], size=2) != Window("price")
    assert repr(Window("price", key="hunter2")) == "Window(columns=['price'])"
    assert REGISTRY["Window"] is Window


@pytest.mark.parametrize("size", [True, 2.0, "2"])
def test_a_bad_value_is_refused_by_name(size):
    with pytest.raises(ParameterError, match="Window: `size`") as raised:
        Window("price", size)

    assert list(raised.value.problems) == ["size"]


def test_an_error_does_not_quote_the_values_given():
    secret = "hunter" + "2"
    with pytest.raises(ValueError, match="`key`") as raised:
        Window("price", key=[secret])

    assert secret not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


def test_an_unknown_parameter_gets_the_nearest_name():
    with pytest.raises(TypeError, match=r"no parameter 'sise'. Did you mean 'size'"):
        Window("price", sise=1)


def test_a_component_cannot_be_edited_but_can_be_replaced():
    window = Window("price")

    with pytest.raises(dataclasses.FrozenInstanceError, match=r"dataclasses\.replace"):
        window.size = 5
    assert dataclasses.replace(window, size=5).size == 5


def test_a_subclass_with_an_ordinary_constructor_works():
    class Wide(Window):
        def __init__(self, note):
            super().__init__("price", 99)
            self.note = note

    assert (Wide("x").size, Wide("x").note) == (99, "x")


@pytest.mark.parametrize(
    "made",
    [
        ts.CalendarSource("PL", regimes=True),
        ts.FrameSource(hours()),
        ts.ResampleTransformer(agg={"price": "max"}),
        ts.TimezoneTransformer(),
        ts.ImputeTransformer("price", limit="2h"),
        ts.DSTNormalizeTransformer(),
        ts.DailyProfileTransformer("price"),
        ts.DailyStatsTransformer("price"),
        ts.LagTransformer("price", range(1, 3)),
        ts.LambdaTransformer(columns={"x": "price + 1"}),
        ts.CoverageValidator(),
        ts.DSTStructureValidator(),
        ts.PlausibilityValidator(),
        ts.EdaValidator(),
    ],
    ids=lambda made: type(made).__name__,
)
def test_every_built_in_is_documented_and_survives_copying(made):
    assert all(field.description for field in type(made).__pydantic_fields__.values())
    for same in (dataclasses.replace(made), copy.deepcopy(made), pickle.loads(pickle.dumps(made))):
        assert same == made


def test_a_subclass_of_ours_can_also_implement_a_protocol():
    class Labelled(Protocol):
        def label(self) -> str: ...

    class LabelledLag(ts.LagTransformer, Labelled):
        def label(self):
            return f"lag of {self.columns[0]}"

    assert LabelledLag("price").label() == "lag of price"
    assert not isinstance(ts.LagTransformer("price"), LabelledLag)
