"""Opening a saved trace."""

from collections.abc import Callable
from dataclasses import MISSING, fields, replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.engine.context import Report
from workbench.engine.links import Deferred, Link
from workbench.engine.outcomes.failure import Failure, RecordedError
from workbench.engine.plan.captions import Caption
from workbench.engine.snapshots import MEMORY_BUDGET, Budget, Snapshot
from workbench.engine.trace.file.archive import MAX_DEPTH, Archive
from workbench.engine.trace.file.bounds import findings_fit, link_fits
from workbench.engine.trace.file.layout import (
    KINDS,
    STATUSES,
    Description,
    StoredSnapshot,
    StoredStep,
    StoredTrace,
)
from workbench.engine.trace.file.values import TraceDecoder
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import Trace


def load(path: str | PathLike[str], *, memory_budget: int = MEMORY_BUDGET) -> Trace:
    """Open a trace that `trace.save(path)` wrote. It needs none of your code, and runs none.

    Tables and links are read when they are first asked for. The trace cannot be run again.

    >>> _ = wb.trace(lambda: pd.DataFrame({"n": [2, 3]})).save("numbers.trace")
    >>> load("numbers.trace").result["n"].tolist()
    [2, 3]
    """
    archive = Archive(Path(path).expanduser())
    with archive.checking("its description is not that of a trace"):
        return _Loading(archive, Budget(memory_budget)).trace()


class _SavedReport(Report):
    """Its lists are read on demand, since a source's provenance holds tables."""

    unread: dict[str, Callable[[], Any]]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("unread", ()):
            raise AttributeError(name)
        return vars(self).setdefault(name, self.unread[name]())


class _Loading:
    def __init__(self, archive: Archive, budget: Budget) -> None:
        self.archive, self.budget, self.decoder = archive, budget, TraceDecoder(archive.parts)
        self.described = Description.model_validate(archive.described)
        self.snapshots = list(map(self._snapshot, self.described.snapshots))
        self.steps: list[StepRecord] = []
        self.depths: list[int] = []
        self.unlisted: set[int] = set()

    def trace(self) -> Trace:
        for stored in self.described.steps:
            inner = stored.inner.steps if stored.inner else ()
            self.depths.append(1 + max((self.depths[number] for number in inner), default=0))
            if self.depths[-1] > MAX_DEPTH:
                raise self.archive.past_limit(f"its steps are nested more than {MAX_DEPTH} deep")
            self.steps.append(self._step(stored))
            self.unlisted.add(len(self.steps) - 1)
        return self._trace(self.described.trace)

    def _trace(self, stored: StoredTrace) -> Trace:
        call = None if stored.call is None else self.snapshots[stored.call]
        trace = Trace(replace(self.decoder.cell(stored.overview), call=call), (), self.budget)
        for number in stored.steps:
            self.unlisted.remove(number)
            trace.append(self.steps[number])
        trace.result_step = None if stored.result is None else self.steps[stored.result]
        trace.files = dict(self.decoder.cell(stored.files))
        trace.cancelled, trace.unfinished = stored.cancelled, stored.unfinished
        return trace

    def _step(self, stored: StoredStep) -> StepRecord:
        failure = self.decoder.cell(stored.failure)
        step = StepRecord(
            **{name: self.decoder.cell(held) for name, held in stored.record.items()},
            inputs=tuple(self.steps[number] for number in stored.inputs),
            snapshot=None if stored.snapshot is None else self.snapshots[stored.snapshot],
            error=failure and RecordedError(failure),
            report=self._report(stored.report),
        )
        known = step.kind in KINDS and step.status in STATUSES and isinstance(step.name, str)
        if not (
            known and isinstance(step.caption, Caption) and isinstance(failure, Failure | None)
        ):
            raise ValueError("unknown kind of step")
        readers: dict[str, Any] = {"links": self._links, "findings": self._findings}
        on_demand = {
            name: partial(readers.get(name, self._part), held)
            for name, held in stored.on_demand.items()
        }
        if "row" in on_demand:
            rows = cache(partial(self._part, stored.on_demand["row"], self.decoder.value))
            on_demand["row"] = partial(_row, rows, step)
        step.on_demand = OnDemand(**on_demand)
        if stored.inner:
            step.nest(self._trace(stored.inner))
        return step

    def _report(self, stored: dict[str, Any]) -> Report:
        report = _SavedReport()
        report.unread = {}
        for each in fields(Report):
            if (held := stored.get(each.name)) and each.default is MISSING:
                delattr(report, each.name)
                report.unread[each.name] = partial(self._part, held)
            elif held is not None:
                setattr(report, each.name, self.decoder.cell(held))
        return report

    def _snapshot(self, stored: StoredSnapshot) -> Snapshot:
        value = stored.value and partial(self._part, stored.value, self.decoder.value)
        labels = cache(partial(self._part, stored.table, self.decoder.labels))
        if stored.table is None and value:
            snapshot = Snapshot.in_file(value, None, None, lambda: pd.Index([]))
        elif stored.table and stored.rows is not None:
            snapshot = Snapshot.in_file(value, partial(self._table, stored), stored.rows, labels)
        else:
            raise ValueError("a snapshot holds nothing")
        snapshot.has_own_table, snapshot.is_exact = stored.has_own_table, stored.is_exact
        return self.budget.add(snapshot)

    def _table(self, stored: StoredSnapshot) -> pd.DataFrame:
        table = self._part(["frame", stored.table], self.decoder.value)
        if len(table) != stored.rows:
            raise self.archive.damaged("a table has another length than it states")
        return table

    def _part(self, stored: Any, decode: Callable[[Any], Any] | None = None) -> Any:
        raised = isinstance(stored, dict) and stored.get("raised")
        with self.archive.checking("its description does not fit its columns"):
            found = self.decoder.cell(raised) if raised else (decode or self.decoder.cell)(stored)
        if raised:
            raise RecordedError(found)
        return found

    def _links(self, stored: Any, step: StepRecord) -> list[Link | Deferred] | None:
        if not isinstance(stored, list):
            return None if stored is None else list(self._part(stored))
        stated: list[Link | Deferred] = []
        with self.archive.checking(f"the links of {step.name!r} cannot be read"):
            for each in stored:
                if "Link" in each:
                    stated += self._checked([each], step)
                else:
                    columns, links = each["tuple"]
                    stated.append(
                        Deferred(self._part(columns), partial(self._checked, links, step))
                    )
        return stated

    def _checked(self, stored: list[Any], step: StepRecord) -> list[Link]:
        links: list[Link] = self._part(stored)
        with self.archive.checking(f"a link of {step.name!r} points outside its tables"):
            if not all(link_fits(link, step) for link in links):
                raise IndexError
        return links

    def _findings(self, stored: Any, step: StepRecord) -> Any:
        findings = self._part(stored)
        with self.archive.checking(f"a finding of {step.name!r} points outside its table"):
            if not findings_fit(findings, step):
                raise IndexError
        return findings


def _row(rows: Callable[[], list[Any]], step: StepRecord, label: int) -> Any:
    return rows()[step.table.index.get_loc(label)]
