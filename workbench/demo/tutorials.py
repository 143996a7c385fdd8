"""The tutorial notebooks."""

from pathlib import Path

from workbench.io.staging import write_file

TUTORIALS = "workbench-tutorials"
"""Their folder, in the one that JupyterLab serves."""

_IN_CHECKOUT = Path(__file__).parents[2] / "notebooks"
_IN_WHEEL = Path(__file__).parent / "notebooks"


def copy_tutorials(folder: Path) -> Path:
    """Copy the tutorials that `folder` lacks, leaving any it has alone. Returns the tour's path."""
    for notebook in (_IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT).glob("*.ipynb"):
        if not (folder / notebook.name).exists():
            write_file(folder / notebook.name, notebook.read_bytes())
    return folder / "tour.ipynb"
