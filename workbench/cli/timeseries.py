"""`workbench run` for a time-series pipeline in a YAML file."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from workbench.cli.printing import say

if TYPE_CHECKING:
    from workbench.timeseries.pipeline import DataPipeline

OUTPUT_ENDINGS = (".parquet", ".csv")


def is_yaml(target: str) -> bool:
    """A domain id may end in `.yaml` too, but a missing file is the likelier mistake."""
    return target.lower().endswith((".yaml", ".yml"))


def run_yaml(
    target: str,
    start: str,
    end: str,
    output: str,
    *,
    cache: bool,
    history: str | None,
    trust: bool,
    allow_empty: bool,
) -> None:
    from workbench.engine.wording import count
    from workbench.export.tables import csv_bytes, parquet_bytes
    from workbench.io.staging import staged
    from workbench.timeseries import DataPipeline

    began, file = perf_counter(), Path(output).expanduser().resolve()
    with _saying_warnings():
        pipeline = DataPipeline.load(target, trust=trust)
        if file.is_dir():
            raise ValueError(f"{output} is a folder. Name a file.")
        for read in (Path(target), *_inputs(pipeline)):
            if _is_within(file, read.expanduser()):
                raise ValueError(f"{output} is among the pipeline's inputs. Choose another -o.")
        frame = pipeline.run(start, end, cache, history=history)
    if frame.empty and not allow_empty:
        raise ValueError(
            f"There is no data from {start} to {end}, so nothing was written. "
            "Correct the range, or pass --allow-empty."
        )
    is_csv = output.lower().endswith(".csv")
    if is_csv and frame.index.name is None and "datetime" not in frame.columns:
        frame = frame.rename_axis("datetime")
    with staged(file) as draft:
        draft.write_bytes(csv_bytes(frame) if is_csv else parquet_bytes(frame))
    parts = [count(len(frame), "row"), count(frame.shape[1], "column")]
    if failed := sum(not result for result in pipeline.validation_results.values()):
        parts.append(count(failed, "failed check"))
    say(" · ".join([*parts, f"{perf_counter() - began:.1f}s", output]))


def _inputs(pipeline: "DataPipeline") -> Iterator[Path]:
    from workbench.engine.component import parameters
    from workbench.timeseries.serialisation.layout import STAGES, is_path_name

    for stage in STAGES:
        for component in getattr(pipeline, stage):
            for name, value in parameters(component).items():
                if is_path_name(name) and value and isinstance(value, str | Path):
                    yield Path(value)


def _is_within(file: Path, read: Path) -> bool:
    """A file written into a folder that is read would be part of the next run's input."""
    places = (file, *file.parents)
    return read.exists() and any(place.exists() and place.samefile(read) for place in places)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"warning: {record.getMessage()}", err=True)


@contextmanager
def _saying_warnings() -> Iterator[None]:
    logger, handler = logging.getLogger("workbench"), _Warnings(logging.WARNING)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}", err=True)
            yield
    finally:
        logger.removeHandler(handler)
