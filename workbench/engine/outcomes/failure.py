"""A step's error as plain data, which outlives the code that raised it."""

import traceback
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from workbench.engine.params.code.usercode import user_frames
from workbench.engine.params.nearby_secrets import secrets_around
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
    def of(cls, error: BaseException) -> "Failure":
        """The failure that this error stands for."""
        if isinstance(error, RecordedError):
            return error.failure
        hidden = partial(mask, also=secrets_around(error))
        lines = (FailedLine(f.filename, f.lineno, hidden(f.line or "")) for f in user_frames(error))
        notes = map(hidden, getattr(error, "__notes__", ()))
        try:
            message = str(error)
        except Exception:  # A user's class may have a broken `__str__`.
            message = repr(error.args)
        return cls(type(error).__name__, hidden(message), tuple(notes), tuple(lines))

    def __str__(self) -> str:
        return f"{self.type}: {self.message}"


def traceback_of(error: BaseException) -> str:
    """As Python prints it, with secrets masked."""
    return mask("".join(traceback.format_exception(error)), secrets_around(error))


class RecordedError(WorkbenchError):
    """Stands for an error in a loaded trace, where the original's class may not exist."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure
