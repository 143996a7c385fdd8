"""Single values on their way into Arrow: stored exactly, or refused."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation
from enum import Enum
from typing import Any

import pyarrow as pa

from workbench.errors import WorkbenchError

WIDEN_DECIMAL = "Widen it with `Field(max_digits=..., decimal_places=...)`"
MAX_DECIMAL_DIGITS = 76


class UnfitValueError(WorkbenchError, ValueError):
    """A valid record holds a value that its column, id or URL cannot hold unchanged.

    It names the `field`, the `rule` that was broken, and the `reason`.
    """

    def __init__(self, reason: str, rule: str = "unfit_value", field: str = "") -> None:
        super().__init__(reason)
        self.reason, self.rule, self.field = reason, rule, field

    def inside(self, parent: object) -> "UnfitValueError":
        """The same error, with its field named as a part of `parent`."""
        self.field = f"{parent}.{self.field}" if self.field else str(parent)
        return self

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason


@dataclass(frozen=True)
class Storage:
    """How values of one annotation are stored."""

    type: pa.DataType
    convert: Callable[[Any], Any]
    """Gives what Arrow takes for a value that it `holds`, or raises `UnfitValueError`."""
    holds: Any = object
    """Defaults, validators and `model_construct` can put a value of any class in a field."""
    called: str = ""
    native: frozenset[Any] = frozenset()
    """Exact classes that Arrow itself stores unchanged or refuses, so `convert` can be skipped."""
    nullable: bool = False
    serialized: bool = False
    """Whether values must first pass through the user's pydantic serializer."""

    def field(self, name: str) -> pa.Field:
        return pa.field(name, self.type, self.nullable)

    def store(self, value: Any, place: object) -> Any:
        try:
            if isinstance(value, Enum):
                value = value.value
            if value is None:
                if self.nullable:
                    return None
                raise UnfitValueError("it is None. Add `| None` to its type.", "none_required")
            if isinstance(value, self.holds):
                return self.convert(value)
            raise UnfitValueError(
                f"its column holds {self.called}, but the value is of type {type(value).__name__}. "
                "Correct the field's type, or the default, validator or serializer that gave it.",
                "wrong_type",
            )
        except UnfitValueError as error:
            error.inside(place)
            raise


def _text(value: str) -> str:
    try:
        value.encode()
    except UnicodeEncodeError:
        reason = "it holds half of a surrogate pair, which is not text. Replace that character."
        raise UnfitValueError(reason, "string_unicode") from None
    return value


def _integer(value: int) -> int:
    if not -(2**63) <= value < 2**63:
        raise UnfitValueError(
            "it does not fit a 64-bit integer. Declare the field as `str`, or as `Decimal` with "
            "`Field(max_digits=38, decimal_places=0)`.",
            "int_overflow",
        )
    return int(value)


def _float(value: float) -> float:
    if isinstance(value, int) and abs(value) > 2**53:
        raise UnfitValueError("a float would round it. Declare the field as `int` or `Decimal`.")
    return float(value)


def _date(value: date) -> date:
    if isinstance(value, datetime):
        raise UnfitValueError("a date would drop its time. Declare the field as `datetime`.")
    return value


def _in_microseconds(value: Any) -> Any:
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        raise UnfitValueError("its column holds microseconds. Round the nanoseconds away first.")
    return value


def _instant(value: datetime) -> datetime:
    if value.utcoffset() is None:
        raise UnfitValueError(
            f"{value} has no time zone. Give it one with `.replace(tzinfo=...)`, or declare the "
            "field as `pydantic.NaiveDatetime` to store clock times.",
            "timezone_aware",
        )
    return _in_microseconds(value)


def _without_zone(value: Any) -> Any:
    if value.tzinfo is not None:
        reason = "its column would drop the time zone. Declare the field as `datetime`."
        raise UnfitValueError(reason, "timezone_naive")
    return _in_microseconds(value)


def _duration(value: timedelta) -> timedelta:
    if abs(value) >= timedelta(microseconds=2**63):
        raise UnfitValueError("it is over 292,000 years. Declare the field as `float` days.")
    return _in_microseconds(value)


def decimal_storage(precision: int, scale: int) -> Storage:
    exact = Context(prec=precision, traps=[Inexact, InvalidOperation])
    quantum = Decimal(f"1e-{scale}")

    def convert(value: Any) -> Decimal:
        if not Decimal(value).is_finite():
            raise UnfitValueError(f"a decimal column cannot hold {value}. Use None instead.")
        try:
            return exact.quantize(value, quantum)
        except DecimalException:
            raise UnfitValueError(
                f"{value} does not fit {precision - scale} digits before the point and {scale} "
                f"after it. {WIDEN_DECIMAL}, up to {MAX_DECIMAL_DIGITS} digits.",
                "decimal_overflow",
            ) from None

    kind = pa.decimal128 if precision <= 38 else pa.decimal256
    return Storage(kind(precision, scale), convert, Decimal | int, "Decimal")


TEXT = Storage(pa.string(), _text, str, "text", frozenset({str}))
SPELLED_OUT = Storage(pa.string(), lambda value: _text(str(value)), native=frozenset({str}))
INTEGER = Storage(pa.int64(), _integer, int, "int", frozenset({int}))
FLOAT = Storage(pa.float64(), _float, float | int, "float", frozenset({float}))
BOOLEAN = Storage(pa.bool_(), bool, bool, "bool", frozenset({bool}))
BYTES = Storage(pa.binary(), bytes, bytes, "bytes", frozenset({bytes}))
DATE = Storage(pa.date32(), _date, date, "date", frozenset({date}))
INSTANT = Storage(pa.timestamp("us", "UTC"), _instant, datetime, "datetime")
CLOCK_TIME = Storage(pa.timestamp("us"), _without_zone, datetime, "datetime")
TIME = Storage(pa.time64("us"), _without_zone, time, "time")
DURATION = Storage(pa.duration("us"), _duration, timedelta, "timedelta")
