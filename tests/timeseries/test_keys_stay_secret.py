"""One key, used every way, and then searched for in everything that was said or written."""

import json
import logging
import subprocess
import sys
import traceback
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import workbench as wb
import workbench.timeseries as ts
from tests.servers import Reply, serve
from workbench import demo

KEY = "-".join(["7f3a", "not", "real", "91c2"])
DATES = {"start": "2024-03-11", "end": "2024-03-13"}


def pipeline_at(url):
    source = ts.EntsoeSource("PL", type=["load", "price"], base_url=url)
    return ts.DataPipeline([source], [ts.ResampleTransformer()], timezone="Europe/Warsaw")


def everything_shown(view):
    replies = [view.answer("fetch.sources", {"rows": 100}), view.answer("log.entries", {})]
    replies += [view.answer("data.open", {"query": {"step": "EntsoeSource"}})]
    return json.dumps([replies, view._state, view._repr_mimebundle_(), repr(view.trace)])


def test_no_message_log_cache_file_yaml_or_notebook_holds_the_key(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENTSOE_API_KEY", f"{KEY}\n")
    caplog.set_level(logging.DEBUG)
    good = pipeline_at(demo.url("entsoe"))
    view = wb.show(good, cache=True, **DATES)
    good.run(**DATES, cache="joined.parquet")
    good.save("pipeline.yaml")
    wb.fixture(view.trace, "fixture")
    said = [repr(good), repr(good.sources[0]), everything_shown(view)]

    with serve({"/api": Reply(f"The token {KEY} is not valid", status=401)}) as server:
        refused = pipeline_at(server.url("/api"))
        with pytest.raises(ts.EntsoeApiError) as raised:
            refused.run(**DATES)
        said += [
            *traceback.format_exception(raised.value),
            everything_shown(wb.show(refused, **DATES)),
        ]
        refused.save("refused.yaml")
        command = [Path(sys.executable).with_name("workbench"), "run", "refused.yaml", "-v"]
        options = ["--start", DATES["start"], "--end", DATES["end"], "-o", "out.csv"]
        done = subprocess.run([*command, *options], capture_output=True, text=True)
        said += [done.stdout, done.stderr]
        cells = [
            "import workbench as wb, workbench.timeseries as ts",
            *(
                f"p = ts.DataPipeline.load({name!r})\n"
                f"display(wb.show(p, **{DATES})); p.run(**{DATES})"
                for name in ("pipeline.yaml", "refused.yaml")
            ),
        ]
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        NotebookClient(notebook, allow_errors=True).execute(cwd=tmp_path)
        nbformat.write(notebook, "executed.ipynb")

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    said += [caplog.text, *(f"{path} {path.read_bytes().decode('latin-1')}" for path in files)]
    said += [pd.read_parquet(path).to_csv() for path in files if path.suffix == ".parquet"]
    assert view.trace.ok
    assert done.returncode == 1
    assert "401" in Path("executed.ipynb").read_text()
    assert any(".cache" in path.parts for path in files)
    assert [text[:200] for text in said if KEY in text] == []


def test_a_pipeline_in_the_usual_style_runs_against_the_replay_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = ts.EntsoeSource("PL", "some-key", ["load", "price"], base_url=demo.url("entsoe"))
    pipeline = ts.DataPipeline(timezone="Europe/Warsaw").add_source(source)
    pipeline.add_source(ts.CalendarSource("PL")).add_transformer(ts.ResampleTransformer("1h"))
    pipeline.add_transformer(ts.TimezoneTransformer())

    frame = pipeline.run("2024-01-01", "2024-06-01", cache=True)

    expected = demo.market()["price"].resample("1h").mean()[:"2024-06-01"]
    assert frame["price"].tolist() == pytest.approx(expected.tolist(), abs=0.01)
    assert frame["load_actual"].isna().sum() == 3
