"""A URL's file in the current folder, for the sources that read only local ones."""

import re
from itertools import count
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from workbench.authoring.draft import DraftError
from workbench.io.files.file_list import starts_like_workbook
from workbench.io.http import Client, HttpError
from workbench.io.secrets import mask_url
from workbench.io.staging import write_file

_ENDINGS = re.compile(r"\.(?:parquet|xls[xmb]?|ods|(?:csv|tsv|txt)(?:\.gz)?)$", re.IGNORECASE)


def download(url: str) -> Path:
    """It replaces no file, and makes no second copy of one that is there already."""
    try:
        content = Client().get(url).content
    except HttpError as error:
        raise DraftError(str(error)) from None
    if content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"{", b"[", b"<")):
        raise DraftError(
            "That URL gives JSON or a web page, and a time series is read from a table. "
            "Give the address of the file itself, or start a record pipeline if it is JSON."
        )
    name = PurePosixPath(unquote(urlsplit(mask_url(url)).path)).name
    named = _ENDINGS.search(name)
    ending = named[0] if named else _ending_of(content)
    # With a word in front, no name is one that Windows reserves.
    stem = re.sub(r"\W+", "_", f"downloaded {name.removesuffix(ending)[:60]}").strip("_")
    paths = (Path(f"{stem}{f'_{number}' * (number > 1)}{ending}") for number in count(1))
    path = next(each for each in paths if not each.exists() or _holds(each, content))
    if not path.exists():
        write_file(path, content)
    return path


def _ending_of(content: bytes) -> str:
    if content.startswith(b"PAR1"):
        return ".parquet"
    return ".xlsx" if starts_like_workbook(content) else ".csv"


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
