"""Reading a text file that may be compressed."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO

from workbench.errors import WorkbenchError

MAX_BYTES = 1 << 30
"""After decompression. Ten years of quarter-hours in 300 columns take about 0.8 GiB."""
MAX_EXPANSION = 500
"""Tables shrink 5 to 50 times in gzip, and a run of one byte 1,000 times."""
EXPANSION_GRACE_BYTES = 64 << 20

COMPRESSED_ENDINGS = (".gz", ".bz2", ".xz", ".zip")


@dataclass(frozen=True)
class Choice:
    """One answer to the question that a `TableError` asks."""

    label: str
    options: Mapping[str, object]
    """What to set on the source: keyword arguments, or a record source's class variables.

    `None` stands for leaving an option out.
    """

    def __str__(self) -> str:
        settings = (
            f"`{name} = {value!r}`" if name.isupper() else f"`{name}={value!r}`"
            for name, value in self.options.items()
        )
        return f"{' and '.join(settings)} ({self.label})"


class TableError(WorkbenchError, ValueError):
    """A file cannot be read as it is. The message names the place, the cause and the remedy."""

    def __init__(self, cause: str = "", choices: Iterable[Choice] = ()) -> None:
        super().__init__()
        self.reword(cause, choices)

    def reword(self, cause: str, choices: Iterable[Choice]) -> None:
        """The advice is written from the choices, so that the two cannot disagree."""
        self.cause = cause
        self.choices: Sequence[Choice] = tuple(choices)
        """The settings that the message advises, the likeliest first."""
        advice = ", or ".join(map(str, self.choices))
        self.args = (f"{cause} Set {advice}." if advice else cause,)


def encoding_choices(option: str, tried: str | None) -> list[Choice]:
    usual = {"cp1252": "Western European", "cp1250": "Central European", "utf-16": "Unicode"}
    return [Choice(f"{kind} text", {option: name}) for name, kind in usual.items() if name != tried]


def read_utf8(path: Path, encoding: str | None = None) -> bytes:
    """The file's text as UTF-8, without a byte-order mark."""
    data = _read_bytes(path)
    if not encoding and data.isascii():  # Already UTF-8, and a copy of a large file is slow.
        return data
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TableError(
            f"line {line} is not {encoding or 'UTF-8'} text. It needs the encoding that it was "
            "saved in.",
            encoding_choices("encoding", encoding),
        ) from None
    return (text.encode() if encoding else data).removeprefix(BOM_UTF8)


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(EXPANSION_GRACE_BYTES, packed * MAX_EXPANSION):
        raise TableError(
            f"its packed data expands past the limit of {MAX_EXPANSION} times its size. "
            "If you trust it, unpack it and read the result."
        )


def _read_bytes(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    if path.suffix.lower() not in COMPRESSED_ENDINGS:
        return path.read_bytes()
    text = BytesIO()
    with path.open("rb") as packed:
        try:
            with _unpack(packed, path.suffix.lower()) as stream:
                while chunk := stream.read(1 << 20):
                    text.write(chunk)
                    _check_size(text.tell())
                    check_expansion(packed.tell(), text.tell())
        # zipfile raises RuntimeError for a password or a method that it lacks.
        except (
            OSError,
            EOFError,
            RuntimeError,
            zlib.error,
            lzma.LZMAError,
            zipfile.BadZipFile,
        ) as error:
            raise TableError(
                f"it cannot be unpacked as {path.suffix} ({error}). "
                "Download it again, or correct its ending."
            ) from None
    return text.getvalue()


def _unpack(packed: IO[bytes], ending: str) -> IO[bytes] | BufferedIOBase:
    if ending == ".gz":
        return gzip.GzipFile(fileobj=packed)
    if ending != ".zip":
        return bz2.BZ2File(packed) if ending == ".bz2" else lzma.LZMAFile(packed)
    archive = zipfile.ZipFile(packed)
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not member.filename.startswith("__MACOSX/")
    ]
    if len(members) != 1:
        raise TableError(f"the archive holds {len(members)} files. Unpack it and name one.")
    member = members[0]
    _check_size(member.file_size)
    # With bzip2 or LZMA inside, zipfile unpacks all that it has read at once.
    check_expansion(member.compress_size, member.file_size)
    return archive.open(member)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TableError(
            f"its text is larger than the limit of {MAX_BYTES >> 20:,} MiB. "
            "Split it, or convert it to Parquet."
        )
