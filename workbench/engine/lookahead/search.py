"""Following look-ahead through a trace, one step at a time."""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.engine.capture import capturing
from workbench.engine.lookahead.leads import Leads, Timeline, carry
from workbench.engine.lookahead.probing import Prober, UnprobedError
from workbench.engine.lookahead.results import Lookahead, Lookaheads
from workbench.engine.step_record import StepRecord
from workbench.engine.trace import Trace


def lookahead(trace: Trace) -> Lookaheads:
    """The columns of the result that depend on rows later than their own."""
    if trace.plan.result is None or not trace[trace.plan.result].succeeded:
        failed = [step.name for step in trace.steps if step.error]
        remedy = f"Fix {failed[0]}, then trace" if failed else "Trace a pipeline with one result"
        raise ValueError(f"This trace has no result to search for look-ahead. {remedy} again.")
    chain = [trace[trace.plan.result]]
    while len(chain[0].inputs) == 1 and chain[0].kind != "join":
        chain.insert(0, chain[0].inputs[0])
    start, *steps = chain
    unprobed = {}
    if start.kind != "join" and start.inputs:
        unprobed[start.name] = "it has several inputs, so the steps before it were left out too."
    elif start.definition.subplan:
        unprobed[start.name] = "it wraps a pipeline. Trace that pipeline by itself."
    leads = _fresh(start)
    with capturing():
        for done, step in enumerate(steps):
            tick = partial(context.progress, done / len(steps), f"Looking at {step.name}")
            tick()
            leads, problem = _through(step, leads, tick)
            if problem:
                unprobed[step.name] = problem
    context.progress(1.0)
    return Lookaheads((item for pair in leads.items() for item in _items(*pair)), unprobed)


def _fresh(step: StepRecord) -> dict[Hashable, Leads]:
    frame = step.frame
    return {} if frame is None else dict.fromkeys(frame.columns, Leads(np.zeros(len(frame))))


def _through(
    step: StepRecord, leads: dict[Hashable, Leads], tick: Callable[[], None]
) -> tuple[dict[Hashable, Leads], str | None]:
    """The leads after a step, and why it could not be fully probed, if so."""
    before, after, fresh = step.inputs[0].frame, step.frame, _fresh(step)
    if before is None or after is None or not (_is_timed(before) and _is_timed(after)):
        return _untimed(leads, fresh), "it needs rows with timestamps as their index."
    timeline = Timeline(before, after, step.timezone)
    stated = step.definition.row_links
    if stated and (links := stated(before, after)) is not None:
        return fresh | carry(leads, links, timeline, step.name), None
    prober = Prober(step, leads, timeline, tick)
    try:
        return prober.measure(), prober.problem
    except UnprobedError as error:
        kept = {name: [(name, None)] for name in fresh if name in leads}
        return fresh | carry(leads, kept, timeline, step.name), str(error)


def _is_timed(frame: pd.DataFrame) -> bool:
    return isinstance(frame.index, pd.DatetimeIndex) and len(frame) > 0 and not frame.index.hasnans


def _untimed(leads: dict[Hashable, Leads], fresh: dict[Hashable, Leads]) -> dict[Hashable, Leads]:
    """Rows cannot be matched, so a column that keeps its name keeps its longest reach."""
    kept = dict(fresh)
    for name in leads.keys() & fresh.keys():
        zeros = fresh[name].overall
        by_cause = leads[name].by_cause.items()
        kept[name] = Leads(zeros, {c: zeros + lead.max() for c, lead in by_cause if zeros.size})
    return kept


def _items(column: Hashable, leads: Leads) -> list[Lookahead]:
    """Each surprise; or else the declared reach that goes furthest."""
    found = [
        Lookahead(cause.step, column, pd.Timedelta(microseconds=int(lead.max())), cause.declared)
        for cause, lead in leads.by_cause.items()
    ]
    surprises = [item for item in found if not item.declared]
    return surprises or sorted(found, key=lambda item: -item.reach)[:1]
