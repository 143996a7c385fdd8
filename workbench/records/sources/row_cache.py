"""The files behind `fetch_cached`."""

import inspect
import json
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from numbers import Integral
from pathlib import Path
from time import monotonic
from types import CodeType
from typing import Any

from workbench.engine import context
from workbench.engine.params.code.syntax import nested_code
from workbench.engine.params.keys import value_key
from workbench.io.observers import RequestRecord, observer
from workbench.io.secrets import holds_secret, mask, mask_url, secrets_in
from workbench.io.staging import CacheFolder
from workbench.records import config
from workbench.records.sources.fetched import Fetched

FORMAT = 1
_READABLE_CHARS = 40
_DIGEST_CHARS = 32


def cache_folder(source_id: str) -> Path:
    return config.cache_dir() / _file_name(source_id)


def cache_path(source_id: str, key: str | int, ending: str) -> Path:
    return cache_folder(source_id) / (_file_name(key) + ending)


def _file_name(key: str | int) -> str:
    """The digest tells keys apart on any file system, and the rest is for people."""
    readable = re.sub(r"[^a-z0-9]+", "-", mask(str(key)).lower())[:_READABLE_CHARS].strip("-")
    digest = sha256(json.dumps(key).encode()).hexdigest()[:_DIGEST_CHARS]
    return f"{readable}_{digest}"


def fetch_key(source: object) -> str:
    """A digest of `fetch`, the headers, and whatever else of the source `fetch` names.

    The rest is left out, so that a longer list of ids in `fetch_all` keeps the cache.
    """
    members: dict[str, Any] = {}
    names = ["fetch", "HEADERS"]
    for name in names:
        owners = [each for each in (source, *type(source).__mro__) if name in vars(each)]
        if name in members or not owners:
            continue
        found = [vars(owner)[name] for owner in owners if not _is_ours(owner)]
        # A preview's copy holds its class's values itself, and must have the key of a run's source.
        found = [member for member in found if getattr(member, "__self__", None) is not source]
        members[name] = found if found and hasattr(found[0], "__get__") else found[:1]
        for member in members[name]:
            for wrapper in ("fget", "func", "__func__"):
                member = getattr(member, wrapper, member)
            if isinstance(code := getattr(inspect.unwrap(member), "__code__", None), CodeType):
                names += (used for each in nested_code(code) for used in each.co_names)
    # A list under a name such as `token` would be taken for a login.
    named = [{name: member} for name, found in members.items() for member in found]
    return value_key(named, secrets=True).digest


def _is_ours(owner: object) -> bool:
    return isinstance(owner, type) and owner.__module__.startswith("workbench.")


class Entry:
    def __init__(self, source_id: str, id: object, key: str, folder: CacheFolder) -> None:
        if not isinstance(id, str | Integral):
            raise TypeError(
                f"fetch_cached takes a text or integer id, got {type(id).__name__}. Pass `str(id)`."
            )
        self._source_id, self._key, self._folder = source_id, key, folder
        self._path = folder.path / f"{_file_name(id if isinstance(id, str) else int(id))}.json"

    def read(self, max_age: timedelta | None) -> Fetched | None:
        """None if the entry is absent, too old, damaged, in another format or under another key."""
        observer().pause(0)
        began = monotonic()
        try:
            data = self._path.read_bytes()
            stored = json.loads(data)
            age = datetime.now(UTC) - datetime.fromisoformat(stored["stored_at"])
            if stored["format"] != FORMAT or stored.pop("checksum") != _checksum(stored):
                return None
            fetched_at = datetime.fromisoformat(stored["fetched_at"])
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return None
        if "key" not in stored:  # From 0.2.0. It is taken to be this code's, and follows its edits.
            with suppress(OSError):
                self._store(stored | {"key": self._key})
        elif stored["key"] != self._key:
            return None
        if max_age is not None and not timedelta(0) <= age < max_age:
            return None
        url = mask_url(stored["source_url"])
        observer().requested(RequestRecord(url, None, len(data), monotonic() - began, cached=True))
        return Fetched(stored["raw"], url, fetched_at)

    def write(self, fetched: Fetched, *, keep: bool) -> Fetched:
        """Return the envelope as `read` would, and with `keep` store it."""
        if not isinstance(fetched, Fetched):
            raise TypeError(
                f"`fetch` of {self._source_id} returned {type(fetched).__name__}. "
                "Return `Fetched(raw, source_url, fetched_at)`."
            )
        self._check_is_json(fetched.raw)
        given, url = fetched.source_url, mask_url(str(fetched.source_url))
        secrets = [] if url == given else secrets_in(str(given))
        fetched = fetched if url is given else replace(fetched, source_url=url)
        if not keep:
            return fetched
        stored = {
            "format": FORMAT,
            "key": self._key,
            "raw": fetched.raw,
            "source_url": fetched.source_url,
            "fetched_at": fetched.fetched_at.isoformat(),
            "stored_at": datetime.now(UTC).isoformat(),
        }
        if holds_secret(json.dumps(fetched.raw, ensure_ascii=False), secrets):
            # Masking it would make the next run's row differ from this one's.
            context.log(f"{fetched.source_url} is not cached: its row holds a secret.", "warning")
            return fetched
        try:
            self._store(stored)
        except OSError as error:
            context.warn(
                f"Rows cannot be cached in {self._path.parent} ({error.strerror}). "
                "Set ESKER_CACHE_DIR to a folder that you can write to, with room."
            )
        return fetched

    def _store(self, stored: dict[str, Any]) -> None:
        content = json.dumps(stored | {"checksum": _checksum(stored)})
        self._folder.write(self._path, content.encode())

    def _check_is_json(self, value: Any) -> None:
        """Anything else would come back from the cache as another type."""
        if isinstance(value, dict) and all(type(key) is str for key in value):
            value = list(value.values())
        if type(value) is list:
            for item in value:
                self._check_is_json(item)
        elif type(value) not in (str, int, float, bool, type(None)):
            kind = "dict whose keys are not text" if type(value) is dict else type(value).__name__
            raise TypeError(
                f"The raw row from {self._source_id} holds a {kind}, which cannot be cached. "
                "Keep it as JSON gives it, and convert it in `transform`."
            )


def _checksum(stored: dict[str, Any]) -> str:
    return sha256(json.dumps(stored).encode()).hexdigest()
