import pandas as pd
import pytest

import workbench.timeseries as ts
from tests.generated_code import run_code

FRAME = pd.DataFrame({"a": [1.0]}, index=pd.to_datetime(["2024-01-01"], utc=True))


class Scale(ts.Transformer):
    def __init__(self, by):
        self._by = by

    def transform(self, df):
        return df * self._by


def make(**changes):
    given = {"sources": [ts.FrameSource(FRAME.copy())], "transformers": [Scale(2)]}
    return ts.DataPipeline(**given | changes)


def test_pipelines_made_alike_are_equal_whether_or_not_they_have_run():
    used = make()
    used.run("2024-01-01", "2024-01-01")

    assert used == make()


@pytest.mark.parametrize(
    "change",
    [
        {"name": "other"},
        {"timezone": "UTC"},
        {"on_invalid": "raise"},
        {"sources": [ts.FrameSource(FRAME * 2)]},
        {"transformers": [Scale(3)]},
        {"transformers": [Scale(2), Scale(2)]},
        {"validators": [ts.EdaValidator()]},
        {"source_validators": [ts.EdaValidator()]},
    ],
)
def test_any_setting_or_step_tells_pipelines_apart(change):
    assert make(**change) != make()


def test_functions_are_equal_by_what_they_do_and_the_variables_that_they_read():
    def applying(text, k=1):
        return make(transformers=[ts.LambdaTransformer(run_code(text, k=k)["f"])])

    inside = "def f(df):\n if k:\n  df = -df\n  df = df + 1\n return df"
    after = "def f(df):\n if k:\n  df = -df\n df = df + 1\n return df"

    assert applying(inside) == applying(f"\n{inside}")
    assert applying(inside) != applying(inside, k=0)
    assert applying(inside) != applying(after)


def test_a_class_defined_again_is_the_same_until_its_code_changes():
    def defined(sign):
        text = f"class Step(ts.Transformer):\n def transform(self, df): return {sign}df"
        return make(transformers=[run_code(text, ts=ts)["Step"]()])

    assert defined("-") == defined("-")
    assert defined("-") != defined("+")


def test_equal_pipelines_and_components_hash_alike():
    assert make() in {make()}
    assert ts.FrameSource(FRAME) in {ts.FrameSource(FRAME.copy())}
    assert make(name="other") not in {make()}


def test_a_pipeline_is_still_found_as_a_key_after_it_is_added_to():
    one, other = make(), make(name="other")
    results = {one: 1, other: 2}
    one.add_validator(ts.EdaValidator())

    assert (results[one], results[other]) == (1, 2)
