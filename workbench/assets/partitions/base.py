"""What time and list partitioning have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar

from workbench.assets.errors import PartitionError

MAX_WINDOW_LENGTH = 200_000
"""Over 22 years of hours. A longer window is a mistyped year."""


class Partition(ABC):
    """One slice of an asset: the rows whose partition column has this `value`."""

    value: Any

    @property
    @abstractmethod
    def key(self) -> str:
        """The text that names it, such as `2024-01-31`."""

    @property
    @abstractmethod
    def window(self) -> "PartitionWindow":
        """The window that holds only this partition."""

    @property
    def id(self) -> str:
        """The same as `key`."""
        return self.key

    def __str__(self) -> str:
        return self.key


class PartitionWindow(ABC):
    """Consecutive partitions, with both ends."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _at(self, position: int) -> Partition: ...

    def __iter__(self) -> Iterator[Partition]:
        return map(self._at, range(len(self)))

    @property
    def first(self) -> Partition:
        """Its first partition."""
        return self._at(0)

    @property
    def last(self) -> Partition:
        """Its last partition."""
        return self._at(len(self) - 1)

    @property
    def partitions(self) -> list[Partition]:
        """Every partition in it."""
        return list(self._listed)

    @cached_property
    def _listed(self) -> tuple[Partition, ...]:
        return tuple(self)

    @property
    def window(self) -> "PartitionWindow":
        """Itself, so that a partition and a window can be read alike."""
        return self

    def __str__(self) -> str:
        return self.first.key if len(self) == 1 else f"{self.first}..{self.last}"


@dataclass(frozen=True, kw_only=True)
class PartitionConfig(ABC):
    """How an asset is split by the values of one `column`.

    With `allow_window`, its function may be given several partitions at once.
    """

    kind: ClassVar[str]
    """Names this way of splitting in definitions."""
    column: str
    allow_window: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.column, str) or not self.column:
            raise PartitionError(f"`column` must name the partition column, not {self.column!r}.")

    @abstractmethod
    def partition(self, key: str) -> Partition:
        """The partition with this key."""

    @abstractmethod
    def window(self, start_key: str, end_key: str) -> PartitionWindow:
        """The partitions from one key to another, with both ends."""

    @abstractmethod
    def key_of(self, value: Any) -> str:
        """The key of the partition that a cell of the partition column belongs to."""

    @abstractmethod
    def divides_like(self, other: "PartitionConfig") -> bool:
        """Whether a key means the same slice under both configs."""

    @abstractmethod
    def describe(self) -> str:
        """How it splits, in words."""

    @abstractmethod
    def _misfit(self, window: PartitionWindow) -> str | None: ...

    def to_dict(self) -> dict[str, Any]:
        """Its kind and settings."""
        return {"kind": self.kind, **asdict(self)}

    def parse_window(self, text: str) -> PartitionWindow:
        """Read `A` or `A..B`."""
        first, dots, last = text.partition("..")
        return self.window(first.strip(), (last if dots else first).strip())

    def check(
        self, window: Partition | PartitionWindow | None, *, asset: str, one_run: bool = True
    ) -> PartitionWindow:
        """The window, if it fits. A backfill, which splits it, passes `one_run=False`."""
        subject = f"Asset {asset!r} is partitioned {self.describe()}"
        if not isinstance(window, Partition | PartitionWindow):
            raise PartitionError(f"{subject}: pass a partition or a window, not {window!r}.")
        window = window.window
        if problem := self._misfit(window):
            raise PartitionError(f"{subject}, but {problem}.")
        if one_run and len(window) > 1 and not self.allow_window:
            raise PartitionError(
                f"{subject} and runs one partition at a time, but {window} holds {len(window)}. "
                "Use `dag.backfill(window)`, or set `allow_window=True`."
            )
        return window


Window = Partition | PartitionWindow | None
