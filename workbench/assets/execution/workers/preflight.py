"""What must hold before any work goes to another process."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Any

from workbench.assets.errors import ConfigError
from workbench.assets.execution.reporter import describe
from workbench.assets.execution.workers.calls import is_dask_client
from workbench.assets.execution.workers.pickling import dumps_with_source

if TYPE_CHECKING:
    from workbench.assets.execution.jobs.job import Job


def pack(jobs: "Iterable[Job]", metadata: dict[str, Any], executor: Any) -> dict[str, bytes]:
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
            packed[job.asset.id] = dumps_with_source((replace(job, window=None), metadata))
        except Exception as error:
            raise ConfigError(
                f"{name!r} cannot be sent to a worker ({describe(error)}). Open connections, "
                "locks and files inside the asset, not in a variable outside it."
            ) from None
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
