"""Running one asset on what a past run gave it. It reads no destination, and writes to none."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from workbench.assets.components.config import Connection
from workbench.assets.destinations import Destination
from workbench.assets.execution.jobs.job import Job
from workbench.assets.execution.jobs.upstream import Upstream
from workbench.assets.execution.readings import Reading
from workbench.assets.execution.reporter import Reporter, Sink
from workbench.assets.execution.tracing.witness import MISSING, Witness
from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext
from workbench.engine.params.working_copy import working_copy
from workbench.engine.run.attempt import attempt
from workbench.engine.run.log_capture import capturing
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.journal.keeper import NotKeptError

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG


def replay_asset(
    dag: "DAG",
    asset: "Asset",
    window: str | None,
    read: Sequence[StepRecord],
    fetched: Mapping[str, Any],
) -> Trace:
    """`read` has its upstreams as they were read, and `fetched` what its sources gave."""
    name, own = dag.name_of(asset), working_copy(dag, shared=(Connection, Destination))
    asset, unused = own.operation_map[asset.id], list(read)
    partitions = asset.partitioning.parse_window(window) if asset.partitioning and window else None
    job = Job(asset, own.upstreams(asset), partitions)
    witness = Witness(job, name, "all", fetched)

    def kept(reading: Reading) -> Upstream:
        upstream, parameter = reading.upstream, reading.parameter
        found = [step for step in unused if step.name.partition("#")[0] == upstream.qualified_key]
        if not found:
            raise NotKeptError(f"The past run did not read {upstream.qualified_key!r}.")
        step = next((step for step in found if step.caption.variable == parameter), found[0])
        unused.remove(step)
        missing = [key or None for key, _ in step.details.get(MISSING, ())]
        return Upstream(upstream, step.value, missing)

    def perform() -> None:
        reporter = Reporter(asset, partitions, {}, Sink(bus=False), witness)
        with witness.stepping():
            job._check(reporter, value := job.produce(reporter, kept))
        # A write would raise about stray rows, or a value that cannot be stored.
        for destination in job.destinations:
            destination.as_read(job.where(reporter), value)

    with capturing():
        outcome = attempt(perform, StepContext(name, _unheard, CancelToken()))
    trace = witness.trace(outcome.report, outcome.error)
    trace[name].seconds = outcome.seconds
    return trace


def _unheard(event: object) -> None:
    pass
