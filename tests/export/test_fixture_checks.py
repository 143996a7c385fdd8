import pickle
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

import workbench as wb
import workbench.timeseries as ts
from tests.export.plans import HOURS, PRICES, chain, contents, mismatch
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.plan import Display, Plan, Step
from workbench.engine.plan.captions import Argument
from workbench.export.fixtures import Cell
from workbench.timeseries.scope import current_scope


def unchanged(value):
    return value


def save(plan, folder):
    return wb.fixture(wb.trace(plan), folder)


def replay(folder, before, after):
    """Save a step that gives `before`, and return a plan in which it gives `after`."""
    save(chain(step=lambda _: before), folder)
    return chain(step=lambda _: after)


def test_the_summary_holds_no_path_or_time(tmp_path):
    saved = save(chain(step=unchanged), tmp_path)

    checked = wb.check_fixture(chain(step=unchanged), tmp_path)

    assert str(saved) == "Saved a fixture of pipeline: 2 steps, ending in 4 rows × 2 columns."
    assert repr(checked) == "Same as the fixture. pipeline: 2 steps, ending in 4 rows × 2 columns."


def test_a_mismatch_names_the_first_step_its_cells_and_how_to_accept(tmp_path):
    save(chain(keep=unchanged, clip=lambda df: df.clip(upper=30), last=unchanged), tmp_path)

    error = mismatch(
        chain(keep=unchanged, clip=lambda df: df.clip(0, 25), last=unchanged), tmp_path
    )

    assert isinstance(error, AssertionError)
    assert error.step == "clip"
    assert error.cells == [Cell(HOURS[2], "price", 30, 25), Cell(HOURS[3], "price", 30, 25)]
    assert str(pickle.loads(pickle.dumps(error))).splitlines() == [
        "Step 'clip' differs from the fixture.",
        "  2 cells differ:",
        "    row 2024-10-27 02:00:00+02:00, column 'price': expected 30.0, got 25.0",
        "    row 2024-10-27 02:00:00+01:00, column 'price': expected 30.0, got 25.0",
        "Also different: 'last'.",
        "If the change is intended, accept it with "
        "`wb.check_fixture(pipeline, folder, update=True)`.",
    ]


def test_only_the_earliest_few_cells_are_listed(tmp_path):
    error = mismatch(replay(tmp_path, PRICES, PRICES * 2), tmp_path)

    assert [cell.row for cell in error.cells] == list(HOURS[[0, 0, 1, 1, 2]])
    assert "8 cells differ" in str(error)
    assert "and 3 more" in str(error)


@pytest.mark.parametrize(
    ("after", "said"),
    [
        (PRICES.assign(wind=1), "1 column added: 'wind'"),
        (PRICES[["price"]], "1 column removed: 'load'"),
        (PRICES[["load", "price"]], "columns are in another order: load comes where price did"),
        (PRICES.astype({"load": float}), "'load' was int64, and is now float64"),
        (PRICES.astype({"load": "Int64"}), "'load' was int64, and is now Int64"),
        (PRICES.astype({"load": str}), "expected 1, got '1'"),
        (PRICES.tz_convert("Europe/Berlin"), "is now datetime64[us, Europe/Berlin]"),
        (PRICES.tz_localize(None), "is now datetime64[us]"),
        (PRICES.set_axis(HOURS.as_unit("s")), "is now datetime64[s, Europe/Warsaw]"),
        (PRICES.iloc[:3], "1 row removed: first 2024-10-27 02:00:00+01:00"),
        (PRICES.iloc[:0], "4 rows removed"),
        (PRICES.iloc[[0, 1, 1, 2, 3]], "1 row added: first 2024-10-27 01:00:00+02:00"),
        (PRICES.iloc[::-1], "rows are in another order"),
        (PRICES.reset_index(drop=True), "4 rows added"),
        (PRICES.set_index("load", append=True), "4 rows removed"),
        (PRICES.rename_axis("time"), "named [None], and are now ['time']"),
        (PRICES.replace(20.0, np.nan), "expected 20.0, got nan"),
        (PRICES["price"], "gave a DataFrame, and now gives a Series"),
        (None, "gave a DataFrame, and now gives a NoneType"),
        (object(), "gave an object, which a fixture cannot store"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_change_to_a_frame_is_caught(tmp_path, after, said):
    assert said in str(mismatch(replay(tmp_path, PRICES, after), tmp_path))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([1], [True]),
        ([1], [1.0]),
        ([Decimal("1.0")], [Decimal("1.00")]),
        ([None], [np.nan]),
        ([pd.NaT], [None]),
        ([{"a": [1, 2]}], [{"a": [1, 3]}]),
        ([np.array([1, 2])], [np.array([1, 3])]),
        ([HOURS[0]], [HOURS[0].tz_convert("UTC")]),
        ([HOURS[2].to_pydatetime()], [HOURS[3].to_pydatetime()]),
        (pd.Categorical(["a"], ["a", "b"]), pd.Categorical(["a"], ["b", "a"])),
        (pd.Categorical(["a"]), pd.Categorical(["a"], ordered=True)),
        (pd.Categorical(["a", "b"]), pd.Categorical(["b", "a"])),
        (pd.array([1, None]), pd.array([1, 0])),
        (pd.array([1.5, None]), pd.array([1.5, 0])),
        (pd.array([2**62]), pd.array([2**62 + 1])),
    ],
    ids=str,
)
def test_values_that_only_look_alike_differ(tmp_path, before, after):
    dtype = object if isinstance(before, list) else None
    frames = [pd.DataFrame({"x": pd.Series(cells, dtype=dtype)}) for cells in (before, after)]

    assert mismatch(replay(tmp_path, *frames), tmp_path).step == "step"


@pytest.mark.parametrize("name", [1.0, True, "1"])
def test_a_column_name_of_another_type_is_another_column(tmp_path, name):
    plan = replay(tmp_path, pd.DataFrame({1: [0]}), pd.DataFrame({name: [0]}))

    assert f"1 column added: {name!r}." in str(mismatch(plan, tmp_path))


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "double[pyarrow]", "object"])
def test_another_machines_last_digits_pass(tmp_path, dtype):
    values = np.array([0.1, 1e-20, 12345.678, -3e30, 100, np.inf], "f4" if "32" in dtype else "f8")
    nudged = values + 4 * np.spacing(np.where(np.isfinite(values), values, 0))
    frames = [pd.DataFrame({"x": column}, dtype=dtype) for column in (values, nudged)]
    assert not frames[0].equals(frames[1])

    assert wb.check_fixture(replay(tmp_path, *frames), tmp_path).changed == ()


def test_rounding_left_by_a_subtraction_passes(tmp_path):
    frames = [pd.DataFrame({"x": [1.0, zero, -1.0]}) for zero in (0.0, np.sin(np.pi))]

    assert wb.check_fixture(replay(tmp_path, *frames), tmp_path).changed == ()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([100.5], [100.5 * (1 + 2e-12)]),
        ([1e-20], [2e-20]),
        ([0.0], [1e-300]),
        ([0.0, 1.0], [1e-12, 1.0]),
        ([0.5, 0.7, 1e15], [0.5 + 1e-9, 0.7, 1e15]),
        ([1_700_000_000_000.0], [1_700_000_000_001.0]),
        ([np.inf], [1e308]),
        ([np.inf], [-np.inf]),
        (np.float32([100.5]), np.float32([100.5003])),
    ],
    ids=str,
)
def test_anything_beyond_the_last_digits_fails(tmp_path, before, after):
    frames = [pd.DataFrame({"x": column}) for column in (before, after)]

    assert [cell.row for cell in mismatch(replay(tmp_path, *frames), tmp_path).cells] == [0]


@pytest.mark.parametrize(
    ("names", "step", "said"),
    [
        ("abxc", "x", "It is new."),
        ("ac", "b", "It was removed."),
        ("ab", "c", "It was removed."),
        ("acb", "c", "another order: it comes where 'b' did."),
    ],
)
def test_a_change_to_the_steps_is_caught_although_the_data_is_the_same(tmp_path, names, step, said):
    save(chain(**dict.fromkeys("abc", unchanged)), tmp_path)
    edited = chain(**dict.fromkeys(names, unchanged))

    error = mismatch(edited, tmp_path)
    wb.check_fixture(edited, tmp_path, update=True)

    assert error.step == step
    assert said in str(error)
    assert wb.check_fixture(edited, tmp_path).steps == ("fetch", *names)


def test_update_accepts_a_change_and_keeps_the_earlier_steps_files(tmp_path):
    save(chain(step=lambda df: df + 1), tmp_path)
    before = contents(tmp_path)

    summary = wb.check_fixture(chain(step=lambda df: df + 2), tmp_path, update=True)

    assert summary.changed == ("step",)
    assert len(before.keys() - contents(tmp_path).keys()) == 1
    assert wb.check_fixture(chain(step=lambda df: df + 2), tmp_path).changed == ()
    assert mismatch(chain(step=lambda df: df + 1), tmp_path).step == "step"


@pytest.mark.parametrize("update", [False, True])
def test_a_failing_run_is_never_accepted(tmp_path, update):
    save(chain(a=unchanged, b=unchanged), tmp_path)
    before = contents(tmp_path)

    error = mismatch(chain(a=lambda df: df["wind"], b=unchanged), tmp_path, update=update)

    assert "It failed. KeyError: 'wind'" in str(error)
    assert "update=True" not in str(error)
    assert isinstance(error.__cause__, KeyError)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("add", "said"),
    [
        (ValidationResult.add_error, "Its verdict was valid, and is now invalid."),
        (ValidationResult.add_warning, "It had 0 findings, and now has 1."),
    ],
)
def test_a_changed_verdict_is_caught(tmp_path, add, said):
    def checked(result):
        return Plan([*chain().steps, Step("range", "check", lambda df: result, ("fetch",))])

    save(checked(ValidationResult()), tmp_path)
    add(result := ValidationResult(), "too high", column="price", start=HOURS[1])

    error = mismatch(checked(result), tmp_path)

    assert said in str(error)
    assert "too high" in str(error)


def test_branches_replay_without_fetching(tmp_path):
    def branched(fetch, factor=2, joined=("left", "right")):
        return Plan(
            [
                Step("prices", "source", fetch),
                Step("rate", "asset", lambda: len(fetch())),
                Step("left", "transform", lambda df: df[["price"]], ("prices",)),
                Step("right", "asset", lambda df, n: df[["load"]] * n * factor, ("prices", "rate")),
                Step("both", "join", lambda *parts: pd.concat(parts, axis=1), joined),
            ]
        )

    def offline():
        raise ConnectionError

    save(branched(lambda: PRICES), tmp_path)

    assert len(wb.check_fixture(branched(offline), tmp_path).steps) == 5
    assert [c.step for c in mismatch(branched(offline, 3), tmp_path).changes] == ["right", "both"]
    rewired = mismatch(branched(offline, joined=("right", "left")), tmp_path)
    assert "It read 'left', 'right', and now reads 'right', 'left'." in str(rewired)


def test_a_lazy_source_of_dicts_replays_as_an_iterator(tmp_path):
    def records(width):
        def transform(rows):
            next(rows)
            return ({**row, "cik": str(row["cik"]).zfill(width)} for row in rows)

        return transform

    rows = [
        {"cik": n, "at": datetime(2024, 1, 1, tzinfo=UTC), "fee": Decimal(n)} for n in (0, 5, 123)
    ]
    save(chain(iter(rows), records=records(3)), tmp_path)

    assert wb.check_fixture(chain(None, records=records(3)), tmp_path).changed == ()
    assert mismatch(chain(None, records=records(2)), tmp_path).cells == [
        Cell(0, "cik", "005", "05")
    ]
    assert "gave 2 items, now 3" in str(mismatch(chain(None, records=unchanged), tmp_path))


def test_models_and_dataclasses_compare_by_field(tmp_path):
    @dataclass
    class Address:
        city: str

    class Company(BaseModel):
        cik: int
        address: Address

    before, after = ([Company(cik=1, address=Address(city))] for city in ("Kiel", "Köln"))

    assert mismatch(replay(tmp_path, before, after), tmp_path).cells == [
        Cell(0, "address", {"city": "Kiel"}, {"city": "Köln"})
    ]


def test_an_opaque_value_is_compared_through_its_frame(tmp_path):
    def shown_as(frame):
        step = Step(
            "table", "transform", lambda _: object(), ("fetch",), display=Display(lambda _: frame)
        )
        return Plan([*chain().steps, step])

    save(shown_as(PRICES), tmp_path)

    assert mismatch(shown_as(PRICES.replace(4, 5)), tmp_path).cells == [
        Cell(HOURS[3], "load", 4, 5)
    ]


def test_a_relative_range_keeps_its_meaning_on_a_later_day(tmp_path, monkeypatch):
    class Length(ts.Transformer):
        def transform(self, df):
            return df.assign(until=current_scope().end)

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + pd.Timedelta(days=40)

    pipeline = ts.DataPipeline([ts.CalendarSource("PL")], [Length()], timezone="Europe/Warsaw")
    wb.fixture(wb.trace(pipeline, start="today_d-7", end="today"), tmp_path)
    then = pipeline.resolve_range("today_d-7", "today")
    monkeypatch.setattr("workbench.timeseries.time.dates.datetime", Later)
    assert pipeline.resolve_range("today_d-7", "today") != then

    assert wb.check_fixture(pipeline, tmp_path).changed == ()


def test_a_ready_made_plan_with_other_arguments_is_caught(tmp_path):
    ten, all_rows = (
        replace(chain(), arguments=[Argument("limit", "integer", n)]) for n in (10, None)
    )
    save(ten, tmp_path)

    assert "arguments changed: 'limit'" in str(mismatch(all_rows, tmp_path))
