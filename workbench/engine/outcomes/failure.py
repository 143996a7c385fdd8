"""A step's error as plain data, which outlives the code that raised it."""

from dataclasses import dataclass
from typing import NamedTuple

from workbench.engine.params.usercode import user_frames
from workbench.errors import WorkbenchError
from workbench.io.secrets import mask


class FailedLine(NamedTuple):
    """A line of your own code in a traceback: its `file`, its `line` number and its `code`."""

    file: str
    line: int | None
    code: str


@dataclass(frozen=True)
class Failure:
    """With secrets masked.

    It is an error as plain data: the name of its `type`, its `message` and its `notes`.
    """

    type: str
    message: str
    notes: tuple[str, ...]
    lines: tuple[FailedLine, ...]
    """Those of the user's own code that the error passed through, deepest last."""

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """The failure that this error stands for."""
        if isinstance(error, RecordedError):
            return error.failure
        lines = (FailedLine(f.filename, f.lineno, mask(f.line or "")) for f in user_frames(error))
        notes = map(mask, getattr(error, "__notes__", ()))
        return cls(type(error).__name__, mask(str(error)), tuple(notes), tuple(lines))

    def __str__(self) -> str:
        return f"{self.type}: {self.message}"


class RecordedError(WorkbenchError):
    """Stands for an error in a loaded trace, where the original's class may not exist."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure
