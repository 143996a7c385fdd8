import subprocess
import sys

import pytest

HEAVY = {"IPython", "ipywidgets", "anywidget", "plotly", "requests", "holidays", "astral", "fsspec"}


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import workbench", HEAVY | {"pandas", "pydantic"}),
        ("import workbench, workbench.timeseries; workbench.trace", HEAVY),
    ],
)
def test_headless_use_loads_no_heavy_library(code, absent):
    assert not loaded_by(code) & absent
