"""The record of one run: every step's frame, error, messages and findings."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.engine import context
from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.findings import Finding
from workbench.engine.plan import UnknownStepError
from workbench.engine.plan.captions import Overview
from workbench.engine.snapshots import Budget
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.summary import trace_html, trace_text

if TYPE_CHECKING:
    from workbench.engine.explain import Explanation, Fate
    from workbench.engine.lookahead import Lookaheads
    from workbench.engine.trace.comparison import Comparison


class Trace:
    """Plain data about a run that happened: a tree of step records, appended as the run goes.

    `steps` lists the records, and `trace[name]` gives one. `result_step` is the one whose table is
    the result. The run had these `arguments`, and may have been `cancelled`.
    `overview` describes the pipeline, and `budget` moves tables to disk when memory is short.
    """

    def __init__(
        self, overview: Overview, steps: Iterable[StepRecord] = (), budget: Budget | None = None
    ) -> None:
        self.overview, self.budget = overview, budget or Budget()
        self.steps: list[StepRecord] = []
        self.result_step: StepRecord | None = None
        self.parent: StepRecord | None = None
        """The step whose inner trace this is."""
        self.files: dict[str, str] = {}
        """The text of each file or cell in which a step's `code` lies, with secrets masked."""
        self.cancelled = self.unfinished = False
        self.pipeline: Any = None
        """With `arguments`: what was traced, so that it can run again. A loaded trace has none."""
        self.arguments: dict[str, Any] = {}
        self._by_name: dict[str, StepRecord] = {}
        self._repeats: Counter[str] = Counter()
        for step in steps:
            self.append(step)

    def append(self, step: StepRecord) -> StepRecord:
        """Add a record after those that it reads. A name that is taken gets a number, as `a#2`."""
        stem = step.name
        while step.name in self._by_name:
            self._repeats[stem] += 1
            step.name = f"{stem}#{self._repeats[stem] + 1}"
        step.parent = self.parent
        if step.snapshot and not step.snapshot.budget:
            self.budget.add(step.snapshot, kept=step.kind == "source")
        self._by_name[step.name] = step
        self.steps.append(step)
        return step

    def walk(self) -> Iterator[StepRecord]:
        """The records at every depth, each after those that it reads or holds."""
        for step in self.steps:
            if inner := step.report.inner_trace:
                yield from inner.walk()
            yield step

    @property
    def ok(self) -> bool:
        """The run finished and no step raised. There may still be findings."""
        return not (self.cancelled or self.unfinished or any(step.error for step in self.steps))

    @property
    def result(self) -> pd.DataFrame | None:
        """The final frame, or `None` if it was not reached."""
        return self.result_step.frame if self.result_step else None

    @cached_property
    def findings(self) -> list[Finding]:
        """Those of the steps at every depth. Each `step` is a path, which indexes this trace."""
        return [self.locate(finding, step) for step in self for finding in step.reported_findings]

    @property
    def log(self) -> list[Event]:
        """What the steps logged or warned of, step by step."""
        return [event for step in self.walk() for event in step.report.messages]

    def locate(self, finding: Finding, step: StepRecord) -> Finding:
        """One of a step's `reported_findings`, with who found it and who is to blame."""
        from workbench.engine.blame import first_seen

        if finding.step and step.report.inner_trace:
            step = step.report.inner_trace[finding.step]
        blamed = self.path_of(first_seen(finding, step))
        return replace(finding, step=self.path_of(step), first_seen=blamed)

    def path_of(self, step: StepRecord) -> str:
        """The text that indexes a step at any depth of this trace."""
        return step.path.removeprefix(f"{self.parent.path} / " if self.parent else "")

    def explain(self, column: Hashable, row: Any, step: str | None = None) -> "Explanation":
        """Why a cell of the result, or of `step`, holds what it does. `row` is an index label.

        >>> t = wb.trace(lambda df: df.assign(eur=df["n"] * 5), pd.DataFrame({"n": [2, 3]}))
        >>> [(origin.column, int(origin.value)) for origin in t.explain("eur", 1).origins]
        [('n', 3)]
        """
        from workbench.engine.explain import explain

        return explain(self, column, row, step)

    def follow(self, step: str, row: Any) -> "Fate":
        """Where a row of `step` ended up, or which step dropped it. `row` is an index label."""
        from workbench.engine.explain import follow

        return follow(self, step, row)

    def lookahead(
        self,
        decision: str | None = None,
        known: str | Mapping[str, str] | None = None,
        targets: Hashable | Iterable[Hashable] = (),
    ) -> "Lookaheads":
        """The columns of the result that are not known when each row's forecast is made.

        `decision` is that time, such as `"D-1 12:00"` or `"-15min"`. Without it, this finds only
        the columns that read later rows. `known` says when source columns are published, and
        `targets` are exempt.

            t.lookahead("D-1 12:00", {"price": "D-1 13:00", "load": "+1h"}, targets=["price"])
        """
        from workbench.engine.lookahead import lookahead

        return lookahead(self, decision=decision, known=known, targets=targets)

    def compare(self, other: "Trace") -> "Comparison":
        """Each step's diff from `other`'s frame to this trace's."""
        from workbench.engine.trace.comparison import Comparison

        if not isinstance(other, Trace):
            raise TypeError(
                f"`compare` takes another trace, not {type(other).__name__}. "
                "Make one with `wb.trace(pipeline, ...)`."
            )
        return Comparison(self, other)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to one file, which `wb.load` opens without the pipeline's code.

        It holds every step's data, without secrets. Only a saved trace is ever replaced.
        """
        from workbench.engine.trace.file.writer import save

        save(self, path)

    def debug(self, step: str | int | None = None) -> None:
        """Open the post-mortem debugger in a failed step's own frame: by default, the first's."""
        from workbench.engine.trace.post_mortem import debug_step

        debug_step(self.steps, None if step is None else self[step])

    def get(self, path: str) -> StepRecord | None:
        """The step of this name, or of this path, such as `clean / df.dropna()`."""
        if path in self._by_name:
            return self._by_name[path]
        parts = path.split(" / ")
        # A name may hold a division, so any of the slashes may be the one that ends it.
        for cut in range(1, len(parts)):
            outer = self._by_name.get(" / ".join(parts[:cut]))
            inner = outer.report.inner_trace if outer else None
            if inner and (found := inner.get(" / ".join(parts[cut:]))):
                return found
        return None

    def __getitem__(self, name: str | int) -> StepRecord:
        found = self.steps[name] if isinstance(name, int) else self.get(name)
        if found is None:
            raise UnknownStepError(name, list(self._by_name))
        return found

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self.get(name) is not None

    def __iter__(self) -> Iterator[StepRecord]:
        return iter(self.steps)

    def __repr__(self) -> str:
        return trace_text(self)

    def _repr_html_(self) -> str:
        return trace_html(self)


def inner_trace() -> Trace | None:
    """The trace to which the running step can append steps of its own; `None` in a real run.

    The step's cells are taken to come from that trace's `result_step`.
    """
    running = context.current()
    if running is None or running.record is None:
        return None
    record = running.record
    return record.report.inner_trace or record.nest(
        Trace(Overview(record.name), (), running.budget)
    )
