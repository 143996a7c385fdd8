import pytest

from workbench.records.define import registry


@pytest.fixture(autouse=True)
def own_folder_and_registry(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "_REGISTRY", {})
    monkeypatch.chdir(tmp_path)
