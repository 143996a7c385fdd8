"""A row that a step rejected while it went on with the others."""

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class FieldProblem:
    """What is wrong with one field of a row, with its `message`."""

    field: str
    """The output field at fault; `a.b` or `a.0` inside a nested one, and `""` for the whole row."""
    rule: str
    """A stable name for what it broke, such as pydantic's `string_pattern_mismatch`."""
    message: str


@dataclass(frozen=True)
class RowError:
    """Why the row at position `row` was rejected: the `error_type`, `message` and `problems`.

    The row came from `source_url`. If your code raised, `filename` and `line` say where.
    """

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

    def raised(self, problem: FieldProblem) -> bool:
        """Whether the step's own code raised, before any rule of the field was tried."""
        return problem.rule == self.error_type

    def words_for(self, problem: FieldProblem) -> str:
        """One problem as text, with the error's type if your code raised it."""
        return f"{problem.rule}: {problem.message}" if self.raised(problem) else problem.message


@dataclass(frozen=True)
class Cause:
    text: str
    """In the words of its first row."""
    field: str | None
    rows: list[int]


def by_cause(errors: Iterable[RowError]) -> list[Cause]:
    """The commonest first. A row that broke two rules counts under both."""
    causes: dict[tuple[object, ...], Cause] = {}
    for error in errors:
        found: dict[tuple[object, ...], tuple[str, str | None]] = {}
        for problem in error.problems:
            # The same fault in any item of a list is one cause.
            path = re.sub(r"\.\d+\b", "[]", problem.field)
            said = error.words_for(problem)
            text = f"{path}: {said}" if path else said
            found[path, problem.rule] = (text, problem.field.partition(".")[0] or None)
        if not found:
            # Messages quote values, so the line that raised is what such errors have in common.
            place = (error.error_type, error.filename, error.line, error.raw_field)
            found[place] = (f"{error.error_type}: {error.message}", None)
        for key, (text, field) in found.items():
            causes.setdefault(key, Cause(text.partition("\n")[0][:300], field, [])).rows.append(
                error.row
            )
    return sorted(causes.values(), key=lambda cause: -len(cause.rows))
