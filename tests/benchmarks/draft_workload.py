"""The builder's first record draft of a generated CSV file, beside reading that file."""

import numpy as np
import pandas as pd

ROWS = 50_000


def generate(path):
    draw = np.random.default_rng(0)
    seconds = pd.to_timedelta(draw.integers(0, 10**9, ROWS), "s")
    columns = {
        "code": [f"C{number:07}" for number in draw.permutation(ROWS)],
        "fuel": draw.choice(["gas", "wind", "hard coal"], ROWS),
        "mw": draw.uniform(0, 900, ROWS).round(2),
        "units": draw.integers(0, 5000, ROWS),
        "opened": (pd.Timestamp("1990") + seconds).normalize(),
        "checked": pd.Timestamp("2000") + seconds,
        "active": draw.random(ROWS) < 0.8,
        "price": np.where(draw.random(ROWS) < 0.05, np.nan, draw.normal(50, 20, ROWS).round(2)),
    }
    return lambda: pd.DataFrame(columns).to_csv(path, index=False)


def draft(path):
    from workbench.authoring.records import start_records

    return lambda: start_records(path)


def read_csv(path):
    return lambda: pd.read_csv(path)


def assert_same_result(path):
    """The draft's pipeline gives every row, with the values that pandas reads."""
    import workbench as wb

    def check():
        expected = pd.read_csv(path, parse_dates=["opened", "checked"])
        expected["opened"] = expected["opened"].dt.date
        found = wb.trace(draft(path)().draft.pipeline(), limit=None).result[list(expected)]
        assert found.to_csv(index=False) == expected.to_csv(index=False)

    return check
