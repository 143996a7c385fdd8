import traceback

import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from pydantic import TypeAdapter

from tests.peer import needs_peer
from tests.timeseries.transformers.feature_frames import (
    SEEDS,
    assert_same_as_peer,
    assert_same_error_as_peer,
    assert_shares_its_input,
    counting,
    generated_market,
)
from tests.timeseries.transformers.linked import columns_read
from workbench.timeseries.transformers.lambdas.transformer import LambdaTransformer

pytestmark = pytest.mark.filterwarnings("error")
HOURS = counting("2024-01-01", 3)


def test_entries_run_in_order_see_earlier_ones_and_may_overwrite():
    entries = {
        "lambda_1": "price + 1",
        "price": "lambda_1 * 2",
        "late": lambda df: df["price"][1:],
        "top": "lambda df: np.maximum(df.price, len(pd.Series([0] * 5)))",
    }
    result = LambdaTransformer(columns=entries).transform(HOURS)
    assert list(result) == ["price", "lambda_1", "late", "top"]
    assert_array_equal(result, [[2, 1, nan, 5], [4, 2, 4, 5], [6, 3, 6, 6]])


@pytest.mark.parametrize("whole_frame", [True, False])
def test_lambda_text_runs_only_when_the_step_does(tmp_path, whole_frame):
    mark = tmp_path / "ran"
    text = f"lambda df, _=open({str(mark)!r}, 'w').close(): df"
    step = LambdaTransformer(text) if whole_frame else LambdaTransformer(columns={"a": text})

    step.reach()
    assert step.holds_user_code
    assert not mark.exists()

    step.transform(HOURS)
    assert mark.exists()


def test_an_expression_cannot_write_a_file():
    with pytest.raises(ValueError, match=r"Column 'a'.*`to_csv` is not a method"):
        LambdaTransformer(columns={"a": "price.to_csv('x')"})


def test_a_traceback_shows_each_lambdas_own_line():
    errors = []
    for text in ("lambda df: df.first_mistake", "lambda df: (\n  df.second_mistake)"):
        with pytest.raises(AttributeError) as caught:
            LambdaTransformer(text).transform(HOURS)
        errors.append(caught.value)
    frames = [frame for error in errors for frame in traceback.extract_tb(error.__traceback__)]
    lines = [frame.line for frame in frames if frame.filename.startswith("<lambda text")]
    assert lines == ["lambda df: df.first_mistake", "df.second_mistake)"]


def test_a_lag_name_without_backticks_names_the_entry_and_the_remedy():
    frame = HOURS.assign(**{"price_d-1": 1})
    with pytest.raises(NameError, match=r"column 'change'.*backticks: `price_d-1`"):
        LambdaTransformer(columns={"change": "price - price_d-1"}).transform(frame)


@pytest.mark.parametrize(
    "elsewhere", [lambda df: pd.Series([1, 2, 3]), lambda df: df["price"].tz_localize(None)]
)
def test_a_result_on_another_kind_of_index_is_refused(elsewhere):
    with pytest.raises(ValueError, match=r"LambdaTransformer, column 'a' is empty.*another index"):
        LambdaTransformer(columns={"a": elsewhere}).transform(HOURS)


def test_a_shift_past_the_range_is_empty_and_warns():
    step = LambdaTransformer(columns={"a": lambda df: df["price"].shift(freq="400D")})
    with pytest.warns(UserWarning, match="column 'a' is empty"):
        result = step.transform(HOURS)
    assert result["a"].isna().all()


def test_a_result_that_is_simply_empty_does_not_warn():
    result = LambdaTransformer(columns={"a": lambda df: df["price"] * nan}).transform(HOURS)
    assert result["a"].isna().all()


def test_dropping_rows_is_refused_with_the_counts():
    with pytest.raises(ValueError, match="rows from 3 to 2"):
        LambdaTransformer(lambda df: df.dropna()).transform(HOURS.replace(1, nan))


def _edit_in_place(df):
    df.iloc[0, 0] = 9
    df.loc[df["price"] == 1, "price"] = 9
    df["price"] *= 2
    df.clip(upper=1, inplace=True)
    df["extra"] = 1
    df.index.name = df.columns.name = "edited"
    df.attrs["edited"] = True
    del df["price"]
    return df


@pytest.mark.parametrize("settings", [{"func": _edit_in_place}, {"columns": {"a": _edit_in_place}}])
def test_a_function_that_edits_its_argument_leaves_the_callers_frame(settings):
    frame = counting("2024-01-01", 3)
    LambdaTransformer(**settings).transform(frame)
    assert_frame_equal(frame, HOURS)
    assert frame.attrs == {}


def test_only_expressions_are_free_of_user_code():
    class Subclass(LambdaTransformer):
        pass

    assert not LambdaTransformer(columns={"a": "price", "b": "lambda_1"}).holds_user_code
    assert LambdaTransformer(columns={"a": "price", "b": len}).holds_user_code
    assert LambdaTransformer(abs).holds_user_code
    assert Subclass(columns={"a": "price"}).holds_user_code


def test_origins_lead_through_earlier_entries_to_input_columns():
    entries = {"net": "load - wind", "load": "net / price", "hour": "index.dt.hour"}
    assert columns_read(LambdaTransformer(columns=entries), HOURS.assign(load=3, wind=1)) == {
        "price": ["price"],
        "load": ["load", "price", "wind"],
        "wind": ["wind"],
        "net": ["load", "wind"],
        "hour": [],
    }


def test_the_schema_offers_text_only():
    fields = TypeAdapter(LambdaTransformer).json_schema()["properties"]
    assert fields["func"]["anyOf"] == [{"type": "string"}, {"type": "null"}]
    assert fields["columns"]["anyOf"][0]["additionalProperties"] == {"type": "string"}


def test_the_callers_dict_is_copied():
    entries = {"a": "price"}
    step = LambdaTransformer(columns=entries)
    entries["b"] = "price"
    assert list(step.transform(HOURS)) == ["price", "a"]


def test_input_columns_are_shared_not_copied():
    assert_shares_its_input(LambdaTransformer(columns={"a": "price"}), HOURS)


def test_many_entries_do_not_fragment_the_frame():
    entries = {f"c{number}": f"price + {number}" for number in range(150)}
    result = LambdaTransformer(columns=entries).transform(HOURS)
    assert list(result) == ["price", *entries]
    assert result.iloc[0].tolist() == [0, *range(150)]


@needs_peer
@pytest.mark.parametrize("seed", SEEDS[::4])
def test_equals_the_peer_on_generated_data(seed):
    frame, _ = generated_market(seed)
    entries = {
        "net-1": "price * load / 1000 - small",
        "price": "price.clip(0, 100).fillna(price.mean())",
        "smooth": "`net-1`.rolling(4, min_periods=1).mean().shift(1)",
        "high": "price > 90 & zone == 'PL' | ~peak and count in [1, 2]",
        "hour": "index.dt.hour",
        "one": "1",
        "word": "'x'",
        "root": "lambda df: np.sqrt(df['load'])",
        "some": lambda df: df["load"][df["peak"]],
        "by_position": lambda df: list(range(len(df))),
    }
    assert_same_as_peer(LambdaTransformer, frame, columns=entries)
    numbers = frame[["price", "load", "hourly"]]
    for func in ("lambda df: df.clip(0, 99).round(1)", lambda df: df.dropna(axis=1)):
        assert_same_as_peer(LambdaTransformer, numbers, func)
    assert_same_as_peer(LambdaTransformer, numbers.fillna(0), lambda df: df.dropna())


@needs_peer
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"func": abs, "columns": {"a": "price"}},
        *({"func": func} for func in (1, "price + 1", "lambda df: (", "lambda df: df, 2")),
        *({"func": f"lambda df: {body}"} for body in ("None", "df.price", "df[::-1]", "df[1:]")),
        {"func": lambda df: df.tz_convert("UTC")},
        {"func": lambda df: df.shift().dropna()},
        *({"columns": columns} for columns in ({}, ["price"], "price")),
        *({"columns": {"a": code}} for code in (3, "", "prise", "price + 'x'", "lambda df: [1]")),
    ],
)
def test_errors_are_of_the_peers_type(settings):
    assert_same_error_as_peer(LambdaTransformer, HOURS, **settings)


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
@pytest.mark.parametrize("code", ["c1 - c3", lambda df: df["c1"] - df["c3"]])
def test_a_frame_in_many_pieces_gains_a_column_without_a_warning(code):
    frame = pd.concat([pd.DataFrame({f"c{n}": [float(n)]}) for n in range(120)], axis=1)
    frame.attrs = {"unit": "MW"}

    result = LambdaTransformer(columns={"x": code}).transform(frame)

    assert (result["x"].tolist(), result.attrs) == ([-2], {"unit": "MW"})
