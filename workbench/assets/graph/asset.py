"""An asset: a function that produces data, with its settings and relations."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

import pandas as pd
from pydantic import BaseModel

from workbench.assets.components.decoration import names_of
from workbench.assets.components.definitions import AssetDefinition, describe_class
from workbench.assets.components.metaclass import ComponentMeta
from workbench.assets.components.relation import Relation
from workbench.assets.destinations import Destination, IOContext
from workbench.assets.errors import AssetError, ConfigError, PartitionError
from workbench.assets.execution.context import ExecutionContext
from workbench.assets.execution.jobs.checking import relations_to_look_in
from workbench.assets.execution.jobs.quarantine import quarantined
from workbench.assets.execution.preview.plan import make_plan
from workbench.assets.execution.results import OperationContext, OperationResult
from workbench.assets.execution.runs.run import Metadata, Options
from workbench.assets.execution.runs.tasks import run_alone
from workbench.assets.execution.windows import fit_window, keys_in
from workbench.assets.execution.wrapped_pipeline import Wrapped
from workbench.assets.graph.dag import DAG
from workbench.assets.graph.data_parameters import read_parameters
from workbench.assets.graph.shared_settings import InheritedSetting, SharedSettings
from workbench.assets.partitions import PartitionConfig, Trailing, Window
from workbench.checks.verdicts import as_checks
from workbench.engine.plan import Plan
from workbench.engine.run.event_loop import off_loop
from workbench.engine.tables.column_errors import suggest_column
from workbench.journal.layout import Level

if TYPE_CHECKING:
    from workbench.assets.graph.source import Source

_REJECTED_COLUMNS = ["partition", "row", "source_url", "error_type", "message", "problems", "raw"]
_SELF = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)


class Owner(NamedTuple):
    """The source class that last claimed an asset class.

    It has this `key`, and this dotted `path`.
    """

    key: str
    path: str


class AssetMeta(ComponentMeta):
    def __get__(self, holder: Any, owner: type | None = None) -> Any:
        """On a source instance, an asset class reads as that source's own asset."""
        if getattr(holder, "kind", None) != "source":
            return self
        return holder.asset(cast("type[Asset]", self).key)


class Asset(SharedSettings, metaclass=AssetMeta):
    """Subclass this and write `data()`, or put `@asset` on a function."""

    kind: ClassVar[str] = "asset"
    schema: ClassVar[type[BaseModel] | None] = None  # type: ignore[assignment]
    partitioning: ClassVar[PartitionConfig | None] = None
    """How its data is split, such as by day."""
    trailing: ClassVar[Mapping[str, int | Trailing]] = {}
    """By parameter, how many of this asset's periods it reads of that upstream, up to its own."""
    checks: ClassVar[tuple[Any, ...]] = ()
    """Checks, validators or functions that the data must pass before it is written."""
    version: ClassVar[str | int | None] = None
    """If set, it stands for the code: stored partitions go stale when it changes, not on edits."""
    data_parameters: ClassVar[tuple[str, ...]] = ()
    """The names of the parameters of `data()`."""
    owner: ClassVar[Owner | None] = None
    """The source class that holds it, if any."""
    is_view: ClassVar[bool] = False
    """Whether `data()` returns SQL."""
    is_reference: ClassVar[bool] = False
    """Whether it stands for a table that is made elsewhere."""
    _wrapped: ClassVar[Wrapped | None] = None
    """The pipeline that `from_pipeline` made it of."""

    @classmethod
    def _declare(cls, declared: Mapping[str, Any]) -> None:
        cls._check_class_settings()
        inferred: dict[str, Any] = {}
        if "data" in vars(cls):
            # A new signature replaces what the old one implied, but not what a base declared.
            cls.relations = {
                name: each for name, each in cls.relations.items() if not each.inferred
            }
            explicit = {*declared, *cls.relations}
            parameters = read_parameters(cls.data, asset=cls.key, declared=explicit)
            cls.data_parameters = tuple(parameters)
            inferred = {name: relation for name, relation in parameters.items() if relation}
        super()._declare({**inferred, **declared})
        for among, name in cls._looks_in().items():
            super()._declare({} if name in cls.relations else {name: Relation("asset", among)})
        if cls.trailing:
            cls._check_trailing()

    @classmethod
    def _looks_in(cls) -> dict[str, str]:
        return relations_to_look_in(cls.checks, cls.relations) if cls.checks else {}

    @classmethod
    def _check_trailing(cls) -> None:
        names = [name for name, relation in cls.relations.items() if "asset" in relation.kinds]
        if not isinstance(cls.trailing, Mapping) or not set(cls.trailing).issubset(names):
            raise TypeError(
                f"`trailing` of asset {cls.key!r} must give a number of periods for some of its "
                f"upstreams, {names}, as in {{'prices': 56}}; not {cls.trailing!r}."
            )
        for name in cls.trailing:
            cls.trailing_window(name)

    @classmethod
    def trailing_window(cls, parameter: str) -> Trailing | None:
        """What `trailing` declares for this parameter, if anything."""
        declared = cls.trailing.get(parameter)
        return declared if isinstance(declared, Trailing | None) else Trailing(declared)

    @classmethod
    def _check_class_settings(cls) -> None:
        subject = f"of asset {cls.key!r} must be"
        if not isinstance(cls.key, str) or not cls.key or "." in cls.key:
            raise TypeError(f"The key {subject} text without a dot.")
        if cls.schema is not None and not isinstance(cls.schema, type(BaseModel)):
            raise TypeError(f"`schema` {subject} a Schema or pydantic class, not {cls.schema!r}.")
        if cls.partitioning is not None and not isinstance(cls.partitioning, PartitionConfig):
            raise TypeError(
                f"`partitioning` {subject} a TimePartitionConfig or a ListPartitionConfig, "
                f"not {cls.partitioning!r}."
            )
        cls.checks = as_checks(cls.checks, f"`checks` of asset {cls.key!r}")

    @staticmethod
    def body_from_function(fn: Any) -> dict[str, Any]:
        """A class body whose `data()` calls the function. Its `self`, if any, is the source."""
        signature = inspect.signature(fn)
        parameters = list(signature.parameters.values())
        is_method = bool(parameters) and parameters[0].name == "self"

        def call(self: Asset, /, *args: Any, **kwargs: Any) -> Any:
            return fn(self.source, *args, **kwargs) if is_method else fn(*args, **kwargs)

        async def call_async(self: Asset, /, *args: Any, **kwargs: Any) -> Any:
            return await call(self, *args, **kwargs)

        data: Any = wraps(fn)(call_async if inspect.iscoroutinefunction(fn) else call)
        if not is_method:
            parameters.insert(0, _SELF)
        data.function, data.takes_self = fn, is_method
        data.__signature__ = signature.replace(parameters=parameters)
        return {"data": data, **names_of(fn)}

    def _register_secrets(self) -> None:
        # The shared settings hold none, and a graph may have thousands of assets.
        if self.__pydantic_fields__ is not Asset.__pydantic_fields__:
            super()._register_secrets()

    def data(self, **kwargs: Any) -> Any:
        """Return the asset's data. Parameters name its upstreams, configs and connections."""
        raise NotImplementedError(f"{type(self).__name__} must define `data()`.")

    def bound_data(
        self, context: ExecutionContext, upstreams: Mapping[str, Any]
    ) -> Callable[[], Any]:
        """`data()` with every parameter filled. Its result may be awaitable."""
        given = {"context": context, "source": self.source, **upstreams}
        data: Any = self.data
        # The recorder enters only the user's own functions, so it is given that one directly.
        if (function := getattr(data, "function", None)) and function is data.__wrapped__:
            data = partial(function, self.source) if data.takes_self else function
        return partial(
            data,
            **{
                name: given[name] if name in given else self._required(name)
                for name in self.data_parameters
            },
        )

    def _required(self, name: str) -> Any:
        relation, value = self.relations[name], self.resolve(name)
        if value is None and relation.accepts(self.source):
            return self.source
        if (value is None or value == []) and not relation.optional:
            raise ConfigError(
                f"Asset {self.qualified_key!r} needs a {relation.describe()} for {name!r}. "
                f"Pass `{name}=` to the asset or to its source."
            )
        return value

    @property
    def source(self) -> "Source | None":
        """The source that owns it, if any."""
        return self.__dict__.get("_parent")

    @property
    def table(self) -> str:
        """The name under which it is stored."""
        return self.key if (source := self.source) is None else source.table(self)

    @property
    def default_destination(self) -> Destination:
        """The destination that readers load this asset from."""
        destinations, wanted = self.destinations, self.default_destination_key
        if not destinations:
            raise AssetError(
                f"Asset {self.qualified_key!r} has no destination to be read from. "
                "Pass `destinations=[...]` to it or to its source."
            )
        if not wanted:
            return destinations[0]
        keys = [destination.key for destination in destinations]
        if wanted not in keys:
            raise ConfigError(
                f"The `default_destination_key` of {self.qualified_key!r} is {wanted!r}, but its "
                f"destinations are {keys}. {suggest_column(wanted, keys)}".strip()
            )
        return destinations[keys.index(wanted)]

    def partition_row_counts(self) -> dict[str, int]:
        """The rows that the default destination holds, by partition key."""
        if self.partitioning is None:
            raise PartitionError(f"Asset {self.qualified_key!r} is not partitioned.")
        return self.default_destination.partition_row_counts(IOContext(self, schema=self.schema))

    def rejected(self, window: Window | str = None) -> pd.DataFrame:
        """The raw rows that a wrapped record pipeline quarantined, with their reasons.

        They are those of the stored partitions in the window, or by default of all.
        """
        fitted = window and fit_window([self], window, one_run=False, runs=lambda _: True)
        records = self.default_destination.load_records(self, keys_in(fitted) if fitted else None)
        rows = [
            {"partition": key, **row}
            for key in sorted(records, key=str)
            for row in quarantined(key, records[key])
        ]
        return pd.DataFrame(rows, columns=_REJECTED_COLUMNS)

    @classmethod
    def classpath(cls) -> str:
        return f"{cls.owner.path}.{cls.key}" if cls.owner else super().classpath()

    @classmethod
    def definition(cls) -> AssetDefinition:
        return AssetDefinition(
            **describe_class(cls),
            source_key=cls.owner.key if cls.owner else "",
            asset_schema=cls.schema.model_json_schema() if cls.schema else None,
            partitioning=cls.partitioning.to_dict() if cls.partitioning else None,
        )

    def run(
        self, window: Window | str = None, dag: DAG | None = None, metadata: Metadata = None
    ) -> Any:
        """Return the data, writing nothing. Upstreams are read from their destinations."""
        return run_alone(self, window, dag, Options(metadata=metadata), writes=False)

    async def run_async(
        self, window: Window | str = None, dag: DAG | None = None, metadata: Metadata = None
    ) -> Any:
        """`run`, for async code."""
        work = partial(run_alone, self, window, dag, writes=False)
        return await off_loop(lambda token: work(Options(metadata=metadata, cancel=token)))

    def materialize(
        self,
        window: Window | str = None,
        dag: DAG | None = None,
        metadata: Metadata = None,
        *,
        allow_incomplete: bool = False,
        record: Level = "failures",
    ) -> Any:
        """Write the data to every destination and return it; `None` if nothing was written.

        A partition whose input is missing is left as it is, unless you `allow_incomplete`.
        """
        options = Options(metadata=metadata, allow_incomplete=allow_incomplete, record=record)
        return run_alone(self, window, dag, options)

    async def materialize_async(
        self,
        window: Window | str = None,
        dag: DAG | None = None,
        metadata: Metadata = None,
        *,
        allow_incomplete: bool = False,
        record: Level = "failures",
    ) -> Any:
        """`materialize`, for async code."""
        options = partial(
            Options, metadata=metadata, allow_incomplete=allow_incomplete, record=record
        )
        return await off_loop(lambda token: run_alone(self, window, dag, options(cancel=token)))

    async def execute(self, context: OperationContext) -> OperationResult:
        """Materialize for an `OperationContext`."""
        await self.materialize_async(context.window, context.dag, context.metadata)
        return OperationResult()

    def _plan_(self, *, preview: bool, window: Window | str = None) -> Plan:
        return make_plan(DAG(self), self.key, preview, window)


for _name in SharedSettings.model_fields.keys() - {"id"}:
    setattr(Asset, _name, InheritedSetting(_name))
