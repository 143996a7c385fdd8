"""What a validator returns, whichever form of pipeline runs it."""

import reprlib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from workbench.engine.findings import Finding, Level

_MESSAGE_COLUMNS = ["validator", "valid", "level", "message"]


@dataclass(eq=False)
class ValidationResult:
    """A verdict on one frame. It is truthy when valid; warnings never make it invalid."""

    is_valid: bool = True
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    info: dict[str, Any] = field(default_factory=dict)
    stats: pd.DataFrame = field(default_factory=pd.DataFrame)
    validator: str = ""
    checked_columns: tuple[Hashable, ...] | None = None
    """The columns whose values were examined, or `None` if the validator does not say."""
    _places: dict[str, tuple[Any, Any, Any]] = field(default_factory=dict, init=False, repr=False)

    def add_error(
        self, message: str, *, column: Hashable = None, start: Any = None, end: Any = None
    ) -> None:
        """Fail the check. `column`, `start` and `end` (excluded) let a view go to the rows."""
        self.is_valid = False
        self.errors.append(message)
        self._places[message] = (column, start, end)

    def add_warning(
        self, message: str, *, column: Hashable = None, start: Any = None, end: Any = None
    ) -> None:
        self.warnings.append(message)
        self._places[message] = (column, start, end)

    @property
    def findings(self) -> list[Finding]:
        messages = self._messages()
        if not self.is_valid and not self.errors:
            messages.insert(0, ("error", "The check failed without giving a reason."))
        return [Finding(level, str(text), *self._places.get(text, ())) for level, text in messages]

    def to_frame(self) -> pd.DataFrame:
        return results_to_frame([self])

    def _messages(self) -> list[tuple[Level, str]]:
        errors: list[tuple[Level, str]] = [("error", text) for text in self.errors]
        return errors + [("warning", text) for text in self.warnings]

    def __bool__(self) -> bool:
        return bool(self.is_valid)

    def __str__(self) -> str:
        verdict = "VALID" if self.is_valid else "INVALID"
        lines = [f"{self.validator or 'ValidationResult'}: {verdict}"]
        lines += [f"  {level}: {text}" for level, text in self._messages()]
        lines += [f"  {name}: {reprlib.repr(value)}" for name, value in self.info.items()]
        if self.stats is not None and not self.stats.empty:
            lines.append(f"  stats: {len(self.stats):,} rows × {self.stats.shape[1]:,} columns")
        return "\n".join(lines)

    __repr__ = __str__


def results_to_frame(
    results: Mapping[str, ValidationResult]
    | Iterable[ValidationResult | tuple[str, ValidationResult]],
) -> pd.DataFrame:
    """One row per error and warning, or one `ok` row for a result that has neither."""
    rows = []
    for entry in results.items() if isinstance(results, Mapping) else results:
        name, result = (entry.validator, entry) if isinstance(entry, ValidationResult) else entry
        for level, message in result._messages() or [("ok", "")]:
            rows.append((name, result.is_valid, level, message))
    return pd.DataFrame(rows, columns=_MESSAGE_COLUMNS)
