"""What a plan offers to do for real, as opposed to previewing. Views make buttons of these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from workbench.engine.trace.tree import Trace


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
    def save(self, trace: "Trace", row: int, label: str) -> Case:
        """The row and the record that this trace has of it. A rejected row has no record."""

    def accept(self, label: str) -> Callable[[], None]:
        """As `delete` does, it gives a function that undoes it."""

    def delete(self, label: str) -> Callable[[], None]: ...
