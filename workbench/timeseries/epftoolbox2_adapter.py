"""Tracing a pipeline of epftoolbox2's, through that package's own components.

Only its public attributes are used, and its classes arrive with the object, so it is not imported.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

import pandas as pd

from workbench.engine.links import StatedLinks
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.code.usercode import is_user_class
from workbench.engine.params.keys import fingerprint
from workbench.engine.params.parameters import attributes
from workbench.engine.params.secrecy import register_secrets
from workbench.engine.params.working_copy import working_copy
from workbench.engine.plan import Plan, Step
from workbench.timeseries import transformers
from workbench.timeseries.pipeline import STAGE_NAMES, DataPipeline
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.time.dates import DateLike
from workbench.timeseries.transformers import Transformer
from workbench.timeseries.transformers.link_tools import Frames
from workbench.timeseries.validators.base import Validator


def adapt(pipeline: Any) -> "ForeignPipeline | None":
    has_stages = all(hasattr(pipeline, name) for name in (*STAGE_NAMES, "resolve_range"))
    return ForeignPipeline(pipeline) if has_stages else None


@dataclass(frozen=True)
class ForeignPipeline:
    pipeline: Any

    def _plan_(
        self, *, preview: bool, start: DateLike | None = None, end: DateLike | None = None
    ) -> Plan:
        theirs = self._checked()
        own = working_copy({name: getattr(theirs, name) for name in STAGE_NAMES})
        ours = DataPipeline(
            [_stand_in(each, DataSource, "fetch", each.fetch) for each in own["sources"]],
            list(map(_transformer, own["transformers"])),
            list(map(_validator, own["validators"])),
            list(map(_validator, own["source_validators"])),
            theirs.timezone,
            theirs.on_invalid,
        )
        # Its reading of dates, which differs from ours for a month or a year.
        span = (None, None) if start is None or end is None else theirs.resolve_range(start, end)
        plan = ours._plan_(preview=preview, start=span[0], end=span[1])
        sources = iter(theirs.sources)
        steps = [_reusable(s, next(sources), span) if s.kind == "source" else s for s in plan.steps]
        given = zip(plan.arguments, (start, end), strict=True)
        arguments = [replace(argument, value=value) for argument, value in given]
        return replace(plan, steps=steps, arguments=arguments, form="epftoolbox2")

    def _checked(self) -> Any:
        """Built again, which hands the zone to components appended since, as its `run` would."""
        own = next(cls for cls in type(self.pipeline).__mro__ if not is_user_class(cls))
        stages = {name: list(getattr(self.pipeline, name)) for name in STAGE_NAMES}
        for source in stages["sources"]:
            register_secrets(source)
        return own(**stages, timezone=self.pipeline.timezone, on_invalid=self.pipeline.on_invalid)


def _stand_in(component: Any, base: type, method: str, function: Callable[..., Any]) -> Any:
    """One of our components under the same name. Its module makes it count as user code."""
    body = {method: staticmethod(function), "__module__": type(component).__module__}
    return type(type(component).__name__, (base,), body)()


def _transformer(transformer: Any) -> Transformer:
    stand_in = _stand_in(transformer, Transformer, "transform", transformer.transform)
    stand_in._links_ = partial(_links_of_twin, transformer)
    return stand_in


def _links_of_twin(transformer: Any, frames: Frames) -> StatedLinks | None:
    """Those of ours with the same name and settings, if that gives the recorded frame."""
    name = type(transformer).__name__
    if (
        frames.step.report.inner_trace
        or name not in transformers.__all__
        or is_user_class(type(transformer))
    ):
        return None
    ours = getattr(transformers, name)
    try:
        names = [field.name for field in fields(ours) if hasattr(transformer, field.name)]
        twin = ours(**{name: getattr(transformer, name) for name in names})
    except (ValueError, TypeError):
        return None
    return twin._links_of_call_(twin.transform, frames.before, frames.after)


def _validator(validator: Any) -> Validator:
    def validate(df: pd.DataFrame) -> ValidationResult:
        found = validator.validate(df)
        return ValidationResult(
            found.is_valid, list(found.errors), list(found.warnings), found.info, found.stats
        )

    return _stand_in(validator, Validator, "validate", validate)


def _reusable(step: Step, source: Any, span: tuple[Any, Any]) -> Step:
    users_own = is_user_class(type(source))

    def key() -> str:
        code = type(source) if users_own else type(source).__qualname__
        settings = attributes(source) if users_own else _public(source)
        return fingerprint([code, settings, source.get_cache_config(), span])

    watched = source if users_own else SimpleNamespace(**_public(source))
    vars(step.configured_by)["__wrapped__"] = watched
    return replace(step, reuse_key=key)


def _public(component: Any) -> dict[str, Any]:
    """Its settings, without such things as a session, which no two instances share."""
    plain = (str, int, float, list, tuple, dict, PurePath, type(None))
    return {
        name: value
        for name, value in vars(component).items()
        if not name.startswith("_") and isinstance(value, plain)
    }
