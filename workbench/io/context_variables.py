"""Giving a context variable a value for one block, which Python itself offers only from 3.14."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")


@contextmanager
def set_to(variable: ContextVar[Any], value: T) -> Iterator[T]:
    reset = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(reset)
