import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
from tests.assets.storage.shelf import D1, D2, DAILY, MAKERS, row


@pytest.fixture(params=MAKERS)
def store(request, tmp_path):
    return MAKERS[request.param](tmp_path)


def previewed_and_run(store, data, read, partitioning=None, window=None):
    """What `read` makes of the upstream's data in a preview, and in a run."""
    seen = []

    @il.asset(partitioning=partitioning)
    def given():
        return data

    @il.asset(partitioning=partitioning)
    def reader(given: il.Upstream):
        seen.append(read(given.data))
        return []

    dag = il.DAG(given(destinations=[store]), reader(destinations=[store]))
    assert wb.trace(dag, window=window).ok
    assert dag.materialize(window).ok
    return seen


def test_a_sum_by_local_date(store):
    hours = pd.date_range("2024-01-01", periods=24, freq="h", tz="Europe/Warsaw")

    def by_date(frame):
        return frame.groupby(frame["t"].dt.date)["v"].sum().tolist()

    assert previewed_and_run(store, pd.DataFrame({"t": hours, "v": 1}), by_date) == [[24], [24]]


def test_a_sort_by_an_ordered_category_and_a_lookup_by_label(store):
    sizes = pd.Categorical(["large", "small"], ["small", "large"], ordered=True)
    frame = pd.DataFrame({"size": sizes}, index=[2024, 2025])

    seen = previewed_and_run(store, frame, lambda data: data.sort_values("size").index.tolist())

    assert seen == [[2025, 2024], [2025, 2024]]


def test_rows_arrive_as_the_same_kind_of_table(store):
    columnar = isinstance(store, il.ParquetDestination | il.DuckDBDestination)

    assert previewed_and_run(store, [{"n": 1}], type) == [pd.DataFrame if columnar else list] * 2


@pytest.mark.parametrize("kind", [list, pd.DataFrame])
def test_a_window_arrives_in_the_order_of_its_partitions(store, kind):
    rows = kind([row(D2, n=1), row(D1, n=2), row(D2, n=3)])

    def order(data):
        return pd.DataFrame(data)["n"].tolist()

    assert previewed_and_run(store, rows, order, DAILY, f"{D1}..{D2}") == [[2, 1, 3]] * 2


def test_a_preview_fails_where_the_write_would_and_writes_nothing(tmp_path):
    @il.asset
    def mixed():
        return [{"n": 1}, {"n": "a"}]

    trace = wb.trace(il.DAG(mixed(destinations=[MAKERS["parquet"](tmp_path)])))

    assert not trace.ok
    assert "mixes number and str" in str(trace)
    assert list(tmp_path.iterdir()) == []


def test_a_preview_does_not_refuse_what_a_users_hook_converts(tmp_path):
    class AsText(il.ParquetDestination):
        def write_partition(self, context, partition, data):
            super().write_partition(context, partition, [{"n": str(row["n"])} for row in data])

    assert previewed_and_run(AsText(base_path=tmp_path), [{"n": 1}, {"n": "a"}], len) == [2, 2]
