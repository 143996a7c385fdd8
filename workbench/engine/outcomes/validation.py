"""What a validator returns, whichever form of pipeline runs it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from html import escape
from itertools import islice
from typing import Any

import pandas as pd

from workbench.engine.html import html_table
from workbench.engine.outcomes.findings import Finding, Kind, Level
from workbench.engine.tables.cells import Positions
from workbench.engine.wording import is_empty, shown

_ROWS_SHOWN, _ITEMS_SHOWN = 20, 4
_MESSAGE_COLUMNS = ["validator", "valid", "level", "message"]


@dataclass(eq=False)
class ValidationResult:
    """A verdict on one frame. It is truthy when valid; warnings never make it invalid.

    It has `is_valid`, the messages in `errors` and `warnings`, and the name of its `validator`.
    What was measured is in the dict `info` and the table `stats`.
    """

    is_valid: bool = True
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    info: dict[str, Any] = field(default_factory=dict)
    stats: pd.DataFrame = field(default_factory=pd.DataFrame)
    validator: str = ""
    checked_columns: tuple[Hashable, ...] | None = None
    """The columns whose values were examined, or `None` if the validator does not say."""
    _details: dict[str, dict[str, Any]] = field(default_factory=dict, init=False, repr=False)

    def add_error(
        self,
        message: str,
        *,
        column: Hashable = None,
        start: Any = None,
        end: Any = None,
        kind: Kind | None = None,
        rows: Positions | None = None,
    ) -> None:
        """Fail. `start` and `end` (excluded), or positions in `rows`, lead to the rows."""
        self.is_valid = False
        self.errors.append(message)
        self._details[message] = _place(column=column, start=start, end=end, kind=kind, rows=rows)

    def add_warning(
        self,
        message: str,
        *,
        column: Hashable = None,
        start: Any = None,
        end: Any = None,
        kind: Kind | None = None,
        rows: Positions | None = None,
    ) -> None:
        """Add a warning, and where in the frame it applies."""
        self.warnings.append(message)
        self._details[message] = _place(column=column, start=start, end=end, kind=kind, rows=rows)

    def include(self, part: "ValidationResult", positions: Positions, label: str = "") -> None:
        """Add the findings of a verdict on only the rows at these positions."""
        for found in part.findings:
            add = self.add_error if found.level == "error" else self.add_warning
            rows = None if found.rows is None else positions[found.rows]
            add(label + found.message, column=found.column, rows=rows)

    @property
    def findings(self) -> list[Finding]:
        """The errors and warnings, each with its place in the frame."""
        messages = self._messages()
        if not self.is_valid and not self.errors:
            messages.insert(0, ("error", "The check failed without giving a reason."))
        return [
            Finding(level, str(text), **self._details.get(text, {})) for level, text in messages
        ]

    def to_frame(self) -> pd.DataFrame:
        """The result as a table, as `results_to_frame` gives it."""
        return results_to_frame([self])

    def stats_table(self) -> pd.DataFrame:
        """`stats` with any labels of its rows as columns, whatever a user's validator put there."""
        stats = pd.DataFrame([self.stats] if isinstance(self.stats, Mapping) else self.stats)
        labelled = stats.index.dtype.kind not in "iu" or stats.index.name is not None
        return stats.reset_index(allow_duplicates=True) if labelled else stats

    def _repr_html_(self) -> str:
        verdict = "✓ valid" if self.is_valid else "✕ invalid"
        parts = [f"<p><b>{escape(self.validator or 'ValidationResult')}</b>: {verdict}</p>"]
        messages = pd.DataFrame(self._messages(), columns=["level", "message"])
        facts = pd.DataFrame(
            [(name, _abridged(value)) for name, value in self.info.items()],
            columns=["info", "value"],
        )
        stats = self.stats_table()
        # The built-in checks repeat their statistics in `info`.
        for table in (messages, facts if stats.empty else stats):
            if not table.empty:
                rows = table.head(_ROWS_SHOWN).itertuples(index=False)
                parts.append(
                    html_table(list(table.columns), ([*map(_abridged, row)] for row in rows))
                )
            if len(table) > _ROWS_SHOWN:
                parts.append(f"<p>and {len(table) - _ROWS_SHOWN:,} more rows</p>")
        return "".join(parts)

    def _messages(self) -> list[tuple[Level, str]]:
        errors: list[tuple[Level, str]] = [("error", text) for text in self.errors]
        return errors + [("warning", text) for text in self.warnings]

    def __bool__(self) -> bool:
        return bool(self.is_valid)

    def __str__(self) -> str:
        verdict = "VALID" if self.is_valid else "INVALID"
        lines = [f"{self.validator or 'ValidationResult'}: {verdict}"]
        lines += [f"  {level}: {text}" for level, text in self._messages()]
        lines += [f"  {name}: {_abridged(value)}" for name, value in self.info.items()]
        if not (stats := self.stats_table()).empty:
            lines.append(f"  stats: {len(stats):,} rows × {stats.shape[1]:,} columns")
        return "\n".join(lines)

    __repr__ = __str__


def _place(**given: Any) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


def _abridged(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        pairs = value.items() if isinstance(value, Mapping) else ((None, item) for item in value)
        first = [
            f"{'' if key is None else f'{key}: '}{_abridged(item)}"
            for key, item in islice(pairs, _ITEMS_SHOWN)
        ]
        rest = len(value) - len(first)
        return ", ".join(first) + (f" and {rest:,} more" if rest else "") or "none"
    return "" if is_empty(value) else shown(value, 500, in_full=not isinstance(value, float))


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
