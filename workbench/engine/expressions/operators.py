"""Arithmetic, comparison and logic on columns and constants, at a bounded cost."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_integer_dtype

from workbench.engine.expressions.errors import ExpressionError, OperandError

MAX_INTEGER_BITS = 1024
"""Past the largest float. Python's own integers grow until memory runs out."""
MAX_JOINED_CHARACTERS = 200_000_000

ARITHMETIC: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_ORDERINGS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_NUMBERS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TOO_LARGE = f"The number is past the limit of 2**{MAX_INTEGER_BITS}. Use a smaller one."


def is_text(value: Any) -> bool:
    return isinstance(value, str) or (_is_column(value) and infer_dtype(value) == "string")


def numeric(value: Any) -> Any:
    """The value, with Python objects as floats: on those, `*` and `**` have no bound."""
    if is_text(value) or (_holds_objects(value) and infer_dtype(value) not in _NUMBERS):
        raise OperandError(
            "This works on numbers, not on text. "
            "Convert a column of digits with `.astype('float')`."
        )
    return value.astype("float64") if _holds_objects(value) else value


def bounded(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
        raise ExpressionError(_TOO_LARGE)
    return value


def calculate(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if operation is operator.add and is_text(left) and is_text(right):
        return _join(left, right)
    # Sums of decimals stay exact, and no sum grows much beyond its parts.
    if operation not in (operator.add, operator.sub) or is_text(left) or is_text(right):
        left, right = numeric(left), numeric(right)
    whole_power = operation is operator.pow and isinstance(left, int) and isinstance(right, int)
    if whole_power and max(left.bit_length() - 1, 0) * right > MAX_INTEGER_BITS:
        raise ExpressionError(_TOO_LARGE)
    result = bounded(operation(left, right))
    return result.infer_objects() if _holds_objects(result) else result


def compare(relations: Sequence[type[ast.cmpop]], *operands: Any) -> Any:
    """A chain such as `0 < price <= 100`."""
    links = zip(relations, pairwise(operands), strict=True)
    return reduce(operator.and_, (_relate(relation, *pair) for relation, pair in links))


def connect(operation: Callable[[Any, Any], Any], *operands: Any) -> Any:
    """`and` or `or`. Columns of 0 and 1 give another, as in `DataFrame.eval`."""
    conditions = [condition(operand) for operand in operands]
    if all(_is_column(operand) and is_integer_dtype(operand) for operand in operands):
        return reduce(operation, operands)
    return reduce(operation, conditions)


def negate(value: Any) -> Any:
    truth = condition(value)
    if not _is_column(truth):
        return not truth
    return ~truth if is_bool_dtype(value) else value == 0


def condition(value: Any) -> Any:
    """True and false from 1 and 0. On other integers pandas would work bit by bit."""
    if _is_column(value):
        if is_bool_dtype(value):
            return value
        if ((value == 0) | (value == 1) | value.isna()).all():
            return value == 1
    elif value in (0, 1):
        return bool(value)
    raise OperandError("This needs true or false, or 1 or 0. Write a comparison, such as `x > 0`.")


def is_in(column: pd.Series, values: Any) -> pd.Series:
    if not _is_column(values):
        values = [comparable(column, value) for value in _as_list(values)]
    return column.isin(values)


def comparable(column: Any, value: Any) -> Any:
    """Text set against a column of times is a time, on that column's clock."""
    if not (_is_column(column) and isinstance(value, str)):
        return value
    if column.dtype.kind == "m":
        return pd.Timedelta(value)
    if column.dtype.kind != "M":
        return value
    if not re.match(r"\d{4}", value):
        raise OperandError(f"Write the date {value!r} year first, as in '2024-01-31'.")
    time = pd.Timestamp(value)
    if time.tz is not None or column.dt.tz is None:
        return time
    if (local := time.tz_localize(column.dt.tz, ambiguous="NaT", nonexistent="NaT")) is pd.NaT:
        raise OperandError(
            f"A clock change skips or repeats {value!r}. Add its UTC offset, as in '{value}+01:00'."
        )
    return local


def _relate(relation: type[ast.cmpop], left: Any, right: Any) -> Any:
    listed = isinstance(left, tuple) or isinstance(right, tuple)
    worded = isinstance(left, str) or isinstance(right, str)
    if relation in (ast.In, ast.NotIn) or (relation in (ast.Eq, ast.NotEq) and (listed or worded)):
        if _is_column(right) and not _is_column(left):
            left, right = right, left
        found = is_in(left, right) if _is_column(left) else np.bool_(left in _as_list(right))
        return found if relation in (ast.In, ast.Eq) else ~found
    if listed:
        raise OperandError("A list has no order. Use `in`, or compare with one value.")
    return _ORDERINGS[relation](comparable(right, left), comparable(left, right))


def _join(left: Any, right: Any) -> Any:
    sides = (left, right)
    rows = max(len(side) if _is_column(side) else 1 for side in sides)
    size = sum(side.str.len().sum() if _is_column(side) else len(side) * rows for side in sides)
    if size > MAX_JOINED_CHARACTERS:
        raise ExpressionError(
            f"The joined text would pass the limit of {MAX_JOINED_CHARACTERS:,} characters. "
            "Join shorter text, or fewer rows."
        )
    return left + right


def _as_list(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _is_column(value: Any) -> bool:
    return isinstance(value, pd.Series)


def _holds_objects(value: Any) -> bool:
    return _is_column(value) and value.dtype == object
