"""The user's source in a report, with what each line did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.export.report.markup import MOST_ROWS, note, text
from workbench.export.source_excerpts import excerpts, steps_in_code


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
