import sys
from textwrap import dedent

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import workbench as wb
from workbench.records.define import registry
from workbench.widgets.notebook import cells


class Book:
    """A notebook without a browser. `book["name"]` is a variable."""

    def __init__(self, shell):
        self.shell = shell

    def run(self, *sources, cell=None):
        for source in sources:
            self.shell.run_cell(dedent(source), store_history=True, cell_id=cell).raise_error()

    def __getitem__(self, name):
        return self.shell.user_ns[name]


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(registry, "_REGISTRY", {})
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    wb.load_ipython_extension(shell)
    made = Book(shell)
    made.run(
        """
        import pandas as pd
        import workbench as wb
        import workbench.assets as il
        import workbench.timeseries as ts
        from workbench import demo, records

        hours = pd.date_range("2024-01-01", periods=3, freq="h", tz="UTC")
        source = ts.FrameSource(pd.DataFrame({"x": [1.0, None, 3.0]}, hours))
        DAY = dict(start="2024-01-01", end="2024-01-01")
        """
    )
    yield made
    cells.listeners.clear()
    shell.cleanup()
    InteractiveShell.clear_instance()
    for name, module in list(sys.modules.items()):
        if str(getattr(cells.spec_of(module), "origin", "")).startswith(str(tmp_path)):
            del sys.modules[name]
