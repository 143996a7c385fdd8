"""The Rows panel: one raw row beside its record, or beside the reason it has none."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from functools import cached_property
from itertools import islice
from typing import Any

from workbench.engine.outcomes.row_errors import Cause, RowError, by_cause
from workbench.engine.plan.captions import Capability
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import exact
from workbench.widgets.core.requests import correctable
from workbench.widgets.core.task import point_of_no_return
from workbench.widgets.panels.base import Panel, describe_line
from workbench.widgets.panels.fixtures import describe_case

_FIELDS_SHOWN, _CAUSES_SHOWN = 500, 30


class RowsPanel(Panel):
    name = "rows"
    title = "Rows"
    needs = frozenset({Capability.ROW_ERRORS})
    per_pipeline = True
    commands = ("save",)

    def ask_row(self, row: int | None, move: int = 0, cause: int | None = None) -> dict[str, Any]:
        """`move` goes to the next or previous failure, of one cause or any. No row: the first."""
        total = self._source.shape[0] if self._source.shape else 0
        if not total:
            if self._source.error:
                return {"nothing": "The fetch failed; see the Data tab."}
            return {"nothing": self.why_no_frame(self._source) or "The source gave no rows."}
        failures = sorted(self._errors) if cause is None else self._causes[cause].rows
        if row is None:
            row = failures[0] if failures else 0
        elif move and failures:
            found = bisect_right(failures, row) if move > 0 else bisect_left(failures, row) - 1
            row = failures[found % len(failures)]
        row = min(max(row, 0), total - 1)
        error = self._errors.get(row)
        return {
            "row": row,
            "rows": total,
            "failures": len(failures),
            "failure": bisect_left(failures, row) + 1 if row in failures else None,
            "causes": [[c.text, len(c.rows)] for c in self._causes[:_CAUSES_SHOWN]],
            "from": next(
                (p.location for p in self._source.provenance if row in (p.rows or ())), ""
            ),
            "raw": _fields(self._source.row(row)),
            "record": None if error else self._record(row),
            "error": _describe_error(error) if error else None,
            "canSave": self.plan.cases is not None,
        }

    @point_of_no_return()
    def ask_save(self, row: int, label: str) -> dict[str, Any]:
        assert self.plan.cases
        with correctable(ValueError, TypeError, OSError):
            case = self.plan.cases.save(self.trace, row, label.strip() or f"row-{row}")
        return describe_case(case) | {"folder": self.plan.cases.folder()}

    def _record(self, row: int) -> list[list[Any]] | None:
        result = self.trace.result
        if result is None or row not in result.index:
            return None
        return _fields({name: column.array[0] for name, column in result.loc[[row]].items()})

    @cached_property
    def _source(self) -> StepRecord:
        return next(step for step in self.trace.steps if step.kind == "source")

    @cached_property
    def _errors(self) -> dict[int, RowError]:
        return {error.row: error for step in self.trace.steps for error in step.report.row_errors}

    @cached_property
    def _causes(self) -> list[Cause]:
        return by_cause(self._errors[row] for row in sorted(self._errors))


def _fields(row: Any) -> list[list[Any]]:
    """Name, text, and whether it is a string: `"1"` and `1` must not look alike."""
    pairs = row.items() if isinstance(row, Mapping) else [("value", row)]
    return [
        [str(name), exact(value, 2000), isinstance(value, str)]
        for name, value in islice(pairs, _FIELDS_SHOWN)
    ]


def _describe_error(error: RowError) -> dict[str, Any]:
    place = describe_line(error.filename, error.line, error.code) if error.filename else None
    return {
        "type": error.error_type,
        "message": "" if error.problems else error.message[:2000],
        "lines": [place] if place else [],
        "problems": [[p.field, error.words_for(p)] for p in error.problems[:50]],
        "rawField": error.raw_field,
    }
