"""What the record of a run holds, as JSON."""

from typing import Literal, NamedTuple, get_args

from pydantic import AwareDatetime, BaseModel, NonNegativeInt

from workbench.engine.outcomes.events import MessageLevel
from workbench.engine.outcomes.failure import Failure
from workbench.engine.outcomes.findings import Level as FindingLevel
from workbench.engine.plan.captions import StepKind

VERSION = 1

Level = Literal["failures", "all", "none"]
"""Whose data is kept."""
RunStatus = Literal["ok", "failed", "cancelled", "unfinished"]
"""An unfinished run is still going, or was killed."""


def checked(level: Level) -> Level:
    if level not in get_args(Level):
        raise ValueError(f"`record` is 'failures', 'all' or 'none', not {level!r}.")
    return level


class Head(BaseModel):
    """All that a list of runs shows."""

    version: int = VERSION
    name: str
    form: str
    arguments: dict[str, str | bool | None] = {}
    """Those that say which data it ran on, as they would be typed."""
    target: str | None = None
    """What `workbench run` was given, with its path made absolute."""
    trusted: bool = False
    folder: str
    """The working folder."""
    began: AwareDatetime
    ended: AwareDatetime | None = None
    status: RunStatus = "unfinished"
    summary: str = ""


class NotedFinding(NamedTuple):
    """A finding as a run's record keeps it: its `level`, `message` and `column`."""

    level: FindingLevel
    message: str
    column: str | None


class Entry(BaseModel):
    """One step; of assets, one asset in one window.

    It has the step's `name`, `kind`, `window`, `status`, `seconds`, number of `rows`, `findings`
    and `log`, and names the steps that it `reads`. A failed step has a `failure` and a `traceback`,
    and a skipped one has `skipped_because`.
    """

    name: str
    kind: StepKind = "asset"
    window: str | None = None
    status: Literal["ok", "failed", "skipped", "cancelled"]
    seconds: float = 0.0
    rows: NonNegativeInt | None = None
    reads: list[str] = []
    skipped_because: str | None = None
    findings: list[NotedFinding] = []
    log: list[tuple[MessageLevel, str]] = []
    failure: Failure | None = None
    traceback: str | None = None
    data: NonNegativeInt | None = None
    """The number of the saved trace that holds it."""
