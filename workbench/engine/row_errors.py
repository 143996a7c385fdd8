"""A row that a step rejected while it went on with the others."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FieldProblem:
    field: str
    """The output field at fault; `a.b` or `a.0` inside a nested one, and `""` for the whole row."""
    rule: str
    """A stable name for what it broke, such as pydantic's `string_pattern_mismatch`."""
    message: str


@dataclass(frozen=True)
class RowError:
    row: int
    error_type: str
    message: str
    problems: tuple[FieldProblem, ...] = ()
    source_url: str = ""
    filename: str | None = None
    line: int | None = None
    code: str | None = None
    """With `filename` and `line`: the deepest line of the user's own code."""
    raw_field: str | None = None
    """The input field that the step last asked for, where that is known."""
