import pytest

from workbench.records.define import registry


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    """Each test starts with no pipeline registered."""
    monkeypatch.setattr(registry, "_REGISTRY", {})
