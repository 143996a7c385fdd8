import asyncio
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from jupyter_client.manager import run_kernel

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.plan import Plan, Step

FRAME = pd.DataFrame(
    {"price": [1.0, 2.0, 3.0]}, pd.date_range("2024", periods=3, freq="h", tz="UTC")
)
SCRIPT = """
import pandas as pd, workbench as wb, workbench.timeseries as ts
def wind_of(df):
    return df["wind"]
class Residual(ts.Transformer):
    def transform(self, frame):
        marker = "in " + "transform"
        return frame.assign(residual=wind_of(frame))

hours = pd.date_range("2024", periods=3, freq="h", tz="UTC")
source = ts.FrameSource(pd.DataFrame({"price": [1.0, 2.0, 3.0]}, hours))
t = wb.trace(ts.DataPipeline([source], [Residual()]), start="2024-01-01", end="2024-01-01")
"""
COMMANDS = ["p df.shape", "up", "p marker", "q"]


class Residual(ts.Transformer):
    def transform(self, df):
        df = df.head(1)
        return df.assign(residual=df["wind"])


def traced(*transformers, sources=None, validators=(), **options):
    pipeline = ts.DataPipeline(sources or [ts.FrameSource(FRAME)], transformers, validators)
    return wb.trace(pipeline, start="2024-01-01", end="2024-01-01", **options)


@pytest.fixture
def debug(monkeypatch, capsys, tmp_path):
    """Type commands at the debugger. Gives the function it opened in, then each answer."""
    monkeypatch.setenv("HOME", str(tmp_path))  # Away from the developer's .pdbrc.
    monkeypatch.delitem(sys.modules, "IPython", raising=False)

    def type_in(trace, *commands, step=None):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join([*commands, "q\n"])))
        trace.debug(step)
        opening, *answers = capsys.readouterr().out.split("(Pdb) ")
        function = re.search(r"^> .*\(\d+\)(.*)\(\)", opening, re.MULTILINE)[1]
        return [function, *(answer.strip() for answer in answers[:-1])]

    return type_in


def test_opens_in_the_users_frame_and_not_in_pandas(debug):
    answers = debug(traced(Residual()), "p df.shape", "p step_input.shape")

    assert answers == ["transform", "(1, 1)", "(3, 1)"]


def test_down_still_leads_into_the_library(debug):
    assert "__getitem__" in debug(traced(Residual()), "down")[1]


def test_editing_the_input_leaves_the_trace_alone(debug):
    trace = traced(Residual())

    assert debug(trace, "step_input.iloc[0, 0] = 9", "p step_input.max().item()")[2] == "9.0"
    assert trace["Join"].frame["price"].tolist() == [1, 2, 3]


def test_a_built_in_opens_in_its_own_method(debug):
    trace = traced(ts.LagTransformer("wind", lags=[1]))

    answers = debug(trace, "p type(self).__name__", "p step_input.shape")

    assert answers == ["transform", "'LagTransformer'", "(3, 1)"]


def test_raising_the_error_again_does_not_move_the_debugger(debug):
    trace = traced(ts.LagTransformer("wind", lags=[1]))
    with pytest.raises(KeyError):
        raise trace["LagTransformer"].error

    assert debug(trace) == ["transform"]


def test_a_built_in_source_opens_in_its_fetch(debug, tmp_path):
    (tmp_path / "empty.csv").touch()

    assert debug(traced(sources=[ts.CsvSource(tmp_path / "empty.csv")])) == ["fetch"]


def test_a_failed_join_has_all_its_inputs_in_reach(debug):
    trace = traced(sources=[ts.FrameSource(FRAME), ts.FrameSource(FRAME)])

    assert debug(trace, "p len(step_input)") == ["join", "2"]


def test_lambda_text_shows_its_line(debug):
    trace = traced(ts.LambdaTransformer("lambda df: df['wind']"))

    function, shape, listing = debug(trace, "p df.shape", "list")

    assert (function, shape) == ("<lambda>", "(3, 1)")
    assert "lambda df: df['wind']" in listing


def test_an_async_step_keeps_its_variables(debug):
    class Feed(ts.DataSource):
        async def fetch(self, start, end):
            page = 7
            await asyncio.sleep(0)
            return {}[page]

    assert debug(traced(sources=[Feed()]), "p page") == ["fetch", "7"]


def test_a_task_group_opens_in_the_task_that_failed(debug):
    async def shard(number):
        return 1 / number

    async def fetch():
        async with asyncio.TaskGroup() as group:
            group.create_task(shard(0))

    trace = wb.trace(Plan([Step("fetch", "source", fetch)]))

    assert debug(trace, "p number") == ["shard", "0"]


def test_a_trace_from_a_background_thread_opens_in_the_step(debug):
    with ThreadPoolExecutor(1) as background:
        trace = background.submit(traced, Residual(), cancel=wb.CancelToken()).result()

    assert debug(trace, "p df.shape") == ["transform", "(1, 1)"]


def test_a_step_is_chosen_by_name(debug):
    def rows():
        for row in (1, 0):
            yield 1 / row

    trace = wb.trace(Plan([Step("a", "source", lambda: [][0]), Step("b", "source", rows)]))

    assert debug(trace) == ["<lambda>"]
    assert debug(trace, "p row", step="b") == ["rows", "0"]


def test_says_so_when_nothing_failed(capsys):
    traced().debug()
    traced(Residual()).debug("Join")

    assert capsys.readouterr().out.splitlines() == [
        "No step failed, so there is nothing to debug.",
        "Join did not fail. Debug 'Residual' instead.",
    ]


def test_works_in_a_terminal_without_loading_ipython():
    script = f"{SCRIPT}t.debug()\nimport sys; print('IPython:', 'IPython' in sys.modules)"

    ran = subprocess.run(
        [sys.executable, "-c", script], input="\n".join(COMMANDS), capture_output=True, text=True
    )

    assert re.search(
        r"wind_of\(\).*\(3, 1\).*'in transform'.*IPython: False", ran.stdout, re.DOTALL
    ), ran.stderr


def test_works_in_a_jupyter_kernel():
    commands, prompts, printed = iter(COMMANDS), [], []

    def reply(request):
        prompts.append(request["content"]["prompt"])
        kernel.input(next(commands))

    with run_kernel() as kernel:
        outcomes = [
            kernel.execute_interactive(
                code,
                allow_stdin=True,
                stdin_hook=reply,
                output_hook=lambda message: printed.append(message["content"].get("text", "")),
                timeout=120,
            )["content"]["status"]
            for code in (SCRIPT, "t.debug()", "print('still', 'alive')")
        ]

    assert outcomes == ["ok"] * 3
    assert prompts == ["ipdb> "] * 4
    assert re.search(r"wind_of.*\(3, 1\).*'in transform'.*still alive", "".join(printed), re.DOTALL)
