"""Telling a place on this disk from the address of a service."""

import os
import re
from pathlib import Path

# One letter before the colon is a Windows drive.
_SCHEME = re.compile(r"\s*([a-z][\w+.-]+:|:)", re.IGNORECASE)


def local_path(location: str | Path, remedy: str) -> str:
    """The absolute path, since a worker or a later cell may have another working directory.

    An address is refused. Only its scheme is repeated, since the rest may hold a token.
    """
    text = os.path.expandvars(location)
    if (scheme := _SCHEME.match(text)) or "://" in text:
        what = f"starts with {scheme[1]!r}" if scheme else "holds '://'"
        raise ValueError(
            f"this {what}, like the address of a service, but a local path is needed. {remedy} "
            "If it is a local name, give its absolute path."
        )
    try:
        return str(Path(text).expanduser().absolute())
    except RuntimeError:
        raise ValueError("the home folder after '~' is not known. Give an absolute path.") from None
