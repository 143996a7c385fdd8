import numpy as np
import pandas as pd
import pytest

from workbench.stepping.graph.recording import Recording


@pytest.fixture(autouse=True)
def no_hook_fails(monkeypatch):
    """A hook hides its errors from the user's program, but not from these tests."""
    errors = []
    monkeypatch.setattr(Recording, "stumbled", lambda _, error: errors.append(error))
    yield
    if errors:
        raise errors[0]


@pytest.fixture
def orders():
    return pd.DataFrame(
        {
            "customer": [1, 2, 3, 1],
            "quantity": [1, np.nan, 2, 3],
            "price": [1.0, 2, np.nan, 4],
            "status": ["paid", "paid", "paid", "open"],
        }
    )


@pytest.fixture
def customers():
    return pd.DataFrame({"customer": [1, 2], "region": ["north", "south"]})
