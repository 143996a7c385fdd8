"""Assets: functions that produce data, wired into a graph and stored by partition."""

from workbench.assets import errors
from workbench.assets.components.component import Component, ComponentIdentity
from workbench.assets.components.config import Config, Connection, config, connection
from workbench.assets.components.definitions import (
    AssetDefinition,
    ComponentDefinition,
    SourceDefinition,
)
from workbench.assets.components.fields import (
    InputField,
    JsonField,
    SecretField,
    SelectField,
    TextField,
)
from workbench.assets.components.relation import Relation
from workbench.assets.data import (
    DataFrameNormalizer,
    MaterializationStrategy,
    Normalizer,
    Schema,
    schema,
)
from workbench.assets.destinations import (
    CSVDestination,
    Destination,
    DuckDBConnection,
    DuckDBDestination,
    FileDestination,
    IOContext,
    MemoryDestination,
    ParquetDestination,
    TableReference,
    WriteRecord,
    destination,
)
from workbench.assets.events import Event, EventBus, EventType
from workbench.assets.execution.context import ExecutionContext
from workbench.assets.execution.freshness.status import StatusReport
from workbench.assets.execution.jobs.upstream import Upstream
from workbench.assets.execution.results import (
    BackfillResult,
    Execution,
    ExecutionStatus,
    OperationContext,
    OperationResult,
    RunResult,
    Skip,
)
from workbench.assets.execution.runs.retry import RetryPolicy
from workbench.assets.execution.runs.runners import AsyncRunner, SerialRunner, bounded_gather, run
from workbench.assets.graph.asset import Asset
from workbench.assets.graph.dag import DAG
from workbench.assets.graph.decorators import asset, reference, source, view
from workbench.assets.graph.from_pipeline import from_pipeline
from workbench.assets.graph.source import Source
from workbench.assets.graph.views import Reference, View
from workbench.assets.partitions import (
    ListPartition,
    ListPartitionConfig,
    ListPartitionWindow,
    Partition,
    PartitionConfig,
    PartitionWindow,
    TimeGranularity,
    TimePartition,
    TimePartitionConfig,
    TimePartitionWindow,
    Trailing,
)

__all__ = [
    "DAG",
    "Asset",
    "AssetDefinition",
    "AsyncRunner",
    "BackfillResult",
    "CSVDestination",
    "Component",
    "ComponentDefinition",
    "ComponentIdentity",
    "Config",
    "Connection",
    "DataFrameNormalizer",
    "Destination",
    "DuckDBConnection",
    "DuckDBDestination",
    "Event",
    "EventBus",
    "EventType",
    "Execution",
    "ExecutionContext",
    "ExecutionStatus",
    "FileDestination",
    "IOContext",
    "InputField",
    "JsonField",
    "ListPartition",
    "ListPartitionConfig",
    "ListPartitionWindow",
    "MaterializationStrategy",
    "MemoryDestination",
    "Normalizer",
    "OperationContext",
    "OperationResult",
    "ParquetDestination",
    "Partition",
    "PartitionConfig",
    "PartitionWindow",
    "Reference",
    "Relation",
    "RetryPolicy",
    "RunResult",
    "Schema",
    "SecretField",
    "SelectField",
    "SerialRunner",
    "Skip",
    "Source",
    "SourceDefinition",
    "StatusReport",
    "TableReference",
    "TextField",
    "TimeGranularity",
    "TimePartition",
    "TimePartitionConfig",
    "TimePartitionWindow",
    "Trailing",
    "Upstream",
    "View",
    "WriteRecord",
    "asset",
    "bounded_gather",
    "config",
    "connection",
    "destination",
    "errors",
    "from_pipeline",
    "reference",
    "run",
    "schema",
    "source",
    "view",
]
