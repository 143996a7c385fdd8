"""A real run's store: values are passed on, and dropped as soon as nothing needs them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Unpack

from workbench.engine.cancel import CancelToken
from workbench.engine.codec.drained import Drained
from workbench.engine.context import StepContext, check_cancelled, current, real_context
from workbench.engine.outcomes.events import Listener
from workbench.engine.plan import Plan, Step
from workbench.engine.run.attempt import Call, Outcome, awaited, watched
from workbench.engine.run.scheduler import RunOptions, Scheduler, name_step


class PassingStore:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.values: dict[str, Any] = {}
        self.columns: dict[str, Any] = {}
        self.readers = Counter(name for step in plan.steps for name in step.inputs)
        if plan.result:
            self.readers[plan.result] += 1

    def run(self, **options: Unpack[RunOptions]) -> Any:
        Scheduler(self.plan, self, **options).run()
        return self.values[self.plan.result] if self.plan.result else None

    def context(self, step: Step, listener: Listener, token: CancelToken) -> StepContext:
        return real_context(step.name, listener, token)

    def reuse(self, step: Step) -> bool:
        return False

    def call(self, step: Step) -> Call:
        held = (self.values[name] for name in step.inputs)
        inputs = [iter(value) if isinstance(value, Drained) else value for value in held]
        columns = [self.columns[name] for name in step.columns_from]
        return lambda: self._pass_on(step, awaited(step.function(*inputs, *columns)))

    def keep(self, step: Step, outcome: Outcome) -> None:
        if outcome.error:
            raise outcome.error
        self.values[step.name] = outcome.value
        self.columns[step.name] = getattr(outcome.value, "columns", ())
        self.readers.subtract(step.inputs)
        for name in {step.name, *step.inputs}:
            if not self.readers[name]:
                del self.values[name]

    def _pass_on(self, step: Step, value: Any) -> Any:
        if not isinstance(value, Iterator):
            return value
        retrying_reader = any(s.retry for s in self.plan.steps if step.name in s.inputs)
        if self.readers[step.name] == 1 and not retrying_reader:
            return self._lazily(step, value, current())
        return Drained(watched(value))

    def _lazily(self, step: Step, items: Iterator[Any], context: Any) -> Iterator[Any]:
        """The step's code runs while its reader pulls, so lend it its own context each time."""
        while True:
            with context.active():
                check_cancelled()
                try:
                    item = next(items)
                except StopIteration:
                    return
                except Exception as error:
                    name_step(error, step, self.plan)
                    raise
            yield item
