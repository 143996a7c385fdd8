"""`workbench lab`."""

import argparse
import os
from pathlib import Path

import typer


def lab(context: typer.Context) -> None:
    """Copy the tutorials to ./workbench-tutorials, and open JupyterLab on the tour.

    Tutorials that are there already are left alone. Further arguments go to JupyterLab.
    """
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(argv=prepare(context.args))


def prepare(given: list[str]) -> list[str]:
    """Put the tutorials in the folder that JupyterLab will serve, and return its arguments."""
    from workbench.demo.tutorials import TUTORIALS, copy_tutorials

    # JupyterLab refuses an option that is given twice, so the user's take the place of ours.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--notebook-dir", "--ServerApp.root_dir", dest="root", default=".")
    parser.add_argument("--LabApp.default_url", dest="url")
    ours, arguments = parser.parse_known_args(given)
    root = Path(ours.root).expanduser().resolve()
    if not root.is_dir():
        raise typer.BadParameter(f"{root} is not a folder.", param_hint="--notebook-dir")
    try:
        tour = copy_tutorials(root / TUTORIALS)
    except OSError as error:
        typer.echo(
            f"Cannot write the tutorials to {root / TUTORIALS}: {error.strerror}. "
            "Run this in a folder that you can write to.",
            err=True,
        )
        raise typer.Exit(1) from None
    url = ours.url or f"/lab/tree/{tour.relative_to(root).as_posix()}"
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    arguments += ["--allow-root"] if as_root and "--allow-root" not in arguments else []
    return [*arguments, f"--ServerApp.root_dir={root}", f"--LabApp.default_url={url}"]
