"""The class that binds a source to a model through a transform."""

import sys
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from types import MethodType
from typing import TYPE_CHECKING, Any, ClassVar

from workbench.checks.verdicts import as_checks
from workbench.records.define.identifiers import ENTITY_TYPE, SEMVER, fits
from workbench.records.define.model import EskerModel, is_being_unpickled, plan_records
from workbench.records.sources import EskerSource

if TYPE_CHECKING:
    from workbench.records.runs.job import RunResult

_REQUIRED = ("DOMAIN_ID", "PIPELINE_VERSION", "SOURCE", "SCHEMA", "_ENTITY_TYPE", "_KEY")


class _ClassOrInstanceMethod:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __get__(self, instance: object, owner: type) -> Callable[..., Any]:
        return MethodType(self.function, owner if instance is None else instance)


class PipelineType(ABCMeta):
    """Lets a pipeline class be given to `trace` and `show` without making an instance."""

    _plan_ = plan_records

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any
    ) -> "PipelineType":
        if is_being_unpickled(namespace):
            options["unpickling"] = True
        return super().__new__(mcs, name, bases, namespace, **options)


class EskerPipeline(metaclass=PipelineType):
    """Subclass it with the six required class variables and a `transform`."""

    DOMAIN_ID: ClassVar[str]
    """Names the dataset, as in `us.sec.companies`."""
    PIPELINE_VERSION: ClassVar[str]
    """The version of this code, for the manifest."""
    SOURCE: ClassVar[type[EskerSource]]
    """Yields the raw rows."""
    SCHEMA: ClassVar[type[EskerModel]]
    """The model of a record."""
    _ENTITY_TYPE: ClassVar[str]
    _KEY: ClassVar[str | tuple[str, ...]]
    _SOURCE_URL_TEMPLATE: ClassVar[str | None] = None
    ROW_GROUP_SIZE: ClassVar[int] = 10_000
    """The number of rows that are written to Parquet at a time."""
    CHECKS: ClassVar[Sequence[Any]] = ()
    """What the records as a whole must pass before they replace the output."""
    cadence: ClassVar[str | None] = None
    """How often it should run, for `is_due`."""
    defining_file: ClassVar[Path | None] = None
    """The file that defines the pipeline; `None` in a notebook."""
    is_unlisted: ClassVar[bool] = False
    """It stands apart from the registry, where another pipeline may have its domain."""

    _plan_ = _ClassOrInstanceMethod(plan_records)

    def __init_subclass__(cls, unpickling: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if unpickling:
            return
        _check_declarations(cls)
        if cls.CHECKS:
            cls.CHECKS = as_checks(cls.CHECKS, f"The checks of {cls.DOMAIN_ID}")
        filename = getattr(sys.modules.get(cls.__module__), "__file__", None)
        cls.defining_file = Path(filename).resolve() if filename else None
        own = pipeline_of(cls.SCHEMA)
        if own is None or (own.__module__, own.__name__) == (cls.__module__, cls.__name__):
            bind_model(cls)

    @abstractmethod
    def transform(self, raw: Any) -> EskerModel:
        """Turn one raw row into one record."""

    @_ClassOrInstanceMethod
    def run(self, output: str | Path | None = None, **options: Any) -> "RunResult":
        """The same as `records.run(self, output, ...)`."""
        return import_module("workbench.records.runs.job").run(self, output, **options)

    @classmethod
    def key_fields(cls) -> tuple[str, ...]:
        """The fields that identify a record."""
        return key_fields(cls._KEY)


def key_fields(key: Any) -> tuple[str, ...]:
    return tuple(key) if isinstance(key, tuple | list) and key else (key,)


def pipeline_of(model: type[EskerModel]) -> type[EskerPipeline] | None:
    return vars(model).get("__pipeline__")


def bind_model(pipeline: type[EskerPipeline]) -> None:
    """Make the pipeline the one that its model stands for."""
    pipeline.SCHEMA.__pipeline__ = pipeline  # type: ignore[attr-defined]


def _check_declarations(cls: type[EskerPipeline]) -> None:
    for name in _REQUIRED:
        if getattr(cls, name, None) is None:
            raise TypeError(f"{cls.__name__} must declare a {name} class variable")

    def require(name: str, holds: bool, what: str) -> None:
        if not holds:
            raise TypeError(f"{cls.__name__}.{name} must {what}, got {getattr(cls, name)!r}")

    for name, base in (("SOURCE", EskerSource), ("SCHEMA", EskerModel)):
        value = getattr(cls, name)
        derived = isinstance(value, type) and issubclass(value, base) and value is not base
        require(name, derived, f"be a subclass of {base.__name__}")
    domain, fields = cls.SCHEMA.DOMAIN_ID, list(cls.SCHEMA.model_fields)
    require("DOMAIN_ID", domain == cls.DOMAIN_ID, f"be {domain!r}, as on {cls.SCHEMA.__name__}")
    require("PIPELINE_VERSION", fits(SEMVER, cls.PIPELINE_VERSION), "be like '1.0.0'")
    require("_ENTITY_TYPE", fits(ENTITY_TYPE, cls._ENTITY_TYPE), "match /^[a-z]+$/")
    known = all(name in fields for name in cls.key_fields())
    require("_KEY", known, f"name a field on {cls.SCHEMA.__name__} (available: {fields})")
    size = cls.ROW_GROUP_SIZE
    require("ROW_GROUP_SIZE", isinstance(size, int) and size > 0, "be a positive integer")
    for name in ("_SOURCE_URL_TEMPLATE", "cadence"):
        require(name, isinstance(getattr(cls, name), str | None), "be text or None")
