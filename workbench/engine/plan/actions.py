"""What a plan offers to do for real, as opposed to previewing. Views make buttons of these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Action:
    label: str
    describe: Callable[..., str]
    """What it would write and replace, said before it does. It takes the view's selection."""
    choices: Mapping[str, Callable[..., object]]
    """Ways to go ahead. Each takes `on_event`, `cancel` and the selection; its result is shown."""
    needs_selection: bool = False
    """If so, the panel in which the selection is made offers it, and not the header."""


class Case(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def status(self) -> str:
        """`passed`, or a few words for how it failed."""

    @property
    def message(self) -> str: ...
    @property
    def diff(self) -> str: ...
    @property
    def can_accept(self) -> bool: ...


class CaseBook(Protocol):
    """A pipeline's test cases: one input row each, with the record expected of it."""

    def folder(self) -> str: ...
    def run(self) -> Sequence[Case]: ...
    def save(self, row: Any, label: str, *, record: bool) -> Case:
        """Without `record`, nothing is expected of the row until that is accepted."""

    def accept(self, label: str) -> None: ...
