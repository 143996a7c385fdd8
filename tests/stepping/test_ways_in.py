import asyncio
import json
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest
from typer.testing import CliRunner

import workbench as wb
from workbench import stepping
from workbench.cli import app
from workbench.engine import context
from workbench.engine.plan import Plan, Step

SCRIPT = """
import pandas as pd

def cheap(df):
    return df[df["price"] < 3]

if __name__ == "__main__":
    orders = pd.read_csv({path!r})
    kept = cheap(orders)
    kept.to_csv({path!r} + ".out")
    print(len(kept), "kept")
"""


@pytest.fixture
def script(orders, tmp_path):
    orders.to_csv(tmp_path / "orders.csv", index=False)
    (tmp_path / "clean.py").write_text(SCRIPT.format(path=str(tmp_path / "orders.csv")))
    return tmp_path / "clean.py"


def write_notebook(path, *cells):
    listed = [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]
    path.write_text(json.dumps({"cells": [{"cell_type": "markdown", "source": "# A"}, *listed]}))
    return path


def test_a_script_runs_as_main_and_its_result_is_its_last_frame(script, capsys):
    main, path = sys.modules["__main__"], list(sys.path)

    t = wb.trace(script)

    assert [step.name for step in t.walk()] == ["orders", "filter", "cheap", "to_csv"]
    assert (t.result_step.name, t.follow("orders", 3).dropped_at) == ("cheap", "cheap / filter")
    assert capsys.readouterr().out == "2 kept\n"
    assert (sys.modules["__main__"], sys.path) == (main, path)


def test_a_script_that_is_edited_runs_as_it_is_now(script):
    wb.trace(script)
    script.write_text(script.read_text().replace("< 3", "< 2"))

    assert len(wb.trace(script).result) == 1


@pytest.mark.parametrize(
    ("ending", "error"), [("exit(0)", None), ("exit(3)", RuntimeError), ("def (", SyntaxError)]
)
def test_a_script_may_end_early(script, ending, error):
    script.write_text(script.read_text() + f"from sys import exit\n{ending}\n")

    t = wb.trace(str(script))

    assert [type(step.error) for step in t if step.error] == [error] * bool(error)


def test_a_notebook_runs_in_its_own_folder_without_its_magics(script):
    notebook = write_notebook(
        script.with_name("sales.ipynb"),
        "%matplotlib inline\nimport asyncio, pandas as pd\n!touch never",
        "%%time\norders = pd.read_csv('orders.csv')\nawait asyncio.sleep(0)",
        "%time top = orders.head(2)\ndisplay(top)",
    )

    t = wb.trace(notebook)

    assert [(step.name, step.file[-6:], step.line) for step in t] == [
        ("orders", "cell 3", 2),
        ("head", "cell 4", 1),
    ]
    assert [event.message for event in t.log] == ["The magic or command 'touch never' was skipped."]
    assert not script.with_name("never").exists()


def test_what_cannot_be_traced_is_refused(script):
    with pytest.raises(FileNotFoundError, match=r"no file at .*absent\.py"):
        wb.trace("absent.py")
    with pytest.raises(TypeError, match="takes no arguments"):
        wb.trace(script, 1)
    with pytest.raises(TypeError, match="by name"):
        wb.trace(Plan([]), 1)
    assert stepping.as_pipeline("orders.csv", (), {}) is None


def test_the_command_prints_the_steps_of_a_script_and_fails_with_it(script):
    done = CliRunner().invoke(app, ["run", str(script)])
    assert done.exit_code == 0
    assert "cheap   2 × 4, −2 rows" in done.output

    script.write_text(script.read_text().replace('"price"', '"cost"'))
    done = CliRunner().invoke(app, ["run", str(script)])
    assert done.exit_code == 1
    assert "KeyError: 'cost'" in done.output
    assert "clean.py:5" in done.output


def head(df, rows=2):
    return df.head(rows)


async def awaited_head(df):
    await asyncio.sleep(0)
    return df.head(2)


class Head:
    def __call__(self, df):
        return df.head(2)


def within_a_step(orders, work):
    """`work` gets the frame, and the `known` that links it to the step before."""

    def run(frame):
        return work(frame, [(frame, context.current().record.inputs[0])])

    steps = [Step("fetch", "source", lambda: orders), Step("own", "transform", run, ("fetch",))]
    return wb.trace(Plan(steps, result="own"))


@pytest.mark.parametrize(
    "function",
    [head, awaited_head, Head(), Head().__call__, partial(head, rows=2), lambda df: df.head(2)],
)
def test_a_call_records_into_the_running_step(function, orders):
    t = within_a_step(orders, lambda df, known: stepping.call(function, df, known=known))

    assert [step.path for step in t.walk()] == ["fetch", "own / df", "own / head", "own"]
    why = t.explain("price", 1)
    assert (why.exact, [(origin.step, origin.row) for origin in why.origins]) == (
        True,
        [("fetch", 1)],
    )


def test_a_known_table_is_named_as_it_is_met_and_calls_add_up(orders):
    class Upstream:
        data = None

    def first(upstream):
        return upstream.data.dropna()

    def work(df, known):
        Upstream.data = df
        stepping.call(first, Upstream, known=known)
        return stepping.call(head, df, known=known)

    inner = within_a_step(orders, work)["own"].report.inner_trace

    assert [(step.name, step.inputs[0].name) for step in inner] == [
        ("upstream.data", "fetch"),
        ("dropna", "upstream.data"),
        ("df", "fetch"),
        ("head", "df"),
    ]
    assert inner.result_step.name == "head"


def test_outside_a_trace_a_call_is_only_a_call():
    def own_code(known=None):
        return sys._getframe().f_code

    assert stepping.call(own_code, known=[]) is own_code.__code__


def test_provenance_goes_to_the_call_that_reported_it(tmp_path):
    hours = pd.date_range("2024-01-01", periods=24, freq="h", tz="UTC", name="datetime")
    pd.DataFrame({"price": range(24)}, hours).to_csv(tmp_path / "prices.csv")

    def fetch(source):
        prices = source.fetch(hours[0], hours[-1])
        return prices.tail(3)

    t = wb.trace(fetch, wb.timeseries.CsvSource(tmp_path / "prices.csv"))

    assert [origin.line for origin in t.explain("price", hours[22]).origins] == [24]
    assert t["prices"].provenance


# IPython's shell is one to a process, and stays.
IN_A_SHELL = """
import gc, sys, weakref
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()

def run(cell):
    return shell.run_cell(cell, store_history=True)

run("import workbench")
assert "pandas" not in sys.modules
run("%load_ext workbench")
from workbench.stepping import trace_of
from workbench.widgets.magics import Magics
shown = []
Magics._show = lambda _, trace: shown.append(trace)
names = lambda trace: [(step.name, *(given.name for given in step.inputs)) for step in trace.walk()]
run("import asyncio, pandas as pd\\nraw = pd.DataFrame({'a': [3, 1, None]})")
variables = set(shell.user_ns)

done = run("%%workbench\\nawait asyncio.sleep(0)\\nfull = raw.dropna()\\nlen(full)")
assert done.result == 2
assert {name for name in set(shell.user_ns) - variables if name[0] != "_"} == {"full"}
assert names(shown[0]) == [("raw",), ("dropna", "raw")]
assert (shown[0]["dropna"].line, shown[0]["dropna"].code) == (3, "raw.dropna()")

done = run("%%workbench\\nfull.head()['b']")
assert type(done.error_in_exec) is KeyError
assert [(step.name, step.status) for step in shown[1]][:2] == [("full", "ok"), ("head", "ok")]
assert [given.name for given in shown[1].steps[-1].inputs] == ["head"]
assert not run("%%workbench\\ndef (").success
assert not run("%workbench maybe").success

run("%workbench on")
run("def top(df):\\n    return df.sort_values('a').head(1)\\nlazy = (full.head(n) for n in (1, 2))")
run("limit = full['a'].max()\\nunused = raw.fillna(0)")
assert run("best = top(full[full['a'] < limit])").result is None
assert len(shown) == 2
trace = trace_of(shell.user_ns["best"])
assert [step.name for step in trace] == ["raw", "dropna", "max", "filter", "top"], names(trace)
assert trace.follow("raw", 2).dropped_at == "dropna"
assert all(step.file in trace.files for step in trace if step.file)
assert run("len(pd.concat(lazy))").result == 3

run("from workbench.stepping import trace_of")
asked = run("last = best.tail()\\ntrace_of(last.head())").result
assert [step.name for step in asked][-3:] == ["top", "tail", "head"]

run("means = {'a': full.a.mean()}\\ndef count():\\n    global n\\n    n = int(full.a.sum())")
run("def scaled(df):\\n    return df / n\\ndef twice(df):\\n    return scaled(df)\\ncount()")
for code in ("best - means['a']", "twice(best.copy())"):
    why = trace_of(run(code).result).explain("a", 1)
    assert {cell.row for cell in why.origins} == {0, 1}, code
run("%time timed = full * 2")
assert [step.name for step in trace_of(shell.user_ns["timed"])] == ["raw", "dropna", "timed"]

record = weakref.ref(trace_of(shell.user_ns["unused"]).result_step.snapshot)
run("del unused")
gc.collect()
assert record() is None

run("%workbench off")
run("best['a'] = 5\\nlater = best.head()")
assert trace_of(shell.user_ns["later"]) is None
assert trace_of(shell.user_ns["best"]).result_step.name == "best changed"
shell.run_cell_magic("workbench", "", "best.tail()")
assert names(shown[2]) == [("best",), ("tail", "best")]
"""


def test_cells_are_recorded_and_a_frame_is_traced_across_them(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))

    done = subprocess.run([sys.executable, "-c", IN_A_SHELL], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Error in callback" not in done.stdout


def test_the_command_reports_on_a_notebook(script):
    cell = "import pandas as pd\npd.read_csv('orders.csv').dropna()"
    notebook, report = write_notebook(script.with_name("n.ipynb"), cell), script.with_name("r.html")

    done = CliRunner().invoke(app, ["run", str(notebook), "--report", str(report)])

    assert done.exit_code == 0, done.output
    assert "dropna" in report.read_text("utf-8")
    assert CliRunner().invoke(app, ["run", str(notebook), "-o", "out"]).exit_code == 2
