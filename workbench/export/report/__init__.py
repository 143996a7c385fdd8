"""A trace as one HTML file that needs nothing else."""

from importlib.resources import files
from os import PathLike
from pathlib import Path

from workbench.engine.trace.tree import Trace
from workbench.export.report.markup import MOST_ROWS, text
from workbench.export.report.sections import sections
from workbench.io.staging import staged

__all__ = ["report", "report_path"]
OPENING = '<!doctype html><html lang="en"><meta name="generator" content="Workbench report">'
"""How an earlier report is told from a file that must not be replaced."""

_NO_REQUESTS = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


def report(trace: Trace, path: str | PathLike[str], *, samples: int = 0) -> Path:
    """Write the steps, findings, coverage and lineage. Only an earlier report is replaced.

    With `samples`, it also shows that many of the rows behind each finding and each step's changes.

    >>> report(wb.trace(lambda: pd.DataFrame({"n": [2, 3]})), "numbers.html").name
    'numbers.html'
    """
    if type(samples) is not int or not 0 <= samples <= MOST_ROWS:
        raise ValueError(f"`samples` is a number of rows from 0 to {MOST_ROWS:,}, not {samples!r}.")
    if not isinstance(trace, Trace):
        raise TypeError("A report needs a trace. Make one with `wb.trace(pipeline, ...)`.")
    target = report_path(path)
    with staged(target) as draft:
        draft.write_text(page(trace, samples), encoding="utf-8", errors="replace", newline="\n")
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


def page(trace: Trace, samples: int = 0) -> str:
    from plotly.offline import get_plotlyjs

    style, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    return (
        f'{OPENING}<meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_NO_REQUESTS}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{text(trace.overview.name)} · Workbench report</title><style>{style}</style>\n"
        f"<main>{''.join(sections(trace, samples))}</main>\n"
        f"<script>{get_plotlyjs()}</script><script>{script}</script></html>\n"
    )
