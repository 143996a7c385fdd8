"""Arguments and options that several commands take."""

from enum import StrEnum
from typing import Annotated

import typer

_TARGET = "A domain id, a Python file, a package's folder, or FILE:DOMAIN."


class RowPolicy(StrEnum):
    RAISE = "raise"
    QUARANTINE = "quarantine"


class Kept(StrEnum):
    FAILURES = "failures"
    ALL = "all"
    NONE = "none"


Target = Annotated[str, typer.Argument(help=_TARGET, show_default=False)]
RunTarget = Annotated[
    str, typer.Argument(help=f"{_TARGET} Or a .yaml file, script or notebook.", show_default=False)
]
Targets = Annotated[
    list[str] | None,
    typer.Argument(help=f"{_TARGET} By default, all installed pipelines.", show_default=False),
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show an error's traceback.")]
Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        help="A folder (by default ./output) or .parquet file. A time series takes .csv too.",
    ),
]
Catalog = Annotated[
    str | None, typer.Option(help="A folder or an fsspec URL. By default, ./catalog.")
]
Owner = Annotated[str | None, typer.Option(help="A namespace within the catalog.")]
OnError = Annotated[RowPolicy, typer.Option(help="Whether a bad row fails the run.")]
Window = Annotated[
    str | None, typer.Option(help="For assets: KEY, FIRST..LAST, or a word such as yesterday.")
]
Scheduler = Annotated[str | None, typer.Option(help="For assets: a Dask scheduler's address.")]
MissingOnly = Annotated[
    bool, typer.Option("--missing-only", help="For assets: run only what is missing or failed.")
]
Stale = Annotated[
    bool, typer.Option("--stale", help="For assets: run only what is missing, failed or stale.")
]
AllowIncomplete = Annotated[
    bool,
    typer.Option("--allow-incomplete", help="For assets: write even where input is missing."),
]
Start = Annotated[str | None, typer.Option(help="For a time series: the first day, or an instant.")]
End = Annotated[
    str | None,
    typer.Option(help="For a time series: the last day (included), or an instant (excluded)."),
]
Cache = Annotated[
    bool, typer.Option("--cache", help="For a time series: keep and reuse what is fetched.")
]
History = Annotated[
    str | None,
    typer.Option(help="For a time series: data to load around the range, as auto or 7D."),
]
Trust = Annotated[bool, typer.Option("--trust", help="For YAML: run the file's lambda text.")]
Report = Annotated[
    str | None, typer.Option(help="Also write an HTML report of the run, even if it fails.")
]
Samples = Annotated[
    int,
    typer.Option(min=0, max=1000, help="With --report: rows to show for each finding and diff."),
]
Record = Annotated[Kept, typer.Option(help="Whose data the run's record keeps.")]
Dates = Annotated[
    str | None, typer.Option(help="For dated records: a day, FIRST..LAST, or yesterday.")
]
Preview = Annotated[
    bool, typer.Option("--preview", help="With --report: trace, and write only the report.")
]
AllowEmpty = Annotated[bool, typer.Option("--allow-empty", help="Accept a run with no records.")]
