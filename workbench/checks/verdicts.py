"""Taking a list of `checks=`, and stopping a write that fails them."""

from collections.abc import Callable, Iterable
from typing import Any

from workbench.checks.base import Check, CheckError
from workbench.checks.rule import Rule
from workbench.checks.tables import Others, Table
from workbench.engine.outcomes.validation import ValidationResult

_ERRORS_QUOTED = 10


def as_checks(given: Any, subject: str) -> tuple[Any, ...]:
    """A bare function stands for a `Rule`."""
    if not isinstance(given, list | tuple) or not all(
        (hasattr(each, "validate") or callable(each)) and not isinstance(each, type)
        for each in given
    ):
        raise TypeError(
            f"{subject} must be a list of checks, validators or functions, such as "
            '[wb.checks.Unique("id")].'
        )
    return tuple(each if hasattr(each, "validate") else Rule(each) for each in given)


def title_of(check: Any) -> str:
    return check.title if isinstance(check, Check) else type(check).__name__


def verdict_of(check: Any, table: Table, others: Others) -> ValidationResult:
    if isinstance(check, Check):
        return check.judge(table, others)
    verdict: ValidationResult = check.validate(table.whole(None))
    return verdict


def failures(
    verdicts: Iterable[tuple[Any, ValidationResult]], warn: Callable[[str], None]
) -> list[str]:
    """A sentence or more for each check that failed. Warnings are passed on."""
    problems = []
    for check, verdict in verdicts:
        name = type(check).__name__
        for warning in verdict.warnings:
            warn(f"{name}: {warning}")
        if not verdict.is_valid:
            said, more = verdict.errors[:_ERRORS_QUOTED], len(verdict.errors) - _ERRORS_QUOTED
            said += [f"And {more:,} more."] * (more > 0)
            problems.append(f"{name}: {' '.join(map(str, said)) or 'invalid.'}")
    return problems


def require_passing(
    subject: str, verdicts: Iterable[tuple[Any, ValidationResult]], warn: Callable[[str], None]
) -> None:
    if problems := failures(verdicts, warn):
        raise CheckError(
            f"{subject} failed its checks, so nothing was written. {' '.join(problems)}"
        )
