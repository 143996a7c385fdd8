"""The values that a trace holds, within a memory budget."""

import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.attempt import Call, attempt
from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext
from workbench.engine.params.keys import fingerprint
from workbench.engine.plan import Plan, Step
from workbench.engine.run import watched
from workbench.engine.sharing import buffers, private_copy, share_unchanged

MEMORY_BUDGET = 2 * 1024**3
"""Bytes of intermediate frames, beyond those shared with the sources and the result."""


class SnapshotError(RuntimeError):
    """A dropped snapshot could not be made again."""


class Drained(list[Any]):
    """The items of a step's iterator. Each reader is given a new iterator over them."""


@dataclass
class Snapshot:
    value: Any
    version: str
    """Equal versions mean equal values."""
    columns: Any = ()
    shape: tuple[int, int] | None = None
    dropped: bool = False
    digest: str | None = None
    """Of a dropped value that user code made, since that code may not make it again."""

    @cached_property
    def size(self) -> int:
        """Bytes, as if nothing were shared."""
        frame = self.value
        if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
            return int(frame.size) * 8
        return sum(self.memory.values())

    @cached_property
    def memory(self) -> dict[int, int]:
        return buffers(self.value)


class Snapshots:
    def __init__(self, plan: Plan, budget: int) -> None:
        self.plan, self.budget = plan, budget
        self.held: dict[str, Snapshot] = {}
        self._restored: dict[str, Any] = {}
        self._restoring = threading.RLock()

    def add(self, name: str, value: Any, version: str) -> None:
        shape = value.shape if isinstance(value, pd.DataFrame) else None
        self.held[name] = Snapshot(value, version, value.columns if shape else (), shape)

    def value(self, name: str) -> Any:
        if not self.held[name].dropped:
            return self.held[name].value
        with self._restoring:
            if name not in self._restored:
                # A view needs a step and the one before it, so the last two are worth keeping.
                self._restored = dict(list(self._restore(name).items())[-2:])
            return self._restored[name]

    def call(self, step: Step, inputs: list[Any]) -> Call:
        columns = [self.held[name].columns for name in step.columns_from]

        def start() -> Any:
            return step.function(*(_lend(value, step) for value in inputs), *columns)

        def finish(value: Any) -> Any:
            if isinstance(value, Iterator):
                # Copied as they come, since a generator may yield one object again and again.
                items = watched(value)
                return Drained(map(private_copy, items) if step.user_code else items)
            is_data = step.user_code and step.kind != "check"
            return share_unchanged(value, inputs) if is_data else value

        return Call(start, finish)

    def trim(self, needed: set[str]) -> None:
        """Drop the oldest frames that can be made again, until the rest fit the budget."""
        frames = {name: s for name, s in self.held.items() if s.shape and not s.dropped}
        spare = [
            name
            for name in frames
            if name not in needed and name != self.plan.result and self.plan.by_name[name].inputs
        ]
        # Measuring shared memory takes a pass over every column; most traces never come close.
        if sum(frames[name].size for name in spare) <= self.budget:
            return
        pinned = {key for name in frames.keys() - spare for key in frames[name].memory}
        own = {name: frames[name].memory.keys() - pinned for name in spare}
        sizes = {key: frames[name].memory[key] for name in spare for key in own[name]}
        holders = Counter(key for keys in own.values() for key in keys)
        total = sum(sizes.values())
        for name in spare:
            if total > self.budget and own[name]:
                self._drop(name)
                holders.subtract(own[name])
                total -= sum(sizes[key] for key in own[name] if not holders[key])

    def _drop(self, name: str) -> None:
        snapshot = self.held[name]
        if self.plan.by_name[name].user_code:
            snapshot.digest = fingerprint(snapshot.value)
        snapshot.value, snapshot.dropped = None, True

    def _restore(self, name: str) -> dict[str, Any]:
        values = dict(self._restored)
        missing = {name}
        for step in reversed(self.plan.steps):
            if step.name in missing:
                missing.update(n for n in step.inputs if self.held[n].dropped and n not in values)
        steps = [step for step in self.plan.steps if step.name in missing]
        for done, step in enumerate(steps):
            inputs = [values.get(n, self.held[n].value) for n in step.inputs]
            values = {
                n: value
                for n, value in values.items()
                if any(n in later.inputs for later in steps[done:])
            }
            values[step.name] = self._run_again(step, inputs)
        return values

    def _run_again(self, step: Step, inputs: list[Any]) -> Any:
        quiet = StepContext(step.name, lambda event: None, CancelToken(), recording=True)
        outcome = attempt(self.call(step, inputs), quiet)
        digest = self.held[step.name].digest
        if outcome.error or (digest and fingerprint(outcome.value) != digest):
            raise SnapshotError(
                f"The frame of {step.name} was dropped to save memory, and the step no longer "
                "gives the same one. Trace the pipeline again, or raise `memory_budget`."
            ) from outcome.error
        return outcome.value


def _lend(value: Any, step: Step) -> Any:
    if isinstance(value, Drained):
        return map(private_copy, value) if step.user_code else iter(value)
    return private_copy(value) if step.user_code else value
