"""An iterator's items, told apart from a list."""

from typing import Any


class Drained(list[Any]):
    """The items of a step's iterator. Each reader is given a new iterator over them."""
