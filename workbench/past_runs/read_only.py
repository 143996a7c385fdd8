"""Keeping replayed code, which has old inputs, from changing today's files."""

import builtins
import io
import os
import re
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir, mkdtemp
from typing import Any

from pyarrow import csv, dataset, feather, parquet

from workbench.errors import WorkbenchError
from workbench.io.diversion import Call, Target, diverting
from workbench.stepping.graph.stand_ins import polars_frames

_CHANGES = {
    **dict.fromkeys(("open", "os.truncate", "os.chmod", "os.utime"), (0,)),
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), (0,)),
    **dict.fromkeys(("os.link", "os.symlink"), (1,)),
    "os.rename": (0, 1),
}
"""By audit event, which of its arguments are the paths that it changes."""
_PROGRAMS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec")
_POLARS_WRITERS = re.compile(r"(write|sink)_(csv|parquet|ipc|ipc_stream|json|ndjson|avro)")


class ReplayStoppedError(WorkbenchError, PermissionError):
    """Replayed code was about to make a change for which no scratch file can stand in."""


@contextmanager
def read_only() -> Iterator[None]:
    """Files that this context writes go to a scratch folder, and other changes are refused."""
    _start_auditing()
    with TemporaryDirectory(prefix="workbench-") as scratch, diverting(_Guard(scratch).stand_ins()):
        yield


class _Guard:
    def __init__(self, scratch: str) -> None:
        self.scratch = scratch
        self.written: dict[Path, str] = {}
        # The second is where a trace puts the tables that are past its memory budget.
        places = (scratch, Path(gettempdir(), ".workbench-"))
        self.temporary = tuple(os.path.realpath(str(place)) for place in places)

    def stand_ins(self) -> dict[Target, Call]:
        writers: list[Target] = [(parquet.ParquetWriter, "__init__"), (csv, "write_csv")]
        writers += [(feather, "write_feather"), (dataset, "write_dataset")]
        for cls in polars_frames():
            writers += [(cls, name) for name in filter(_POLARS_WRITERS.fullmatch, vars(cls))]
        return {
            **{(module, "open"): self.open for module in (builtins, io)},
            **{(module, "connect"): self.connect for module in (sqlite3, sqlite3.dbapi2)},
            **dict.fromkeys(writers, self.write),
            (os, "mkdir"): self.mkdir,
            (_Audit, "heard"): self.refuse,
        }

    def protected(self, file: object) -> Path | None:
        """Its real path, unless it is temporary, a device or already open."""
        if not isinstance(file, str | bytes | os.PathLike):
            return None
        path = Path(os.path.realpath(os.fsdecode(file)))
        return None if str(path).startswith(self.temporary) or path.is_char_device() else path

    def in_scratch(self, file: Any, mode: str = "w") -> Any:
        """What to open instead. The code can read back what it wrote."""
        if (path := self.protected(file)) is None:
            return file
        if path not in self.written and set(mode) & set("wax+"):
            copy = Path(mkdtemp(dir=self.scratch), path.name)
            if "w" not in mode and path.is_file():
                shutil.copyfile(path, copy)
            self.written[path] = str(copy)
        return self.written.get(path, file)

    def open(self, real: Call, /, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        return real(self.in_scratch(file, mode), mode, *args, **kwargs)

    def write(self, real: Call, /, *args: Any, **kwargs: Any) -> Any:
        """Of a writer that takes a table and then a path, and opens it outside Python."""
        for name in kwargs.keys() & {"where", "output_file", "dest", "base_dir", "file", "path"}:
            kwargs[name] = self.in_scratch(kwargs[name])
        return real(*args[:1], *map(self.in_scratch, args[1:2]), *args[2:], **kwargs)

    def mkdir(self, real: Call, /, path: Any, *args: Any, **kwargs: Any) -> None:
        if not self.protected(path):
            real(path, *args, **kwargs)

    def connect(self, real: Call, /, *args: Any, **kwargs: Any) -> Any:
        connection = real(*args, **kwargs)
        if self.protected(connection.execute("PRAGMA database_list").fetchone()[2] or None):
            connection.execute("PRAGMA query_only = ON")
        return connection

    def refuse(self, _: Call, event: str, arguments: tuple[Any, ...]) -> None:
        """Whatever gets past the other stand-ins."""
        if event.startswith("tempfile.mk"):
            self.temporary += (os.path.realpath(os.fsdecode(arguments[0])),)
        elif event in _PROGRAMS:
            raise _stopped("run another program")
        elif event in _CHANGES and (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            # `rmtree` names each file from an open folder, and has been let through as a whole.
            if event in ("os.remove", "os.rmdir") and arguments[1] != -1:
                return
            for path in (self.protected(arguments[at]) for at in _CHANGES[event]):
                # Opening a folder for writing makes a temporary file without a name.
                if path and not (event == "open" and path.is_dir()):
                    raise _stopped(f"change {path}")


class _Audit:
    """An audit hook cannot be removed, so ours calls `heard`, which can be diverted."""

    heard: Call = lambda *_: None


@cache
def _start_auditing() -> None:
    sys.addaudithook(lambda event, arguments: _Audit.heard(event, arguments))


def _stopped(what: str) -> ReplayStoppedError:
    return ReplayStoppedError(
        f"A replay changes no file, so it stops before it would {what}. The steps before this one "
        "have run. To go further, run the code itself."
    )
