import subprocess
import sys
from pathlib import Path

import jedi
import pytest

HEAVY = {"IPython", "ipywidgets", "anywidget", "plotly", "requests", "holidays", "astral", "fsspec"}


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import workbench", HEAVY | {"pandas", "pydantic"}),
        ("import workbench, workbench.timeseries; workbench.trace", HEAVY),
    ],
)
def test_headless_use_loads_no_heavy_library(code, absent):
    assert not loaded_by(code) & absent


def test_an_editor_finds_a_lazy_name_and_its_parameters():
    project = jedi.Project(Path(__file__).parents[1])

    [signature] = jedi.Script("import workbench as wb\nwb.trace(", project=project).get_signatures()

    assert "memory_budget" in [parameter.name for parameter in signature.params]


def test_a_default_run_of_assets_loads_neither_the_recorder_nor_parquet():
    script = """
import workbench.assets as il

one = il.asset(lambda: [{"n": 1}], key="one")(destinations=il.MemoryDestination())
assert il.DAG(one).materialize().ok
"""
    assert not loaded_by(script) & {"workbench.stepping", "pyarrow.parquet", "pyarrow.fs"}


def test_a_component_is_imported_only_once_it_is_named():
    loaded = loaded_by("import workbench.timeseries as ts; ts.CsvSource")

    assert "workbench.timeseries.sources.tables.csv" in loaded
    assert not loaded & {"workbench.timeseries.sources.entsoe", "workbench.io.http"}


def test_yaml_finds_components_that_were_never_named_and_prefers_the_users_own():
    script = """
import workbench.timeseries as ts

@ts.component
class LagTransformer(ts.Transformer):
    def transform(self, df):
        return df

steps = [{"class": "LagTransformer"}, {"class": "RollingTransformer", "params": {"columns": "a"}}]
loaded = ts.DataPipeline.from_dict({"transformers": steps}).transformers
assert list(map(type, loaded)) == [LagTransformer, ts.RollingTransformer]
"""
    assert "workbench.timeseries.transformers.lag" in loaded_by(script)
