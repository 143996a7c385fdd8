import runpy
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import dedent
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from pydantic import Field, SecretStr

import workbench as wb
import workbench.timeseries as ts
from tests.generated_code import assert_ruff_accepts, run_code
from workbench.engine.params.component import declared
from workbench.export.code import CodeError
from workbench.export.code.pipelines import write_pipeline
from workbench.export.code.script import Script
from workbench.timeseries.known_components import known_components

FRAME = pd.DataFrame({"a": [1.0, 4.0]}, index=pd.date_range("2024", periods=2, freq="h", tz="UTC"))
IMPORTS = "import numpy as np\nimport workbench.timeseries as ts\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ENTSOE_API_KEY", raising=False)
    monkeypatch.setattr("workbench.io.secrets._registered", ())
    (tmp_path / "prices.csv").write_text("time,a\n2024-01-01T00:00Z,1\n")
    with patch.dict(known_components()):
        yield tmp_path


def steps(*transformers):
    return ts.DataPipeline(transformers=transformers)


def written(pipeline, **options):
    script = Script(**options)
    write_pipeline(script, pipeline)
    return script


def notebook(*cells):
    scope = run_code(IMPORTS)
    for cell in cells:
        scope = run_code(dedent(cell), **scope)
    return scope


def transformed(pipeline):
    frame = FRAME
    for step in pipeline.transformers:
        frame = step.transform(frame)
    return frame


def test_code_reads_as_if_typed_with_defaults_and_empty_stages_left_out():
    pipeline = ts.DataPipeline(
        [ts.CsvSource("prices.csv", prefix="")],
        [ts.ResampleTransformer("1h", "sum"), ts.LagTransformer("a", (1, 7), "1D")],
        timezone="Europe/Warsaw",
    )

    assert wb.to_code(pipeline) == dedent("""\
        import workbench.timeseries as ts

        pipeline = ts.DataPipeline(
            timezone="Europe/Warsaw",
            sources=[ts.CsvSource("prices.csv")],
            transformers=[
                ts.ResampleTransformer(agg="sum"),
                ts.LagTransformer(columns=["a"], lags=[1, 7], freq="1D"),
            ],
        )
        """)


def test_something_that_is_no_pipeline_is_refused():
    with pytest.raises(TypeError, match="not a DataFrame"):
        wb.to_code(FRAME)


def test_a_saved_module_finds_its_files_from_any_working_folder(here, monkeypatch):
    (here / "code").mkdir()
    module = here / "code" / "made.py"
    script = written(ts.DataPipeline([ts.CsvSource("prices.csv")]), base_dir=module.parent)
    module.write_text(script.text)
    monkeypatch.chdir(here.parent)

    pipeline = runpy.run_path(str(module))["pipeline"]

    assert str(here) not in script.text
    assert pipeline.run("2024-01-01", "2024-01-01")["a"].tolist() == [1]


@dataclass
class Login:
    user: str
    word: str


@declared
class Service(ts.DataSource):
    url: str = ""
    headers: dict[str, Any] = Field(default_factory=dict)
    token: Any = None
    private: str = Field(default="", repr=False)
    extra: Any = None

    def fetch(self, start, end):
        return FRAME


@pytest.mark.parametrize(
    "source",
    [
        lambda: ts.EntsoeSource("PL", "hunter2"),
        lambda: ts.OpenMeteoSource(52, 21, proxy_url="http://me:hunter2@proxy:1"),
        lambda: ts.OpenMeteoSource(52, 21, proxy_url="http://proxy/hunter2"),
        lambda: Service(url="https://me:hunter2@example.org"),
        lambda: Service(url="/v1?apikey=hunter2"),
        lambda: Service(headers={"Accept": "text/csv", "X-Api-Key": "hunter2"}),
        lambda: Service(headers={"https://example.org?token=hunter2": 1}),
        lambda: Service(token=b"hunter2"),
        lambda: Service(token=("me", "hunter2")),
        lambda: Service(token=Login("me", "hunter2")),
        lambda: Service(token={"hunter2"}),
        lambda: Service(private="hunter2"),
        lambda: Service(extra=SecretStr("hunter2")),
        lambda: Service(extra=partial(dict, password="hunter2")),
        lambda: Service(extra={("https://me:hunter2@example.org", 1): 2}),
    ],
)
def test_a_secret_is_looked_up_in_the_environment(source, monkeypatch):
    pipeline = ts.DataPipeline([source()])

    script = written(pipeline)

    assert "hunter2" not in script.text.lower()
    for name, value in script.secrets.items():
        monkeypatch.setenv(name, value)
    assert run_code(script.text)["pipeline"] == pipeline


def test_two_keys_get_two_variables_and_one_that_is_set_keeps_its_own(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "third-key")
    keys = ("first-key", "second-key", "first-key", "third-key")

    script = written(ts.DataPipeline([ts.EntsoeSource("PL", key) for key in keys]))

    assert script.secrets == {
        "ENTSOE_API_KEY": "first-key",
        "ENTSOE_API_KEY_2": "second-key",
        "MY_TOKEN": "third-key",
    }


def test_what_yaml_took_from_variables_is_looked_up_again(here, monkeypatch):
    for name, value in {"STEM": "prices", "LAT": "52.25", "WHO": "zebra"}.items():
        monkeypatch.setenv(name, value)
    (here / "p.yaml").write_text("""
        sources:
        - {class: CsvSource, params: {file_path: "${STEM}.csv", columns: "${WHO}"}}
        - class: OpenMeteoSource
          params: {latitude: "${LAT}", longitude: 21, prefix: '{"$${WHO}${WHO}'}
    """)
    pipeline = ts.DataPipeline.load("p.yaml")

    code, saved = wb.to_code(pipeline), written(pipeline, base_dir=here).text

    assert not any(value in code + saved for value in ("prices.csv", "52.25", "zebra"))
    assert run_code(code)["pipeline"] == pipeline
    moved = run_code(saved, __file__=str(here / "p.py"))["pipeline"]
    assert Path(moved.sources[0].file_path) == here / "prices.csv"
    assert_ruff_accepts([code, saved], here)


def test_a_notebooks_functions_and_classes_are_copied_with_what_they_use(here):
    scope = notebook(
        """
        import os.path
        from math import sqrt as root
        from pydantic import Field

        def half(values):
            return values / 2

        def scaled(df):
            # Halved, as agreed.
            return half(df) * root(len(os.path.basename("a/four")))
        """,
        """
        @ts.component
        class Power(ts.Transformer):
            by: int = Field(default=1)

            def transform(self, df):
                return np.power(df, self.by)

        class Shift(ts.Transformer):
            def __init__(self, by, unit=1):
                super().__init__()
                self._by = by
                self.unit = unit

            def transform(self, df):
                return df + self._by * self.unit
        """,
        """
        columns = {f"a{k}": lambda df, k=k: np.sqrt(df['a']) * k for k in (2, 3)}
        first, second = ts.LambdaTransformer(scaled), ts.LambdaTransformer(columns=columns)
        pipeline = ts.DataPipeline(transformers=[first, second, Power(2), Shift(5)])
        """,
    )

    code = wb.to_code(scope["pipeline"])

    rebuilt = run_code(code)["pipeline"]
    assert transformed(rebuilt).to_dict("list") == {"a": [6, 21], "a2": [9, 21], "a3": [14, 41]}
    assert rebuilt == scope["pipeline"]
    assert "# Halved, as agreed." in code
    assert_ruff_accepts([code], here)


def test_long_lambdas_are_broken_where_ruff_breaks_them(here):
    long = '"the day-ahead price in EUR per MWh"'
    scope = notebook(f"""
        pipeline = ts.DataPipeline(transformers=[ts.LambdaTransformer(columns={{
            "call": lambda df: np.where(df[{long}] > 0, df[{long}], 0),
            "sum": lambda df: df[{long}] + df["another long column"],
            "broken": lambda df: df.sum(
                axis=1),
        }})])
    """)

    code = wb.to_code(scope["pipeline"])

    assert run_code(code)["pipeline"] == scope["pipeline"]
    assert_ruff_accepts([code], here)


def test_lambdas_on_one_line_that_differ_only_in_a_keyword_are_told_apart():
    both = [lambda df: df.clip(lower=2), lambda df: df.clip(upper=2)]

    rebuilt = run_code(wb.to_code(steps(ts.LambdaTransformer(both[1]))))["pipeline"]

    assert transformed(rebuilt)["a"].tolist() == [1, 2]


def test_what_a_module_defines_is_imported(here, monkeypatch):
    (here / "own_steps.py").write_text(f"{IMPORTS}RATE = 2\ndef convert(df): return df * RATE\n")
    monkeypatch.syspath_prepend(here)
    monkeypatch.setitem(sys.modules, "own_steps", own := __import__("own_steps"))
    pipeline = steps(ts.LambdaTransformer(own.convert), ts.LambdaTransformer(np.sqrt))

    code = wb.to_code(pipeline)

    assert "from own_steps import convert" in code
    assert "func=np.sqrt" in code
    assert run_code(code)["pipeline"] == pipeline
    assert_ruff_accepts([code], here)


def test_a_cell_uses_the_notebooks_names_and_replaces_none_of_them():
    scope = notebook("rate = 3\ndef scaled(df): return df * rate\nother = lambda df: df + rate")
    functions = (scope["scaled"], scope["other"], notebook("f = lambda df: df + 1")["f"])
    pipeline = ts.DataPipeline([ts.FrameSource(FRAME)], map(ts.LambdaTransformer, functions))
    names = scope | {"_": FRAME, "ts": FRAME}

    script = written(pipeline, names=names)

    after = run_code(script.text, **names)
    assert (script.problems, after["pipeline"]) == ([], pipeline)
    assert "FrameSource(ts)" in script.text
    assert after["ts"] is FRAME
    assert after["scaled"] is scope["scaled"]


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("k = 2\nstep = ts.LambdaTransformer(lambda df: df * k)", "lambda uses k, which"),
        ("step = ts.LambdaTransformer((lambda k: lambda df: df * k)(2))", "uses k from the func"),
        ("step = ts.LambdaTransformer(eval('lambda df: df'))", "source cannot be found"),
        ("step = ts.LambdaTransformer(lambda df, k=np.ones(2): df)", "ndarray as a default"),
        ("k = 2\ndef f(df): return df * k\nstep = ts.LambdaTransformer(f)", "f uses k, which"),
        ("def pipeline(df): return df\nstep = ts.LambdaTransformer(pipeline)", "Rename it"),
        ("step = ts.LambdaTransformer(np.random.default_rng().permuted)", "`func` of Lambda"),
        (
            "def f(df): return dict(api_key='hunter2')\nstep = ts.LambdaTransformer(f)",
            "holds a key or a password",
        ),
        (
            "step = ts.LambdaTransformer(lambda df: open('https://me:hunter2@example.org'))",
            "holds a key or a password",
        ),
        (
            """
            class Twice(ts.Transformer):
                def __init__(self, by): self.by = by * 2
                def transform(self, df): return df
            step = Twice(1)
            """,
            "Twice are unknown. Declare it with @component",
        ),
        (
            """
            @ts.component
            class Twice(ts.Transformer):
                by: int
                def __post_init__(self): object.__setattr__(self, "by", self.by * 2)
                def transform(self, df): return df
            step = Twice(1)
            """,
            "Twice changes its parameters",
        ),
    ],
)
def test_code_that_cannot_be_written_is_reported_and_fails_when_run(cell, problem):
    script = written(steps(notebook(cell)["step"]))

    assert len(script.problems) == 1
    assert problem in script.problems[0]
    assert "hunter2" not in script.text + script.problems[0]
    with pytest.raises(NotImplementedError, match="Replace this call"):
        run_code(script.text)


def test_the_error_names_every_problem_with_its_remedy(here):
    loop = {}
    loop["self"] = loop
    pipeline = ts.DataPipeline([ts.FrameSource(FRAME), Service(extra=loop, token=object())])

    with pytest.raises(CodeError) as caught:
        wb.to_code(pipeline)

    assert "`df` of FrameSource: a DataFrame" in str(caught.value)
    assert "read it with ParquetSource" in str(caught.value)
    assert "`extra` of Service: it holds itself" in str(caught.value)
    assert "`token` of Service" in str(caught.value)
    assert_ruff_accepts([written(ts.DataPipeline(pipeline.sources[:1])).text], here)


def test_a_function_whose_file_has_changed_since_is_not_copied(here):
    file = here / "script.py"
    file.write_text("def step(df):\n    return df * 2\n")
    step = runpy.run_path(str(file), run_name="__main__")["step"]
    file.write_text("def step(df):\n    return df * 3\n")

    with pytest.raises(CodeError, match="has changed since it was run"):
        wb.to_code(steps(ts.LambdaTransformer(step)))


TUNED = """
from pydantic import BaseModel, ConfigDict, Field, field_validator

class Open(BaseModel):
    model_config = ConfigDict(extra="allow")

class Aliased(BaseModel):
    by: int = Field(default=1, validation_alias="factor")

class Doubling(BaseModel):
    by: int = 1

    @field_validator("by")
    @classmethod
    def doubled(cls, by):
        return 2 * by

@wb.component
class Tuned(ts.Transformer):
    tuning: object = None

    def transform(self, df):
        return df
"""


@pytest.mark.parametrize("tuning", ["Open(by=3)", "Aliased(factor=3)"])
def test_a_model_keeps_its_extra_and_its_aliased_fields(tuning):
    scope = notebook("import workbench as wb", TUNED, f"step = Tuned({tuning})")
    names = {name: scope[name] for name in ("Open", "Aliased", "Tuned")}

    made = run_code(written(steps(scope["step"]), names=names).text, **names)["pipeline"]

    assert made.transformers[0].tuning.by == 3


def test_a_model_that_would_change_its_values_again_is_refused():
    scope = notebook("import workbench as wb", TUNED, "step = Tuned(Doubling(by=3))")

    script = written(steps(scope["step"]), names={n: scope[n] for n in ("Doubling", "Tuned")})

    assert "Doubling changes its parameters" in "".join(script.problems)
