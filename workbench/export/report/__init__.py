"""A trace as one HTML file that needs nothing else."""

from os import PathLike
from pathlib import Path

from workbench.engine.trace.tree import Trace
from workbench.export.report.page import OPENING, page
from workbench.io.staging import staged

__all__ = ["report", "report_path"]


def report(trace: Trace, path: str | PathLike[str]) -> Path:
    """Write the steps, findings, coverage and lineage. Only an earlier report is replaced."""
    if not isinstance(trace, Trace):
        raise TypeError("A report needs a trace. Make one with `wb.trace(pipeline, ...)`.")
    target = report_path(path)
    with staged(target) as draft:
        draft.write_text(page(trace), encoding="utf-8", errors="replace", newline="\n")
        report_path(target)  # Another program may have taken the name meanwhile.
    return target


def report_path(path: str | PathLike[str]) -> Path:
    """The absolute path, if a report may be written there."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file, such as report.html.")
    if target.exists() and not (target.is_file() and _is_report(target)):
        raise FileExistsError(
            f"{path} is not a Workbench report, so it was left alone. Choose another name."
        )
    return target


def _is_report(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(OPENING)) == OPENING.encode()
