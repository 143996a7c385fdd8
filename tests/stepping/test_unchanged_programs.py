"""Each program is run plainly and recorded, and all that can be observed must be the same."""

import asyncio
import inspect
import linecache
import runpy
import sys
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest

import workbench as wb

HEAD = "import asyncio, functools, threading, warnings\nimport numpy as np, pandas as pd\n"

PROGRAMS = {
    "query and eval read the caller's variables": """
        FLOOR = 1
        def main(df):
            limit = 3
            kept = df.query("a < @limit and a >= @FLOOR")
            print(eval("limit + len(kept)"), pd.eval("kept.a * limit").tolist())
            return kept.eval("c = a * @limit")
    """,
    "no variable is added": """
        def main(df):
            for column in ["a"]:
                df[column] += 1
            out = df.dropna()
            print(sorted(locals()), sorted(globals()), dir(), main.__code__.co_varnames)
            return out
    """,
    "an error in a chain of several lines": """
        def helper(df):
            return (
                df.dropna()
                .sort_values("a")
                .merge(df,
                       on="nothing")
                .head()
            )
        def main(df):
            for _ in range(2):
                df = df.copy().pipe(helper)
    """,
    "an error in a function that pandas calls": """
        def main(df):
            return df.dropna().assign(
                c=lambda d: d["a"] + d["missing"],
            )
    """,
    "an error in an assignment": """
        def main(df):
            df = df.dropna()
            df["c"] = [
                1]
    """,
    "a wrong call of a helper": """
        class Cleaner:
            def clean(self, df, *, how): ...
        def main(df):
            return Cleaner().clean(df.dropna())
    """,
    "an error past the loop's limit": """
        def main(df):
            for n in range(300, -1, -1):
                df = df.head(1 // n + 9)
    """,
    "the truth of a frame": """
        def main(df):
            if df.dropna():
                pass
    """,
    "chained and handled errors": """
        def main(df):
            try:
                df.dropna()["missing"]
            except KeyError as error:
                raise ValueError("no such column") from error
            finally:
                print("finally")
    """,
    "warnings keep their lines": """
        def old(df):
            warnings.warn("old", FutureWarning, stacklevel=2)
            return df.head()
        def main(df):
            df = old(df)
            df["c"] = np.log(
                df["a"] - 2)
            return df.head(2)[df["a"] > 1]
    """,
    "chained assignment": """
        def main(df):
            df["a"][0] = 10
            df[df["a"] > 1]["b"] = 0
            df["a"].loc[0] = 10
            df["a"].iloc[1] += 10
            df["b"].fillna(0, inplace=True)
            df.b.update(df.a)
            df["a"] = 5
            df.loc[0, "b"] = 7
            column = df["b"]
            column[1] = 3
            column.fillna(0, inplace=True)
            return df
    """,
    "closures and nonlocal": """
        TOTAL = 0
        def make():
            calls = 0
            def main(df):
                def bump(by=1):
                    nonlocal calls
                    calls += by
                    return df.head(calls)
                for _ in range(150):
                    global TOTAL
                    TOTAL += 1
                late = [lambda: n for n in range(2)]
                bump()
                out = bump()
                print(calls, TOTAL, [f() for f in late], bump.__qualname__)
                return out
            return main
        main = make()
    """,
    "super, private names and classes": """
        class Base:
            def __call__(self, df):
                return df.dropna()
        class Child(Base):
            __rows = 1
            def __call__(self, df):
                class Local: ...
                print(Local.__qualname__, Child.__name__, __class__.__name__)
                return super().__call__(df).head(self.__rows + self.more())
            @classmethod
            def more(cls):
                return cls.__rows
        main = Child()
    """,
    "decorators": """
        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                print("calling", function.__name__)
                return function(*args, **kwargs)
            return wrapper
        @functools.cache
        def rows():
            print("once")
            return 2
        @logged
        def main(df, default=print("default")):
            return df.head(rows()).tail(rows())
    """,
    "generators are lazy and are closed in time": """
        def parts(df):
            try:
                for n in range(3):
                    print("making", n)
                    yield df.head(n)
            finally:
                print("closed")
        def main(df):
            for part in parts(df):
                if len(part):
                    break
            else:
                print("never")
            print("after")
            lazy = (print("drawn") or part.tail(1) for part in parts(df))
            print("before")
            return pd.concat(lazy)
    """,
    "comprehensions": """
        def main(df):
            sums = {name: df[name].sum() for name in df if (last := name)}
            nested = [[df.head(i).shape[0] * j for j in range(2)] for i in range(150)]
            print(sums, last, nested[-1], {abs(n) for n in (-1, 1)})
            return pd.concat([df.head(i).assign(j=j) for i in (1, 2) for j in (3, 4)])
    """,
    "async functions": """
        async def part(df, n):
            await asyncio.sleep(0)
            print(n)
            return df.head(n)
        async def numbers():
            yield 1
        async def main(df):
            parts = await asyncio.gather(part(df, 1), part(df, 2))
            async for n in numbers():
                parts.append(await part(df, n))
            return pd.concat(parts + [df.tail(n) async for n in numbers()])
    """,
    "the order of evaluation": """
        class Loud:
            def __init__(self, name): self.name = name
            def __bool__(self): print("bool", self.name); return False
            def __getattr__(self, name): print("get", name); return self
            def __del__(self): print("freed", self.name)
        def say(value):
            print(type(value).__name__)
            return value
        def main(df):
            say(df)[say("c")] = say(1.0)
            say(df)[say("c")] += say(2)
            if Loud("a") and Loud("b") or not Loud("c").attribute:
                print(1 < say(2) < say(3), f"{say(1):>{say(3)}}")
            loud = Loud("d")
            loud = None
            first, *rest = df["x"], df["y"] = say(1), say(2)
            del say(df)[say("b")]
            n = 0
            while (n := n + 1) < 200:
                if n % 2:
                    continue
            else:
                print(n)
            match df.shape:
                case (rows, _):
                    return df.iloc[1:rows, [*range(2)]]
    """,
    "threads": """
        def main(df):
            found = {}
            def work(n):
                found[n] = df.head(n).assign(n=lambda d: d.a * n)
            threads = [threading.Thread(target=work, args=(n,)) for n in range(1, 4)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
            return pd.concat([found[n] for n in sorted(found)]).dropna()
    """,
    "writes through arrays and aliases": """
        def main(df):
            df = df.dropna()
            same = df
            df["a"].array[0] = 50
            values = df["a"].to_numpy(copy=True)
            values[1] = 7
            values += 1
            same["c"] = values
            return df
    """,
    "a deep recursion": """
        def deeper(df, n):
            return deeper(df.copy(), n - 1) if n else df
        def main(df):
            return deeper(df, 400)
    """,
}


def table():
    return pd.DataFrame({"a": [1, 2, 3, 4], "b": [1.0, None, 3.0, 4.0]})


def load(path):
    linecache.checkcache(str(path))
    namespace = {"__name__": "program", "__file__": str(path)}
    exec(compile(path.read_text(), str(path), "exec"), namespace)
    return namespace["main"]


def plainly(main):
    try:
        result = main(table())
        if inspect.isawaitable(result):
            # The browser tests leave an event loop running on the main thread.
            with ThreadPoolExecutor(1) as pool:
                result = pool.submit(asyncio.run, result).result()
        return result, None
    except Exception as error:
        return None, error


def recorded(main):
    trace = wb.trace(main, table())
    assert len(trace.steps) > 1
    assert not [event for event in trace.log if "could not be recorded" in event.message]
    return trace.result, next((step.error for step in trace if step.error), None)


def described(error, path):
    if error is None:
        return None
    frames = traceback.extract_tb(error.__traceback__)
    while frames and frames[0].filename != str(path):
        del frames[0]
    places = [(f.filename, f.name, f.lineno, f.end_lineno, f.colno, f.end_colno) for f in frames]
    return type(error), str(error), places, described(error.__cause__, path)


def observed(run, path, capsys):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result, error = run(load(path))
    warned = [(each.category, str(each.message), each.filename, each.lineno) for each in caught]
    return result, (described(error, path), warned, capsys.readouterr())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "program.py"


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_recorded_run_is_a_plain_run(name, path, capsys):
    path.write_text(HEAD + dedent(PROGRAMS[name]))

    expected, plain_effects = observed(plainly, path, capsys)
    result, effects = observed(recorded, path, capsys)

    assert effects == plain_effects
    if expected is None:
        assert result is None
        assert effects[0]
    else:
        pd.testing.assert_frame_equal(result, expected)


def test_pandas_does_warn_in_the_program_with_chained_assignments(path, capsys):
    path.write_text(HEAD + dedent(PROGRAMS["chained assignment"]))

    _, (_, warned, _) = observed(recorded, path, capsys)

    lines = [line for kind, *_, line in warned if kind is pd.errors.ChainedAssignmentError]
    assert lines == [5, 6, 7, 8, 9, 10]


BRANCHES = """
def helper(df):
    if len(df) > 99:
        df = df.tail()
def main(df):
    for n in range(3):
        if n == 1:
            continue
        df = df.head()
    helper(df)
    try:
        df["c"] = 1
    finally:
        n = 0
    while n < 2:
        n += 1
    return df.dropna()
"""


@pytest.mark.parametrize("run", [plainly, recorded])
def test_a_debugger_stops_at_the_same_lines(run, path):
    path.write_text(BRANCHES)
    lines, before = [], sys.gettrace()

    def watch(frame, event, _):
        if frame.f_code.co_filename != str(path):
            return None
        lines.extend([frame.f_lineno] * (event == "line"))
        return watch

    main = load(path)
    sys.settrace(watch)
    try:
        run(main)
    finally:
        sys.settrace(before)

    assert lines == [6, 7, 9, 6, 7, 8, 6, 7, 9, 6, 10, 3, 11, 12, 14, 15, 16, 15, 16, 15, 17]


def test_coverage_sees_the_same_lines_and_branches(path):
    coverage = pytest.importorskip("coverage")
    path.write_text(BRANCHES)

    def measured(run):
        measuring = coverage.Coverage(data_file=None, branch=True, include=[str(path)])
        with measuring.collect():
            run(load(path))
        return sorted(measuring.get_data().lines(str(path))), measuring.branch_stats(str(path))

    assert measured(recorded) == measured(plainly)


@pytest.mark.parametrize(
    "edited",
    [
        "def main(df):\n    return df.head(3)\n",
        "def main(df):\n    return df.head(1.0)\n",
        "\n\ndef main(df):\n    return df.head(1)\n",
        "def main(df):\n    return df.head(\n",
    ],
)
def test_a_file_that_was_edited_since_its_import_runs_as_loaded_in_one_step(path, edited):
    path.write_text("def main(df):\n    return df.head(1)\n")
    main = runpy.run_path(str(path))["main"]
    path.write_text(edited)

    trace = wb.trace(main, table())

    assert [(step.name, step.code) for step in trace] == [("df", None), ("main", None)]
    assert len(trace.result) == 1


def test_code_without_source_is_one_step_with_inferred_rows():
    trace = wb.trace(eval("lambda df: df.dropna().tail(2)"), table())

    assert [step.name for step in trace] == ["df", "lambda"]
    assert trace["lambda"].links.inferred
    assert trace.follow("df", 2).rows == [2]


@pytest.mark.parametrize("cells", [0, 1_000])
def test_the_callers_frame_is_never_changed(cells, monkeypatch):
    monkeypatch.setattr("workbench.stepping.values.LARGE_CELLS", cells)

    def vandal(df, others):
        df["a"].array[1] = 99
        df.loc[0, "a"] = 99
        df["lists"][0].append(99)
        del others["same"]["b"]
        return df

    given = table().assign(lists=[[1], [2], [3], [4]])

    trace = wb.trace(vandal, given, {"same": given})

    assert list(trace.result) == ["a", "lists"]
    assert trace.result["a"].tolist() == [99, 99, 3, 4]
    pd.testing.assert_frame_equal(given, table().assign(lists=[[1], [2], [3], [4]]))


def test_a_call_that_writes_to_a_large_arguments_array_leaves_the_callers_frame(monkeypatch):
    monkeypatch.setattr("workbench.stepping.values.LARGE_CELLS", 1)

    def zeroed(df):
        np.asarray(df["a"].array).fill(0)
        return df

    given = pd.DataFrame({"a": [1.0, 2.0]})

    assert wb.trace(zeroed, given).result["a"].tolist() == [0, 0]
    assert given["a"].tolist() == [1, 2]
