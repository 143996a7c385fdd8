from math import inf, nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.timeseries.validators.frames import series
from workbench.timeseries.validators.eda import STATISTICS, EdaValidator


def described(frame, columns=None):
    return EdaValidator(columns, verbose=False).validate(frame).stats.set_index("column")


def test_a_string_names_one_column():
    stats = described(series(price=[4, nan, 1, 2, 3], other=1), "price")

    assert stats.index.tolist() == ["price"]
    assert stats.iloc[0, 1:].tolist() == pytest.approx(
        [4, 1, 20, 1, 4, 2.5, (5 / 3) ** 0.5, 1.75, 2.5, 3.25]
    )


@given(
    st.lists(st.tuples(st.floats(-1e6, 1e6) | st.just(nan), st.integers(1, 40)), min_size=1),
    st.booleans(),
)
def test_statistics_equal_pandas_with_and_without_runs(runs, repeated):
    values, lengths = zip(*runs, strict=True)
    column = pd.Series(np.repeat(values, lengths if repeated else 1))

    row = described(column.to_frame("a")).loc["a"]

    names = ["count", *STATISTICS]
    assert row[names].tolist() == pytest.approx(
        column.describe()[names].tolist(), rel=1e-9, abs=1e-8, nan_ok=True
    )


def test_text_and_booleans_are_described_only_when_named():
    frame = series(note=["a", None, "b", "c"], flag=[True, False, True, True], n=1)

    result = EdaValidator(["note", "flag"], verbose=False).validate(frame)

    assert described(frame).index.tolist() == ["n"]
    assert result.stats["count"].tolist() == [3, 4]
    assert result.stats["mean"].tolist() == pytest.approx([nan, 0.75], nan_ok=True)
    assert result.warnings == ["note: holds no numbers, so it is only counted"]


def test_infinities_durations_and_large_integers_keep_their_values():
    frame = series(a=[1, 2, inf, inf], big=2**60 + 1, wait=pd.Timedelta(hours=1))

    assert described(frame, "a").loc["a", ["25%", "50%", "75%"]].tolist() == [1.75, inf, inf]
    assert described(frame, "big").loc["big", "max"] == 2**60 + 1
    assert described(frame).loc["wait", "mean"] == pd.Timedelta(hours=1)


def test_the_printed_table_is_abridged_when_wide(capsys):
    frame = series(**{f"c{n}": [1234.5, 2] for n in range(45)})

    EdaValidator(verbose=False).validate(frame)
    EdaValidator().validate(frame)

    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "2 rows, 45 columns described"
    assert lines[2].split()[:7] == ["c0", "float64", "2", "0", "0", "2", "1,234.5"]
    assert lines[42:] == ["... and 5 more, all in the result's `stats`"]
