"""A record pipeline as a draft."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from workbench import checks
from workbench.authoring.asset import RecordAsset, asset_stage, named_after, write_asset
from workbench.authoring.draft import Draft, DraftError, Item, Remedy, Stage, stopping_checks
from workbench.authoring.records import remedies
from workbench.authoring.records.cases import first_cases
from workbench.authoring.records.environment import variables, without_secrets
from workbench.authoring.records.following import followed_up, merged
from workbench.authoring.records.items import RecordField, RecordSettings, RecordSource
from workbench.authoring.records.names import unused
from workbench.authoring.records.previewing import run_code
from workbench.authoring.records.proposal.proposing import Proposal, propose
from workbench.authoring.records.proposal.sampling import Sample, take_sample
from workbench.authoring.records.writing import write_model, write_source
from workbench.engine.outcomes.findings import Finding
from workbench.engine.params.component import changed_parameters
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count
from workbench.export.code.script import Script
from workbench.io.secrets import mask_url
from workbench.io.staging import write_file
from workbench.io.streams import local_path
from workbench.records import resolve
from workbench.records.define.url_template import UrlTemplate
from workbench.records.fixtures.folders import case_labels, module_folder
from workbench.records.preview.frames import field_names

WHOLE_ROW = RecordField("row", type="json", key=True)
"""Stands in until the source can be read, so that the preview can show why it cannot."""
DEFAULT_LIMIT = 1000
CHECKS = ("Unique", "NotEmpty", "AcceptedValues", "RowCount", "KeysPresent", "Rule")


@dataclass(frozen=True, eq=False)
class RecordDraft(Draft):
    proposal: Proposal | None = field(default=None, repr=False)
    """The last one, which tells the user's edits from what was proposed."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What was typed into the source, by the variable that stands for it there."""

    stages = (
        Stage("pipeline", "Pipeline"),
        Stage("source", "Source"),
        Stage("fields", "Fields", "field", lambda: [RecordField]),
        Stage("checks", "Checks", "check", lambda: [getattr(checks, name) for name in CHECKS]),
        asset_stage(RecordAsset),
    )

    @classmethod
    def of(
        cls, settings: RecordSettings, source: RecordSource, fields: Sequence[Any], **later: Any
    ) -> Self:
        """`later` has the values of further stages, by name."""
        source, secrets = without_secrets(source, {})
        values = {"pipeline": [settings], "source": [source], "fields": fields, **later}
        return cls({stage: tuple(map(Item, held)) for stage, held in values.items()}, None, secrets)

    @property
    def settings(self) -> RecordSettings:
        return self.items["pipeline"][0].value

    @property
    def source(self) -> RecordSource:
        return self.items["source"][0].value

    def pipeline(self) -> Any:
        """The model class, which stands for its pipeline."""
        script = Script()
        self._write_pipeline(script)
        return run_code(script.text, "pipeline", script.secrets)

    def write(self, script: Script, arguments: Mapping[str, Any], *, cell: bool) -> None:
        self._write_pipeline(script)
        if assets := self.enabled("asset"):
            write_asset(script, assets[0])
        if not cell:
            return
        dates = arguments.get("dates")
        options = {} if assets else {"limit": arguments.get("limit", DEFAULT_LIMIT)}
        if dates:
            options |= {"window": str(dates).partition("..")[0]} if assets else {"dates": dates}
        script.show("dag" if assets else "pipeline", **options)

    def files(self, path: Path, trace: Trace | None) -> list[Path]:
        return [path, *self._cases(path, trace)]

    def save(self, path: Path, trace: Trace | None) -> str:
        if path.suffix != ".py":
            raise DraftError("A record pipeline is saved as Python. End the name with .py.")
        code = self._module_text(path.resolve().parent)
        cases, folder = self._cases(path, trace), module_folder(path.resolve())
        for target, text in {**cases, path: code}.items():
            write_file(target, text.encode())

        written = len(cases) // 2
        said = [f"Saved {path}, and {count(written, 'fixture')} in {folder.name}/."]
        if not written:
            said = [f"Saved {path}, with no fixtures, since the preview has no valid row."]
        if others := len(case_labels(folder)) - written:
            said.append(
                f"Kept {count(others, 'other fixture')}, which `workbench test` checks too."
            )
        return " ".join(said)

    def steps(self) -> Mapping[str, str]:
        items = [item for item in self.items.get("checks", ()) if item.enabled]
        names = distinct_names(type(item.value).__name__ for item in items)
        steps = {item.id: name for item, name in zip(items, names, strict=True)}
        return {self.items["source"][0].id: "fetch"} | steps

    def columns(self, stage: str, position: int, trace: Trace) -> Sequence[str]:
        if stage == "checks":
            return [own.name for own in self.enabled("fields")]
        return field_names([row for row in self._rows(trace) if isinstance(row, dict)])

    def title(self, item: Item) -> str:
        if isinstance(item.value, RecordField | RecordSettings):
            return item.value.name
        if isinstance(item.value, RecordSource):
            return mask_url(item.value.location).partition("?")[0].rstrip("/").rpartition("/")[2]
        return super().title(item)

    def kind_title(self, kind: type) -> str:
        return kind.__name__.removeprefix("Record")

    def remarks(self, trace: Trace | None) -> Mapping[str, Sequence[tuple[str, str]]]:
        errors = remedies.row_errors(trace) if trace is not None else []
        rejected = Counter(
            name for e in errors for name in {p.field.partition(".")[0] for p in e.problems}
        )
        findings = [found for step in trace or () for found in step.report.findings]
        repeats = any(finding.column == "esker_id" for finding in findings)
        remarks = {}
        for item in self.items.get("fields", ()):
            own = item.value
            said = [("none", f"list of {own.type}" if own.many else own.type)]
            if own.key:
                said.append(
                    ("warning", "key repeats") if repeats and item.enabled else ("none", "key")
                )
            if own.optional:
                said.append(("none", "optional"))
            if item.enabled and rejected[own.name]:
                said.append(("error", f"{rejected[own.name]:,} rejected"))
            remarks[item.id] = said
        return remarks

    def obstacles(self, trace: Trace | None) -> Sequence[str]:
        asset = next(iter(self.enabled("asset")), None)
        rejected = len(remedies.row_errors(trace)) if trace else 0
        if not rejected or (asset and asset.on_error == "quarantine"):
            return stopping_checks(trace)
        how = "in the asset's form" if asset else 'with `on_error="quarantine"`'
        return [
            f"The preview rejects {count(rejected, 'row')}, and a run stops at the first. "
            f"Mend the fields, or set such rows aside {how}."
        ]

    def file_of(self, item: Item) -> Path | None:
        return local_path(self.source.location) if item.value is self.source else None

    def shown_with(self, item: Item) -> str | None:
        return "transform" if isinstance(item.value, RecordField) else "records"

    def initial(self, kind: type, trace: Trace | None) -> Mapping[str, Any]:
        """The first raw field that no field reads."""
        if kind is checks.Unique:
            return {"columns": [own.name for own in self.enabled("fields") if own.key]}
        if kind is not RecordField:
            return (
                named_after(self.settings.name.removeprefix("local."))
                if kind is RecordAsset
                else {}
            )
        held = [item.value for item in self.items.get("fields", ())]
        paths, names = {own.path for own in held}, {own.name for own in held}
        rows = self._rows(trace)
        proposal = self.proposal or (propose(Sample(self.source, rows, False)) if rows else None)
        for unread in proposal.fields if proposal else ():
            if unread.path not in paths:
                name = unused(unread.name, names, "_")
                return changed_parameters(replace(unread, name=name, key=False))
        return {"name": unused("field", names, "_")}

    def remedies(self, finding: Finding, trace: Trace) -> Sequence[Remedy]:
        return remedies.remedies(self, finding, trace)

    def refreshed(self, before: Draft) -> "RecordDraft":
        assert isinstance(before, RecordDraft)
        source, secrets = without_secrets(self.source, self.secrets)
        draft = replace(self.changed(self.items["source"][0].id, value=source), secrets=secrets)
        if source != before.source or secrets != before.secrets:
            old = before.source
            layout = attrgetter("format", "items", "name_as")
            laid_out = layout(source) != layout(old)
            moved = (source.location, source.body) != (old.location, old.body)
            unknown = moved or self.enabled("fields") == [WHOLE_ROW]
            return draft.proposed(take_sample(source, secrets, detect=unknown and not laid_out))
        earlier = {item.id: item.value for item in before.items.get("fields", ())}
        for item in self.items.get("fields", ()):
            if (was := earlier.get(item.id, item.value)) is not item.value:
                value = followed_up(item.value, was, source, self._rows(None))
                draft = draft.changed(item.id, value=value)
        return draft

    def proposed(self, sample: Sample) -> Self:
        """With fields for the sample's rows. Without any rows, the fields stay as they are."""
        draft = self.changed(self.items["source"][0].id, value=sample.source)
        notes = []
        if names := ", ".join(name for name in variables(sample.source) if name in self.secrets):
            notes = [f"The code holds no secret. Set {names} in the environment before it runs."]
        if not sample.rows:
            unknown = self.enabled("fields") == [WHOLE_ROW]
            return replace(draft, notes=[f"No fields yet. {sample.problem}"] * unknown + notes)
        proposal = propose(sample)
        items = [item for item in self.items.get("fields", ()) if item.value != WHOLE_ROW]
        fields = merged(items, self.proposal.fields if self.proposal else None, proposal.fields)
        notes = [*proposal.notes, *notes]
        return replace(draft._with("fields", fields), proposal=proposal, notes=notes)

    def _write_pipeline(self, script: Script) -> None:
        fields = self.enabled("fields")
        _check(self.settings, fields)
        source, secrets = without_secrets(self.source, self.secrets)
        write_source(script, source)
        write_model(script, self.settings, source, fields, self.enabled("checks"))
        script.secrets |= {name: secrets[name] for name in variables(source) if name in secrets}

    def _rows(self, trace: Trace | None) -> Sequence[Any]:
        return remedies.raw_rows(trace) or (self.proposal.sample.rows if self.proposal else [])

    def _cases(self, path: Path, trace: Trace | None) -> dict[Path, str]:
        return first_cases(resolve(self.pipeline())(), self._rows(trace), path.resolve())


def _check(settings: RecordSettings, fields: Sequence[RecordField]) -> None:
    names = Counter(own.name for own in fields)
    if twice := [name for name, times in names.items() if times > 1]:
        problem = f"Two fields are called {twice[0]}. Rename one, or switch it off."
        raise DraftError(problem, {"name": problem})
    if not any(own.key for own in fields):
        raise DraftError("No field is the key. Mark the one, or the few, that identify a record.")
    if settings.source_url:
        if mask_url(settings.source_url) != settings.source_url:
            problem = "Each record's URL is published, so it cannot hold a key or a password."
            raise DraftError(problem, {"source_url": problem})
        try:
            UrlTemplate(settings.source_url, "the record", names)
        except (KeyError, ValueError) as error:
            raise DraftError(error.args[0], {"source_url": error.args[0]}) from None
