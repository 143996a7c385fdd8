import pytest

import workbench.assets as il
from workbench.assets.errors import (
    AssetNotFoundError,
    CircularDependencyError,
    ConfigError,
    DAGError,
)

DAILY = il.TimePartitionConfig(column="day")


def make(key, reads=None, many=False, optional=False, decorator=il.asset, **settings):
    if reads is None:
        return decorator(lambda context: [], key=key, **settings)
    relation = il.Relation("asset", reads, many=many, optional=optional)
    return decorator(lambda up: [], key=key, relations={"up": relation}, **settings)


class Shop(il.Source):
    account: str = il.InputField(default="", discriminator=True)
    orders = make("orders")
    revenue = make("revenue", "orders")


class Outlet(il.Source):
    orders = make("orders")


def test_bare_qualified_and_wildcard_keys_reach_what_they_name():
    shop, outlet, alone = Shop(), Outlet(), make("orders")()
    bare, qualified = make("bare", "orders")(), make("qualified", "outlet.orders")()
    wildcard = make("wildcard", "*.orders", many=True)()
    absent = make("absent", "nothing", optional=True)()

    dag = il.DAG(wildcard, outlet, shop, alone, bare, qualified, absent)

    assert dag.upstreams(shop.revenue) == {"up": shop.orders}
    assert dag.upstreams(bare) == {"up": alone}
    assert dag.upstreams(qualified) == {"up": outlet.orders}
    assert dag.upstreams(wildcard) == {"up": [outlet.orders, shop.orders]}
    assert dag.upstreams(absent) == {"up": None}
    assert dag.get_successors(shop.orders.id) == [wildcard.id, shop.revenue.id]


def test_inferred_bindings_belong_to_the_dag():
    reader, old, new = make("reader", "orders")(), make("orders")(), make("orders")()

    first, second = il.DAG(old, reader), il.DAG(new, reader)

    assert (first.upstreams(reader), second.upstreams(reader)) == ({"up": old}, {"up": new})
    assert reader.bound("up") is None


def test_an_unlisted_upstream_joins_only_to_be_read():
    shop = Shop()

    for dag in (il.DAG(shop.revenue), il.DAG(shop).mini_dag(shop.revenue.id)):
        generations = [[(a.id, a.enabled) for a in each] for each in dag.topological_generations()]
        assert generations == [[(shop.orders.id, False)], [(shop.revenue.id, True)]]
    assert shop.orders.enabled


def test_repeated_keys_get_distinct_names():
    dag = il.DAG(Outlet, Outlet)

    assert [dag.name_of(each) for each in dag.operations] == ["outlet.orders", "outlet.orders#2"]
    with pytest.raises(AssetNotFoundError, match=r"outlet\.orders"):
        dag.get_predecessors("orders")


def test_a_long_chain_listed_last_to_first_is_built():
    chain = [make("a0"), *(make(f"a{n}", f"a{n - 1}") for n in range(1, 1100))]

    generations = il.DAG(*reversed(chain)).topological_generations()

    assert [asset.key for [asset] in generations] == [each.key for each in chain]


@pytest.mark.parametrize(
    ("items", "error", "message"),
    [
        (list, DAGError, "at least one"),
        (lambda: [make("a")()] * 2, DAGError, "listed twice"),
        (lambda: [[Shop]], DAGError, "before a list"),
        (lambda: [make("a", "b"), make("b", "a")], CircularDependencyError, "a → b → a"),
        (lambda: [Shop, Outlet, make("a", "*.orders")], DAGError, "2 match"),
        (lambda: [make("a", "*.orders", many=True)], ConfigError, "has none"),
        (lambda: [Shop, make("a", "orders")], ConfigError, "To read 'shop.orders'"),
    ],
)
def test_a_graph_that_cannot_run_is_refused(items, error, message):
    with pytest.raises(error, match=message):
        il.DAG(*items())


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (il.ListPartitionConfig(column="land", values=["de"]), "Partition them alike"),
        (
            il.TimePartitionConfig(column="month", granularity="month", timezone="Europe/Berlin"),
            "one day can lie in two",
        ),
    ],
)
def test_partitions_that_cannot_be_mapped_across_an_edge_are_refused(other, said):
    with pytest.raises(DAGError, match=said):
        il.DAG(make("a", partitioning=other), make("b", "a", partitioning=DAILY))


@pytest.mark.parametrize(
    "writers",
    [
        lambda a, b: [Shop(destinations=a), Shop(destinations=b)],
        lambda a, b: [Shop(destinations=a, dataset="x"), Outlet(destinations=b, dataset="x")],
        lambda a, b: [Shop(destinations=a, account="A-1"), Shop(destinations=b, account="a_1")],
    ],
)
def test_two_writers_of_one_location_are_an_error(writers, tmp_path):
    memory, database = il.MemoryDestination(), tmp_path / "x.duckdb"
    spellings = [il.ParquetDestination(base_path=f"{tmp_path}{end}") for end in ("", "/x/..")]
    databases = [
        il.DuckDBDestination(connection=il.DuckDBConnection(database=str(database))) for _ in "ab"
    ]

    for pair in ([memory, memory], spellings, databases):
        with pytest.raises(DAGError, match="would both write"):
            il.DAG(*writers(*pair))
    assert il.DAG(*writers(il.MemoryDestination(), il.MemoryDestination())).operations


def test_one_key_in_two_sources_is_two_locations():
    memory = il.MemoryDestination()

    assert len(il.DAG(Shop(destinations=memory), Outlet(destinations=memory)).operations) == 3


def test_a_mistyped_default_destination_key_is_an_error(tmp_path):
    both = [il.MemoryDestination(), il.CSVDestination(base_path=str(tmp_path))]
    shop = Shop(destinations=both, default_destination_key="csv_destination")

    assert shop.orders.default_destination is both[1]
    with pytest.raises(ConfigError, match="'csv_destinaton', but its destinations are"):
        il.DAG(shop(default_destination_key="csv_destinaton"))


def test_a_view_needs_one_sql_destination_that_reaches_its_upstreams(tmp_path):
    here, there = (
        il.DuckDBDestination(connection=il.DuckDBConnection(database=str(tmp_path / name)))
        for name in ("here.duckdb", "there.duckdb")
    )
    table = make("table", partitioning=DAILY)(destinations=here)
    view = make("view", "table", decorator=il.view)
    foreign = make("view", "table", decorator=il.view, dialect="bigquery")

    assert len(il.DAG(table, view(destinations=here)).operations) == 2
    for wrong, message in [
        (view(), "exactly one"),
        (view(destinations=il.MemoryDestination()), "SQL destination"),
        (view(destinations=there), "cannot reach"),
        (foreign(destinations=here), "written in bigquery"),
    ]:
        with pytest.raises(ConfigError, match=message):
            il.DAG(table, wrong)


def test_a_default_destination_serves_the_writer_and_a_later_reader():
    default = il.Relation("destination", many=True, default=il.MemoryDestination)
    orders = il.asset(lambda: [{"n": 1}], key="orders", relations={"destinations": default})()

    @il.asset
    def reader(orders: il.Upstream):
        return orders.rows

    bound = reader(orders=orders)
    orders.materialize()

    assert bound.run(dag=il.DAG(bound)) == [{"n": 1}]


def test_separate_in_memory_databases_are_separate_locations():
    sources = [Outlet(destinations=il.DuckDBDestination()) for _ in "ab"]

    assert len(il.DAG(*sources).operations) == 2
