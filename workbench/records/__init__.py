"""Record pipelines: from a source of raw rows to checked Parquet with lineage."""

from workbench.records import config, parse
from workbench.records.catalog.compatibility import CompatReport, IncompatibleSchemaError, check
from workbench.records.catalog.datasets import (
    get,
    get_one,
    get_release,
    list_releases,
    push,
    search,
)
from workbench.records.catalog.errors import (
    CatalogError,
    DamagedReleaseError,
    ReleaseNotFoundError,
)
from workbench.records.catalog.refs import DatasetRef
from workbench.records.catalog.release import Release
from workbench.records.decorator import pipeline
from workbench.records.define.arrow_schema import to_arrow_schema
from workbench.records.define.arrow_values import UnfitValueError
from workbench.records.define.identifiers import EntityId, parse_id
from workbench.records.define.model import EskerModel
from workbench.records.define.registry import (
    DiscoveryFailure,
    UnknownDomainError,
    discover_pipelines,
    register,
    registered,
    resolve,
    unregister,
)
from workbench.records.define.schema_exports import to_arrow_bytes, to_json_schema
from workbench.records.fixtures import (
    FixtureFailure,
    FixtureReport,
    accept_case,
    fixtures_folder,
    run_fixtures,
    save_case,
)
from workbench.records.loading import load_pipelines
from workbench.records.pipelines import EskerPipeline
from workbench.records.runs.cadence import is_due
from workbench.records.runs.job import NoRecordsError, RunResult, output_path, run
from workbench.records.sources import (
    BulkCsvSource,
    BulkExcelSource,
    BulkJsonSource,
    BulkParquetSource,
    EskerSource,
    Fetched,
)
from workbench.records.sources.dates import Dates
from workbench.records.store.dataset import Dataset, read, read_manifest
from workbench.records.store.manifest import DatasetManifest, LineageBatch, LineageBundle
from workbench.records.store.output_files import NotAnOutputError

__all__ = [
    "BulkCsvSource",
    "BulkExcelSource",
    "BulkJsonSource",
    "BulkParquetSource",
    "CatalogError",
    "CompatReport",
    "DamagedReleaseError",
    "Dataset",
    "DatasetManifest",
    "DatasetRef",
    "Dates",
    "DiscoveryFailure",
    "EntityId",
    "EskerModel",
    "EskerPipeline",
    "EskerSource",
    "Fetched",
    "FixtureFailure",
    "FixtureReport",
    "IncompatibleSchemaError",
    "LineageBatch",
    "LineageBundle",
    "NoRecordsError",
    "NotAnOutputError",
    "Release",
    "ReleaseNotFoundError",
    "RunResult",
    "UnfitValueError",
    "UnknownDomainError",
    "accept_case",
    "check",
    "config",
    "discover_pipelines",
    "fixtures_folder",
    "get",
    "get_one",
    "get_release",
    "is_due",
    "list_releases",
    "load_pipelines",
    "output_path",
    "parse",
    "parse_id",
    "pipeline",
    "push",
    "read",
    "read_manifest",
    "register",
    "registered",
    "resolve",
    "run",
    "run_fixtures",
    "save_case",
    "search",
    "to_arrow_bytes",
    "to_arrow_schema",
    "to_json_schema",
    "unregister",
]
