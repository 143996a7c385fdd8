"""What each family of operations does with rows and columns. Nothing here runs a user's code."""

from workbench.engine.context import Provenance
from workbench.engine.findings import Finding
from workbench.engine.links import Deferred, Link
from workbench.stepping.operation import Operation
from workbench.stepping.rules.registry import rule_for


def links_of(operation: Operation) -> list[Link | Deferred] | None:
    """From `operation.table` to the tables of its operands; `None` where no rule knows."""
    found = rule_for(operation)
    stated = found(operation) if found else None
    return None if stated is None else list(stated)


def findings_of(operation: Operation) -> list[Finding]:
    """Its silent mistakes. A finding's `input` is the operand that holds its `rows`."""
    return []


def provenance_of(operation: Operation) -> Provenance | None:
    """For a reader, such as `read_csv`. Ask at once, while the file is as it was read."""
    return None
