"""A pipeline of any form as stages of items. An edit gives a new draft, so undo is a list."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from workbench.engine.outcomes.findings import Finding
from workbench.engine.plan import Plannable
from workbench.engine.trace.tree import Trace
from workbench.errors import WorkbenchError
from workbench.io.text import Choice

if TYPE_CHECKING:
    from workbench.export.code.script import Script

_IDS = count(1)


def new_id() -> str:
    return f"item-{next(_IDS)}"


class DraftError(WorkbenchError, ValueError):
    """Something that the user can correct. `problems` maps a parameter to what is wrong with it."""

    def __init__(
        self,
        message: str,
        problems: Mapping[str, str] | None = None,
        choices: Sequence[Choice] = (),
    ) -> None:
        super().__init__(message)
        self.problems = dict(problems or {})
        self.choices = choices
        """Each with the values of the item's parameters that would settle it."""


class UnopenedFileError(DraftError):
    """A file is there, but gives no draft."""

    def __init__(self, message: str, *, untrusted: Path | None = None, unset: str = "") -> None:
        super().__init__(message)
        self.untrusted = untrusted
        """The file, if trusting it is the remedy."""
        self.unset = unset
        """The environment variable, if it lacks one."""


@dataclass(frozen=True, eq=False)
class Item:
    """One entry of the rail. A value made with `@component` or `@declared` gets a form."""

    value: Any
    enabled: bool = True
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Stage:
    name: str
    title: str
    noun: str = ""
    """What the Add button calls an item. Without one, items can only be edited."""
    kinds: Callable[[], Sequence[type]] = tuple
    most: int | None = None
    fetches: bool = False
    """So a new item waits until the user says that its form is complete."""


@dataclass(frozen=True)
class Remedy:
    label: str
    draft: "Draft"
    item: str
    """The id of the item that it adds or changes."""


@dataclass(frozen=True, eq=False)
class Draft(ABC):
    items: Mapping[str, tuple[Item, ...]]
    """By stage name. A stage that is left out is empty."""
    notes: Sequence[str] = field(default=(), kw_only=True)
    """What was assumed of the data, and what to check."""

    stages: ClassVar[tuple[Stage, ...]]
    suffixes: ClassVar[tuple[str, ...]] = (".py",)
    """The kinds of file that `save` writes."""

    @abstractmethod
    def pipeline(self) -> Plannable:
        """What the enabled items make. Raises `ValueError` if they do not fit together."""

    @abstractmethod
    def write(self, script: "Script", arguments: Mapping[str, Any], *, cell: bool) -> None:
        """Add the code that binds `pipeline`. For a `cell`, end by showing its result."""

    @abstractmethod
    def files(self, path: Path, trace: Trace | None) -> list[Path]:
        """What `save` would write or replace, so that the user can be asked first."""

    @abstractmethod
    def save(self, path: Path, trace: Trace | None) -> str:
        """Write it in the format that the suffix names, and say in a sentence what was written."""

    @abstractmethod
    def steps(self) -> Mapping[str, str]:
        """For each item that is itself a step of the plan: its id, to the step's name."""

    @abstractmethod
    def columns(self, stage: str, position: int, trace: Trace) -> Sequence[str]:
        """What a column picker offers to an item at this place."""

    def dag(self, trace: Trace | None = None) -> Plannable | None:
        """The pipeline as an asset, if it is to be one. `trace` shows what it would store."""
        chosen = self.enabled("asset")
        if chosen and trace and trace.ok and trace.result_step:
            chosen[0].check_columns(trace.result_step.columns)
        return chosen[0].dag(self.pipeline()) if chosen else None

    def run_settings(self) -> Mapping[str, Any]:
        """The run arguments that an item decides, which the preview must then have too."""
        return {}

    def obstacles(self, trace: Trace | None) -> Sequence[str]:
        """Why a real run would fail, although no step of the preview did."""
        return ()

    def file_of(self, item: Item) -> Path | None:
        """The local file that the item reads, or the first of several."""
        return None

    def title(self, item: Item) -> str:
        return self.kind_title(type(item.value))

    def kind_title(self, kind: type) -> str:
        return kind.__name__

    def remarks(self, trace: Trace | None) -> Mapping[str, Sequence[tuple[str, str]]]:
        """Badges for items that are not steps, by id: each a level (or `none`) and a few words."""
        return {}

    def shown_with(self, item: Item) -> str | None:
        """The step whose data goes beside the form of an item that is not a step."""
        return None

    def initial(self, kind: type, trace: Trace | None) -> Mapping[str, Any]:
        """Values for a new item's form, where the data suggests better ones than the defaults."""
        return {}

    def remedies(self, finding: Finding, trace: Trace) -> Sequence[Remedy]:
        return ()

    def refreshed(self, before: "Draft") -> "Draft":
        """Follow an edit up, such as by proposing fields for a new source. It may fetch."""
        return self

    def enabled(self, stage: str) -> list[Any]:
        return [item.value for item in self.items.get(stage, ()) if item.enabled]

    def by_id(self) -> dict[str, Item]:
        return {item.id: item for items in self.items.values() for item in items}

    def find(self, item_id: str) -> tuple[str, int, Item]:
        """The item's stage, its position there, and the item."""
        for stage, items in self.items.items():
            for position, item in enumerate(items):
                if item.id == item_id:
                    return stage, position, item
        raise DraftError("That step is no longer in the pipeline.")

    def inserted(self, stage: str, position: int, item: Item) -> Self:
        items = self.items.get(stage, ())
        return self._with(stage, (*items[:position], item, *items[position:]))

    def removed(self, item_id: str) -> Self:
        stage, _, gone = self.find(item_id)
        return self._with(stage, tuple(item for item in self.items[stage] if item is not gone))

    def changed(self, item_id: str, **changes: Any) -> Self:
        """With another `value`, or another `enabled`."""
        stage, position, item = self.find(item_id)
        return self.removed(item_id).inserted(stage, position, replace(item, **changes))

    def moved(self, item_id: str, stage: str, position: int) -> Self:
        return self.removed(item_id).inserted(stage, position, self.find(item_id)[2])

    def _module_text(self, folder: Path) -> str:
        """For a file in this folder. Raises `DraftError` unless all of it can be written."""
        from workbench.export.code.script import Script

        script = Script(folder)
        self.write(script, {}, cell=False)
        if script.problems:
            raise DraftError(" ".join(["Nothing was saved.", *script.problems]))
        return script.text

    def _with(self, stage: str, items: tuple[Item, ...]) -> Self:
        return replace(self, items={**self.items, stage: items})


@dataclass(frozen=True, eq=False)
class Start:
    """A first draft, and how to preview it."""

    draft: Draft
    arguments: dict[str, Any] = field(default_factory=dict)
    """For the first preview."""
    dates_guessed: bool = False
    """They give way to a source's own range, if it has no rows in them."""
    file: Path | None = None
    """The saved pipeline that it was read from."""


def stopping_checks(trace: Trace | None) -> list[str]:
    """A sentence for each check that failed, for a pipeline whose run stops there."""
    failed = (step for step in trace or () if step.verdict is not None and not step.verdict)
    return [f"A run stops at {step.name}, which fails on the previewed data." for step in failed]
