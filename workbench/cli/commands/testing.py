"""`workbench test`."""

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from workbench.cli.options import Targets, Verbose
from workbench.cli.printing import command, say

if TYPE_CHECKING:
    from workbench.records.fixtures import FixtureReport


class OptionalNotebookPath(TyperCommand):
    """Lets `--notebook` stand alone, which typer's options cannot."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], ""]
        given = [
            "--notebook=" if word == "--notebook" and not after.endswith(".ipynb") else word
            for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(ctx, given)


def run_tests(
    targets: Targets = None,
    update: Annotated[
        bool, typer.Option("--update", help="Accept each record as the expected one.")
    ] = False,
    notebook: Annotated[
        str | None,
        typer.Option(
            metavar="[FILE.ipynb]", help="Also write the cases as a notebook for pytest --nbval."
        ),
    ] = None,
    allow_untested: Annotated[
        bool, typer.Option("--allow-untested", help="Pass a pipeline that has no cases.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Run the pipelines' fixtures, offline."""
    from workbench.cli.targets import NONE_INSTALLED, find_all
    from workbench.export.record_notebook import Tested, write_notebook
    from workbench.records.fixtures import fixtures_folder, run_fixtures

    with command(verbose) as outcome:
        pipelines, tested = find_all(targets, outcome), []
        if not pipelines and not outcome.failed:
            raise LookupError(NONE_INSTALLED)
        for found in pipelines:
            with outcome.attempt():
                began = perf_counter()
                report = run_fixtures(found.pipeline, update=update)
                say_report(report, perf_counter() - began)
                if report.cases:
                    tested.append(Tested(report, found.file))
                    outcome.failed |= not report.ok
                elif not allow_untested:
                    folder = fixtures_folder(found.pipeline)
                    say(f"Add a case to {folder}, or pass --allow-untested.", 1, "error")
                    outcome.failed = True
        if notebook is not None and outcome.failed:
            say("The notebook was not written, since it would fail.", err=True)
        elif notebook is not None:
            name = tested[0].domain.replace(".", "_") if len(tested) == 1 else "pipelines"
            path = Path(notebook or f"test_{name}.ipynb")
            write_notebook(tested, path)
            say(f"wrote {path}")


def say_report(report: "FixtureReport", seconds: float | None = None) -> None:
    say(report.ref)
    timed = f" · {seconds:.1f}s" if report.cases and seconds is not None else ""
    say(report.summary + timed, 1)
    for case in report.notable:
        say(f"{case.status}: {case.label}", 1, None if case.ok else "error")
        say(case.details, 2, "detail")
