import pytest

from workbench.stepping.rules.tools import dispatch


@pytest.fixture(autouse=True)
def strict_rules(monkeypatch):
    monkeypatch.setattr(dispatch, "STRICT", True)
