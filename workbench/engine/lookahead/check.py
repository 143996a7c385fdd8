"""The check itself: its arguments, and the question that they ask."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from workbench.engine.lookahead.known_in_time import KnownInTime
from workbench.engine.lookahead.later_rows import LaterRows
from workbench.engine.lookahead.results import Lookaheads, Terms
from workbench.engine.lookahead.row_times import RowTimes
from workbench.engine.lookahead.schedules import matches, require_matches
from workbench.engine.lookahead.search import Search
from workbench.engine.lookahead.timing import (
    NEEDS_A_DECISION,
    TimingError,
    by_pattern,
    parse_decision,
)

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace


def lookahead(trace: "Trace", **arguments: Any) -> Lookaheads:
    """The columns of the result that leak. It takes the arguments of `Trace.lookahead`."""
    if trace.result_step is None or not trace.result_step.succeeded:
        failed = [step.name for step in trace.steps if step.error]
        remedy = f"Fix {failed[0]}, then trace" if failed else "Trace a pipeline with one result"
        raise ValueError(f"This trace has no result to search for look-ahead. {remedy} again.")
    return lookahead_at(trace.result_step, **arguments)


def lookahead_at(
    result: "StepRecord",
    decision: str | None = None,
    known: str | Mapping[str, str] | None = None,
    targets: Hashable | Iterable[Hashable] = (),
) -> Lookaheads:
    """The same for the table of any step."""
    timing, texts = None if decision is None else parse_decision(decision), by_pattern(known)
    search, names = Search(result), result.columns.tolist()
    sources = [name for step in search.needed if step.is_source for name in step.columns]
    require_matches(texts, sources, "`known`", "the sources")
    if texts and timing is None:
        raise TimingError(NEEDS_A_DECISION)
    exempt = _targets(targets, names, sources)
    judged = [at for at in range(len(names)) if at not in exempt]
    times, terms = RowTimes(list(search.needed)), Terms(decision, targets=list(exempt.values()))
    if why := _why_not(result, times, needs_rows=timing is not None):
        return Lookaheads((), {result.name: why}, terms)

    if timing is None:
        return LaterRows(search, times).answer(judged, terms)
    return KnownInTime(search, times, timing, texts).answer(judged, terms)


def _targets(targets: Any, names: list[Hashable], sources: list[Hashable]) -> dict[int, Hashable]:
    """By position in the result. A target that is in a source need not have been kept."""
    is_one = isinstance(targets, str) or not isinstance(targets, Iterable)
    patterns = [] if targets is None else [str(each) for each in ([targets] if is_one else targets)]
    require_matches(patterns, [*names, *sources], "`targets`", "the result")
    return {at: name for at, name in enumerate(names) if any(matches(name, p) for p in patterns)}


def _why_not(result: "StepRecord", times: RowTimes, *, needs_rows: bool) -> str:
    if result not in times:
        return "its rows have no times, as index or column."
    if needs_rows and not times.of(result).max(initial=float("-inf")) > float("-inf"):
        return "it has no rows to hold against the decision. Trace a range that has data."
    return ""
