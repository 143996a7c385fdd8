"""Assets: functions that produce data, wired into a graph and stored by partition."""

from importlib import import_module
from typing import Any

from workbench.assets import errors
from workbench.assets.asset import Asset
from workbench.assets.component import Component, ComponentIdentity
from workbench.assets.config import Config, Connection
from workbench.assets.context import ExecutionContext
from workbench.assets.dag import DAG
from workbench.assets.data import DataFrameNormalizer, MaterializationStrategy, Normalizer, Schema, schema
from workbench.assets.decorators import asset, config, connection, reference, source, view
from workbench.assets.definitions import AssetDefinition, ComponentDefinition, SourceDefinition
from workbench.assets.events import Event, EventBus, EventType
from workbench.assets.fields import InputField, JsonField, SecretField, SelectField, TextField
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
)
from workbench.assets.relations import Relation
from workbench.assets.retry import RetryPolicy
from workbench.assets.source import Source
from workbench.assets.upstream import Upstream
from workbench.assets.views import Reference, View


def __getattr__(name: str) -> Any:
    if name not in ("destinations", "execution", "wrapping") and name[0] != "_":
        for module in ("destinations", "execution", "wrapping"):
            if hasattr(found := import_module(f"workbench.assets.{module}"), name):
                return getattr(found, name)
    raise AttributeError(name)
