"""Jobs as pickles for other processes, once it is known that they can run there."""

import linecache
import marshal
import os
import sys
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import CodeType
from typing import Any

import cloudpickle

from workbench.assets.errors import ConfigError
from workbench.assets.execution.jobs.job import Job
from workbench.assets.execution.reporter import describe
from workbench.engine.params.code.usercode import is_user_file


def is_dask_client(executor: object) -> bool:
    dask = sys.modules.get("distributed")
    return dask is not None and isinstance(executor, dask.Client)


def pack(jobs: Iterable[Job], metadata: dict[str, Any], executor: Any) -> dict[str, bytes]:
    """By asset id, a pickle of its job without a window, and of the run's metadata."""
    if not (isinstance(executor, Executor) or is_dask_client(executor)):
        raise TypeError(
            "`executor` takes a concurrent.futures.Executor or a Dask Client, "
            f"not a {type(executor).__name__}."
        )
    folders, packed = set(), {}
    for job in {job.asset.id: job for job in jobs}.values():
        name = job.asset.qualified_key
        read = [up.default_destination for up in job.upstream_assets if up.destinations]
        for destination in (*job.destinations, *read):
            if "://" not in (folder := str(getattr(destination, "base_path", "://"))):
                folders.add(Path(folder))
            if not destination.shareable:
                raise ConfigError(
                    f"{name!r} uses a {type(destination).__name__}, which other processes cannot "
                    "share. Use a ParquetDestination that all workers reach, or run on threads."
                )
        try:
            _Pickler(file := BytesIO()).dump((replace(job, window=None), metadata))
        except Exception as error:
            raise ConfigError(
                f"{name!r} cannot be sent to a worker ({describe(error)}). Open connections, "
                "locks and files inside the asset, not in a variable outside it."
            ) from None
        packed[job.asset.id] = file.getvalue()
    for path in sorted(folders) if is_dask_client(executor) else ():
        _require_mounted(path, executor)
    return packed


def _require_mounted(folder: Path, client: Any) -> None:
    """Otherwise each machine would keep some partitions on its own disk."""
    nearest = next(each for each in (folder, *folder.parents) if each.is_dir())
    if not os.access(nearest, os.W_OK):
        return
    with NamedTemporaryFile(dir=nearest, prefix=".workbench-") as mark:
        found = client.run(os.path.exists, str(nearest / Path(mark.name).name))
    if blind := [address for address, sees in found.items() if not sees]:
        raise ConfigError(
            f"The worker at {blind[0]} does not see the same {folder} as this process. "
            "Use a folder that every machine has mounted, or a URL such as s3://bucket/lake."
        )


class _Pickler(cloudpickle.Pickler):
    """It sends the text of code too, so that a worker can name a failed line, and step into it."""

    def reducer_override(self, value: Any) -> Any:
        if not (isinstance(value, CodeType) and is_user_file(value.co_filename)):
            return super().reducer_override(value)
        # cloudpickle would leave out the file's name. Pickle sends each file's lines only once.
        return _code, (marshal.dumps(value), linecache.getlines(value.co_filename))


def _code(marshalled: bytes, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if lines:
        linecache.cache[code.co_filename] = 0, None, lines, code.co_filename
    return code
