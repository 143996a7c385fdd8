import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from pandas.testing import assert_frame_equal, assert_series_equal

from workbench.engine.expressions import Expression, ExpressionError, operators
from workbench.engine.expressions.vocabulary import (
    FUNCTIONS,
    METHODS,
    PROPERTIES,
    WINDOW_STATISTICS,
    WINDOWS,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # From `DataFrame.eval`.

FRAME = pd.DataFrame(
    {
        "price": [10.5, nan, -3.0, 40.0],
        "load": [1, 2, 3, 4],
        "flag": [0, 1, 1, 0],
        "peak": [True, False, True, False],
        "zone": ["PL", "DE-LU", None, "a&b|`c`@#"],
        "small": np.float32([1.1, 2.2, 3.3, 4.4]),
        "price_d-1": [1.0, 2.0, nan, 4.0],
        "wind speed": [5.0, 6.0, 7.0, 8.0],
        "lambda_1": [1, 1, 2, 2],
        "objects": [True, nan, False, True],
    },
    index=pd.date_range("2024-10-27", periods=4, freq="h", tz="Europe/Warsaw", name="time"),
)

ROW_WISE = [
    *("price + load * 2 - 1", "-load ** 2", "load / 2", "load // 2", "load % 3", "2 ** load"),
    *("+load", "load / 0", "small * 2.1", "peak * price", "lambda_1 * 2", " load  # hourly"),
    *("`price_d-1` - `wind speed`", "price < inf", "1e3 * load", "0 < price <= 40"),
    *("price > 0 & load < 3 | peak", "price > 0 and not peak or load == 2", "~peak & load > 2"),
    *("~(price > 0)", "not price > 0", "flag & flag", "flag | peak", "price != price"),
    *("load in [1, 3]", "load not in (1, 3)", "load == [1, 2]", "load != [1]"),
    *("zone == 'PL'", "zone != 'PL'", "'PL' in zone", 'zone in ["PL", "DE-LU"]', "zone < 'E'"),
    *("zone == 'a&b|`c`@#'", "zone + zone", "price in [-3, inf]", "load in []"),
    *(f"{name}(price / 50)" for name in FUNCTIONS if name != "arctan2"),
    *("arctan2(price, load)", "price.abs()", "(price - load).abs()", "price.clip(0, 20)"),
    *("price.clip(lower=-1)", "price.clip(upper=load + 1)", "price.round()", "small.round(1)"),
    *("price.fillna(0)", "price.fillna(load)", "price.isna() | load > 3", "price.notna()"),
    *("price.isnull()", "price.notnull()", "price.where(price > 0, -1)", "price.mask(peak)"),
    *("price.between(0, 40, inclusive='left')", "load.isin([1, 4])", "peak.astype('int')"),
    *("load.replace(1, 9)", "price.add(load, fill_value=0)", "price.sub(1)", "price.mul(load)"),
    *("price.div(2)", "zone.str.contains('L|b')", "zone.str.contains('pl', case=False)"),
    *("zone.str.contains('|', regex=False)", "zone.str.contains('P', na=True)"),
    *("zone.str.startswith('D')", "zone.str.endswith('L')", "zone.str.len()"),
    *("zone.str.lower().str.upper().str.strip()", "index.dt.hour"),
    *(f"time.dt.{name}" for name in ("year", "quarter", "month", "day", "minute", "second")),
    *("time.dt.day_of_week", "time.dt.day_of_year"),
]
ACROSS_ROWS = [
    "load in flag",
    *("price.shift()", "price.shift(-1)", "load.shift(1, fill_value=0)", "price.diff(2)"),
    *("load.pct_change()", "price.ffill(limit=1)", "price.bfill()", "price.interpolate()"),
    *("price.rank(pct=True)", "load.cumsum()", "load.cumprod()", "price.cummin()", "load.cummax()"),
    *(f"price - price.{name}()" for name in ("mean", "median", "min", "max", "sum", "count")),
    *("price / price.std(ddof=0)", "load * price.var()", "price > price.quantile(0.5)"),
    *("peak.any() and peak", "peak.all() or peak", "price.fillna(price.mean())"),
    *(f"load.rolling(2).{name}()" for name in WINDOW_STATISTICS if name != "quantile"),
    *("load.rolling(3).quantile(0.25)", "price.rolling('2h', closed='left').mean()"),
    *("price.rolling(3, min_periods=1, center=True).max()", "load.expanding().sum()"),
    "price.ewm(span=3).mean()",
]


def values(text, frame=FRAME):
    return Expression(text).evaluate(frame).tolist()


@pytest.mark.parametrize("text", ROW_WISE + ACROSS_ROWS)
def test_result_equals_dataframe_eval(text):
    frame = FRAME.copy()
    expression = Expression(text)

    result = expression.evaluate(frame)

    assert_series_equal(result, FRAME.eval(text), check_names=False, check_exact=True)
    assert expression.row_wise == (text in ROW_WISE)
    assert_frame_equal(frame, FRAME)


def _joined(parts, signs):
    return st.tuples(parts, st.sampled_from(signs), parts).map(" ".join)


NUMBERS = st.recursive(
    st.sampled_from(["price", "load", "`price_d-1`", "`wind speed`", "load * 2.5", "price ** 2"]),
    lambda inner: (
        _joined(inner, ["+", "-", "*", "/", "//", "%"])
        | st.builds(str.format, st.sampled_from(["({})", "-{}", "abs({})"]), inner)
    ),
    max_leaves=4,
)
CONDITIONS = st.recursive(
    _joined(NUMBERS, ["<", "<=", ">", ">=", "==", "!=", "< 3 <"]) | st.just("~peak"),
    lambda inner: (
        _joined(inner, ["&", "|", "and", "or"])
        | st.builds(str.format, st.sampled_from(["({})", "~({})", "not {}"]), inner)
    ),
    max_leaves=4,
)


@given(NUMBERS | CONDITIONS)
def test_precedence_is_that_of_dataframe_eval(text):
    assert_series_equal(Expression(text).evaluate(FRAME), FRAME.eval(text), check_names=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 + 3", [5, 5, 5, 5]),
        ("'x'", ["x"] * 4),
        ("load.mean().round()", [2, 2, 2, 2]),
        ("load\n  + 1", [2, 3, 4, 5]),
        ("not flag", [True, False, False, True]),
        ("~objects", [False, False, True, False]),
        ("objects & peak", [True, False, False, False]),
        ("2 in load", [False, True, False, False]),
        ("objects * load", [1, nan, 0, 4]),
        ("load.where(flag, 0)", [0, 2, 3, 0]),
        ("load.shift(2, freq='h')", [nan, nan, 1, 2]),
        ("time == '2024-10-27 01:00'", [False, True, False, False]),
        ("time >= '2024-10-27 02:00+01:00'", [False, False, False, True]),
        ("index in ['2024-10-27']", [True, False, False, False]),
        ("time - time.min() > '2h'", [False, False, False, True]),
        ("time.dt.dayofweek * time.dt.weekday + time.dt.dayofyear", [6 * 6 + 301] * 4),
        ("(zone + '!').str.len()", [3, 6, nan, 10]),
    ],
)
def test_hand_worked_results(text, expected):
    assert values(text) == pytest.approx(expected, nan_ok=True)


@given(st.text(max_size=12))
def test_any_column_name_can_be_backticked(name):
    frame = pd.DataFrame({name: [1, 2]})
    assert values(f"`{name.replace('`', '``')}` + 1", frame) == [2, 3]


def test_look_alike_letters_name_different_columns():
    micro, mu = "\u00b5g", "\u03bcg"
    assert values(f"{micro} - {mu}", pd.DataFrame({micro: [5], mu: [3]})) == [2]


def test_a_column_wins_over_the_index_and_infinity():
    assert values("index + inf", pd.DataFrame({"index": [7], "inf": [1]})) == [8]


def test_sums_of_decimals_stay_exact():
    assert values("a + a + a", pd.DataFrame({"a": [Decimal("0.1")]})) == [Decimal("0.3")]


def test_repeated_row_labels_are_no_obstacle():
    frame = pd.DataFrame({"a": [1, 2, 3]}, index=[0, 0, 1])
    assert values("a.where(a > 1, 0) + a.shift(fill_value=0) + index", frame) == [0, 3, 6]


def test_the_columns_read_are_listed_in_order():
    expression = Expression("`price_d-1`.clip(upper=load) + load * index.dt.hour")
    assert expression.names == ("price_d-1", "load", "index")
    assert expression.columns(FRAME.columns) == ["price_d-1", "load"]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("price.to_csv('x')", "`to_csv` is not a method"),
        ("price.rolling(2).apply(abs)", "`apply` is not a method"),
        ("price.pipe(abs)", "`pipe` is not a method"),
        ("open('x', 'w')", "`open` is not a function"),
        ("price.values", "not attributes"),
        ("price.__class__", "not attributes"),
        ("@limit", "variable"),
        ("price.fillna(0, inplace=True)", "takes `value=`"),
        ("price.fillna(0, value=1)", "takes `value=`"),
        ("price.clip(**load)", "takes `lower=`"),
        ("abs(price, load)", "1 unnamed"),
        ("price.shift(load)", "whole number"),
        ("price.shift([1, 2])", "whole number"),
        ("price.astype('S999999999')", "one of"),
        ("'a'.str.upper()", "on a column"),
        ("[x for x in price]", "Use columns"),
        ("(lambda: 1)", "Use columns"),
        ("f'{price}'", "Use columns"),
        ("(x := 1)", "Use columns"),
        ("df['price']", "by itself"),
        ("np.log(price)", "`log(...)` by itself"),
        ("round(price)", "`x.round()`"),
        ("price.men()", "Did you mean `mean`"),
        ("price.mean", "brackets"),
        ("index.hour", "`dt.hour`"),
        ("price.rolling(2)", "statistic"),
        ("price ^ 2", "**"),
        ("price > 1,5", "point"),
        ("price = 3", "`==`"),
        ("price is None", "isna"),
        ("1 if peak else 0", "where"),
        ("zone in [PL]", "quotes"),
        ("wind speed > 1", "backticks"),
        ("`price_d-1 + 1", "never closed"),
        ("1 / 0", "division by zero"),
        ("  ", "empty"),
    ],
)
def test_text_outside_the_grammar_is_refused_with_a_remedy(text, remedy):
    with pytest.raises(ExpressionError, match=re.escape(remedy)):
        Expression(text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("9**9**9", "2**1024"),
        ("(2**1000) * (2**1000)", "2**1024"),
        ("'x' * 10**10", "not on text"),
        ("'%999999999d' % 1", "not on text"),
        ("price.round(10**9)", "308"),
        ("1" * 5000, "cannot be read"),
        ("load + " * 2000 + "1", "10,000"),
        ("a+" * 201 + "a", "200"),
        ("a+" * 4900 + "a", "200"),
        ("-" * 9000 + "a", "200"),
        ("(" * 300 + "a" + ")" * 300, "200"),
    ],
    ids=lambda value: value[:20],
)
def test_text_past_a_limit_is_refused_when_read(text, reason):
    with pytest.raises(ExpressionError, match=re.escape(reason)):
        Expression(text)


def test_nesting_up_to_the_limit_works():
    assert values("+".join(["load"] * 201)) == [201, 402, 603, 804]
    assert values("abs(" * 199 + "load" + ")" * 199) == [1, 2, 3, 4]
    assert values("load" + ".abs()" * 99) == [1, 2, 3, 4]
    assert values("0 <= (" * 150 + "load" + ") <= 9" * 150) == [True] * 4


def test_python_integers_in_a_column_cannot_grow_without_bound():
    assert values("a ** 9999999999", pd.DataFrame({"a": [9]}, dtype=object)) == [np.inf]


def test_a_pattern_that_makes_backtracking_explode_is_answered():
    frame = pd.DataFrame({"a": ["a" * 200 + "!"]}, dtype=object)
    assert values("a.str.contains('(a+)+$')", frame) == [False]


def test_joined_text_has_a_limit(monkeypatch):
    monkeypatch.setattr(operators, "MAX_JOINED_CHARACTERS", 30)
    with pytest.raises(ExpressionError, match="limit of 30"):
        values("zone + zone")


@pytest.mark.parametrize(
    ("text", "kind", "remedy"),
    [
        ("prise * 2", NameError, "Did you mean 'price'?"),
        ("price_d-1 * 2", KeyError, "backticks: `price_d-1`"),
        ("price_d - 1", KeyError, "backticks: `price_d-1`"),
        ("price_d-2", KeyError, "`price_d-1` needs its backticks"),
        ("zone * 10**10", TypeError, "not on text"),
        ("zone.sum()", TypeError, "not on text"),
        ("zone > 1", TypeError, "a column of str and 1"),
        ("load and peak", TypeError, "Write a comparison"),
        ("load < [1, 2]", TypeError, "Use `in`"),
        ("load.str.len()", TypeError, "astype('str')"),
        ("time.rolling(2).mean()", TypeError, "cannot be worked out"),
        ("load.dt.hour", TypeError, "column of times"),
        ("zone.str.contains('(')", TypeError, "regex=False"),
        ("time > '03.02.2024'", TypeError, "year first"),
        ("time > '2024-10-27 02:30'", TypeError, "UTC offset"),
        ("`price_d-1`.astype('int')", TypeError, "`price_d-1`"),
    ],
)
def test_failure_on_a_frame_names_the_remedy(text, kind, remedy):
    with pytest.raises(ExpressionError, match=re.escape(remedy)) as caught:
        values(text)
    assert isinstance(caught.value, kind)


def test_the_manual_lists_the_whole_vocabulary():
    manual = (Path(__file__).parents[2] / "docs/reference/expressions.md").read_text("utf-8")
    names = [*FUNCTIONS, *METHODS, *PROPERTIES, *WINDOWS, *WINDOW_STATISTICS]
    assert [name for name in names if not re.search(rf"`{re.escape(name)}[`(]", manual)] == []


@pytest.mark.parametrize(
    ("day", "expected"), [("2024-03-31", [0, 1, np.nan, 2]), ("2024-10-27", [0, 1, 2, 4])]
)
def test_a_shift_by_days_keeps_the_clock_time_across_a_clock_change(day, expected):
    hours = pd.date_range(day, periods=30, freq="h", tz="Europe/Warsaw")

    result = Expression("x.shift(1, '1D')").evaluate(pd.DataFrame({"x": range(30)}, hours))

    np.testing.assert_array_equal(result[hours.day != hours.day[0]][:4], expected)
