import pytest

from workbench.stepping.rules import linking


@pytest.fixture(autouse=True)
def strict_rules(monkeypatch):
    monkeypatch.setattr(linking, "STRICT", True)
