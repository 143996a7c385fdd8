"""`workbench run` for a time-series pipeline in a YAML or Python file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from workbench.cli.forms.reporting import ReportFile, raise_failure, trace_and_report
from workbench.cli.printing import say, saying_log
from workbench.io.files.file_list import is_pattern, matching
from workbench.io.files.python_files import load_defined, split_target

if TYPE_CHECKING:
    import pandas as pd

    from workbench.engine.plan import Plan
    from workbench.journal.layout import Level
    from workbench.timeseries.pipeline import DataPipeline

OUTPUT_ENDINGS = (".parquet", ".csv")


def is_yaml(target: str) -> bool:
    """A domain id may end in `.yaml` too, but a missing file is the likelier mistake."""
    return target.lower().endswith((".yaml", ".yml"))


def run_time_series(
    target: str,
    start: str,
    end: str,
    output: str | None,
    *,
    cache: bool,
    history: str | None,
    trust: bool,
    allow_empty: bool,
    report: ReportFile | None,
    level: "Level",
) -> None:
    """Without `output`, it is a preview for the report alone."""
    from workbench.engine.wording import count
    from workbench.timeseries import DataPipeline

    began = perf_counter()
    with saying_log(lambda record: _warn(record.getMessage())), warnings.catch_warnings():
        warnings.showwarning = _warn
        if is_yaml(target):
            pipeline = DataPipeline.load(target, trust=trust)
        else:
            pipeline = load_defined(target, DataPipeline, "pipeline = DataPipeline(...)")
        inputs = [split_target(target)[0], *_inputs(pipeline)]
        for option, name in (("-o", output), ("--report", report and report.path)):
            if name:
                _check_writable(name, option, inputs)
        if output and report and _resolved(output) == _resolved(report.path):
            raise ValueError(f"-o and --report both name {output}. Choose another for the report.")
        start, end = map(_relative, (start, end))
        plan = pipeline._plan_(
            preview=not output, start=start, end=end, cache=cache, history=history
        )
        if not output:
            assert report
            raise_failure(trace_and_report(plan, report))
            return
        # A word such as `today` will mean another day by the time that the record is read.
        arguments = {
            a.name: a.pinned if str(a.value)[0].isalpha() else a.value for a in plan.arguments
        }
        with _recorded(plan, report, level, arguments | {"history": history}) as frame:
            if frame.empty and not allow_empty:
                raise ValueError(
                    f"There is no data from {start} to {end}, so nothing was written. "
                    "Correct the range, or pass --allow-empty."
                )
            _write(frame, output)
    parts = [count(len(frame), "row"), count(frame.shape[1], "column")]
    if failed := sum(not result for result in pipeline.validation_results.values()):
        parts.append(count(failed, "failed check"))
    say(" · ".join([*parts, f"{perf_counter() - began:.1f}s", output]))


def _relative(bound: str) -> str:
    """The pipeline reads `today` and `today_d-7` itself."""
    return "today_d-1" if bound.strip().lower() == "yesterday" else bound


@contextmanager
def _recorded(
    plan: "Plan", report: ReportFile | None, level: "Level", arguments: dict[str, Any]
) -> Iterator["pd.DataFrame"]:
    """Gives the run's frame. A failure to write it is part of the record."""
    from workbench.journal.keeper import Keeper
    from workbench.journal.recorder import Recorder

    keeper = Keeper(level)
    with Recorder(plan.name, plan.form, level, arguments) as recorder:
        try:
            if report:
                # The real run's own steps, so that one fetch serves the output and the report.
                keeper.trace = trace_and_report(plan, report)
                raise_failure(keeper.trace)
            yield keeper.trace.result if keeper.trace else keeper.run(plan)
        except Exception as error:
            if failed := keeper.with_inputs():
                recorder.add_trace(failed, error)
            raise
        assert keeper.trace
        recorder.add_trace((level == "all" and keeper.with_inputs()) or keeper.trace)


def _write(frame: "pd.DataFrame", output: str) -> None:
    from workbench.export.tables import csv_bytes, parquet_bytes
    from workbench.io.staging import write_file

    is_csv = output.lower().endswith(".csv")
    if is_csv and frame.index.name is None and "datetime" not in frame.columns:
        frame = frame.rename_axis("datetime")
    write_file(_resolved(output), csv_bytes(frame) if is_csv else parquet_bytes(frame))


def _resolved(name: str) -> Path:
    return Path(name).expanduser().resolve()


def _check_writable(name: str, option: str, inputs: list[Path]) -> None:
    file = _resolved(name)
    if file.is_dir():
        raise ValueError(f"{name} is a folder. Name a file.")
    if any(_is_within(file, read.expanduser()) for read in inputs):
        raise ValueError(f"{name} is among the pipeline's inputs. Choose another {option}.")


def _inputs(pipeline: "DataPipeline") -> Iterator[Path]:
    from workbench.engine.params.parameters import parameters
    from workbench.io.files.paths import is_path_name
    from workbench.timeseries.yaml.layout import STAGES

    for stage in STAGES:
        for component in getattr(pipeline, stage):
            for name, value in parameters(component).items():
                if is_path_name(name):
                    paths = value if isinstance(value, list | tuple) else [value]
                    yield from (Path(p) for p in paths if isinstance(p, str | Path) and p)


def _is_within(file: Path, read: Path) -> bool:
    """A file written into a folder that is read would be part of the next run's input."""
    if is_pattern(read):
        return file.match(str(read.resolve())) or any(_is_within(file, f) for f in matching(read))
    places = (file, *file.parents)
    return read.exists() and any(place.exists() and place.samefile(read) for place in places)


def _warn(message: object, *_: object, **__: object) -> None:
    say(f"warning: {message}", err=True)
