"""A real run: fetch, transform and write, fused into one streaming step."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from importlib.metadata import version
from itertools import chain, islice, takewhile
from operator import attrgetter
from pathlib import Path
from time import monotonic
from typing import Literal, get_args
from uuid import uuid4

from workbench.engine import context
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.outcomes.events import Event, Listener
from workbench.engine.plan import Plan, Step
from workbench.engine.run.real_run import run as run_plan
from workbench.engine.wording import count
from workbench.errors import WorkbenchError
from workbench.io.staging import staging_folder
from workbench.journal.layout import Level
from workbench.records import config
from workbench.records.define.arrow_schema import to_arrow_schema
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.registry import PipelineLike, resolve
from workbench.records.runs.batches import (
    Published,
    Transformed,
    check_publishable,
    publish_batch,
    stretches_of,
    transform_batch,
)
from workbench.records.runs.checking import check_output
from workbench.records.runs.garbage_collector import rare_collections
from workbench.records.runs.progress_bar import progress_bar
from workbench.records.runs.quarantine import copying, quarantine_line
from workbench.records.runs.recording import Recording
from workbench.records.runs.rejections import summary
from workbench.records.sources import EskerSource, Fetched, fetch_rows
from workbench.records.sources.base import Shard
from workbench.records.sources.dates import for_dates
from workbench.records.store.drafts import Draft, replaceable_run
from workbench.records.store.manifest import DatasetManifest, LineageBundle, counts
from workbench.records.store.output_files import OutputFiles, sha256

OnError = Literal["raise", "quarantine"]

_STRIDES = (1, 1, 2, 4, 8, 16, *[32] * 79)
"""Rows between two looks at the clock. A whole batch has 2,560."""
_BATCH_SECONDS = 0.1
"""Where rows are slow or large, a batch ends early, so a run still reports and can be stopped."""


class NoRecordsError(WorkbenchError, ValueError):
    """A run, or one of its shards, produced no record, so nothing was written."""


@dataclass(frozen=True, repr=False)
class RunResult:
    """What a run wrote: the `path` of its Parquet file, and its `manifest`."""

    path: Path
    manifest: DatasetManifest

    @property
    def record_count(self) -> int:
        """The number of rows stored."""
        return self.manifest.record_count

    @property
    def rejected_count(self) -> int:
        """The number of rows quarantined."""
        return self.manifest.rejected_count

    @property
    def repeated_key_count(self) -> int:
        """The number of rows whose id an earlier row has."""
        return self.manifest.repeated_key_count

    @property
    def quarantine_path(self) -> Path | None:
        """The file of rejected rows, if there are any."""
        return OutputFiles(self.path).quarantine if self.rejected_count else None

    def __str__(self) -> str:
        manifest = self.manifest
        return f"{manifest.domain_id}@{manifest.schema_version}: {counts(manifest, ', ')}"

    def __repr__(self) -> str:
        return f"<RunResult {self}>"


def output_path(pipeline: PipelineLike, output: str | os.PathLike[str] | None = None) -> Path:
    """The Parquet file that a run writes. `output` is a folder, or a path ending in `.parquet`."""
    if isinstance(output, str) and "://" in output:
        raise ValueError("`output` is a local folder. To publish to a URL, use `records.push`.")
    place = Path(config.output_dir() if output is None else output).expanduser()
    if place.suffix == ".parquet" and not place.is_dir():
        return place
    return place / f"{resolve(pipeline).DOMAIN_ID}.parquet"


def run(
    pipeline: PipelineLike,
    output: str | os.PathLike[str] | None = None,
    *,
    on_error: OnError = "raise",
    allow_empty: bool = False,
    on_event: Listener | None = None,
    cancel: CancelToken | None = None,
    progress: bool | None = None,
    supersedes: DatasetManifest | None = None,
    dates: str | date | None = None,
    record: Level = "failures",
) -> RunResult:
    """Fetch every row and replace the pipeline's output. A run that fails leaves it as it was.

    `on_error="quarantine"` sets bad rows aside in a file beside the output.
    `allow_empty` lets a run without any record write an empty file, and lets one whose shards
    have run dry replace a larger output.
    `supersedes` is the run to hold this one against, if that is not in `output` but in a catalog.
    `dates` is the day, or `FIRST..LAST`, that a dated source is read for.
    `record` says whose data the run's record keeps, for `wb.runs()`: "failures", "all" or "none".
    """
    if on_error not in get_args(OnError):
        raise ValueError(f"`on_error` is 'raise' or 'quarantine', not {on_error!r}.")
    instance = pipeline if isinstance(pipeline, BasePipeline) else resolve(pipeline)()
    check_publishable(instance)
    recording = Recording(instance, on_error == "raise", record, dates, cancel)
    job = _Job(recording, output_path(instance, output), allow_empty, supersedes)
    plan = Plan([Step("records", "source", job)], instance.DOMAIN_ID, "records", result="records")
    with recording.open(), progress_bar(instance.DOMAIN_ID, progress) as show:

        def listen(event: Event) -> None:
            show(event)
            if on_event:
                on_event(event)

        try:
            return run_plan(plan, on_event=listen, cancel=cancel)
        except Cancelled:
            # The step has a thread of its own, and may be past the point of no return.
            with job.committing:
                if job.result is None:
                    raise
                return job.result


def _next_batch(rows: Iterator[Fetched]) -> Iterator[Fetched]:
    """Lazy, so that each row is transformed before its source moves on and perhaps reuses it."""
    deadline = monotonic() + _BATCH_SECONDS
    in_time = takewhile(lambda _: monotonic() < deadline, _STRIDES[1:])
    return chain.from_iterable(islice(rows, size) for size in chain(_STRIDES[:1], in_time))


class _Job:
    def __init__(
        self, recording: Recording, path: Path, allow_empty: bool, released: DatasetManifest | None
    ) -> None:
        self.pipeline, self.strict = recording.pipeline, recording.strict
        self.allow_empty, self.released = allow_empty, released
        self.source = for_dates(self.pipeline.SOURCE, recording.dates)
        self.empty_shards: list[Shard] = []
        # A transform may change the working directory.
        self.path, self.files = path, OutputFiles(path.absolute())
        self.run_id, self.began = uuid4(), datetime.now(UTC)
        self.recording, self.ledger = recording, recording.ledger
        self.committing = threading.Lock()
        self.result: RunResult | None = None

    def __call__(self) -> RunResult:
        pipeline, running = self.pipeline, context.current()
        if running and not running.recording:
            self.recording.report = running.report
        previous = replaceable_run(self.files, pipeline.DOMAIN_ID) or self.released
        source = self.source() if previous else self.source()._replacing_nothing()
        schema = to_arrow_schema(pipeline.SCHEMA)
        with (
            staging_folder(self.files.parquet.parent) as folder,
            closing(Draft(self.files, folder, schema, pipeline.ROW_GROUP_SIZE)) as draft,
        ):
            with rare_collections(), closing(fetch_rows(source, self.empty_shards)) as rows:
                self.write(rows, draft)
            self.require_records()
            lineage = LineageBundle(run_id=self.run_id, batches=self.ledger.batches())
            manifest = draft.finish(self.manifest(source.SOURCE_ID, lineage, previous), lineage)
            check_output(pipeline, draft.parquet, self.files.parquet.parent)
            with self.committing:
                context.check_cancelled()
                draft.commit(pipeline.DOMAIN_ID, partial(self.require_all_input, source))
                self.result = RunResult(self.path, manifest)
        return self.result

    def write(self, rows: Iterator[Fetched], draft: Draft) -> None:
        if self.recording.level == "all":
            self.recording.write_whole(rows, partial(self.store, draft))
            return
        rows = self.recording.watching(rows)
        while self.write_batch(rows, draft):
            context.progress(None, count(self.ledger.record_count, "record"))

    def write_batch(self, rows: Iterator[Fetched], draft: Draft) -> bool:
        """False once there are no rows left."""
        first = self.ledger.record_count + self.ledger.rejected_count
        originals: list[Fetched] = []
        batch = _next_batch(rows) if self.strict else copying(_next_batch(rows), originals)
        transformed = transform_batch(self.pipeline, batch, first, strict=self.strict, lean=True)
        self.store(draft, transformed, lambda row: originals[row - first])
        return bool(transformed.rows or transformed.errors)

    def store(
        self, draft: Draft, transformed: Transformed, original: Callable[[int], Fetched]
    ) -> Published:
        published = publish_batch(self.pipeline, transformed, strict=self.strict)
        draft.add(published.table)
        self.ledger.add_stored(published.stretches, published.keys)
        if errors := sorted(transformed.errors + published.errors, key=attrgetter("row")):
            self.recording.first_error = self.recording.first_error or errors[0]
            rejected = [original(error.row) for error in errors]
            self.ledger.add_rejected(stretches_of(rejected, [error.row for error in errors]))
            draft.reject(map(partial(quarantine_line, self.run_id), errors, rejected))
        return published

    def require_records(self) -> None:
        if self.ledger.record_count or self.allow_empty:
            return
        cause = "The source gave no rows."
        if first_error := self.recording.first_error:
            rows = count(self.ledger.rejected_count, "row")
            cause = f"The source gave {rows}, all rejected. {summary(first_error)}\n"
        raise NoRecordsError(
            f"{cause} Nothing was written to {self.path}. "
            "If an empty dataset is right, pass `allow_empty=True`."
        )

    def require_all_input(self, source: EskerSource, stored: DatasetManifest | None) -> None:
        if not (previous := stored or self.released):
            return
        if source._unproven:
            raise FileExistsError(
                f"Another run wrote {self.path} meanwhile, and {source._unproven[0]} cannot be "
                "shown whole, so that output stays."
            )
        rows = self.ledger.record_count + self.ledger.rejected_count
        before = previous.record_count + previous.rejected_count
        newly_empty = len(self.empty_shards) - previous.empty_shard_count
        if newly_empty > 0 and rows < before and not self.allow_empty:
            raise NoRecordsError(
                f"{count(len(self.empty_shards), 'shard')} gave no rows, which leaves "
                f"{count(rows, 'row')} where the last run had {before:,}. Nothing was replaced. "
                "Check the source's input. If those rows are really gone, pass `allow_empty=True`."
            )

    def manifest(
        self, source_id: str, lineage: LineageBundle, previous: DatasetManifest | None
    ) -> DatasetManifest:
        urls = dict.fromkeys(batch.source_url for batch in lineage.batches)
        return DatasetManifest(
            domain_id=self.pipeline.DOMAIN_ID,
            schema_version=self.pipeline.SCHEMA.declared_version(),
            pipeline_version=self.pipeline.PIPELINE_VERSION,
            run_id=self.run_id,
            published_at=datetime.now(UTC),
            ingested_at=self.began,
            record_count=self.ledger.record_count,
            rejected_count=self.ledger.rejected_count,
            repeated_key_count=self.ledger.repeated_key_count(),
            empty_shard_count=len(self.empty_shards),
            source_id=source_id,
            source_digest=sha256("\n".join(urls).encode()),
            produced_by=f"workbench {version('data-workbench')}",
            supersedes=previous.run_id if previous else None,
            cadence=self.pipeline.cadence,
        )
