"""Every function and method that an expression may call, with the arguments that it may pass."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.expressions.errors import OperandError
from workbench.engine.expressions.operators import comparable, condition, is_in, is_text, numeric


@dataclass(frozen=True)
class Setting:
    """An argument that must be written out as a constant."""

    wanted: str
    accepts: Callable[[Any], object]


@dataclass(frozen=True)
class Method:
    apply: Callable[..., Any]
    """Takes the column, then the arguments by name."""
    parameters: Mapping[str, Setting | None]
    """In pandas' order. `None` takes a column or a constant."""
    row_wise: bool
    positional: int | None
    """How many may be given by position, where pandas' next one is not offered here."""


def _one_of(*choices: str) -> Setting:
    return Setting(f"one of {', '.join(map(repr, choices))}", lambda value: value in choices)


def _is_duration(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\d{0,9}(D|h|min|s)", value))


_WHOLE = Setting("a whole number", lambda value: type(value) is int)
_NUMBER = Setting("a number", lambda value: type(value) in (int, float))
_FLAG = Setting("True or False", lambda value: type(value) is bool)
_TEXT = Setting("text in quotes", lambda value: type(value) is str)
_ONE_VALUE = Setting("one value", lambda value: type(value) is not tuple)
_LIST = Setting("a list", lambda value: type(value) is tuple)
_DIGITS = Setting("a whole number from -308 to 308", lambda value: value in range(-308, 309))
_DURATION = Setting("a duration such as '24h'", _is_duration)
_WINDOW = Setting(
    "a number of rows or a duration such as '24h'",
    lambda value: type(value) is int or _is_duration(value),
)
_SIDES = _one_of("both", "neither", "left", "right")
_TYPES = _one_of(
    *("bool", "boolean", "str", "float", "float32", "float64"),
    *("int", "int8", "int16", "int32", "int64", "Int64"),
)


def _method(
    apply: Callable[..., Any],
    row_wise: bool = True,
    positional: int | None = None,
    /,
    **parameters: Setting | None,
) -> Method:
    return Method(apply, parameters, row_wise, positional)


def _own(name: str) -> Callable[..., Any]:
    return lambda column, **arguments: getattr(column, name)(**arguments)


def _on_numbers(name: str) -> Callable[..., Any]:
    def apply(column: pd.Series, **arguments: Any) -> Any:
        if "other" in arguments:
            arguments["other"] = numeric(arguments["other"])
        return getattr(numeric(column), name)(**arguments)

    return apply


def _on_text(name: str) -> Callable[..., Any]:
    return lambda column, **arguments: getattr(_text(column).str, name)(**arguments)


def _on_times(name: str) -> Callable[..., Any]:
    def apply(column: pd.Series) -> pd.Series:
        if column.dtype.kind != "M":
            raise OperandError(f"`.dt` needs a column of times, not {column.dtype}. Name one.")
        return getattr(column.dt, name)

    return apply


def _choosing(name: str) -> Callable[..., Any]:
    return lambda column, cond, **other: getattr(column, name)(
        pd.Series(condition(cond), index=column.index), **other
    )


def _text(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype) or column.isna().all():
        return column.astype("str")
    if not is_text(column):
        raise OperandError(
            f"`.str` needs a column of text, not {column.dtype}. Put `.astype('str')` before it."
        )
    return column


def _between(column: pd.Series, left: Any, right: Any, inclusive: Any = "both") -> pd.Series:
    return column.between(comparable(column, left), comparable(column, right), inclusive)


def _shift(column: pd.Series, **arguments: Any) -> pd.Series:
    zone = getattr(column.index, "tz", None)
    if zone is None or not arguments.get("freq", "").endswith("D"):
        return column.shift(**arguments).reindex(column.index)
    # pandas fails where days move a row onto a skipped time, or both passes onto one time.
    wall = column.index.tz_localize(None).shift(-arguments.get("periods", 1), arguments["freq"])
    earlier = wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="NaT")
    return column.reindex(earlier).set_axis(column.index)


def _contains(
    column: pd.Series, pat: str, case: bool = True, na: bool = False, regex: bool = True
) -> pd.Series:
    # Arrow matches in linear time. pandas may use Python's `re`, which some patterns hang.
    import pyarrow as pa
    import pyarrow.compute as pc

    search = pc.match_substring_regex if regex else pc.match_substring
    text = pa.array(_text(column), type=pa.large_string(), from_pandas=True)
    try:
        found = search(text, pat, ignore_case=not case)
    except pa.ArrowInvalid as error:
        raise OperandError(
            f"{error}. To look for these very characters, add `regex=False`."
        ) from None
    return pd.Series(found.fill_null(na).to_numpy(zero_copy_only=False), index=column.index)


FUNCTIONS: dict[str, np.ufunc] = {
    name: getattr(np, name)
    for name in (
        *("abs", "ceil", "floor", "sqrt", "exp", "expm1", "log", "log10", "log1p"),
        *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
        *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    )
}

_TIME_PARTS = {
    **{name: name for name in ("year", "quarter", "month", "day", "hour", "minute", "second")},
    **dict.fromkeys(("day_of_week", "dayofweek", "weekday"), "day_of_week"),
    **dict.fromkeys(("day_of_year", "dayofyear"), "day_of_year"),
}
PROPERTIES = {f"dt.{name}": _method(_on_times(part)) for name, part in _TIME_PARTS.items()}

METHODS: dict[str, Method] = {
    "abs": _method(_on_numbers("abs")),
    "astype": _method(_own("astype"), dtype=_TYPES),
    "between": _method(_between, left=None, right=None, inclusive=_SIDES),
    "clip": _method(_own("clip"), lower=None, upper=None),
    "fillna": _method(_own("fillna"), value=None),
    "isin": _method(is_in, values=_LIST),
    "replace": _method(_own("replace"), to_replace=_ONE_VALUE, value=_ONE_VALUE),
    "round": _method(_on_numbers("round"), decimals=_DIGITS),
    **{name: _method(_own(name)) for name in ("isna", "notna", "isnull", "notnull")},
    **{name: _method(_choosing(name), cond=None, other=None) for name in ("where", "mask")},
    **{
        name: _method(_on_numbers(name), True, 1, other=None, fill_value=_NUMBER)
        for name in ("add", "sub", "mul", "div")
    },
    "str.contains": _method(_contains, True, 2, pat=_TEXT, case=_FLAG, na=_FLAG, regex=_FLAG),
    **{
        f"str.{name}": _method(_on_text(name), pat=_TEXT, na=_FLAG)
        for name in ("startswith", "endswith")
    },
    **{f"str.{name}": _method(_on_text(name)) for name in ("len", "lower", "upper", "strip")},
    "shift": _method(_shift, False, 2, periods=_WHOLE, freq=_DURATION, fill_value=_ONE_VALUE),
    "quantile": _method(_on_numbers("quantile"), False, q=_NUMBER),
    "rank": _method(_own("rank"), False, 0, ascending=_FLAG, pct=_FLAG),
    "interpolate": _method(_on_numbers("interpolate"), False, 0, limit=_WHOLE),
    **{name: _method(_own(name), False, 0, limit=_WHOLE) for name in ("ffill", "bfill")},
    **{name: _method(_on_numbers(name), False, periods=_WHOLE) for name in ("diff", "pct_change")},
    **{name: _method(_on_numbers(name), False, 0, ddof=_WHOLE) for name in ("std", "var")},
    **{name: _method(_own(name), False) for name in ("min", "max", "count", "any", "all")},
    **{
        name: _method(_on_numbers(name), False)
        for name in ("mean", "median", "sum", "cumsum", "cumprod", "cummin", "cummax")
    },
}

WINDOWS: dict[str, Method] = {
    "rolling": _method(
        _on_numbers("rolling"),
        *(False, 3),
        window=_WINDOW,
        min_periods=_WHOLE,
        center=_FLAG,
        closed=_SIDES,
    ),
    "expanding": _method(_on_numbers("expanding"), False, min_periods=_WHOLE),
    "ewm": _method(
        _on_numbers("ewm"),
        False,
        **dict.fromkeys(("com", "span", "halflife", "alpha"), _NUMBER),
        min_periods=_WHOLE,
        adjust=_FLAG,
    ),
}

WINDOW_STATISTICS: dict[str, Method] = {
    "quantile": _method(_own("quantile"), False, q=_NUMBER),
    **{name: _method(_own(name), False, 0, ddof=_WHOLE) for name in ("std", "var")},
    **{
        name: _method(_own(name), False)
        for name in ("mean", "median", "sum", "min", "max", "count")
    },
}
