"""What each family of operations does with rows and columns. Nothing here runs a user's code."""

from dataclasses import replace
from functools import partial

from workbench.engine.context import Provenance
from workbench.engine.outcomes.findings import Finding
from workbench.stepping.operation import Operation

# Importing a family registers its rules.
from workbench.stepping.rules import (  # noqa: F401
    along_rows,
    assignments,
    cell_by_cell,
    choices,
    choosing_rows,
    columns,
    components,
    constructors,
    counts,
    estimators,
    group_functions,
    groups,
    merges,
    reductions,
    reshaping,
    several_inputs,
    trials,
)
from workbench.stepping.rules.mistakes import cells  # noqa: F401
from workbench.stepping.rules.mistakes import merges as merge_mistakes  # noqa: F401
from workbench.stepping.rules.readers import is_reader, lines_read, location_of
from workbench.stepping.rules.tools.dispatch import attempt, links_of
from workbench.stepping.rules.tools.registry import finders_for

__all__ = ["findings_of", "links_of", "provenance_of"]


def findings_of(operation: Operation) -> list[Finding]:
    """Its silent mistakes. A finding's `input` is the operand that holds its `rows`."""
    found = (attempt(partial(find, operation)) for find in finders_for(operation))
    return [finding for findings in found for finding in findings or ()]


def provenance_of(operation: Operation) -> Provenance | None:
    """For a reader, such as `read_csv`. Ask at once, while the file is as it was read."""
    if not is_reader(operation):
        return None
    (found,) = attempt(lambda: [location_of(operation)]) or [
        Provenance("a place that is not known")
    ]
    (lines,) = attempt(lambda: [lines_read(operation)]) or [None]
    return replace(found, lines=lines)
