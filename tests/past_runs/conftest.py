import pytest

from tests.record_projects import project as project


@pytest.fixture(autouse=True)
def runs_folder(project, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("own") / "runs"
    monkeypatch.setenv("WORKBENCH_RUNS", str(folder))
    return folder
