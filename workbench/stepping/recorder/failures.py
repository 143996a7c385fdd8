"""The statement in which an exception arose, as a failed step."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from traceback import walk_tb
from types import FrameType

from workbench.engine.plan.captions import Caption
from workbench.engine.trace.step_record import StepRecord
from workbench.stepping.graph.nodes import Node
from workbench.stepping.graph.scopes import Scope
from workbench.stepping.graph.step_names import title_of
from workbench.stepping.recorder.activation import Activation
from workbench.stepping.recorder.arguments import nodes_of
from workbench.stepping.syntax.sites import Point, Site
from workbench.stepping.values import TABLES, kind_of


@dataclass(frozen=True)
class Raised:
    """It holds neither the exception nor a frame, whose variables must be freed as usual."""

    identity: tuple[int, ...]
    activation: Activation
    frame: int
    statement: Site
    scope: Scope
    operands: tuple[Node, ...]


def note_raised(outermost: Activation, error: BaseException) -> None:
    """Before a handler runs, while the statement's operands are still known."""
    frames = list(_places(error))
    if not frames:
        return
    recording, (deepest, point) = outermost.recording, frames[-1]
    identity = id(error), id(type(error)), id(deepest), *point
    if recording.raised and recording.raised.identity == identity:
        return
    activation, found = outermost, None
    for frame, point in frames:
        inner = next((each for each in activation.helpers if each.code is frame.f_code), None)
        if inner and not inner.callback:
            activation, found = inner, (frame, point)
        elif found is None and _runs(activation, frame):
            found = frame, point
    statement = found and activation.program.statement_at(found[1])
    if found and statement:
        operands = nodes_of(*activation.slots.values())
        scope = activation.scope
        recording.raised = Raised(identity, activation, id(found[0]), statement, scope, operands)
    else:
        recording.raised = None


def record_failure(outermost: Activation, error: Exception) -> None:
    """Nothing has handled the error. The step's inputs are the tables that its statement used."""
    note_raised(outermost, error)
    recording, raised = outermost.recording, outermost.recording.raised
    outermost.leave(None)
    if raised is None:
        return
    site, nodes = raised.statement, list(raised.operands)
    for frame, _ in walk_tb(error.__traceback__):
        if id(frame) == raised.frame and not nodes:
            variables = {**frame.f_globals, **frame.f_locals}
            for name in site.mentions:
                if kind_of(value := variables.get(name)) in TABLES:
                    slot = raised.activation.find(
                        value, Site(site.file, site.start, site.end, name)
                    )
                    nodes += nodes_of(slot)
    title = title_of(site.code)
    name = site.binds[0] if site.binds else title.partition("(")[0].partition(" =")[0]
    caption = Caption(title, code=site.code)
    inputs = recording.inputs_of(nodes)
    failed = StepRecord(
        name, "transform", None, inputs, caption=caption, status="failed", error=error
    )
    recording.add(failed, raised.scope, site)
    raised.scope.fail(error)


def _places(error: BaseException) -> Iterator[tuple[FrameType, Point]]:
    traceback = error.__traceback__
    while traceback:
        positions = traceback.tb_frame.f_code.co_positions()
        line, _, offset, _ = next(islice(positions, max(traceback.tb_lasti, 0) // 2, None))
        yield traceback.tb_frame, Point(line or 0, offset or 0)
        traceback = traceback.tb_next


def _runs(activation: Activation, frame: FrameType) -> bool:
    if activation.code:
        return frame.f_code is activation.code
    # IPython compiles each statement of a cell by itself.
    sites = activation.program.sites
    return bool(sites) and frame.f_code.co_filename == sites[0].file.name
