"""`Rows`, held to the same relation written out as sets."""

import numpy as np
import pytest

from workbench.engine.links import Rows


def drawn(rng, width):
    """Random rows over an input this high, and the set that each output row reads."""
    height, kind = int(rng.integers(0, 9)), rng.integers(0, 7) if width else 0
    if kind == 0:
        return Rows.same(width), [{row} for row in range(width)]
    if kind == 1:
        positions = rng.integers(-1, width, height)
        return Rows.take(positions), [{int(at)} - {-1} for at in positions]
    if kind == 2:
        codes = rng.integers(-1, height, width)
        return Rows.groups(codes, height), [set(np.flatnonzero(codes == n)) for n in range(height)]
    if kind == 3:
        starts, stops = rng.integers(0, width + 1, (2, height))
        order = rng.permutation(width) if rng.random() < 0.5 else None
        listed = np.arange(width) if order is None else order
        reads = [set(listed[start:stop]) for start, stop in zip(starts, stops, strict=True)]
        return Rows.windows(starts, stops, order), reads
    if kind == 4:
        outputs, inputs = rng.integers(0, height + 1, 6), rng.integers(0, width, 6)
        reads = [set(inputs[outputs == row]) for row in range(height + 1)]
        return Rows.pairs(outputs, inputs, height + 1), reads
    if kind == 5:
        return Rows.all(height, width), [set(range(width))] * height
    rows, reads = drawn(rng, width)
    if rng.random() < 0.5:
        at = np.flatnonzero(rng.random(rows.height) < 0.5)
        return rows.only(at), [read if row in at else set() for row, read in enumerate(reads)]
    at = np.sort(rng.choice(rows.height + 3, rows.height, replace=False))
    placed = dict(zip(at, reads, strict=True))
    return rows.placed(at, len(at) + 3), [placed.get(row, set()) for row in range(len(at) + 3)]


@pytest.mark.parametrize("seed", range(10))
def test_any_chain_of_rows_reads_what_its_sets_do(seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
        width = int(rng.integers(0, 9))
        rows, reads = drawn(rng, width)
        for _ in range(rng.integers(0, 3)):
            later, between = drawn(rng, rows.height)
            rows = later.then(rows)
            reads = [set().union(*(reads[row] for row in read)) for read in between]
        outputs = np.flatnonzero(rng.random(rows.height) < 0.5)
        inputs, values = np.flatnonzero(rng.random(width) < 0.5), rng.random(width)

        assert rows.height == len(reads)
        assert rows.behind(outputs).tolist() == sorted(set().union(*(reads[n] for n in outputs)))
        assert rows.ahead(inputs).tolist() == [n for n, r in enumerate(reads) if r & set(inputs)]
        assert rows.largest(values).tolist() == [
            max(values[list(read)], default=-np.inf) for read in reads
        ]
        assert set(zip(*rows.readers(inputs, 10**6), strict=True)) == {
            (place, n) for place, row in enumerate(inputs) for n, r in enumerate(reads) if row in r
        }
        if rows.taken is not None:
            assert [{row} - {-1} for row in rows.taken] == reads
            assert rows.taken_by(outputs[::-1]).tolist() == rows.taken[outputs[::-1]].tolist()
        for output, taken in zip(outputs, rows.taken_by(outputs), strict=True):
            assert taken == -1 or reads[output] == {taken}


def test_readers_gives_up_before_it_makes_more_pairs_than_allowed():
    assert Rows.all(1000, 1000).readers(np.arange(1000), 10_000) is None
