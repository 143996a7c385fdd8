"""Running one asset on what a past run gave it. It reads no destination, and writes to none."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from workbench.assets.components.config import Connection
from workbench.assets.destinations import Destination
from workbench.assets.execution.jobs.job import Job
from workbench.assets.execution.jobs.upstream import Upstream
from workbench.assets.execution.readings import Reading
from workbench.assets.execution.reporter import Sink
from workbench.assets.execution.tracing.witness import MISSING, Witness
from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext
from workbench.engine.params.working_copy import working_copy
from workbench.engine.run.attempt import attempt
from workbench.engine.run.log_capture import capturing
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.journal.keeper import Keeper, NotKeptError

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
    witness = Witness(job, {}, Sink(bus=False), name, "all")
    witness.keeper = witness.keeper and Keeper("all", fetched)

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
        with witness.stepping():
            job.check(witness, value := job.produce(witness, kept))
        job.rehearse_write(witness, value)

    running = StepContext(name, lambda _: None, CancelToken())
    with capturing():
        outcome = attempt(perform, running)
    trace = witness.trace(outcome.report, outcome.error)
    trace[name].seconds = outcome.seconds
    return trace
