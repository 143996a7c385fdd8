"""A graph of assets. It holds the bindings that it infers, and changes no asset."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, TypeAlias

from workbench.assets.components.component import Component
from workbench.assets.errors import AssetNotFoundError, CircularDependencyError, DAGError
from workbench.assets.events import Handler
from workbench.assets.execution.freshness.status import StatusReport, status
from workbench.assets.execution.preview.plan import make_plan
from workbench.assets.execution.results import BackfillResult, RunResult
from workbench.assets.execution.runs.run import Metadata, Options
from workbench.assets.execution.runs.tasks import run_backfill, run_dag
from workbench.assets.graph.dag_checks import check_dag
from workbench.assets.graph.wiring import Matcher
from workbench.assets.partitions import Window
from workbench.engine.cancel import CancelToken
from workbench.engine.plan import Plan
from workbench.engine.run.event_loop import off_loop
from workbench.engine.tables.column_errors import list_names
from workbench.engine.tables.column_names import distinct_names
from workbench.journal.layout import Level

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.source import Source

Item: TypeAlias = "Asset | Source | type[Asset] | type[Source]"


class DAG:
    """Assets and sources, wired together by the names of their parameters.

    >>> @il.asset
    ... def orders():
    ...     return [{"eur": 5}, {"eur": 7}]
    >>> @il.asset
    ... def total(orders: il.Upstream):
    ...     return [{"eur": sum(row["eur"] for row in orders.rows)}]
    >>> memory = il.MemoryDestination()
    >>> DAG(orders(destinations=memory), total(destinations=memory)).materialize().ok
    True
    """

    def __init__(self, *items: Item) -> None:
        listed: dict[str, Asset] = {}
        for asset in _assets_in(items):
            if asset.id in listed:
                raise DAGError(f"Asset {asset.qualified_key!r} is listed twice. Remove one.")
            listed[asset.id] = asset
        if not listed:
            raise DAGError("A DAG needs at least one asset, as in `DAG(orders, revenue)`.")
        matcher = Matcher(listed.values())
        self._assemble(
            listed,
            {
                asset.id: {
                    name: matcher.upstreams(asset, relation)
                    for name, relation in asset.relations.items()
                    if "asset" in relation.kinds
                }
                for asset in listed.values()
            },
        )

    def _assemble(
        self, nodes: "dict[str, Asset]", links: "dict[str, dict[str, list[Asset]]]"
    ) -> None:
        for upstream in (
            up for by_name in links.values() for ups in by_name.values() for up in ups
        ):
            if upstream.id not in nodes:
                nodes[upstream.id] = upstream(enabled=False)
        # By id, so that a listed copy stands in for the instance that was bound.
        self._links = {
            id: {name: [nodes[up.id] for up in ups] for name, ups in links.get(id, {}).items()}
            for id in nodes
        }
        self.operation_map = nodes
        self._names = dict(
            zip(nodes, distinct_names(each.qualified_key for each in nodes.values()), strict=True)
        )
        self._predecessors = {
            id: list(dict.fromkeys(up.id for ups in by_name.values() for up in ups))
            for id, by_name in self._links.items()
        }
        self._successors: dict[str, list[str]] = {id: [] for id in nodes}
        for id, predecessors in self._predecessors.items():
            for predecessor in predecessors:
                self._successors[predecessor].append(id)
        self._generations = self._sorted()
        check_dag(self)

    @property
    def operations(self) -> "list[Asset]":
        """The listed assets, then the upstreams that joined only to be read."""
        return list(self.operation_map.values())

    def _known(self, id: str) -> str:
        if id not in self.operation_map:
            raise AssetNotFoundError(
                f"This DAG has no asset with the id {id!r}. Pass the `id` of an instance that it "
                f"was built from; it holds {list_names(list(self._names.values()))}."
            )
        return id

    def get_predecessors(self, id: str) -> list[str]:
        """The ids of the assets that this one reads."""
        return list(self._predecessors[self._known(id)])

    def get_successors(self, id: str) -> list[str]:
        """The ids of the assets that read this one."""
        return list(self._successors[self._known(id)])

    def name_of(self, asset: "Asset") -> str:
        """The qualified key, numbered where several assets share it."""
        return self._names[self._known(asset.id)]

    def upstreams(self, asset: "Asset") -> "dict[str, Asset | list[Asset] | None]":
        """What fills each of the asset's upstream relations in this DAG."""
        return {
            name: list(found) if asset.relations[name].many else next(iter(found), None)
            for name, found in self._links[self._known(asset.id)].items()
        }

    def topological_generations(self) -> "list[list[Asset]]":
        """Groups of assets, each of which needs only earlier groups."""
        return [list(generation) for generation in self._generations]

    def _sorted(self) -> "list[list[Asset]]":
        graph = TopologicalSorter(self._predecessors)
        try:
            graph.prepare()
        except CycleError as error:
            cycle = " → ".join(self._names[id] for id in error.args[1])
            raise CircularDependencyError(f"These assets form a cycle: {cycle}.") from None
        position = {id: index for index, id in enumerate(self.operation_map)}
        generations = []
        while ready := graph.get_ready():
            generations.append(
                [self.operation_map[id] for id in sorted(ready, key=position.__getitem__)]
            )
            graph.done(*ready)
        return generations

    def mini_dag(self, id: str) -> "DAG":
        """One asset, with its upstreams there only to be read."""
        small = object.__new__(type(self))
        small._assemble({id: self.operation_map[self._known(id)]}, {id: self._links[id]})
        return small

    def materialize(
        self,
        window: Window | str = None,
        executor: Any = None,
        *,
        on_event: Handler | None = None,
        cancel: CancelToken | None = None,
        metadata: Metadata = None,
        allow_incomplete: bool = False,
        record: Level = "failures",
    ) -> RunResult:
        """Run every enabled asset and write its data."""
        options = Options(executor, on_event, cancel, metadata, allow_incomplete, record=record)
        return run_dag(self, window, options)

    async def materialize_async(
        self, window: Window | str = None, executor: Any = None, **options: Any
    ) -> RunResult:
        """As `materialize`. Cancelling the task that awaits it stops the run."""
        return await off_loop(
            lambda token: self.materialize(window, executor, cancel=token, **options)
        )

    def backfill(
        self,
        window: Window | str = None,
        executor: Any = None,
        missing_only: bool = False,
        *,
        stale: bool = False,
        on_event: Handler | None = None,
        cancel: CancelToken | None = None,
        metadata: Metadata = None,
        allow_incomplete: bool = False,
        record: Level = "failures",
    ) -> BackfillResult:
        """Run each partition of the window, carrying on past those that fail.

        `stale=True` runs only what is missing, failed or stale. A partition whose input is
        missing is left as it is, unless you pass `allow_incomplete=True`.

        >>> @il.asset(partitioning=il.TimePartitionConfig(column="day"))
        ... def sales(context):
        ...     return [{"day": context.partition_date, "eur": 5}]
        >>> dag = DAG(sales(destinations=il.MemoryDestination()))
        >>> dag.backfill(il.TimePartitionWindow("2024-01-01", "2024-01-02")).completed
        ['2024-01-01', '2024-01-02']
        """
        options = Options(executor, on_event, cancel, metadata, allow_incomplete, record=record)
        return run_backfill(self, window, options, missing_only=missing_only, stale=stale)

    def status(self, window: Window | str = None) -> StatusReport:
        """Whether each partition of each asset is missing, fresh, stale or failed."""
        return status(self, window)

    def _plan_(self, *, preview: bool, window: Window | str = None) -> Plan:
        return make_plan(self, "DAG", preview, window)

    def __repr__(self) -> str:
        return f"DAG({list_names(list(self._names.values()))})"


def _assets_in(items: tuple[Item, ...]) -> "Iterator[Asset]":
    for item in items:
        cls = item if isinstance(item, type) else type(item)
        if not (issubclass(cls, Component) and cls.kind in ("asset", "source")):
            raise DAGError(
                f"A DAG takes assets and sources, not a {type(item).__name__}. "
                "Put `@asset` on a function, and `*` before a list."
            )
        instance: Any = cls() if item is cls else item
        yield from instance.assets if cls.kind == "source" else [instance]
