import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from workbench.io import secrets

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

RECORDED_DATA = Path(
    os.environ.get("WORKBENCH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")
)


@pytest.fixture(autouse=True)
def _forget_secrets(monkeypatch):
    """A generated key can be any word, which later tests would then see masked."""
    monkeypatch.setattr(secrets, "_registered", secrets._registered)


@pytest.fixture(scope="session", autouse=True)
def _own_folder_of_runs(tmp_path_factory):
    """Kernels and commands inherit it, so that no test's run lands among the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_RUNS", str(tmp_path_factory.mktemp("runs")))
        yield


@pytest.fixture
def interruptible():
    """A shell's background job inherits a SIGINT that is ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(scope="session")
def recorded_data():
    """The folder of real market files, which we may not redistribute."""
    if not RECORDED_DATA.is_dir():
        pytest.skip("no recorded market files; set WORKBENCH_TEST_DATA to their folder")
    return RECORDED_DATA
