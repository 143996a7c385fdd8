"""Small hand-written plans for the fixture tests."""

import pandas as pd
import pytest

import workbench as wb
from workbench.engine.plan import Plan, Step
from workbench.export.fixtures import FixtureMismatchError

HOURS = pd.date_range("2024-10-27", periods=4, freq="h", tz="Europe/Warsaw")
PRICES = pd.DataFrame({"price": [10.0, 20.0, 30.0, 40.0], "load": [1, 2, 3, 4]}, HOURS)


def chain(value=PRICES, **functions):
    """A source that gives `value`, then each function in turn."""
    steps = [Step("fetch", "source", lambda: value)]
    for name, function in functions.items():
        steps.append(Step(name, "transform", function, (steps[-1].name,)))
    return Plan(steps, result=steps[-1].name)


def mismatch(pipeline, folder, **options):
    with pytest.raises(FixtureMismatchError) as raised:
        wb.check_fixture(pipeline, folder, **options)
    return raised.value


def contents(folder):
    paths = (path for path in folder.iterdir() if path.name != ".workbench.lock")
    return {path.name: path.read_bytes() for path in paths}
