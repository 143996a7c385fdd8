import json
from random import Random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.assets.storage.shelf import D1, D2, D3, DAILY, MAKERS, Shelf, row
from workbench.assets import Config, asset
from workbench.assets.destinations import MemoryDestination, WriteRecord, destination, write_record
from workbench.assets.destinations.formats import typed_csv
from workbench.assets.errors import DataNotFoundError, DestinationError

SCALARS = [
    st.text(),
    st.text("'=-1\",\r\n\ufeff "),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.dates(),
    st.datetimes(),
    st.timedeltas(),
    st.binary(),
    st.decimals(allow_nan=False),
]
NESTED = st.dictionaries(st.text("$ad") | st.integers(), st.lists(st.one_of(SCALARS), max_size=2))


@given(st.text(), st.one_of([st.lists(st.none() | s, max_size=4) for s in [*SCALARS, NESTED]]))
def test_csv_reads_back_what_was_written(name, cells):
    rows = [{name: cell} for cell in cells]

    assert typed_csv.loads(*typed_csv.dumps(rows, None)) == rows


def test_csv_is_plain_and_holds_no_formula(tmp_path):
    Shelf(MAKERS["csv"](tmp_path)).write(D1, [row(D1, n=-1, text="=1+1", none=None, empty="")])

    text = (tmp_path / "shop/orders/day=2026-01-01/data.csv").read_text()
    assert text == 'day,n,text,none,empty\n2026-01-01,-1,\'=1+1,,""\n'


def test_a_newer_format_is_refused(tmp_path):
    shelf = Shelf(MAKERS["file"](tmp_path), None)
    shelf.write(None, {1, 2})
    assert shelf.read() == ({1, 2}, [])
    (tmp_path / "shop/orders/.data.pkl.json").write_text(json.dumps({"version": 3}))

    with pytest.raises(DestinationError, match="version 3"):
        shelf.read()


@pytest.mark.parametrize("kind", [list, pd.DataFrame])
def test_memory_is_safe_from_writers_and_readers(kind):
    shelf, tags = Shelf(MemoryDestination(), None), ["a"]
    shelf.write(None, kind([{"tags": tags}]))

    tags.append("writer")
    data = shelf.read()[0]
    (data[0]["tags"] if kind is list else data["tags"][0]).append("reader")

    assert shelf.rows() == [{"tags": ["a"]}]


def test_processes_that_were_forked_alike_give_their_writes_different_ids(monkeypatch):
    monkeypatch.setattr(write_record, "time_ns", lambda: 0)

    def first_id(process):
        with monkeypatch.context() as forked:
            forked.setattr(write_record, "_IDS", Random(0))
            forked.setattr("os.getpid", lambda: process)
            return WriteRecord().write_id

    assert first_id(1) == first_id(1) != first_id(2)


def test_memory_belongs_to_the_instance_and_the_class_clears_all():
    one, other = Shelf(MemoryDestination()), Shelf(MemoryDestination())
    one.write(D1, [row(D1)])
    other.write(D2, [row(D2)])
    assert one.counts() == {D1: 1}

    one.destination.clear()
    assert (one.counts(), other.counts()) == ({}, {D2: 1})
    MemoryDestination.clear()
    assert other.read(D2) == (None, [D2])


def test_async_hooks_of_a_users_class_are_awaited_at_the_commit():
    held = {}

    @destination
    class Mine:
        async def write_partition(self, context, partition, data):
            held[partition.key] = data

        async def read_partition(self, context, partition):
            if partition.key not in held:
                raise DataNotFoundError
            return held[partition.key]

    shelf = Shelf(Mine())
    staged = shelf.stage(f"{D1}..{D2}", [row(D1)])
    assert held == {}
    staged.commit()

    assert shelf.read(f"{D1}..{D3}") == ([row(D1)], [D3])
    assert shelf.counts() == {D1: 1, D2: 0}


def test_a_users_hook_is_given_each_partitions_own_record():
    given = {}

    @destination
    class Mine:
        def write_partition(self, context, partition, data):
            given[partition.key] = context.record

    @asset(partitioning=DAILY)
    def orders():
        return [row(D1, n=1), row(D2, n=2)]

    store = Mine()
    orders(destinations=[store]).materialize(f"{D1}..{D2}")

    assert given == store.load_records(orders(), None)
    assert given[D1].content != given[D2].content


def test_a_subclass_of_a_built_in_has_its_hook_called_and_keeps_the_record():
    class Doubling(MemoryDestination):
        def write_partition(self, context, partition, data):
            super().write_partition(context, partition, data * 2)

    shelf = Shelf(Doubling())
    shelf.write(D1, [row(D1)], run="mine")

    assert (shelf.counts(), shelf.records()[D1].run_id) == ({D1: 2}, "mine")


def test_a_pickle_finds_our_classes_where_they_are_now(tmp_path):
    shelf = Shelf(MAKERS["file"](tmp_path), None)
    (tmp_path / "shop/orders").mkdir(parents=True)
    (tmp_path / "shop/orders/data.pkl").write_bytes(b"cworkbench.assets.config\nConfig\n.")

    assert shelf.read() == (Config, [])
