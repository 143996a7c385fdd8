"""What a report says of a trace."""

from collections.abc import Iterator
from dataclasses import replace

from workbench.engine.blame import filled_outages, gap_origin
from workbench.engine.trace import Trace
from workbench.engine.wording import count, lasting, stretch
from workbench.export.report.markup import MOST_ROWS, figure, note, table, text
from workbench.io.secrets import mask
from workbench.plots import figures, lineage
from workbench.plots.coverage_map import coverage_rows, coverage_spec
from workbench.plots.families import MANY_COLUMNS
from workbench.plots.timeline import Timeline, step_to_plot

_COVERAGE_ROWS, _GAPS = 40, 10


def sections(trace: Trace) -> Iterator[str]:
    yield _heading(trace)
    for title, body in (
        ("Steps", _steps(trace)),
        ("Findings", _findings(trace)),
        ("Coverage", "".join(_coverage(trace))),
        ("Filled outages", _filled(trace)),
        ("Lineage", figure(lineage(trace).to_plotly_json()) if trace.steps else ""),
        ("Sources", _sources(trace)),
        ("Log", _log(trace)),
    ):
        if body:
            yield f"<section><h2>{title}</h2>{body}</section>\n"


def _heading(trace: Trace) -> str:
    plan = trace.plan
    if failed := [step.name for step in trace if step.error]:
        tone, verdict = "bad", f"Failed at {', '.join(failed)}"
    elif trace.cancelled:
        tone, verdict = "doubtful", "Cancelled"
    else:
        tone = "doubtful" if trace.findings else "good"
        verdict = f"Finished with {count(len(trace.findings), 'finding')}"
    given = [f"{a.name} {a.value}" for a in plan.arguments if a.value is not None]
    facts = " · ".join(filter(None, [plan.form, *given, plan.timezone]))
    return f'<h1>{text(plan.name)}</h1><p class="{tone}">{text(verdict)}</p>{note(facts)}'


def _steps(trace: Trace) -> str:
    rows = (
        (
            step.name,
            step.status,
            f"{step.seconds:.2f} s" if step.status in ("ok", "failed") else "",
            step.report.skipped_because or step.outcome(),
            step.definition.settings,
        )
        for step in trace
    )
    return table(["Step", "Status", "Time", "Outcome", "Settings"], rows)


def _findings(trace: Trace) -> str:
    found = sorted(trace.findings, key=lambda finding: finding.level != "error")
    rows = (
        (f.level, f.message, stretch(f.start, f.end), f.step, f.first_seen)
        for f in found[:MOST_ROWS]
    )
    header = ["Level", "Finding", "Where", "Reported by", "First seen at"]
    return table(header, rows, len(found)) if found else note("None was reported.")


def _coverage(trace: Trace) -> Iterator[str]:
    """As the sources delivered it, and at the end."""
    joins = [step for step in trace if step.kind == "join" and step.shape]
    for step in dict.fromkeys([*joins, step_to_plot(trace, None)] if trace.steps else []):
        try:
            timeline = Timeline(step)
        except figures.NothingToPlotError as nothing:
            yield note(str(nothing))
        else:
            yield f"<h3>At {text(step.name)}</h3>{_heatmap_and_gaps(timeline)}"


def _heatmap_and_gaps(timeline: Timeline) -> str:
    columns, window = timeline.frame.columns, timeline.extent
    found = coverage_rows(timeline, range(len(columns)), window, folded=len(columns) > MANY_COLUMNS)
    # Masked before a label is shortened, which would leave half a secret unrecognised.
    drawn = [replace(row, label=mask(row.label)) for row in found[:_COVERAGE_ROWS]]
    parts = [figure(coverage_spec(timeline, drawn, window, figures.WIDTH))]
    if len(found) > len(drawn):
        parts.append(note(f"The {len(drawn)} least complete of {len(found):,} rows."))
    gaps = [gap for row in found for gap in row.longest_gaps(window, _GAPS)]
    named = {str(name): name for name in columns}
    rows = []
    for gap in sorted(gaps, key=lambda gap: gap.start - gap.end)[:_GAPS]:
        start, end = timeline.local(gap.start), timeline.local(gap.end)
        blamed = gap_origin(timeline.step, named[gap.column], start, end)
        rows.append((gap.column, stretch(start, end), lasting(gap.end - gap.start), blamed))
    if rows:
        parts.append(table(["Longest gaps", "Where", "Length", "First seen at"], rows))
    return "".join(parts)


def _filled(trace: Trace) -> str:
    outages = filled_outages(trace)
    if not outages:
        return ""
    totals = {
        (o.filled_by, o.counted_columns): f"{'' if o.exact else 'at least '}{o.final_cells:,}"
        for o in outages
    }
    resting = (
        (", ".join(map(str, columns)), step, total) for (step, columns), total in totals.items()
    )
    rows = (
        (o.column, stretch(o.start, o.end), o.first_seen, o.filled_by, f"{o.cells:,}")
        for o in outages[:MOST_ROWS]
    )
    return table(["Column", "Filled by", "Final cells resting on filled values"], resting) + table(
        ["Column", "Outage", "First seen at", "Filled by", "Cells filled"], rows, len(outages)
    )


def _sources(trace: Trace) -> str:
    rows = [
        (step.name, found.location, f"{found.fetched_at:%Y-%m-%d %H:%M:%S %Z}")
        for step in trace
        for found in step.provenance
    ]
    return table(["Step", "Location", "Fetched"], rows[:MOST_ROWS], len(rows)) if rows else ""


def _log(trace: Trace) -> str:
    rows = [(event.step, event.level, event.message) for event in trace.log]
    return table(["Step", "Level", "Message"], rows[:MOST_ROWS], len(rows)) if rows else ""
