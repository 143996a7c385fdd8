import json
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, fields
from datetime import date
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dateutil import tz

import workbench as wb
from tests.engine.saved import forms, telling
from tests.export.plans import chain
from tests.faults.test_views_of_odd_code import replies_at
from tests.frames import JANUARY, hours, pipeline_of
from tests.widgets.asking import as_sent, ask
from workbench.engine.links import Link, Rows, Sentence
from workbench.engine.outcomes.failure import RecordedError
from workbench.engine.plan import Display, Plan, Step
from workbench.engine.plan.captions import Overview
from workbench.engine.trace.file.values import SavedText
from workbench.export.fixtures import FixtureError
from workbench.io.secrets import register_secret
from workbench.timeseries import LagTransformer

SECRET = "made-up-s3cret"


def again(trace, **options):
    trace.save("run.trace")
    return wb.load("run.trace", **options)


def frame_again(frame):
    return again(wb.trace(chain(frame))).result


def unpacked(path="run.trace"):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    tables = (pq.read_table(BytesIO(held)) for name, held in members.items() if "columns" in name)
    return members["trace.json"].decode(), [c.to_pylist() for t in tables for c in t.columns]


def test_each_form_is_the_same_in_a_process_without_its_code():
    live = {name: make() for name, make in forms.FORMS.items()}
    for name, trace in live.items():
        trace.save(name)
    for path in Path().glob("*.csv"):
        path.unlink()

    program = Path(telling.__file__).read_text("utf-8")
    done = subprocess.run([sys.executable, "-c", program, *live], capture_output=True, text=True)

    assert done.stderr == ""
    loaded = json.loads(done.stdout)
    for name, trace in live.items():
        expected = telling.told(trace)
        assert list(loaded[name]) == list(expected)
        for fact, value in expected.items():
            assert loaded[name][fact] == value, (name, fact)
        assert trace.ok == (name != "failed")
        assert "SavedText" not in unpacked(name)[0]
    assert "'next' reads" in loaded["series"]["look-ahead"]
    assert live["records"]["transform"].report.row_errors
    assert live["code"].findings


def test_the_sample_of_format_1_opens():
    t = wb.load(Path(__file__).parent / "generated-format-1.trace")

    assert t.result["times 3"].to_dict() == {"e": 15, "n": 7.5, "s": 15}
    assert [origin.line for origin in t.explain("times 3", "s").origins] == [5, 7]
    assert t.follow("orders", 1).reason == "no customer 912 in customers"
    assert (t["merge"].join.repeated, t.findings[0].rows.tolist()) == (2, [1, 2])
    assert t["priced / dropna"].code in t.files[t["priced / dropna"].file]


def test_an_error_keeps_its_type_and_lines():
    t = again(forms.FORMS["failed"]())

    error = t["refuse"].error
    assert isinstance(error, RecordedError)
    assert str(error) == "OwnError: 2 are too few"
    assert error.failure.lines[-1].code == 'raise OwnError(f"{len(orders)} are too few")'
    assert (t.ok, t.pipeline, t["refuse"].inspected.shape) == (False, None, (2, 2))


def test_no_field_of_a_link_or_a_trace_is_forgotten():
    rows = Rows(2, *np.array([[1, 0], [0, 1], [1, 2], [0, 1]]), Rows.take([3, 2]))
    says = Sentence("{a}", "empty", {"a": np.array(["x", "y"]), "b": hours().index[:2], "c": "c"})
    link = Link(0, {0: range(2)}, rows, "possible", False, True, says, says, *[True] * 3, "fault")
    step = Step("head", "transform", lambda df: df.head(2), ("fetch",), links=lambda _: [link])

    t = again(wb.trace(Plan([*chain().steps, step])))

    for part in (link, rows, says):
        assert all(getattr(part, each.name) is not each.default for each in fields(part))
    assert telling.plain(list(t["head"].links)) == telling.plain([link])
    saved = {"overview", "steps", "result_step", "files", "cancelled", "unfinished"}
    derived = {"budget", "parent", "_by_name", "_repeats", "pipeline", "arguments"}
    assert set(vars(wb.Trace(Overview()))) == saved | derived


def test_a_table_of_any_types_and_labels_comes_back():
    times = pd.date_range("2024-10-27", periods=3, freq="h", tz="Europe/Warsaw", unit="s")
    columns = [
        times,
        pd.array([2**62, None, 1], "Int64"),
        pd.Categorical(["b", None, "a"], ["c", "b", "a"], ordered=True),
        pd.array(["é", None, ""], "str"),
        pd.array(["\ud800", None, ""], "string[python]"),
        pd.Series(["a", None, "b"], dtype=object).array,
        pd.Series([{"a": [1, (2,)]}, Decimal("1.10"), date(2024, 1, 1)]).array,
        pd.period_range("2024-01", periods=3, freq="M"),
        pd.interval_range(0, 3),
        pd.array([[1], None, []], pd.ArrowDtype(pa.list_(pa.int8()))),
        pd.arrays.SparseArray([0, 0, 1.5], fill_value=0),
        np.array([1j, 2, np.nan]),
        np.array([-0.0, np.inf, 1], "float16"),
    ]
    frame = pd.concat([pd.Series(each, dtype=each.dtype) for each in columns], axis=1)
    frame.columns = ["a", "a", 1, 1.5, None, ("x", 1), times[0], *"bcdefg"]
    frame.index = pd.MultiIndex.from_arrays([times, ["x", "x", None]], names=["time", 0])

    pd.testing.assert_frame_equal(frame_again(frame), frame, check_exact=True)
    for empty in (frame.iloc[:0], frame.iloc[:, :0], pd.DataFrame()):
        pd.testing.assert_frame_equal(frame_again(empty), empty)


@dataclass
class Login:
    user: str
    password: str


def test_a_cell_that_is_not_plain_data_comes_back_as_its_text_and_says_so():
    loop = []
    loop += [loop, loop]
    zoned = pd.date_range("2024-07-01", periods=3, tz=tz.gettz("Europe/Warsaw"))
    frame = pd.DataFrame({"cell": [Login("me", "hunter2"), Counter("aab"), loop]}, zoned)

    result = frame_again(frame)

    login, counts, held = result["cell"]
    assert repr(login) == "Login(user='me', password='***') (Login, saved as text)"
    assert counts == {"a": 2, "b": 1}
    assert [type(item) for item in held] == [SavedText, SavedText]
    assert list(map(str, result.index)) == list(map(str, zoned))


def leaky(table, password):
    table = table.assign(more="made-up-s3cret")
    print(table.columns[0])
    return table.merge(table, on=f"no {SECRET} at https://me:hunter22@example.org")


def test_no_secret_reaches_the_file():
    cells = [f"a {SECRET}", f"a {SECRET}-2"]
    table = pd.DataFrame(
        {
            SECRET: cells,
            "objects": pd.Series(cells, dtype=object),
            "nested": [{SECRET: [SECRET.encode()]}, np.array([SECRET])],
            "category": pd.Categorical(cells),
            "arrow": pd.array([cells, None], pd.ArrowDtype(pa.list_(pa.string()))),
        }
    ).set_axis(pd.MultiIndex.from_arrays([cells, [1, 2]], names=[SECRET, None]))
    table.attrs["note"] = SECRET
    t = wb.trace(leaky, table, "by-its-name")
    register_secret(SECRET)
    register_secret(f"{SECRET}-2")

    loaded = again(t)

    described, columns = unpacked()
    stored = described + repr(columns) + repr(telling.plain(loaded["table"].frame))
    stored += repr(telling.plain(loaded.overview.call.value)) + repr(loaded.files)
    assert not [text for text in (SECRET, "by-its-name", "me:" + "hunter22") if text in stored]
    assert loaded["table"].frame["category"].tolist() == ["a ***", "a ***"]
    assert t["table"].frame["category"].tolist() == cells


def test_a_shared_column_is_stored_once_read_on_demand_and_shared_again():
    lags = [LagTransformer("price", hours) for hours in (1, 2)]

    t = again(wb.trace(pipeline_of(*lags), **JANUARY))

    assert unpacked()[1].count(hours()["load"].tolist()) == 1
    assert [step.shape for step in t] == [(72, 2), (72, 2), (72, 3), (72, 4)]
    assert not any(step.snapshot.in_memory for step in t)
    result = t.result
    assert np.shares_memory(result["load"].to_numpy(), t["Join"].frame["load"].to_numpy())
    result.iloc[0] = -1
    assert t["Join"].frame["load"].iloc[0] == 1000


def test_a_loaded_trace_keeps_to_its_budget():
    plan = chain(**{name: lambda df: df + 1 for name in "abcd"})
    t = again(wb.trace(plan), memory_budget=0)

    assert [step.frame["load"].iloc[0] for step in t] == [1, 2, 3, 4, 5]
    assert [step.snapshot.in_memory for step in t] == [False, False, False, True, True]
    assert t.budget.folder.path is None


def test_a_hook_that_fails_does_so_in_the_loaded_trace_too():
    step = Step("a", "source", hours, display=Display(details=lambda: 1 / 0))

    t = again(wb.trace(Plan([step])))

    with pytest.raises(RecordedError, match="ZeroDivisionError"):
        _ = t["a"].details


def test_an_inner_trace_and_a_loaded_one_can_be_saved():
    inner = forms.code()["priced"].report.inner_trace

    t = again(again(inner))

    assert [step.name for step in t] == ["dropna"]
    assert t["dropna"].diff.rows_removed == 1


def test_a_loaded_trace_gives_the_live_ones_fixture():
    for name, pipeline in {"series": forms.prices(), "code": forms.totals}.items():
        wb.fixture(again(forms.FORMS[name]()), name)
        assert wb.check_fixture(pipeline, name).changed == ()


def test_a_loaded_trace_with_a_masked_cell_gives_no_fixture():
    register_secret(SECRET)
    t = again(wb.trace(chain(pd.DataFrame({"a": [SECRET]}))))

    with pytest.raises(FixtureError, match="holds only a part of what 'fetch' gave"):
        wb.fixture(t, "f")


@pytest.mark.parametrize("form", ["code", "records", "failed"])
def test_a_view_of_a_loaded_trace_answers_as_one_of_the_live_trace(form):
    def answers(trace):
        view = wb.show(trace)
        steps = [step["name"] for step in as_sent(view._state)["steps"]]
        anchor = {"query": {"step": steps[0]}, "row": 0}
        return [list(replies_at(view, step, anchor)) for step in steps], ask(view, "log.entries")

    live = forms.FORMS[form]()

    assert answers(again(live)) == answers(live)
