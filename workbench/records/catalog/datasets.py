"""Publishing datasets to a folder or an fsspec URL, and reading them back."""

import json
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from uuid import UUID

import pandas as pd

from workbench.engine.tables.column_errors import list_names
from workbench.io.disk.full_disk import room_for
from workbench.io.staging import staging_folder
from workbench.records.catalog import release as names
from workbench.records.catalog.compatibility import IncompatibleSchemaError, check_against
from workbench.records.catalog.errors import ReleaseNotFoundError
from workbench.records.catalog.refs import DatasetRef
from workbench.records.catalog.release import Release
from workbench.records.catalog.store import Entry, Location, Store, StoredFile
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.registry import PipelineLike, resolve
from workbench.records.define.schema_exports import to_arrow_bytes, to_json_schema
from workbench.records.fixtures import FixtureFailure, run_fixtures
from workbench.records.runs.job import RunResult, run
from workbench.records.store.output_files import OutputFiles, sha256


def push(
    pipeline: PipelineLike,
    catalog: Location = None,
    *,
    owner: str | None = None,
    force_untested: bool = False,
    **run_options: Any,
) -> Release:
    """Run the fixtures, check the schema, run the pipeline, and add a release.

    `force_untested` allows a pipeline without cases; a failing case always blocks.
    Further options, such as `on_error`, are those of `run`.
    """
    resolved = resolve(pipeline)
    store = Store(catalog, DatasetRef(resolved.DOMAIN_ID, owner))
    report = run_fixtures(resolved)
    if not report.cases and not force_untested:
        untested = FixtureFailure(report)
        untested.add_note("Save a case, or push with `force_untested=True`.")
        raise untested
    if report.failed:
        raise FixtureFailure(report)
    latest = _require_compatible(store, resolved)
    with staging_folder(Path(gettempdir()), mode=0o700) as folder:
        result = run(
            pipeline, folder, supersedes=latest.manifest if latest else None, **run_options
        )
        with store.pushing(result.manifest.run_id):
            return _publish(store, resolved, result)


def get_release(ref: Any, *, catalog: Location = None) -> Release:
    """The newest release that fits `[owner/]domain[@version][#release]`."""
    wanted = DatasetRef.parse(ref)
    store = Store(catalog, wanted)
    numbers = store.numbers()
    for entry in (store.entry(number) for number in numbers if wanted.number in (None, number)):
        if wanted.version in (None, entry.version):
            return Release(store, entry)
    known = [Release(store, store.entry(number)).ref for number in numbers[:5]]
    advice = "Push it first, or name another catalog with `catalog=` or ESKER_CATALOG."
    raise ReleaseNotFoundError(
        f"The catalog at {store.name} has no {wanted}. "
        + (f"The latest releases are {list_names(known)}." if known else advice)
    )


def list_releases(ref: Any, *, catalog: Location = None) -> list[Release]:
    """The releases that fit the ref, oldest first."""
    wanted = DatasetRef.parse(ref)
    store = Store(catalog, wanted)
    entries = (store.entry(n) for n in reversed(store.numbers()) if wanted.number in (None, n))
    return [Release(store, entry) for entry in entries if wanted.version in (None, entry.version)]


def get(ref: Any, *, catalog: Location = None) -> pd.DataFrame:
    """All the records of a release, once its hash is verified."""
    return get_release(ref, catalog=catalog).get()


def get_one(
    ref: Any, /, esker_id: str | None = None, *, catalog: Location = None, **criteria: Any
) -> pd.Series:
    """The only matching record. Raises `LookupError` for none, and `ValueError` for several."""
    return get_release(ref, catalog=catalog).get_one(esker_id, **criteria)


def search(ref: Any, /, *, catalog: Location = None, **criteria: Any) -> pd.DataFrame:
    """The records in which each named column equals its value. `None` finds empty cells."""
    return get_release(ref, catalog=catalog).search(**criteria)


def _require_compatible(store: Store, pipeline: type[BasePipeline]) -> Release | None:
    report, latest = check_against(store, pipeline)
    if not report.ok:
        raise IncompatibleSchemaError(report)
    return latest


def _publish(store: Store, pipeline: type[BasePipeline], result: RunResult) -> Release:
    run_id, output = result.manifest.run_id, OutputFiles(result.path)
    sources = {names.DATA: output.parquet, names.LINEAGE: output.lineage}
    if result.quarantine_path:
        sources[names.REJECTED] = result.quarantine_path
    schema = json.dumps(to_json_schema(pipeline), indent=2) + "\n"
    for name, content in (
        (names.JSON_SCHEMA, schema.encode()),
        (names.ARROW_SCHEMA, to_arrow_bytes(pipeline)),
    ):
        sources[name] = result.path.with_name(name)
        with room_for(sources[name]):
            sources[name].write_bytes(content)

    files: dict[str, StoredFile] = {}
    while True:
        try:
            files = files or {name: _upload(store, run_id, name, sources[name]) for name in sources}
            # Checked again, since another push may have ended while this one ran.
            latest = _require_compatible(store, pipeline)
            place = {"owner": store.ref.owner, "supersedes": latest and latest.entry.run_id}
            output.manifest.write_bytes(result.manifest.model_copy(update=place).to_bytes())
            files[names.MANIFEST] = _upload(store, run_id, names.MANIFEST, output.manifest)
        except BaseException:
            store.discard(run_id)
            raise
        entry = Entry(
            number=latest.number + 1 if latest else 1,
            version=result.manifest.schema_version,
            run_id=run_id,
            entity_type=pipeline._ENTITY_TYPE,
            key=pipeline.key_fields(),
            files=files,
        )
        # A commit that raises may still have landed, so the files stay.
        if store.commit(entry):
            return Release(store, entry)


def _upload(store: Store, run_id: UUID, name: str, source: Path) -> StoredFile:
    store.upload(run_id, name, source)
    with source.open("rb") as file:
        return StoredFile(hash=sha256(file), size=source.stat().st_size)
