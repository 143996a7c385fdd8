"""`make notebooks`: run each tutorial and store its outputs, without anything tied to a kernel."""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

LIVE_VIEW = "application/vnd.jupyter.widget-view+json"

for path in map(
    Path, sys.argv[1:] or sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
):
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, record_timing=False, store_widget_state=False)
        client.execute(cwd=folder)
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(LIVE_VIEW, None)
    nbformat.write(notebook, path)
    print(f"refreshed {path.name}")
