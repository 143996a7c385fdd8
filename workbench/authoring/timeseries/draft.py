"""A `DataPipeline` as a draft."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Literal, Self

from pydantic import Field

import workbench.timeseries as ts
from workbench.authoring.asset import TimeSeriesAsset, asset_stage, named_after, write_asset
from workbench.authoring.draft import Draft, DraftError, Item, Remedy, Stage, stopping_checks
from workbench.authoring.forms import Form
from workbench.authoring.timeseries.table_survey import following_zone, surveyed
from workbench.checks import KeysPresent
from workbench.engine.outcomes.findings import Finding
from workbench.engine.params.component import declared
from workbench.engine.plan import plan_of
from workbench.engine.trace.tree import Trace
from workbench.export.code.pipelines import write_pipeline
from workbench.export.code.script import Call, Script
from workbench.io.files.paths import each_path, in_full, is_path_name, seen_from
from workbench.io.staging import write_file
from workbench.timeseries.known_components import known_components
from workbench.timeseries.pipeline import STAGE_NAMES
from workbench.timeseries.plan.steps import JOIN, Stages, step_names
from workbench.timeseries.sources.tables.file_source import FileSource
from workbench.timeseries.time.zones import Zone
from workbench.timeseries.yaml.layout import WRITTEN
from workbench.timeseries.yaml.variables import is_from_variable


@declared
class Settings:
    """What holds for the whole pipeline."""

    name: str = Field(default="DataPipeline", description="Shown in views and messages.")
    timezone: Zone | None = Field(
        default=None,
        title="Time zone",
        description="The market's. Dates are its local days, and steps follow it. Default: UTC.",
    )
    on_invalid: Literal["warn", "raise"] = Field(
        default="warn",
        title="When a check fails",
        description="Whether a real run warns and goes on, or stops.",
    )


def _kinds(base: type, *, but: type | None = None) -> list[type]:
    """Users' own first. A frame cannot be typed into a form; `wb.build(frame)` starts from one."""
    found = [
        kind
        for kind in known_components().values()
        if issubclass(kind, base) and kind not in (but, KeysPresent)
    ]
    return sorted(found, key=lambda k: (k.__module__.startswith("workbench."), k.__name__.lower()))


@dataclass(frozen=True, eq=False)
class TimeSeriesDraft(Draft):
    zone: Literal["given", "to propose", "proposed"] = "given"
    """Unless the pipeline came with its time zone, that follows its one file's."""

    stages = (
        Stage("pipeline", "Pipeline"),
        Stage(
            "sources",
            "Sources",
            "source",
            partial(_kinds, ts.DataSource, but=ts.FrameSource),
            fetches=True,
        ),
        Stage(
            "source_validators",
            "Source checks",
            "source check",
            partial(_kinds, ts.Validator, but=ts.LookaheadValidator),
        ),
        Stage("transformers", "Transforms", "transform", partial(_kinds, ts.Transformer)),
        Stage("validators", "Checks", "check", partial(_kinds, ts.Validator)),
        asset_stage(TimeSeriesAsset),
    )
    suffixes = (".py", ".yaml", ".yml")

    @classmethod
    def of(cls, pipeline: ts.DataPipeline) -> Self:
        if type(pipeline) is not ts.DataPipeline:
            raise DraftError(
                f"{type(pipeline).__name__} is a subclass of DataPipeline, whose code a form would "
                "drop. Put its components in a plain DataPipeline to edit them."
            )
        settings = Settings(pipeline.name, pipeline.timezone, pipeline.on_invalid)
        # Copies, since a pipeline tells its components its zone.
        items = {
            name: tuple(Item(copy(c)) for c in getattr(pipeline, name)) for name in STAGE_NAMES
        }
        return cls({"pipeline": (Item(settings),), **items})

    def pipeline(self) -> ts.DataPipeline:
        stages: dict[str, Any] = {name: self.enabled(name) for name in STAGE_NAMES}
        return ts.DataPipeline(**stages, **vars(self.enabled("pipeline")[0]))

    def write(self, script: Script, arguments: Mapping[str, Any], *, cell: bool) -> None:
        write_pipeline(script, pipeline := self.pipeline())
        given = {n: str(v) if type(v) is date else v for n, v in arguments.items() if v is not None}
        if assets := self.enabled("asset"):
            write_asset(script, assets[0])
        dated = {"start", "end"} <= given.keys()
        if cell and assets and dated:
            span = pipeline.resolve_range(given["start"], given["end"])
            script.show("dag", window=assets[0].window(*span, plan_of(pipeline).timezone))
        elif cell and assets:
            script.add("dag")
        elif cell and dated:
            run = Call("pipeline.run", given.pop("start"), given.pop("end"), **given)
            script.add(script.render("frame = ", run) + "\nframe")

    def files(self, path: Path, trace: Trace | None) -> list[Path]:
        from workbench.authoring.timeseries import first_test

        return [path, *(first_test.places(path, trace) if path.suffix.lower() == ".py" else ())]

    def save(self, path: Path, trace: Trace | None) -> str:
        from workbench.authoring.timeseries import first_test

        portable = self.with_paths(partial(_portable, folder=path.parent))
        if path.suffix.lower() != ".py":
            if self.enabled("asset"):
                raise DraftError("YAML cannot hold the asset. Save as .py, or switch it off.")
            portable.pipeline().save(path)
            return f"Saved {path}."
        write_file(path, portable._module_text(path.parent).encode())
        return f"Saved {path}. {first_test.save(path, self.with_paths(in_full).pipeline(), trace)}"

    def steps(self) -> Mapping[str, str]:
        items = [item for name in STAGE_NAMES for item in self.items.get(name, ()) if item.enabled]
        names = step_names(Stages(*map(self.enabled, STAGE_NAMES)))
        return dict(zip((item.id for item in items), names, strict=True))

    def columns(self, stage: str, position: int, trace: Trace) -> Sequence[str]:
        from workbench.authoring.timeseries.proposing import source_columns

        steps = self.steps()
        if stage == "sources":
            own = [item for item in self.items.get(stage, ())[position:][:1] if item.id in steps]
            traced = [(i.value, trace[steps[i.id]]) for i in own if steps[i.id] in trace]
            return source_columns(*traced[0]) if traced else []
        end = {"source_validators": 0, "transformers": position}.get(stage)
        before = [steps.get(item.id) for item in self.items.get("transformers", ())[:end]]
        for name in [*reversed(before), JOIN]:
            if name and name in trace and trace[name].shape:
                return [str(column) for column in trace[name].columns]
        return []

    def run_settings(self) -> Mapping[str, Any]:
        try:
            return {"history": self.enabled("asset")[0].history} if self.dag() else {}
        except DraftError:  # The asset's form says why, and the steps can still be previewed.
            return {}

    def obstacles(self, trace: Trace | None) -> Sequence[str]:
        if not self.enabled("sources"):
            return ["This code cannot run, since it has no source. Add one, or switch one on."]
        return stopping_checks(trace) if self.enabled("pipeline")[0].on_invalid == "raise" else []

    def file_of(self, item: Item) -> Path | None:
        with suppress(OSError):
            return item.value.files()[0] if isinstance(item.value, FileSource) else None
        return None

    def kind_title(self, kind: type) -> str:
        name = kind.__name__.replace("TimeSeriesAsset", "Asset")
        return name.removesuffix("Transformer").removesuffix("Validator") or name

    def initial(self, kind: type, trace: Trace | None) -> Mapping[str, Any]:
        from workbench.authoring.timeseries.proposing import initial_values

        if kind is TimeSeriesAsset:
            return named_after(self.enabled("pipeline")[0].name)
        return initial_values(kind, self, trace)

    def remedies(self, finding: Finding, trace: Trace) -> Sequence[Remedy]:
        from workbench.authoring.timeseries.remedies import remedies

        return remedies(self, finding, trace)

    def refreshed(self, before: Draft) -> Draft:
        if self.zone == "given" or self.items.get("sources") == before.items.get("sources"):
            return self
        return surveyed(self) if self.zone == "to propose" else following_zone(self, before)

    def changed(self, item_id: str, **changes: Any) -> Self:
        written = getattr(self.find(item_id)[2].value, WRITTEN, None)
        if written and "value" in changes:
            # So that the parameters which a file gave as `${NAME}` are saved as that again.
            object.__setattr__(changes["value"], WRITTEN, written)
        return super().changed(item_id, **changes)

    def with_paths(self, change: Callable[[str], str]) -> Self:
        """With each path of each component changed, but for those that a variable gave."""

        def changed(path: str | PurePath) -> Any:
            return type(path)(change(str(path)))

        draft = self
        for item in self.by_id().values():
            paths = {
                name: new
                for name, value in Form.of(item.value).values.items()
                if is_path_name(name)
                and not is_from_variable(item.value, name)
                and (new := each_path(value, changed)) != value
            }
            if paths:
                draft = draft.changed(item.id, value=replace(item.value, **paths))
        return draft


def _portable(path: str, folder: Path) -> str:
    """Relative, if it is to a file that travels with the notebook or with the saved file."""
    roots = (Path.cwd(), folder.resolve())
    is_near = any(root.name and Path(path).is_relative_to(root) for root in roots)
    return seen_from(Path.cwd(), path) if is_near else path
