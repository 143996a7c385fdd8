"""The `workbench` command."""

import typer

from workbench.cli.lab import lab

# Locals stay out of tracebacks, since they may hold keys.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(lab)


@app.callback()
def main() -> None:
    """A debugger for data pipelines, inside JupyterLab."""
