"""What the builder's rail and forms ask of the kernel."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.authoring.draft import DraftError, Item, Remedy, Stage, new_id
from workbench.authoring.file_head import Line, first_lines, sheet_names
from workbench.authoring.forms import Form, has_form, summary
from workbench.engine.outcomes.findings import Finding
from workbench.engine.params.component import describe
from workbench.engine.params.equality import same_value
from workbench.engine.params.parameters import parameters
from workbench.io.secrets import mask
from workbench.widgets.builder.outline import revision

if TYPE_CHECKING:
    from workbench.widgets.builder.view import Builder

_COLUMNS_OFFERED = 10_000


class Edits:
    """A request `edit.x` is answered by `ask_x`."""

    def __init__(self, view: "Builder") -> None:
        self.view = view

    def ask_toggle(self, on: bool) -> None:
        self.view.edit(on)

    def ask_undo(self) -> None:
        self.view.undo()

    def ask_redo(self) -> None:
        self.view.redo()

    def ask_kinds(self, stage: str) -> list[dict[str, str]]:
        draft = self.view.draft
        return [
            {"kind": kind.__name__, "title": draft.kind_title(kind), "help": summary(kind)}
            for kind in self._stage(stage).kinds()
        ]

    def ask_form(self, item: str) -> dict[str, Any]:
        found = self.view.draft.find(item)[2]
        value, file = found.value, self.view.draft.file_of(found)
        sheets = sheet_names(file) if file else []
        fixed = None if has_form(type(value)) else mask(describe(value))
        return _described(Form.of(value), sheets) | {"fixed": fixed}

    def ask_new_form(self, stage: str, kind: str) -> dict[str, Any]:
        about = {"id": new_id(), "fetches": self._stage(stage).fetches}
        return _described(self._new_form(stage, kind)) | about

    def ask_columns(self, stage: str, position: int, is_new: bool) -> Sequence[str]:
        draft, trace = self.view.draft, self.view.attempt
        if trace is None or (is_new and stage == "sources"):
            return []
        return list(dict.fromkeys(draft.columns(stage, position, trace)))[:_COLUMNS_OFFERED]

    def ask_try(self, stage: str, kind: str, typed: dict[str, Any]) -> dict[str, Any]:
        """What `add` would refuse."""
        try:
            self._new_form(stage, kind).build(typed)
        except DraftError as error:
            return _refusal(error)
        return _refusal(DraftError(""))

    def ask_add(
        self,
        stage: str,
        kind: str,
        position: int,
        typed: dict[str, Any],
        id: str = "",
        arguments: dict[str, str] | None = None,
    ) -> dict[str, Any]:
        """`arguments` are the header's, if they have been typed since the last preview."""
        # The form may be sent again before it has heard that its item was added.
        if id in self.view.draft.by_id():
            return self.ask_apply(id, typed)
        try:
            item = Item(self._new_form(stage, kind).build(typed), id=id or new_id())
        except DraftError as error:
            return _refusal(error)
        self.view.change(self.view.draft.inserted(stage, position, item), item.id, arguments)
        return _accepted(item.id, item.value)

    def ask_apply(self, item: str, typed: dict[str, Any]) -> dict[str, Any]:
        draft = self.view.draft
        old = draft.find(item)[2].value
        value, refusal = Form.of(old).build_valid(typed)
        # Not `==`, to which two spellings of one path are the same.
        if value is None or same_value(parameters(value), parameters(old)):
            value = old
        else:
            self.view.change(draft.changed(item, value=value), item)
        return _accepted(item, value) | (_refusal(refusal) if refusal else {})

    def ask_first_lines(self, item: str) -> Sequence[Line]:
        draft = self.view.draft
        found = draft.find(item)[2]
        if (file := draft.file_of(found)) is None:
            return []
        return first_lines(file, found.value.encoding, getattr(found.value, "sheet", None))

    def ask_choose(self, label: str) -> None:
        """One of the choices that the present trouble offers."""
        draft, trouble = self.view.draft, self.view.trouble
        offered = trouble.error.choices if trouble else ()
        choice = next((each for each in offered if mask(each.label) == label), None)
        if not (choice and trouble and trouble.item):
            raise DraftError("The pipeline has changed since that was offered.")
        value = Form.of(draft.find(trouble.item)[2].value).choose(choice)
        self.view.change(draft.changed(trouble.item, value=value), trouble.item)

    def ask_switch(self, item: str, enabled: bool) -> None:
        self.view.change(self.view.draft.changed(item, enabled=enabled), item)

    def ask_remove(self, item: str) -> None:
        if self._stage(self.view.draft.find(item)[0]).noun:
            self.view.change(self.view.draft.removed(item), item)

    def ask_move(self, item: str, stage: str, position: int) -> None:
        draft = self.view.draft
        home, place, found = draft.find(item)
        if home != stage and type(found.value) not in self._stage(stage).kinds():
            raise DraftError(f"{draft.title(found)} cannot go under {self._stage(stage).title}.")
        if (home, place) != (stage, position):
            self.view.change(draft.moved(item, stage, position), item)

    def ask_remedy(self, step: str, number: int, label: str) -> None:
        trace = self.view.trace
        found = trace[step].reported_findings[number:][:1] if trace and step in trace else []
        offered = self._remedies(trace.locate(found[0], trace[step])) if trace and found else ()
        remedy = next((each for each in offered if each.label == label), None)
        if remedy is None:
            raise DraftError("The pipeline has changed since that was offered.")
        self.view.change(remedy.draft, remedy.item)

    def remedy_labels(self, finding: Finding) -> list[str]:
        return [remedy.label for remedy in self._remedies(finding)]

    def _remedies(self, finding: Finding) -> Sequence[Remedy]:
        view = self.view
        return (
            view.draft.remedies(finding, view.trace) if view.trace and view.is_previewed() else ()
        )

    def _stage(self, name: str) -> Stage:
        return next(stage for stage in self.view.draft.stages if stage.name == name)

    def _new_form(self, stage: str, name: str) -> Form:
        kind = next(kind for kind in self._stage(stage).kinds() if kind.__name__ == name)
        return Form(kind, self.view.draft.initial(kind, self.view.trace))


def _described(form: Form, sheets: Sequence[str] = ()) -> dict[str, Any]:
    return {"help": summary(form.kind), "fields": form.describe(sheets), "rare": form.rare()}


def _accepted(item: str, value: object) -> dict[str, Any]:
    return {"item": item, "revision": revision(value), "rare": Form.of(value).rare()}


def _refusal(error: DraftError) -> dict[str, Any]:
    return {"message": str(error), "problems": error.problems}
