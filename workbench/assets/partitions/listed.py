"""Partitions named in a list, such as countries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench.assets.errors import PartitionError
from workbench.assets.partitions.base import Partition, PartitionConfig, PartitionWindow
from workbench.engine.tables.column_errors import list_names


@dataclass(frozen=True)
class ListPartition(Partition):
    """The partition of one listed value."""

    value: str

    @property
    def key(self) -> str:
        return self.value

    @property
    def window(self) -> "ListPartitionWindow":
        return ListPartitionWindow(self.value, self.value, (self.value,))


@dataclass(frozen=True)
class ListPartitionWindow(PartitionWindow):
    """The listed `values` from `start` to `end`, with both ends."""

    start: str
    end: str
    values: Sequence[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _checked(self.values))
        for value in (self.start, self.end):
            if value not in self.values:
                raise PartitionError(f"{value!r} is not one of {list_names(self.values)}.")
        if not self._stretch:
            raise PartitionError(f"{self.start!r} is listed after {self.end!r}. Swap them.")

    @cached_property
    def _stretch(self) -> Sequence[str]:
        return self.values[self.values.index(self.start) : self.values.index(self.end) + 1]

    def __len__(self) -> int:
        return len(self._stretch)

    def _at(self, position: int) -> ListPartition:
        return ListPartition(self._stretch[position])


@dataclass(frozen=True, kw_only=True)
class ListPartitionConfig(PartitionConfig):
    """A partition for each of a fixed list of `values`, such as countries."""

    kind = "list"
    values: Sequence[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "values", _checked(self.values))

    @cached_property
    def _declared(self) -> frozenset[str]:
        return frozenset(self.values)

    def partition(self, key: str) -> ListPartition:
        return ListPartition(self.key_of(key))

    def window(self, start_key: str, end_key: str) -> ListPartitionWindow:
        return ListPartitionWindow(start_key, end_key, self.values)

    def key_of(self, value: Any) -> str:
        if not isinstance(value, str) or value not in self._declared:
            raise PartitionError(f"{value!r} is not one of {list_names(self.values)}.")
        return self.values[self.values.index(value)] if type(value) is not str else value

    def parse_window(self, text: str) -> PartitionWindow:
        # A declared value may itself hold two dots.
        return self.window(text, text) if text in self._declared else super().parse_window(text)

    def divides_like(self, other: PartitionConfig) -> bool:
        return isinstance(other, ListPartitionConfig) and other.values == self.values

    def describe(self) -> str:
        return f"by the values {list_names(self.values)}"

    def _misfit(self, window: PartitionWindow) -> str | None:
        if not isinstance(window, ListPartitionWindow):
            return f"{window} is a {type(window).__name__}"
        unknown = [each.key for each in window if each.key not in self._declared]
        return f"the window holds {list_names(unknown)}" if unknown else None


def _checked(values: Sequence[str]) -> tuple[str, ...]:
    listed = () if isinstance(values, str | set | frozenset) else tuple(values)
    if not listed or not all(isinstance(value, str) and value for value in listed):
        raise PartitionError(f"`values` must be a list of non-empty strings, not {values!r}.")
    if len(set(listed)) < len(listed):
        raise PartitionError(f"`values` must be distinct, but {list_names(listed)} has a repeat.")
    return listed
