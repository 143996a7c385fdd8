"""The `workbench` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from io import TextIOWrapper

import typer

from workbench.cli.commands.cache import cache
from workbench.cli.commands.catalog import check, push, schema
from workbench.cli.commands.lab import lab
from workbench.cli.commands.past_runs import list_runs
from workbench.cli.commands.running import list_pipelines, run
from workbench.cli.commands.status import status
from workbench.cli.commands.testing import OptionalNotebookPath, run_tests

# Locals stay out of tracebacks, since they may hold keys.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(lab)
app.command("list")(list_pipelines)
app.command()(run)
app.command("runs")(list_runs)
app.command()(status)
app.command("test", cls=OptionalNotebookPath)(run_tests)
app.command()(check)
app.command()(schema)
app.command()(push)
app.command()(cache)


@app.callback()
def main() -> None:
    """A debugger for data pipelines, inside JupyterLab."""
    # On Windows a pipe or a file gets the locale's code page, which lacks most characters.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
