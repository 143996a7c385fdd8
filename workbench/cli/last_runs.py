"""Where `workbench run` last wrote each domain, so that `list` finds it outside ./output."""

import os
from contextlib import suppress
from pathlib import Path

from workbench.io.staging import write_file
from workbench.records import config
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.runs.job import RunResult, output_path
from workbench.records.store.dataset import read_manifest
from workbench.records.store.manifest import DatasetManifest
from workbench.records.store.output_files import NotAnOutputError


def remember(result: RunResult) -> None:
    # The run has succeeded, even if the working folder is read-only.
    with suppress(OSError):
        write_file(_note(result.manifest.domain_id), bytes(result.path.absolute()))


def last_run(
    pipeline: type[BasePipeline], output: str | None
) -> tuple[Path, DatasetManifest] | None:
    paths = [output_path(pipeline, output)]
    if output is None and (note := _note(pipeline.DOMAIN_ID)).is_file():
        paths.append(Path(os.fsdecode(note.read_bytes())))
    runs = []
    for path in paths:
        with suppress(OSError, NotAnOutputError):
            if (manifest := read_manifest(path)).domain_id == pipeline.DOMAIN_ID:
                runs.append((path, manifest))
    return max(runs, key=lambda run: run[1].published_at, default=None)


def _note(domain_id: str) -> Path:
    return config.cache_dir() / ".last-runs-1" / domain_id
