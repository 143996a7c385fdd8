"""Running assets: directly, as a DAG, as a backfill, or as a preview."""

from workbench.assets.execution.runners import (
    AsyncRunner,
    SerialRunner,
    backfill,
    bounded_gather,
    execute_asset,
    materialize,
    materialize_asset,
    materialize_asset_async,
    materialize_async,
    run,
    run_asset,
    run_asset_async,
)
from workbench.assets.execution.freshness.status import StatusReport, status
from workbench.assets.execution.preview.plan import make_plan
from workbench.assets.execution.reading import read_upstream
from workbench.assets.execution.results import (
    BackfillResult,
    Execution,
    ExecutionStatus,
    OperationContext,
    OperationResult,
    RunResult,
    Skip,
)

__all__ = [
    "AsyncRunner",
    "BackfillResult",
    "Execution",
    "ExecutionStatus",
    "OperationContext",
    "OperationResult",
    "RunResult",
    "SerialRunner",
    "Skip",
    "StatusReport",
    "backfill",
    "bounded_gather",
    "execute_asset",
    "make_plan",
    "materialize",
    "materialize_asset",
    "materialize_asset_async",
    "materialize_async",
    "read_upstream",
    "run",
    "run_asset",
    "run_asset_async",
    "status",
]
