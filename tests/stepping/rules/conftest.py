import pytest

from workbench.stepping import rules


@pytest.fixture(autouse=True)
def strict_rules(monkeypatch):
    monkeypatch.setattr(rules, "STRICT", True)
