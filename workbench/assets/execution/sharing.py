"""What must hold before any work goes to another process."""

from collections.abc import Iterable

from workbench.assets.errors import ConfigError
from workbench.assets.execution.job import Job
from workbench.assets.execution.reporting import describe
from workbench.assets.execution.workers import dumps


def refuse_unshareable(jobs: Iterable[Job]) -> None:
    for job in {job.asset.id: job for job in jobs}.values():
        name = job.asset.qualified_key
        read = [up.default_destination for up in job.upstream_assets if up.destinations]
        for destination in (*job.destinations, *read):
            if not destination.shareable:
                raise ConfigError(
                    f"{name!r} uses a {type(destination).__name__}, which other processes cannot "
                    "share. Use a ParquetDestination that all workers reach, or run on threads."
                )
        try:
            dumps(job)
        except Exception as error:
            raise ConfigError(
                f"{name!r} cannot be sent to a worker ({describe(error)}). Open connections, "
                "locks and files inside the asset, not in a variable outside it."
            ) from None
