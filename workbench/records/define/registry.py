"""Which pipeline a domain, a model or a class stands for."""

import sys
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import Any, TypeVar

from workbench.engine.tables.column_errors import list_names, suggest_column
from workbench.errors import WorkbenchError
from workbench.io.context_variables import set_to
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.model import ModelType

ENTRY_POINT_GROUP = "esker.pipelines"

PipelineLike = str | BasePipeline | type
"""Any class, since mypy does not see that `@pipeline` makes a model of a plain one."""
_Pipeline = TypeVar("_Pipeline", bound=type[BasePipeline])


class UnknownDomainError(WorkbenchError, KeyError):
    """No pipeline is registered under this domain id."""


@dataclass(frozen=True)
class DiscoveryFailure:
    """An entry point whose `module` could not be loaded, with its `error`."""

    name: str
    """The entry point's name."""
    module: str
    error: BaseException

    def __str__(self) -> str:
        kind = type(self.error).__name__
        return f"Entry point {self.name!r} ({self.module}) did not load: {kind}: {self.error}"


@dataclass(frozen=True)
class _Registration:
    pipeline: type[BasePipeline]
    module_spec: object
    """Each import or reload of a module has a new one. Scripts and notebooks have none."""


_REGISTRY: dict[str, _Registration] = {}
_UNLISTED = ContextVar("workbench_unlisted", default=False)


def unlisted() -> AbstractContextManager[object]:
    """Pipelines defined in this block work, but claim no domain and replace no other pipeline."""
    return set_to(_UNLISTED, True)


def register(pipeline: _Pipeline) -> _Pipeline:
    """Make a pipeline known by its domain. Running its cell or module again replaces it."""
    if not (isinstance(pipeline, type) and issubclass(pipeline, BasePipeline)):
        raise TypeError(f"@register decorates a subclass of EskerPipeline, not {pipeline!r}.")
    if _UNLISTED.get():
        pipeline.is_unlisted = True
        return pipeline
    new = _Registration(pipeline, getattr(sys.modules.get(pipeline.__module__), "__spec__", None))
    if (old := _REGISTRY.get(pipeline.DOMAIN_ID)) and not _redefines(new, old):
        raise ValueError(
            f"{_full_name(pipeline)} claims the domain {pipeline.DOMAIN_ID!r}, which "
            f"{_full_name(old.pipeline)} already has. Give one of them another domain, or call "
            f"`records.unregister({pipeline.DOMAIN_ID!r})` first."
        )
    _REGISTRY[pipeline.DOMAIN_ID] = new
    pipeline.SCHEMA.__pipeline__ = pipeline
    return pipeline


def unregister(domain_id: str) -> None:
    """Forget the pipeline of this domain id, if there is one."""
    _REGISTRY.pop(domain_id, None)


def registered() -> dict[str, type[BasePipeline]]:
    """Each domain's pipeline, in name order."""
    return {domain: _REGISTRY[domain].pipeline for domain in sorted(_REGISTRY)}


def resolve(pipeline: Any) -> type[BasePipeline]:
    """The pipeline class of a model, a pipeline class, an instance or a domain id."""
    if isinstance(pipeline, str):
        return _look_up(pipeline)
    if isinstance(pipeline, ModelType):
        return pipeline._own_pipeline()
    found = pipeline if isinstance(pipeline, type) else type(pipeline)
    if issubclass(found, BasePipeline) and hasattr(found, "SCHEMA"):
        return found
    raise TypeError(f"Expected a record pipeline, its model class or its domain id, not {found}.")


def discover_pipelines() -> list[DiscoveryFailure]:
    """Load every `esker.pipelines` entry point, and return those that failed."""
    failures = []
    for entry in sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda e: e.name):
        try:
            _load(entry)
        except (Exception, SystemExit) as error:
            failures.append(DiscoveryFailure(entry.name, entry.value, error))
    return failures


def _load(entry: metadata.EntryPoint) -> None:
    loaded = entry.load()
    if entry.attr:
        register(resolve(loaded))
    elif hasattr(loaded, "__path__") and find_spec(inner := f"{entry.module}.pipeline"):
        # The package's `__init__` may not re-export its pipeline.
        import_module(inner)


def _look_up(domain_id: str) -> type[BasePipeline]:
    failures = [] if domain_id in _REGISTRY else discover_pipelines()
    if domain_id in _REGISTRY:
        return _REGISTRY[domain_id].pipeline
    known = f"Registered: {list_names(sorted(_REGISTRY))}." if _REGISTRY else "Import its module."
    message = f"No pipeline is registered for {domain_id!r}. {suggest_column(domain_id, _REGISTRY)}"
    raise UnknownDomainError(" ".join([message + known, *map(str, failures)]))


def _redefines(new: _Registration, old: _Registration) -> bool:
    ours, theirs = new.pipeline, old.pipeline
    if ours.__module__ != theirs.__module__:
        # One file can be loaded under two names: as a script, and by import.
        return ours.defining_file is not None and ours.defining_file == theirs.defining_file
    one_import = new.module_spec is not None and new.module_spec is old.module_spec
    names = {_written_name(ours), _written_name(theirs)}
    return not (one_import and len(names) == 2 and "<locals>" not in "".join(names))


def _written_name(pipeline: type[BasePipeline]) -> str:
    """The name of the class that the user wrote, which for `@pipeline` is the model."""
    return (pipeline.SCHEMA if vars(pipeline).get("_DECORATED") else pipeline).__qualname__


def _full_name(pipeline: type[BasePipeline]) -> str:
    return f"{pipeline.__module__}.{_written_name(pipeline)}"
