from pathlib import Path

import pytest

from workbench.authoring.records import RecordSource
from workbench.authoring.records.proposal import sampling
from workbench.authoring.records.proposal.plain_csv import ColumnRows
from workbench.authoring.records.proposal.proposing import propose

LINES = [f"{n};Maxi {n % 7};{n},5" for n in range(900)]


@pytest.mark.parametrize("most_rows", [800, 50_000])
@pytest.mark.parametrize(
    ("line", "is_plain"),
    [
        ("900;é;", True),
        ('900;"a;""b""\nc";1', True),
        ("Maxi;a;1", True),
        ("Total;;405000", False),
        ("id;name;mw", False),
        (";;", False),
        ("", False),
        ("900;short", False),
        ('900;"a"b;1', False),
    ],
)
def test_the_sample_by_columns_is_the_readers_own(line, is_plain, most_rows, monkeypatch):
    lines = ["Plants", "", "id;name;mw", *LINES[:700], line, *LINES[700:]]
    Path("plants.csv").write_bytes("\r\n".join([*lines, ""]).encode())
    monkeypatch.setattr(sampling, "MOST_ROWS", most_rows)

    quick = sampling.take_sample(RecordSource("plants.csv"), {}, detect=True)
    monkeypatch.setattr(sampling, "plain_rows", lambda *_: None)
    singly = sampling.take_sample(RecordSource("plants.csv"), {}, detect=True)

    assert isinstance(quick.rows, ColumnRows) == is_plain
    assert (list(quick.rows), quick.rows[-1]) == (singly.rows, singly.rows[-1])
    assert (quick.whole, quick.problem) == (singly.whole, singly.problem)
    assert propose(quick).fields == propose(singly).fields
