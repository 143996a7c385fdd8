"""A local copy of one file of a Zenodo record, kept beside its checksum."""

import re
from hashlib import md5
from pathlib import Path

from workbench.engine import context
from workbench.io.disk.folder_lock import FolderLock
from workbench.io.http import Client
from workbench.io.secrets import mask_url
from workbench.io.staging import write_file

MAX_FILE_BYTES = 256 << 20
"""Each file holds six years of hours in three columns."""


def checked_copy(record_url: str, path: Path) -> bytes:
    """The record's file that has this path's name. An intact copy needs no network."""
    note = path.with_name(f"{path.name}.md5")
    local, noted = _read(path), _read(note)
    if local is not None and noted is not None and _checksum(local).encode() == noted.strip():
        return local
    url, checksum = _listed(record_url, path.name)
    if local is not None and _checksum(local) == checksum:
        return local
    _refuse_foreign_files(path, note)
    # The checksum shows it whole, with or without a length.
    content = Client(max_bytes=MAX_FILE_BYTES, trust_end=True).get(url).content
    if _checksum(content) != checksum:
        raise ValueError(
            f"The download of {mask_url(url)} does not have the checksum that the record lists, "
            "so it was not kept. Try again."
        )
    with FolderLock(path.parent):
        _refuse_foreign_files(path, note)
        if (local := _read(path)) is not None and local != content:
            # What looks like damage may be someone's edit.
            aside = path.replace(path.with_name(f"{path.name}.changed-{_checksum(local)[:8]}"))
            context.log(f"{path} had changed. It was fetched again; see {aside.name}.", "warning")
        # The checksum goes first, since a file without one counts as someone else's.
        write_file(note, checksum.encode())
        write_file(path, content)
    return content


def _refuse_foreign_files(path: Path, note: Path) -> None:
    exists, noted = path.exists(), _read(note)
    if exists if noted is None else not re.fullmatch(rb"[0-9a-f]{32}", noted.strip()):
        raise FileExistsError(
            f"{path if noted is None else note} was not written by Workbench, so it is left alone. "
            "Move it, or choose another `cache_dir`."
        )


def _listed(record_url: str, name: str) -> tuple[str, str]:
    """The file's URL and checksum."""
    record = Client(max_bytes=MAX_FILE_BYTES).get(record_url).json()
    try:
        entry = {file["key"]: file for file in record["files"]}[name]
        url = entry.get("links", {}).get("self") or f"{record_url}/files/{name}/content"
        return url, entry["checksum"].removeprefix("md5:").lower()
    except (KeyError, TypeError, AttributeError):
        raise ValueError(
            f"{record_url} does not list {name} with a checksum. Check `base_url`."
        ) from None


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _checksum(content: bytes) -> str:
    return md5(content, usedforsecurity=False).hexdigest()
