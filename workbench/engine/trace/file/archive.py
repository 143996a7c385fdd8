"""The file of a saved trace: its members, its version and its limits."""

import json
import shutil
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.engine.codec.parts import Parts
from workbench.errors import WorkbenchError
from workbench.io.disk.full_disk import room_for
from workbench.io.parquet_size import unpacked_size
from workbench.io.staging import staged
from workbench.io.text import TableError

VERSION = 1
MAX_BYTES = 16 << 30
"""Of the file, and of its distinct columns once they are unpacked."""
MAX_DESCRIPTION_BYTES = 256 << 20
"""A year of the reference pipeline, in 1,121 columns, takes 0.6 MB."""
MAX_DEPTH = 100
"""Of steps within steps."""

_MARK = "workbench-trace"
"""The first member, which holds the version. Its name shows even in a file that is cut off."""
_NAME_OFFSET = 30
_DESCRIPTION = "trace.json"
_COPIED_IN_MEMORY = 32 << 20
_FAULTS = (
    *(ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError),
    *(BadZipFile, EOFError, zlib.error, pa.ArrowException, OSError),
)


class TraceFileError(WorkbenchError, ValueError):
    """A trace cannot be saved, or a file is not a whole trace that this release can read."""


def _part(number: int) -> str:
    return f"columns/{number}.parquet"


def _is_marked(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_NAME_OFFSET + len(_MARK))
    return head.startswith(b"PK") and head[_NAME_OFFSET:] == _MARK.encode()


def _unpacked(content: bytes) -> int:
    return unpacked_size(pa.BufferReader(content), pq.read_metadata(pa.BufferReader(content)))


def too_large(what: str) -> TraceFileError:
    return TraceFileError(
        f"This trace is too large to save: {what}. Trace a shorter range or fewer rows."
    )


@contextmanager
def writing(path: Path) -> Iterator[tuple[Parts, dict[str, Any]]]:
    """Where the arrays go, and the description to fill in."""
    _require_replaceable(path)
    sizes: list[int] = []
    with staged(path) as draft:
        with ZipFile(draft, "w") as archive:

            def write(number: int, content: bytes) -> None:
                try:
                    sizes.append(max(_unpacked(content), len(content)))
                except TableError:
                    raise too_large("one of its columns takes more than 4 GiB") from None
                if sum(sizes) > MAX_BYTES:
                    raise too_large(f"its columns take more than {MAX_BYTES >> 30} GiB")
                archive.writestr(ZipInfo(_part(number)), content)

            archive.writestr(ZipInfo(_MARK), str(VERSION))
            parts, described = Parts(write), dict[str, Any]()
            yield parts, described
            parts.flush()
            described["parts"] = list(zip(sizes, parts.keys, strict=True))
            text = json.dumps(described, separators=(",", ":"))
            if len(text) > MAX_DESCRIPTION_BYTES:
                raise too_large(f"describing it takes more than {MAX_DESCRIPTION_BYTES >> 20} MiB")
            archive.writestr(ZipInfo(_DESCRIPTION), text, ZIP_DEFLATED)
        _require_replaceable(path)


def _require_replaceable(path: Path) -> None:
    if path.exists() and not (path.is_file() and _is_marked(path)):
        raise FileExistsError(
            f"{path} is not a saved trace, so it is left alone. Choose another name."
        )


class Archive:
    """It reads a private copy, so that the file may be replaced or deleted meanwhile."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise FileNotFoundError(f"There is no file at {path}. Save one with `trace.save`.")
        if not (path.is_file() and _is_marked(path)):
            raise TraceFileError(f"{path} is not a saved trace. Make one with `trace.save(path)`.")
        if path.stat().st_size > MAX_BYTES + MAX_DESCRIPTION_BYTES:
            raise self.past_limit(f"it is larger than {MAX_BYTES >> 30} GiB")
        copy = SpooledTemporaryFile(_COPIED_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, copy.close)
        with path.open("rb") as file, room_for(Path(f"a temporary copy of {path}")):
            shutil.copyfileobj(file, copy)
        with self.checking("it is cut off, or was changed after it was written"):
            size, self._zip = copy.tell(), ZipFile(copy)
            self._check_members(size)
        with self.checking("its description cannot be read"):
            self.described: dict[str, Any] = json.loads(self._zip.read(_DESCRIPTION))
            self.parts, self._sizes = Parts(read=self._read), list[int]()
            for size, keys in self.described["parts"]:
                self._sizes.append(max(size, 0))
                self.parts.list_file(keys)
        if sum(self._sizes) > MAX_BYTES:
            raise self.past_limit(f"its columns unpack to more than {MAX_BYTES >> 30} GiB")

    @contextmanager
    def checking(self, cause: str) -> Iterator[None]:
        try:
            yield
        except TraceFileError:
            raise
        except _FAULTS as error:
            raise self.damaged(cause) from error

    def damaged(self, cause: str) -> TraceFileError:
        return TraceFileError(
            f"The saved trace {self.path} is damaged: {cause}. Copy or save it again."
        )

    def past_limit(self, cause: str) -> TraceFileError:
        return TraceFileError(
            f"The saved trace {self.path} is past a limit: {cause}. Save a smaller trace."
        )

    def _check_members(self, size: int) -> None:
        with self._zip.open(_MARK) as mark:
            version = int(mark.read(9))
        if version > VERSION:
            raise TraceFileError(
                f"The saved trace {self.path} has format {version}, and this Workbench reads up "
                f"to format {VERSION}. Upgrade Workbench."
            )
        described = self._zip.getinfo(_DESCRIPTION)
        if described.file_size > MAX_DESCRIPTION_BYTES:
            raise self.past_limit(f"its description is over {MAX_DESCRIPTION_BYTES >> 20} MiB")
        others = [member for member in self._zip.infolist() if member is not described]
        is_plain = all(member.compress_type == ZIP_STORED for member in others)
        fits = sum(member.file_size for member in others) <= size
        if (
            not (is_plain and fits and described.compress_type == ZIP_DEFLATED)
            or self._zip.testzip()
        ):
            raise BadZipFile

    def _read(self, number: int) -> bytes:
        content = self._zip.read(_part(number))
        if _unpacked(content) > self._sizes[number]:
            raise self.past_limit("some of its columns unpack to more than it states")
        return content
