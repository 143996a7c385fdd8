"""Saying why a row was rejected: which field, from which raw field, on which line."""

import ast
import linecache
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import Any

from pydantic import ValidationError

from workbench.engine.outcomes.row_errors import FieldProblem, RowError
from workbench.engine.params.code.usercode import is_user_file, user_frames
from workbench.engine.params.models import without_inputs
from workbench.io.secrets import mask, mask_url
from workbench.journal.keeper import note_failed_row
from workbench.records.define.arrow_values import WIDEN_DECIMAL, UnfitValueError
from workbench.records.sources import Fetched

_DECIMAL_LIMITS = ("decimal_max_digits", "decimal_max_places", "decimal_whole_digits")


def describe(error: Exception, row: int, fetched: Fetched, fields: Collection[str]) -> RowError:
    field, raw_field = _blame(error, fetched.raw, fields)
    if isinstance(error, ValidationError):
        # A nested model that the transform builds itself does not know which field it is for.
        parent = [field] if field else []
        # The call that failed is the whole constructor, so the keys inside it say nothing.
        raw_field = raw_field if field else _holder_of(error, fetched.raw)
        problems = tuple(
            FieldProblem(
                ".".join(map(str, [*parent, *found["loc"]])),
                found["type"],
                mask(found["msg"]) + (f". {WIDEN_DECIMAL}" * (found["type"] in _DECIMAL_LIMITS)),
            )
            for found in error.errors(include_url=False, include_input=False)
        )
        message = "; ".join(f"{p.field}: {p.message}" if p.field else p.message for p in problems)
    else:
        message = mask(str(error))
        if isinstance(error, UnfitValueError):
            problems = (FieldProblem(error.field, error.rule, mask(error.reason)),)
        else:
            problems = (FieldProblem(field, type(error).__name__, message),) if field else ()
    frames = user_frames(error)
    file, line, code = (
        (frames[-1].filename, frames[-1].lineno, frames[-1].line) if frames else (None, None, None)
    )
    url = mask_url(fetched.source_url)
    return RowError(row, type(error).__name__, message, problems, url, file, line, code, raw_field)


def _holder_of(error: ValidationError, raw: object) -> str | None:
    """The raw field whose value was refused, if just one has it."""
    refused = error.errors(include_url=False)[0]["input"]
    pairs = dict.items(raw) if isinstance(raw, dict) else ()
    plain = isinstance(refused, str | int | float | None)
    same = [k for k, v in pairs if plain and type(v) is type(refused) and v == refused]
    return mask(str(same[0])) if len(same) == 1 else None


def summary(rejected: RowError) -> str:
    """`Row 3 (from <url>), field 'cik': ...`, with rows counted from 0."""
    fields = ", ".join(dict.fromkeys(repr(p.field) for p in rejected.problems if p.field))
    places = [f"Row {rejected.row} (from {rejected.source_url})"]
    places += [f"field {fields}"] if fields else []
    places += [f"raw field {rejected.raw_field!r}"] if rejected.raw_field else []
    return f"{', '.join(places)}: {rejected.error_type}: {rejected.message}"


def as_envelope(fetched: Fetched) -> dict[str, Any]:
    """A row as a trace holds it."""
    url = mask_url(fetched.source_url)
    return {"raw": fetched.raw, "source_url": url, "fetched_at": fetched.fetched_at}


def annotate(error: Exception, rejected: RowError, fetched: Fetched | None = None) -> Exception:
    """The error, ready to end a run: it names its row, and quotes no secret."""
    note_failed_row(rejected, fetched and as_envelope(fetched))
    if isinstance(error, ValidationError) and mask(told := repr(error.errors())) != told:
        error = without_inputs(error).with_traceback(error.__traceback__)
        error.__suppress_context__ = True
    cause: BaseException | None = error
    while cause:
        cause.args = tuple(mask(part) if isinstance(part, str) else part for part in cause.args)
        cause = cause.__context__
    error.add_note(summary(rejected))
    error.add_note('Nothing was written. `on_error="quarantine"` sets such rows aside.')
    return error


def _blame(error: Exception, raw: object, fields: Collection[str]) -> tuple[str, str | None]:
    """Read from the failing expression, as in `price=float(raw["Price"])`."""
    field, raw_field = "", None
    step = error.__traceback__
    while step:
        code = step.tb_frame.f_code
        if is_user_file(code.co_filename):
            targets, keys = _names_at(code, code.co_filename, step.tb_lasti)
            field = field or next((name for name in targets if name in fields), "")
            if isinstance(raw, Mapping) and len(read := [key for key in keys if key in raw]) == 1:
                raw_field = read[0]
        step = step.tb_next
    if raw_field is None and isinstance(error, KeyError) and error.args:
        raw_field = mask(str(error.args[0]))
    return field, raw_field


@lru_cache(256)
def _names_at(code: CodeType, filename: str, offset: int) -> tuple[list[str], set[str]]:
    """The names that an instruction's expression is assigned to, and the texts that it quotes."""
    first, last, start, end = next(islice(code.co_positions(), offset // 2, None))
    if first is None or last is None or start is None or end is None:
        return [], set()
    try:
        tree = ast.parse("".join(linecache.getlines(filename)))
    except SyntaxError:  # The file has been edited since, or is not Python.
        return [], set()
    targets, keys = [], set()
    for node in ast.walk(tree):
        if not isinstance(node, ast.keyword | ast.Assign | ast.expr):
            continue
        span = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
        if span[0] <= (first, start) and (last, end) <= span[1]:
            if isinstance(node, ast.keyword) and node.arg:
                targets.append(node.arg)
            elif isinstance(node, ast.Assign):
                targets += [name.id for name in node.targets if isinstance(name, ast.Name)]
        inside = (first, start) <= span[0] and span[1] <= (last, end)
        if inside and isinstance(node, ast.Constant) and isinstance(node.value, str):
            keys.add(node.value)
    return targets, keys
