"""Record pipelines: from a source of raw rows to checked Parquet with lineage."""

from workbench.records import config, parse
from workbench.records.arrow_schema import to_arrow_schema
from workbench.records.cadence import is_due
from workbench.records.catalog import get, get_one, get_release, list_releases, push, search
from workbench.records.cells import UnfitValueError
from workbench.records.compatibility import (
    CompatReport,
    IncompatibleSchemaError,
    check,
    check_against,
)
from workbench.records.decorator import pipeline
from workbench.records.fixtures import (
    FixtureFailure,
    FixtureReport,
    accept_case,
    fixtures_folder,
    run_fixtures,
    save_case,
)
from workbench.records.identifiers import EntityId, parse_id
from workbench.records.loading import load_pipelines
from workbench.records.manifest import DatasetManifest, LineageBatch, LineageBundle
from workbench.records.model import EskerModel
from workbench.records.pipelines import EskerPipeline
from workbench.records.reading import Dataset, read, read_manifest
from workbench.records.registry import (
    DiscoveryFailure,
    UnknownDomainError,
    discover_pipelines,
    register,
    registered,
    resolve,
    unregister,
)
from workbench.records.releases.errors import (
    CatalogError,
    DamagedReleaseError,
    ReleaseNotFoundError,
)
from workbench.records.releases.refs import DatasetRef
from workbench.records.releases.release import Release
from workbench.records.running import NoRecordsError, RunResult, output_path, run
from workbench.records.schema_exports import to_arrow_bytes, to_json_schema
from workbench.records.sources import (
    BulkCsvSource,
    BulkJsonSource,
    BulkParquetSource,
    EskerSource,
    Fetched,
)
from workbench.records.storage import NotAnOutputError

__all__ = [
    "BulkCsvSource",
    "BulkJsonSource",
    "BulkParquetSource",
    "CatalogError",
    "CompatReport",
    "DamagedReleaseError",
    "Dataset",
    "DatasetManifest",
    "DatasetRef",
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
    "check_against",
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
