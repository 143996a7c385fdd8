"""The relations that the parameters of `data()` declare."""

import inspect
from collections.abc import Callable, Container

from workbench.assets.components.annotations import read_annotation
from workbench.assets.components.metaclass import ComponentMeta
from workbench.assets.components.relation import Relation
from workbench.assets.execution.jobs.upstream import Upstream

INJECTED = ("context", "source")


def read_parameters(
    data: Callable[..., object], *, asset: str, declared: Container[str]
) -> dict[str, Relation | None]:
    """Each parameter after `self`, with its relation unless it is injected or declared."""
    found: dict[str, Relation | None] = {}
    for name, parameter in list(inspect.signature(data).parameters.items())[1:]:
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if name in INJECTED or name in declared:
            found[name] = None
            continue
        module = getattr(inspect.unwrap(data), "__globals__", {})
        target, many, optional = read_annotation(parameter.annotation, module)
        optional = optional or parameter.default is None
        if target is Upstream:
            relation = Relation("asset", name, many=many, optional=optional)
        elif isinstance(target, ComponentMeta):
            relation = Relation(target, many=many, optional=optional)
        else:
            raise TypeError(
                f"Nothing can fill the parameter {name!r} of asset {asset!r}. Annotate it with "
                "`Upstream`, `list[Upstream]` or a config or connection class that is defined "
                "above it, or name it in `relations=`."
            )
        relation.inferred = True
        found[name] = relation
    return found
