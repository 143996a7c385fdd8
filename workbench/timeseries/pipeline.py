"""`DataPipeline`: sources, joined on time, then transformed and checked."""

from collections.abc import Iterable, Mapping
from copy import copy
from datetime import date, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.equality import same_component
from workbench.engine.params.secrecy import register_secrets
from workbench.engine.plan import Plan
from workbench.engine.plan.captions import Argument, Capability
from workbench.engine.run.real_run import run
from workbench.engine.time.durations import format_step
from workbench.timeseries.plan.padding import History, Padding
from workbench.timeseries.plan.steps import Cache, Stages, StepList
from workbench.timeseries.scope import FollowsPipelineZone, RunScope
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.time.dates import DateLike, resolve_range
from workbench.timeseries.time.zones import check_zone
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.validators.base import Validator
from workbench.timeseries.validators.lookahead import LookaheadValidator

STAGE_NAMES = Stages._fields
_SETTINGS = ("name", "timezone", "on_invalid")


class DataPipeline:
    """Fetch time series, join them on their timestamps, transform the frame and check it.

    `timezone` is the market's: dates given to `run` are its local days, and components with no
    zone of their own follow it. `on_invalid="raise"` makes a failed check stop `run`.

    `source_validators` check the joined `sources`, and `validators` the frame that the
    `transformers` leave. `validation_results` has the last run's verdicts, and `name` is shown in
    views.

    >>> source = ts.FrameSource(wb.demo.market(), columns="price")
    >>> pipeline = DataPipeline([source], [ts.ResampleTransformer("1h")], timezone="Europe/Warsaw")
    >>> pipeline.run("2024-03-31", "2024-03-31").shape
    (23, 1)
    """

    def __init__(
        self,
        sources: Iterable[DataSource] | None = None,
        transformers: Iterable[Transformer] | None = None,
        validators: Iterable[Validator] | None = None,
        source_validators: Iterable[Validator] | None = None,
        timezone: str | None = None,
        on_invalid: Literal["warn", "raise"] = "warn",
        *,
        name: str = "DataPipeline",
    ) -> None:
        self.sources = _listed(sources, "sources")
        self.transformers = _listed(transformers, "transformers")
        self.validators = _listed(validators, "validators")
        self.source_validators = _listed(source_validators, "source_validators")
        self.timezone = timezone
        self.on_invalid = on_invalid
        self.name = name
        self.validation_results: dict[str, ValidationResult] = {}
        self._check_settings()
        for component in (*self.sources, *self.transformers):
            self._adopt(component)

    def add_source(self, source: DataSource) -> Self:
        """Append a source, and return the pipeline."""
        return self._add(self.sources, source, DataSource)

    def add_transformer(self, transformer: Transformer) -> Self:
        """Append a transformer, and return the pipeline."""
        return self._add(self.transformers, transformer, Transformer)

    def add_validator(self, validator: Validator) -> Self:
        """Check the final frame."""
        return self._add(self.validators, validator, Validator)

    def add_source_validator(self, validator: Validator) -> Self:
        """Check the joined sources, before any transformer."""
        return self._add(self.source_validators, validator, Validator)

    def resolve_range(self, start: DateLike, end: DateLike) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The instants that `run` would cover, in UTC and with the end excluded."""
        return resolve_range(start, end, self.timezone)

    def run(
        self,
        start: DateLike,
        end: DateLike,
        cache: Cache = False,
        *,
        history: History | None = None,
    ) -> pd.DataFrame:
        """The final frame. An `end` that is a date is included whole; an instant is excluded.

        `cache=True` holds each source's settled rows under `.cache/sources`, and fetches only
        the rest. A path keeps this one range in that file.

        `history` loads data around the range too, so that lags and gaps at its edges come out as
        in a longer run: `"auto"` for what the steps declare, or a duration such as `"7D"`.
        """
        return run(self._plan_(preview=False, start=start, end=end, cache=cache, history=history))

    def to_dict(
        self, include_secrets: bool = False, base_dir: str | Path | None = None
    ) -> dict[str, Any]:
        """The pipeline as plain values. Keys become `${NAME}` unless `include_secrets`."""
        from workbench.timeseries.yaml import writer

        return writer.to_dict(self, include_secrets, base_dir)

    def save(self, path: str | Path, include_secrets: bool = False) -> None:
        """Write the pipeline as YAML. Keys become `${NAME}` unless `include_secrets`."""
        from workbench.timeseries.yaml import writer

        writer.save(self, path, include_secrets)

    @classmethod
    def from_dict(
        cls, config: Mapping[str, Any], base_dir: str | Path | None = None, *, trust: bool = False
    ) -> Self:
        """Lambda text is code, and is refused unless you `trust` it."""
        from workbench.timeseries.yaml import reader

        return reader.from_dict(cls, config, base_dir, trust=trust)

    @classmethod
    def load(cls, path: str | Path, *, trust: bool = False) -> Self:
        """Loading runs no code. Lambda text is refused unless you `trust` the file."""
        from workbench.timeseries.yaml import reader

        return reader.load(cls, path, trust=trust)

    def _plan_(
        self,
        *,
        preview: bool,
        start: DateLike | None = None,
        end: DateLike | None = None,
        cache: Cache = False,
        history: History | None = None,
    ) -> Plan:
        results: dict[str, ValidationResult] | None = None
        if not preview:
            # Each run has its own, so that runs on several threads judge their own checks.
            results = self.validation_results = {}
        # Its lists and settings may have been edited since it was made.
        self._check_settings()
        self._check_kinds()
        stages = Stages(*(getattr(self, name) for name in STAGE_NAMES))
        for component in chain(*stages):
            register_secrets(component)
        span = None if start is None or end is None else resolve_range(start, end, self.timezone)
        unready = None
        if not self.sources:
            unready = "The pipeline has no sources. Add one with `add_source`."
        elif span is None:
            unready = "Give both `start` and `end`, such as start='2024-01-01', end='2024-01-31'."
        periods = {
            column: period
            for source in self.sources
            if isinstance(source, DataSource)
            for column, period in source.column_periods().items()
        }
        scope = RunScope(self.timezone, *(span or (pd.NaT, pd.NaT)), periods)
        padding = None if history is None else Padding.of(history, self.transformers)
        builder = StepList(stages, scope, padding, cache, results, self.on_invalid == "raise")
        builder.add_trim()
        builder.add_checks(self.validators, "validators", "Checks")
        pinned = [bound.isoformat() for bound in span] if span else [None, None]
        yesterday = date.today() - timedelta(days=1)
        arguments = [
            Argument("start", "date", start, yesterday - timedelta(days=29), pinned[0]),
            Argument("end", "date", end, yesterday, pinned[1]),
        ]
        if history is not None:
            text = history if isinstance(history, str) else format_step(pd.Timedelta(history).value)
            arguments.append(Argument("history", "text", text))
        return Plan(
            builder.steps,
            name=self.name,
            form="time series",
            result=builder.frame,
            timezone=self.timezone or builder.scope.wall_clock,
            span=span,
            arguments=tuple(arguments),
            capabilities=frozenset({Capability.TIME_INDEX, Capability.REQUESTS}),
            unready=unready,
            always_recorded=any(isinstance(each, LookaheadValidator) for each in self.validators),
        )

    def _add(self, stage: list[Any], component: Any, base: type) -> Self:
        if not isinstance(component, base):
            given = "the class itself" if isinstance(component, type) else type(component).__name__
            raise TypeError(f"Expected an instance of a {base.__name__} subclass, not {given}.")
        self._check_zone_of(component)
        self._adopt(component)
        stage.append(component)
        return self

    def _adopt(self, component: object) -> None:
        if isinstance(component, FollowsPipelineZone):
            component._adopted_timezone = self.timezone

    def _check_settings(self) -> None:
        if self.timezone is not None:
            check_zone(self.timezone)
        if self.on_invalid not in ("warn", "raise"):
            raise ValueError(f"`on_invalid` is 'warn' or 'raise', not {self.on_invalid!r}.")
        for component in (*self.sources, *self.transformers):
            self._check_zone_of(component)

    def _check_kinds(self) -> None:
        for stage, method, hint in (
            ("sources", "fetch", "Wrap a path in CsvSource, or a frame in FrameSource."),
            ("transformers", "transform", "Wrap a function in LambdaTransformer."),
            ("source_validators", "validate", "Subclass Validator."),
            ("validators", "validate", "Subclass Validator."),
        ):
            for entry in getattr(self, stage):
                if isinstance(entry, type):
                    raise TypeError(
                        f"`{stage}` holds the class itself. Write {entry.__name__}(...)."
                    )
                if not hasattr(entry, method):
                    kind = type(entry).__name__
                    raise TypeError(f"`{stage}` holds a {kind}, which has no `{method}`. {hint}")

    def _check_zone_of(self, component: object) -> None:
        own = component.own_timezone if isinstance(component, FollowsPipelineZone) else None
        if own and self.timezone and own != self.timezone:
            raise ValueError(
                f"{type(component).__name__} is set to {own}, but the pipeline's zone is "
                f"{self.timezone}. Leave the component's zone unset, so that it follows."
            )
        fixed = getattr(component, "index_timezone", None)
        if fixed and self.timezone and fixed != self.timezone:
            raise ValueError(
                f"{type(component).__name__}'s days are those of {fixed}, but the pipeline's zone "
                f"is {self.timezone}. Give the pipeline timezone={fixed!r}."
            )

    def __eq__(self, other: object) -> bool:
        """The same settings and equal components in each stage, whatever has been run."""
        if not isinstance(other, DataPipeline) or type(self) is not type(other):
            return NotImplemented
        stages = ((getattr(self, name), getattr(other, name)) for name in STAGE_NAMES)
        return all(getattr(self, name) == getattr(other, name) for name in _SETTINGS) and all(
            len(mine) == len(theirs) and all(map(same_component, mine, theirs))
            for mine, theirs in stages
        )

    def __hash__(self) -> int:
        # Any setting or step may change while the pipeline is a key, so none of them counts.
        return hash(DataPipeline)

    def __repr__(self) -> str:
        # Here, since it loads the tracing modules, which a plain run never needs.
        from workbench.engine.trace.summary import plan_text

        try:
            # Not a preview's plan, for which every component would be copied. A real one
            # clears `validation_results`.
            return plan_text(copy(self)._plan_(preview=False))
        except (TypeError, ValueError) as error:
            return f"{self.name}: {error}"


def _listed(components: Iterable[Any] | None, name: str) -> list[Any]:
    if components is not None and not isinstance(components, Iterable):
        raise TypeError(f"`{name}` takes a list. Write {name}=[{type(components).__name__}(...)].")
    return list(components or ())
