"""The class that binds a source to a model through a transform."""

import sys
from abc import ABCMeta
from collections.abc import Callable
from pathlib import Path
from types import MethodType
from typing import Any

from workbench.checks.verdicts import as_checks
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.identifiers import ENTITY_TYPE, SEMVER, fits
from workbench.records.define.model import EskerModel, is_being_unpickled
from workbench.records.preview.plan import make_plan
from workbench.records.runs import job
from workbench.records.sources import EskerSource

_REQUIRED = ("DOMAIN_ID", "PIPELINE_VERSION", "SOURCE", "SCHEMA", "_ENTITY_TYPE", "_KEY")


class _ClassOrInstanceMethod:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __get__(self, instance: object, owner: type) -> Callable[..., Any]:
        return MethodType(self.function, owner if instance is None else instance)


class PipelineType(ABCMeta):
    """Lets a pipeline class be given to `trace` and `show` without making an instance."""

    _plan_ = make_plan

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any
    ) -> "PipelineType":
        if is_being_unpickled(namespace):
            options["unpickling"] = True
        return super().__new__(mcs, name, bases, namespace, **options)


class EskerPipeline(BasePipeline, metaclass=PipelineType):
    """Subclass it with the six required class variables and a `transform`."""

    _plan_ = _ClassOrInstanceMethod(make_plan)

    def __init_subclass__(cls, unpickling: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if unpickling:
            return
        _check_declarations(cls)
        if cls.CHECKS:
            cls.CHECKS = as_checks(cls.CHECKS, f"The checks of {cls.DOMAIN_ID}")
        filename = getattr(sys.modules.get(cls.__module__), "__file__", None)
        cls.defining_file = Path(filename).resolve() if filename else None
        own = cls.SCHEMA.__pipeline__
        if own is None or (own.__module__, own.__name__) == (cls.__module__, cls.__name__):
            cls.SCHEMA.__pipeline__ = cls

    @_ClassOrInstanceMethod
    def run(self, output: str | Path | None = None, **options: Any) -> job.RunResult:
        """The same as `records.run(self, output, ...)`."""
        return job.run(self, output, **options)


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
