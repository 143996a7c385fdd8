"""How news gets from a worker to the run while a call is under way, and cancellation back."""

import json
import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

Connection = tuple[Callable[[str, bytes], None], Callable[[], bool]]
"""A way to send a call's news, and one to ask whether the run has stopped."""


def _connect_to_folder(folder: Path) -> Connection:
    def send(call: str, news: bytes) -> None:
        # A worker on another machine has no such folder. Its news comes with its result.
        with suppress(OSError), (folder / call).open("a", encoding="ascii") as file:
            file.write(f"{news.hex()}\n")

    return send, (folder / "cancelled").exists


class FolderChannel:
    """For worker processes on this machine."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="workbench-run-"))
        self.worker_end = partial(_connect_to_folder, self.folder)
        # Not on closing: a call that outlasts a cancelled run still has to find the mark.
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def received(self, call: str, start: int) -> list[bytes]:
        file = self.folder / call
        whole_lines = file.read_text("ascii").split("\n")[:-1] if file.exists() else []
        return [bytes.fromhex(line) for line in whole_lines[start:]]

    def forget(self, call: str) -> None:
        # On Windows a file stays while a worker has it open, and then goes with the folder.
        with suppress(PermissionError):
            (self.folder / call).unlink(missing_ok=True)

    def close(self, *, cancel: bool) -> None:
        if cancel:
            (self.folder / "cancelled").touch()


def _connect_to_dask(topic: str) -> Connection:
    import distributed

    worker = distributed.get_worker()

    def send(call: str, news: bytes) -> None:
        worker.log_event(topic, json.dumps([call, news.hex()]))

    return send, distributed.Event(topic, client=distributed.get_client()).is_set


class DaskChannel:
    def __init__(self, client: Any) -> None:
        self.client, self.topic = client, f"workbench-{uuid4().hex}"
        self.worker_end = partial(_connect_to_dask, self.topic)
        self.news: dict[str, list[bytes]] = {}
        client.subscribe_topic(self.topic, self._take)

    def _take(self, event: tuple[float, str]) -> None:
        call, news = json.loads(event[1])
        if (waiting := self.news.get(call)) is not None:
            waiting.append(bytes.fromhex(news))

    def received(self, call: str, start: int) -> list[bytes]:
        return self.news.setdefault(call, [])[start:]

    def forget(self, call: str) -> None:
        self.news.pop(call, None)

    def close(self, *, cancel: bool) -> None:
        import distributed

        if self.client.status == "running":
            if cancel:
                distributed.Event(self.topic, client=self.client).set()
            self.client.unsubscribe_topic(self.topic)
