"""What `help` and Shift+Tab say of a component comes from its fields."""

import inspect
import pydoc
import re

import pytest
from pydantic import Field

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from workbench.authoring.forms import summary
from workbench.engine.params.component import ParameterError

EXPORTED = [getattr(package, name) for package in (ts, il, wb.checks) for name in package.__all__]
COMPONENTS = [
    each
    for each in EXPORTED
    if hasattr(each, "__is_pydantic_dataclass__") or isinstance(each, type(il.Component))
]
NOISE = r"Annotated|(Before|After|Plain)Validator|FieldInfo|__pydantic|__dataclass|model_"


def help_of(value):
    return pydoc.render_doc(value, renderer=pydoc.plaintext)


@pytest.mark.parametrize("component", COMPONENTS, ids=lambda each: each.__name__)
def test_help_describes_every_field_and_none_of_the_machinery(component):
    text = help_of(component)

    described = re.findall(r"^ \|  (\w+)\n \|      \S", text, re.MULTILINE)

    assert set(component.__pydantic_fields__) - {"id"} <= set(described)
    assert not re.search(NOISE, text)
    assert "pydantic" not in (inspect.getdoc(component.__init__) or "")  # Shift+Tab shows it.


def test_a_signature_has_the_types_that_may_be_given():
    assert str(inspect.signature(ts.LagTransformer)) == (
        "(columns: str | Sequence[str] | None = None, lags: int | Sequence[int] = (1,), "
        "freq: str = '1h')"
    )
    assert inspect.signature(ts.OpenMeteoSource).parameters["locations"].annotation == (
        "str | Mapping[str, Mapping[str, float]] | None"
    )


def test_your_own_component_gets_help_and_keeps_its_errors_after_it():
    @wb.component
    class Stretch(ts.Transformer):
        """Multiply.

        By a factor.
        """

        by: float = Field(default=2, description="The factor.")
        columns: list[str] | None = None

        def transform(self, df):
            return df * self.by

    @wb.component
    class Triple(Stretch):
        by: float = 3

    assert "Stretch(by: float = 2, columns: list[str] | None = None)" in help_of(Stretch)
    assert Triple.__doc__ == "Parameters\n----------\nby\n    The factor."
    assert (summary(Stretch), summary(Triple)) == ("Multiply.", "")
    with pytest.raises(ParameterError, match="`by`"):
        Stretch(by="much")


def test_a_source_shows_its_fields_and_relations_and_no_secret():
    @il.source(region="eu", password="preset-hunter2")
    class Shop:
        """The web shop."""

        region: str = il.InputField(description="Where it sells.")
        token: str = il.SecretField("default-hunter2")
        password: str
        warehouse: il.DuckDBConnection

    signature = str(inspect.signature(Shop))

    assert "region: str = 'eu'" in signature
    assert "warehouse: DuckDBConnection | None = None" in signature
    assert "hunter2" not in help_of(Shop)
    assert "region\n    Where it sells." in Shop.__doc__
    assert Shop.definition().description == "The web shop."
    assert Shop.definition().config_schema["description"] == "The web shop."
