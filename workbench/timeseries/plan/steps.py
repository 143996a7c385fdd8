"""A `DataPipeline`'s components as the steps of a plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import describe
from workbench.engine.params.keys import fingerprint
from workbench.engine.params.parameters import is_builtin
from workbench.engine.params.working_copy import working_copy
from workbench.engine.plan import Display, Step
from workbench.engine.plan.captions import Caption, StepKind
from workbench.engine.tables.column_names import distinct_names
from workbench.timeseries.fetch import fetch, join
from workbench.timeseries.plan import links, transform_step
from workbench.timeseries.plan.check_stage import CheckStage
from workbench.timeseries.plan.padding import Padding, Shortfall, marked
from workbench.timeseries.plan.trim_step import Widening, settle, trim
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.base import DataSource, known_times
from workbench.timeseries.sources.keys import reuse_key
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.validators.base import Validator
from workbench.timeseries.validators.lookahead import LookaheadValidator

if TYPE_CHECKING:
    from workbench.timeseries.cache.asking import SourceCache

JOIN = "Join"
TRIM = "Trim"

Cache = bool | str | PathLike[str]


class Stages(NamedTuple):
    sources: Sequence[DataSource]
    source_validators: Sequence[Validator]
    transformers: Sequence[Transformer]
    validators: Sequence[Validator]


def step_names(stages: Stages, *, padded: bool = False) -> list[str]:
    """Of each component, stage by stage."""
    own = [JOIN, TRIM] if padded else [JOIN]
    return distinct_names([*own, *(type(c).__name__ for each in stages for c in each)])[len(own) :]


@dataclass(eq=False)
class StepList:
    """Starts with the steps up to the last transformer."""

    stages: Stages
    scope: RunScope
    padding: Padding | None
    cache: Cache
    results: dict[str, ValidationResult] | None
    """Where a real run stores its checks' results. It is `None` for a preview."""
    stop_if_invalid: bool = False

    def __post_init__(self) -> None:
        stages, self.first_scope = self.stages, self.scope
        self.copies = _working_copies(stages) if self.results is None else {}
        self.names = iter(step_names(stages, padded=self.padding is not None))
        self.steps: list[Step] = []
        self.frame = JOIN
        self.add_sources(stages.sources)
        self.add_checks(stages.source_validators, "source_validators", "Source checks")
        settled = False
        for position, transformer in enumerate(stages.transformers):
            if not settled and _runs_user_code(transformer):
                settled = self.settle_padding(position)
            self.add_transformer(transformer, position)

    @property
    def loaded(self) -> RunScope:
        """The scope of sources and transformers, which includes the padding."""
        if self.padding is None:
            return self.scope
        start, end = self.padding.fetched(self.scope.span)
        return replace(self.scope, start=start, end=end, asked=self.scope.span)

    def running(self, component: Any) -> Any:
        """What does a component's work. Names, settings and keys are those of the original."""
        return self.copies.get(id(component), component)

    def add_sources(self, sources: Sequence[DataSource]) -> None:
        # A source knows nothing of the others, so their declared periods must not refetch it.
        scope = replace(self.loaded, periods={})
        # A user's only source stays on the caller's thread, where a database connection works.
        several = sum(not is_builtin(source) for source in sources) > 1
        caches: Sequence[SourceCache | None] = [None] * len(sources)
        file = None
        if self.cache is not False and self.cache is not None:
            from workbench.timeseries.cache.choosing import choose_caches

            caches, file = choose_caches(self.cache, sources, scope)
        for source, cache in zip(sources, caches, strict=True):
            self.add(
                source,
                "source",
                partial(fetch, self.running(source), scope, cache.fetch if cache else None, source),
                Caption(group="Sources", known=known_times(self.running(source), scope)),
                cache=cache,
                concurrent=several or is_builtin(source),
                reuse_key=partial(_reuse_key, source, scope, cache),
                configured_by=source,
            )
        may_widen = self.padding and not self.padding.is_widest
        labels = [_label(n, step.name) for n, step in enumerate(self.steps, start=1)]
        joining = partial(_join_padded if may_widen else join, labels)
        if file:
            from workbench.timeseries.cache.by_file import join_and_keep

            joining = partial(join_and_keep, joining, file, scope)
        self.steps.append(
            Step(
                JOIN,
                "join",
                joining,
                inputs=tuple(step.name for step in self.steps),
                user_code=False,
                reuse_key=lambda: str(file.path) if file else JOIN,
                links=links.join_links,
                caption=Caption(group="Sources", settings="Join on the timestamp"),
            )
        )

    def add_transformer(self, original: Transformer, position: int) -> None:
        transformer = self.running(original)
        scope, spans = self.loaded, []
        function = partial(transform_step.transform, transformer, scope)
        if self.padding:
            spans = self.padding.spans(self.scope.span)[position : position + 2]
            function = partial(transform_step.transform_padded, transformer, scope, *spans)
        self.scope = transform_step.scope_after(transformer, self.scope)
        self.add(
            original,
            "transform",
            function,
            Caption(group="Transforms"),
            links=partial(links.transformer_links, transformer, scope),
            reuse_key=partial(fingerprint, [original, scope, *spans]),
        )
        self.frame = self.steps[-1].name

    def widening(self, padding: Padding, transformers: int | None = None) -> Widening:
        """Of the sources and of that many transformers."""
        sources, _, steps, _ = (list(map(self.running, stage)) for stage in self.stages)
        stages = Stages(sources, (), steps[:transformers], ())
        # A cache file holds one range, which a wider run must not replace.
        wider = partial(StepList, stages, self.first_scope, cache=self.cache is True, results={})
        return Widening(padding, self.scope, sources, lambda more: wider(more).steps)

    def settle_padding(self, position: int) -> bool:
        """Have the step before this transformer widen the run, unless a later one may need to."""
        if self.padding is None or any(self.padding.searching[position:]):
            return False
        at = [step.name for step in self.steps].index(self.frame)
        step, widening = self.steps[at], self.widening(self.padding, position)
        needed = self.padding.spans(self.scope.span)[position]
        self.steps[at] = replace(
            step,
            function=partial(settle, widening, needed, step.function),
            links=step.links and partial(links.unless_remade, step.links),
            reuse_key=None,
        )
        return True

    def add_trim(self) -> None:
        if self.padding is None:
            return
        self.steps.append(
            Step(
                TRIM,
                "transform",
                partial(trim, self.widening(self.padding)),
                inputs=(self.frame,),
                after=() if self.results is None else (self.steps[-1].name,),
                user_code=False,
                links=links.trim_links,
                caption=Caption(
                    group="Transforms",
                    settings="Cut off the padding",
                    timezone=self.scope.wall_clock,
                ),
            )
        )
        self.frame = TRIM

    def add_checks(self, validators: Sequence[Validator], stage_name: str, group: str) -> None:
        keys = distinct_names(f"{stage_name}.{type(check).__name__}" for check in validators)
        padded = self.padding is not None and self.frame == JOIN
        stage = CheckStage(keys, self.scope, self.stop_if_invalid, self.results, padded)
        for key, original in zip(keys, validators, strict=True):
            validator, options = self.running(original), dict[str, Any]()
            if isinstance(validator, LookaheadValidator):
                if stage_name != "validators":
                    raise ValueError(
                        "LookaheadValidator examines the transformers, which run after the "
                        "`source_validators`. Move it to `validators`."
                    )
                # Never reused, since an edit can add a leak and leave the frame as it was.
                options["reuse_key"] = None
            declared = isinstance(validator, Validator)
            self.add(
                original,
                "check",
                partial(stage.check, key, validator),
                Caption(group=group, picture=validator.picture if declared else None),
                display=Display(marks=partial(stage.marks, validator) if declared else None),
                **options,
            )

    def add(
        self,
        component: object,
        kind: StepKind,
        function: Callable[..., Any],
        caption: Caption,
        **options: Any,
    ) -> None:
        name = next(self.names)
        stem, mark, number = name.partition("#")
        if kind != "source":
            stem = stem.removesuffix("Transformer").removesuffix("Validator") or stem
            options |= {"inputs": (self.frame,), "columns_from": (JOIN,)}
            if self.results is not None:
                # A real run goes no further than a check that stops it.
                options["after"] = (self.steps[-1].name,)
        title, zone = f"{stem} {mark}{number}".strip(), self.scope.wall_clock
        caption = replace(caption, title=title, settings=describe(component), timezone=zone)
        options.setdefault("reuse_key", partial(fingerprint, [component, self.scope]))
        user_code = _runs_user_code(component)
        self.steps.append(
            Step(name, kind, function, user_code=user_code, caption=caption, **options)
        )


def _working_copies(stages: Stages) -> dict[int, Any]:
    """By the id of each component that has code of the user's. The others keep no state."""
    components = (component for stage in stages for component in stage)
    return working_copy({id(each): each for each in components if _runs_user_code(each)})


def _runs_user_code(component: object) -> bool:
    return not is_builtin(component) or getattr(component, "holds_user_code", False)


def _label(position: int, step: str) -> str:
    """Errors count sources by position, and step names by class; both are given if they differ."""
    kind, _, repeat = step.partition("#")
    return f"{kind} #{position}" + (f" (step {step})" if repeat not in ("", str(position)) else "")


def _reuse_key(source: DataSource, scope: RunScope, cache: "SourceCache | None") -> str:
    # Rows that were expired in the cache must not come back from an earlier trace.
    return reuse_key(source, scope) + (cache.store.expired_at() if cache else "")


def _join_padded(labels: Sequence[str], *frames: pd.DataFrame) -> pd.DataFrame:
    joined = join(labels, *frames)
    if not any(frame.empty for frame in frames):
        return joined
    # A longer run would have the columns of the source that has no rows here.
    return marked(joined, Shortfall(frozenset({"back", "forward"}), lacks_columns=True))
