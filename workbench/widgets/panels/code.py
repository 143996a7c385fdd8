"""The Code panel: the draft as Python, and saving it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.authoring.draft import Draft
from workbench.engine.wording import count
from workbench.export.code.script import Script
from workbench.widgets.core.requests import RequestError, correctable
from workbench.widgets.core.task import point_of_no_return
from workbench.widgets.notebook.cells import public_variables
from workbench.widgets.notebook.follower import OutOfDateError
from workbench.widgets.panels.base import Panel
from workbench.widgets.shown_run import ShownRun

if TYPE_CHECKING:
    from workbench.widgets.builder.view import Builder

_SECONDS_TO_SETTLE = 3
"""How long Insert and Save wait for the preview of an edit that was made just before."""


class CodePanel(Panel):
    name = "code"
    title = "Code"

    def __init__(self, run: ShownRun, view: "Builder") -> None:
        super().__init__(run)
        self.view = view

    @staticmethod
    def script(draft: Draft, arguments: Mapping[str, Any]) -> Script:
        script = Script(names=public_variables())
        draft.write(script, arguments, cell=True)
        return script

    def ask_text(self, final: bool = False) -> dict[str, Any]:
        draft = self._final_draft() if final else self.view.draft
        try:
            script = self.script(draft, self.view.run_arguments())
        except (TypeError, ValueError) as error:
            raise RequestError(f"There is no code until this is mended: {error}") from None
        start = self.view.history.current.start
        off = sum(not item.enabled for items in draft.items.values() for item in items)
        return {
            "code": script.text,
            "problems": [*script.problems, *self._warnings(script, final)],
            "note": f"Left out, as switched off: {count(off, 'item')}." if off else "",
            "fileName": str(start.file) if start and start.file else _module_name(self.plan.name),
            "suffixes": draft.suffixes,
        }

    def ask_save(self, path: str, replace: bool) -> dict[str, Any]:
        draft, target = self._final_draft(), Path(path.strip()).expanduser()
        if stale := self.view.out_of_date:
            raise OutOfDateError(f"{stale} Nothing is written until then.")
        if target.suffix.lower() not in draft.suffixes:
            raise RequestError(f"End the file's name in {' or '.join(draft.suffixes)}.")
        trace = self.view.trace if self.view.is_previewed() else None
        with correctable(OSError, TypeError, ValueError):
            present = [str(file) for file in draft.files(target, trace) if file.exists()]
            if present and not replace:
                return {"present": present}
            with point_of_no_return():
                saved = draft.save(target, trace)
                return {"saved": saved, "problems": self._warnings(self.script(draft, {}), True)}

    def _final_draft(self) -> Draft:
        with suppress(TimeoutError):
            self.view.wait(_SECONDS_TO_SETTLE)
        if self.view.history.current.edited_from:
            raise RequestError(
                "The source has not been read since it was changed, and its fields may differ. "
                "Wait for the preview, or press Preview."
            )
        return self.view.draft

    def _warnings(self, script: Script, final: bool) -> list[str]:
        """Why the code would not run as the preview did."""
        view = self.view
        trace = view.trace if view.is_previewed() else None
        said = self._failure() or list(view.draft.obstacles(trace))
        if final and not said and not (trace and trace.ok):
            said.append("This code has not been tried, since its preview has not run to the end.")
        if stale := view.out_of_date:
            said.append(f"This code is of the earlier pipeline. {stale}")
        if unset := ", ".join(script.unset_variables()):
            said.append(f"Set {unset} in the environment first. The code holds no key itself.")
        return said

    def _failure(self) -> list[str]:
        if (trouble := self.view.trouble) is None:
            return []
        item = self.view.draft.by_id().get(trouble.item or "")
        where = f" at {self.view.draft.title(item)}" if item else ""
        why = " ".join([str(trouble.error), *trouble.error.problems.values()]).strip()
        return [f"As it stands, this code fails{where}: {why[:2000]}"]


def _module_name(name: str) -> str:
    """One that `import` takes, and that hides no library, as `csv.py` would."""
    stem = re.sub(r"\W+", "_", name.lower().removesuffix("datapipeline")).strip("_")
    return f"{stem}_pipeline.py" if stem.isidentifier() else f"pipeline_{stem}".strip("_") + ".py"
