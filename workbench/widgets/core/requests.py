"""Answering the browser. Each request is a task, so a slow one shows progress and has a Cancel."""

import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, Literal

from workbench.engine.cancel import Cancelled
from workbench.engine.context import StepContext, check_cancelled
from workbench.engine.outcomes.events import Event
from workbench.errors import WorkbenchError
from workbench.export.tables import ExportError
from workbench.io.secrets import mask
from workbench.widgets.core.task import Task

RequestKind = Literal["question", "command", "in place"]
"""A question changes nothing, so Cancel drops it at once. Commands run in the order in which they
came, and a cancelled one still says how it ended. One in place takes the kernel's own thread,
and Cancel interrupts it."""

_SECONDS_OF_PATIENCE = 0.1
"""The longest that the kernel waits for a request before it goes on to other requests and cells."""
_PACKED_ABOVE = 50_000
"""Characters. Larger replies are mostly a chart's timestamps, which gzip to a fifth."""


class RequestError(WorkbenchError):
    """The browser asked for something that the user can correct, such as a time that is not one."""


@contextmanager
def correctable(*errors: type[Exception]) -> Iterator[None]:
    """These errors are the user's to correct, so the browser shows only their message."""
    try:
        yield
    except errors as error:
        raise RequestError(str(error)) from None


class _Request(Task):
    def __init__(self, id: object, kind: RequestKind, send: Callable[..., None]) -> None:
        super().__init__(in_place=kind == "in place")
        self.id, self.kind, self._send = id, kind, send
        self._progress: dict[str, Any] = {"kind": kind}

    def listen(self, event: Event) -> None:
        if event.kind == "progress":
            said = printable(mask(event.message))
            self._progress = {"kind": self.kind, "fraction": event.fraction, "message": said}

    def publish(self) -> None:
        self._send({"id": self.id, "progress": self._progress})

    def reply(self, answer: Callable[[], Any], after: Sequence[Task]) -> None:
        # Plain code must find itself in no step, as in its cell.
        context = StepContext("", self.listen, self.token)
        try:
            with nullcontext() if self.in_place else context.active():
                for earlier in after:
                    while not (earlier.token.cancelled or earlier.finished.wait(0.05)):
                        check_cancelled()
                check_cancelled()
                message, buffers = _packed(answer())
        except (Cancelled, KeyboardInterrupt):
            message, buffers = {"cancelled": True}, []
        except BaseException as error:  # The browser shows it; raised here, it would reach no cell.
            expected = isinstance(error, RequestError | ExportError)
            text = str(error) if expected else f"{type(error).__name__}: {error}"
            message, buffers = {"error": printable(mask(text))}, []
        self._send({"id": self.id} | message, buffers)


class Requests:
    """Those of one view that are under way."""

    def __init__(self) -> None:
        self._started: list[_Request] = []

    def start(
        self, id: object, kind: RequestKind, answer: Callable[[], Any], send: Callable[..., None]
    ) -> None:
        request = _Request(id, kind, send)
        others = [each for each in self._started if not each.finished.is_set()]
        self._started = [*others, request]
        after = [each for each in others if "question" not in (kind, each.kind)]
        request.start(partial(request.reply, answer, after), request.publish)
        request.finished.wait(_SECONDS_OF_PATIENCE)

    def cancel(self, id: object) -> None:
        for request in self._started:
            if request.id == id:
                request.token.cancel()

    def drop_questions(self) -> None:
        for request in self._started:
            if request.kind == "question":
                request.token.cancel()


def _packed(result: Any) -> tuple[dict[str, Any], list[bytes]]:
    buffers = [result.pop("buffer")] if isinstance(result, dict) and "buffer" in result else []
    text = printable(json.dumps(result, allow_nan=False, ensure_ascii=False, separators=(",", ":")))
    if len(text) > _PACKED_ABOVE:
        return {"packed": True}, [gzip.compress(text.encode(), 1)]
    return {"json": text}, buffers


def printable(text: str) -> str:
    """Without lone surrogates, which the message's UTF-8 cannot carry."""
    return text.encode("utf-8", "replace").decode()
