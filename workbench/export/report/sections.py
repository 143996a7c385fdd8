"""What a report says of a trace."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from workbench.engine.blame import filled_outages
from workbench.engine.plan.captions import Capability
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count, lasting, stretch
from workbench.export.report.markup import MOST_ROWS, figure, note, table, text
from workbench.export.report.samples import samples
from workbench.export.source_excerpts import excerpts, steps_in_code
from workbench.io.secrets import mask
from workbench.plots import figures, lineage
from workbench.plots.coverage_map import coverage_rows, coverage_spec, longest_gaps
from workbench.plots.timed_frame import TimedFrame, step_to_plot

_COVERAGE_ROWS, _GAPS = 40, 10


def sections(trace: Trace, sampled: int) -> Iterator[str]:
    yield _heading(trace)
    for title, body in (
        ("Failures", _failures(trace)),
        ("Source", "".join(source_listings(trace))),
        ("Steps", _steps(trace)),
        ("Findings", _findings(trace)),
        ("Rows", "".join(samples(trace, sampled)) if sampled else ""),
        ("Joins", _joins(trace)),
        ("Coverage", "".join(_coverage(trace))),
        ("Filled outages", _filled(trace)),
        ("Lineage", figure(lineage(trace).to_plotly_json()) if trace.steps else ""),
        ("Sources", _sources(trace)),
        ("Log", _log(trace)),
    ):
        if body:
            yield f"<section><h2>{title}</h2>{body}</section>\n"


def _heading(trace: Trace) -> str:
    about = trace.overview
    if failed := [step.name for step in trace if step.error]:
        tone, verdict = "bad", f"Failed at {', '.join(failed)}"
    elif trace.cancelled:
        tone, verdict = "doubtful", "Cancelled"
    else:
        tone = "doubtful" if trace.findings else "good"
        verdict = f"Finished with {count(len(trace.findings), 'finding')}"
    given = [f"{a.name} {a.value}" for a in about.arguments if a.value is not None]
    facts = " · ".join(filter(None, [about.form, *given, about.timezone]))
    return f'<h1>{text(about.name)}</h1><p class="{tone}">{text(verdict)}</p>{note(facts)}'


def _failures(trace: Trace) -> str:
    rows = [
        (step.name, failure, f"{PurePath(place.file).name}, line {place.line}", place.code)
        for step in trace
        if (failure := step.failure)
        for place in failure.lines[-1:]
    ]
    return table(["Step", "Error", "Where", "Code"], rows[:MOST_ROWS], len(rows)) if rows else ""


def _steps(trace: Trace) -> str:
    rows = (
        (
            step.name,
            step.status,
            f"{step.seconds:.2f} s" if step.status in ("ok", "failed") else "",
            step.report.skipped_because or step.outcome(),
            step.caption.settings,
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


def _joins(trace: Trace) -> str:
    rows = [
        (
            step.path,
            step.code or "",
            *(f"{n:,}" for n in (join.left_only, join.right_only, join.repeated)),
        )
        for step in trace.walk()
        if (join := step.join)
    ]
    header = [
        "Step",
        "Code",
        "Left rows without a partner",
        "Right rows without a partner",
        "Left rows repeated",
    ]
    return table(header, rows[:MOST_ROWS], len(rows)) if rows else ""


def _coverage(trace: Trace) -> Iterator[str]:
    """As the sources delivered it, and at the end."""
    if (
        any(step.code for step in trace)
        and Capability.TIME_INDEX not in trace.overview.capabilities
    ):
        return
    joins = [step for step in trace if step.kind == "join" and step.shape and not step.code]
    for step in dict.fromkeys([*joins, step_to_plot(trace, None)] if trace.steps else []):
        try:
            timed = TimedFrame(trace, step)
        except figures.NothingToPlotError as nothing:
            yield note(str(nothing))
        else:
            yield f"<h3>At {text(step.name)}</h3>{_heatmap_and_gaps(timed)}"


def _heatmap_and_gaps(timed: TimedFrame) -> str:
    columns, window = timed.frame.columns, timed.extent
    found = coverage_rows(timed, range(len(columns)), window)
    # Masked before a label is shortened, which would leave half a secret unrecognised.
    drawn = [replace(row, label=mask(row.label)) for row in found[:_COVERAGE_ROWS]]
    parts = [figure(coverage_spec(timed, drawn, window, figures.WIDTH))]
    if len(found) > len(drawn):
        parts.append(note(f"The {len(drawn)} least complete of {len(found):,} rows."))
    rows = []
    for gap in longest_gaps(found, window, _GAPS):
        where = stretch(timed.local(gap.start), timed.local(gap.end))
        rows.append((gap.column, where, lasting(gap.end - gap.start), gap.origin(timed)))
    if rows:
        parts.append(table(["Longest gaps", "Where", "Length", "First seen at"], rows))
    return "".join(parts)


def _filled(trace: Trace) -> str:
    outages = filled_outages(trace)
    if not outages:
        return ""
    rows = (
        (
            outage.column,
            stretch(outage.start, outage.end),
            outage.first_seen,
            outage.filled_by,
            f"{outage.cells:,}",
            f"{'' if outage.exact else 'at least '}{outage.final_cells:,}",
        )
        for outage in outages[:MOST_ROWS]
    )
    header = ["Column", "Outage", "First seen at", "Filled by", "Cells filled"]
    return table([*header, "Final cells resting on them"], rows, len(outages))


def _sources(trace: Trace) -> str:
    rows = [
        (step.path, found.location, f"{found.fetched_at:%Y-%m-%d %H:%M:%S %Z}")
        for step in trace.walk()
        if step.code or not step.parent
        for found in step.provenance
    ]
    return table(["Step", "Location", "Fetched"], rows[:MOST_ROWS], len(rows)) if rows else ""


def _log(trace: Trace) -> str:
    rows = [(event.step, event.level, event.message) for event in trace.log]
    return table(["Step", "Level", "Message"], rows[:MOST_ROWS], len(rows)) if rows else ""


def source_listings(trace: Trace) -> Iterator[str]:
    """The run's own code, and that inside each asset or transformer."""
    owners = [step for step in trace.walk() if step.report.inner_trace and not step.code]
    for owner, inner in [("", trace), *((step.path, step.report.inner_trace) for step in owners)]:
        assert inner
        by_line = defaultdict(list)
        for step in steps_in_code(inner):
            by_line[step.file, step.line].append(step)
        for file, title, lines in excerpts(inner, whole=False):
            rows = "".join(
                f'<tr><td class="number">{number}</td><td class="code">{text(code)}</td>'
                f'<td class="effect">{text(_effect(by_line[file, number]))}</td></tr>'
                for number, code in lines[:MOST_ROWS]
            )
            yield f"<h3>{text(f'{owner}: {title}' if owner else title)}</h3>"
            yield f'<table class="source">{rows}</table>'
            if lines[MOST_ROWS:]:
                yield note(f"And {len(lines) - MOST_ROWS:,} more lines.")


def _effect(steps: Sequence[StepRecord]) -> str:
    """Of code that ran several times, it is what the first run did."""
    runs = defaultdict(list)
    for step in steps:
        runs[step.caption.code].append(step)
    return "; ".join(
        (f"first of {len(repeats):,}: " if repeats[1:] else "")
        + ("output" if repeats[0].kind == "output" else repeats[0].outcome())
        for repeats in runs.values()
    )
