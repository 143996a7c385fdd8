"""The Look-ahead panel: the columns that read later rows, or are known after a decision."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from workbench.engine.context import check_cancelled
from workbench.engine.links.paths import outermost
from workbench.engine.lookahead import Lookahead, Lookaheads
from workbench.engine.lookahead.lateness import KnownSpan
from workbench.engine.lookahead.results import Feature
from workbench.engine.lookahead.timing import TimingError
from workbench.engine.plan.captions import Capability
from workbench.engine.wording import lasting
from workbench.plots.families import fold
from workbench.widgets.panels.base import Panel

_ROWS_SHOWN = 200
_NAMES_OFFERED = 500
_FIELDS: dict[str, Any] = {"decision": "", "known": {}, "targets": []}


class LookaheadPanel(Panel):
    name = "lookahead"
    title = "Look-ahead"
    needs = frozenset({Capability.TIME_INDEX})
    per_pipeline = True

    _last: tuple[dict[str, Any], dict[str, Any]] | None = None

    def ask_found(self, fields: dict[str, Any] | None = None) -> dict[str, Any]:
        """Until the `fields` are edited, they are those of the pipeline's own validator."""
        fields = fields or self._of_validator()
        if (last := self._last) is None or last[0] != fields:
            last = self._last = fields, self._search(fields)
        sources = (name for step in self.trace.walk() if step.is_source for name in step.columns)
        offered = list(dict.fromkeys(map(str, sources)))[:_NAMES_OFFERED]
        return last[1] | {"fields": fields, "sourceColumns": offered}

    def _of_validator(self) -> dict[str, Any]:
        said = (step.verdict.info for step in self.trace if step.verdict is not None)
        info = next((each for each in said if each.keys() >= _FIELDS.keys()), _FIELDS)
        return {name: info[name] for name in _FIELDS}

    def _search(self, fields: dict[str, Any]) -> dict[str, Any]:
        self._last = None
        self.run.lookaheads.pop(self.trace, None)
        try:
            found = self.trace.lookahead(
                fields["decision"] or None, fields["known"], fields["targets"]
            )
        except TimingError as error:
            return {"mistake": str(error)}
        is_timed = found.terms.decision is not None
        rows, more = self._features(found.features) if is_timed else self._items(found)
        check_cancelled()  # A search for other fields may have taken its place.
        self.run.lookaheads[self.trace] = found
        return {
            "summary": found.verdict,
            "caveats": found.caveats,
            "timed": is_timed,
            "rows": rows,
            "more": max(0, more - _ROWS_SHOWN),
            "unprobed": [[self.title_of(name), why] for name, why in found.unprobed.items()],
        }

    def _items(self, found: Lookaheads) -> tuple[list[dict[str, Any]], int]:
        """A row for each of the first families of columns, and the number of families."""
        names, kinds = [str(each.column) for each in found], [(i.step, i.declared) for i in found]
        rows, families = [], fold(names, kinds)
        for family in families[:_ROWS_SHOWN]:
            worst = max((found[at] for at in family.members), key=lambda item: item.reach)
            rows.append({"label": family.label, "declared": worst.declared} | self._place(worst))
        return rows, len(families)

    def _features(self, features: Sequence[Feature]) -> tuple[list[dict[str, Any]], int]:
        features = sorted(features, key=lambda each: each.item is None)
        kinds = [(f.item and f.item.step, f.is_unseen, *f.lateness.inputs) for f in features]
        rows, families = [], fold([str(each.column) for each in features], kinds)
        for family in families[:_ROWS_SHOWN]:
            members = [features[at] for at in family.members]
            worst = max(members, key=lambda each: each.lateness.overrun)
            row = {"label": family.label, "inputs": _time_line(members), "unseen": worst.is_unseen}
            if item := worst.item:
                name = f"{item.column} is too" if len(members) > 1 else "Too"
                late = f"{name} late for {item.which_rows}, by up to {lasting(item.reach.value)}"
                row |= self._place(item) | {"late": f"{late}; {item.remedy}."}
            elif result := self.trace.result_step:
                row |= {"step": result.path, "column": str(worst.column)}
            rows.append(row)
        return rows, len(families)

    def _place(self, item: Lookahead) -> dict[str, Any]:
        """The first column that carries the leak, which may have another name than the item's."""
        trail = item.trail()
        step, column = [each for each in trail if outermost(each[0], trail[0][0]) is each[0]][-1]
        return {
            "step": step.path,
            "column": str(step.columns[column]) if column >= 0 else None,
            "title": self.title_of(item.step),
            "line": item.line,
            "reach": lasting(item.reach.value),
        }


def _time_line(members: Sequence[Feature]) -> list[dict[str, Any]]:
    """When each input is known, in seconds from the decision."""
    by_input: dict[tuple[str, str], list[KnownSpan]] = defaultdict(list)
    for span in (span for each in members for span in each.lateness.spans()):
        by_input[span.input, span.known].append(span)
    lanes = []
    for (name, known), spans in by_input.items():
        ends = min(span.earliest for span in spans), max(span.latest for span in spans)
        said = " to ".join(dict.fromkeys(_from_decision(end.value) for end in ends))
        seconds = [end.total_seconds() for end in ends]
        lanes.append({"name": name, "known": known, "seconds": seconds, "said": said})
    return lanes


def _from_decision(length: int) -> str:
    side = "after" if length > 0 else "before"
    return f"{lasting(abs(length))} {side}" if length else "just in time"
