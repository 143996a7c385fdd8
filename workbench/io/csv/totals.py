"""Telling a row of totals from a record whose name happens to be `Total` or `Max`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import takewhile, zip_longest
from math import isclose
from statistics import mean, median

from workbench.io.csv.names import OTHER_WORDS, SUM_WORDS, TOTAL
from workbench.io.csv.numbers import is_number, is_placeholder
from workbench.io.csv.record_layout import has_keys, is_total, is_value

OPENINGS = frozenset(word[:3] for word in f"|grand|sub|{SUM_WORDS}|{OTHER_WORDS}".split("|"))
"""How such a row's first cell starts, to pass over nearly all records without a pattern."""


class Totals:
    """Judges by the first rows of a table, which are all of them if it is `whole`."""

    def __init__(self, sample: Sequence[list[str]], whole: bool) -> None:
        self._sample, self._whole = sample, whole
        # A table that was saved from a sheet may start after empty columns.
        self._key = min((len(list(takewhile(_is_empty, row))) for row in sample), default=0)

    @cached_property
    def _keyed(self) -> bool:
        return has_keys([row[self._key :] for row in self._sample])

    @cached_property
    def _text_fields(self) -> list[int]:
        key = self._key
        data = [row for row in self._sample if not is_total(row) and row[key].strip()]
        return [
            n
            for n, cells in enumerate(zip_longest(*data, fillvalue=""))
            if n > key
            and len(cells) > 1
            and not any(map(_is_blank, cells))
            and not is_number(cells[0])
        ]

    def is_certain(self, row: list[str]) -> bool:
        """Wherever it stands: its label is no key, or it lacks the text that all records have."""
        if not is_total(row):
            return False
        texts = [row[n] for n in self._text_fields if n < len(row)]
        key = "".join(row[self._key : self._key + 1]).strip()
        keyless = self._keyed and not is_value(key)
        return keyless or sum(map(_is_blank, texts)) >= max(1, len(texts) - (not key))

    def may_close(self, row: list[str]) -> bool:
        return _opens_like_total(row) or _is_empty("".join(row[self._key : self._key + 1]))

    def closes(self, row: list[str]) -> bool:
        """For one of the table's last rows: whether its numbers sum up those above."""
        above = [other for other in self._sample if not self.may_close(other)]
        is_sum = not is_total(row) or re.search(SUM_WORDS, "".join(row), re.IGNORECASE)
        fields = [n for n, cell in enumerate(row) if is_number(cell.strip())]
        if len(above) < 2 or not fields:
            return False
        if not self._whole:
            if not is_sum or not all(_is_blank(row[n]) for n in self._text_fields if n < len(row)):
                return False
            # The rest of the table has gone by, so only the first rows can speak against it.
            fits = partial(_may_sum_up, is_labelled=is_total(row))
        else:
            fits = partial(_sums_up, is_statistic=not is_sum)
        verdicts = (
            any(fits(row[n], [each[n] for each in above if n < len(each)], mark) for mark in ".,")
            for n in fields
        )
        return any(verdicts) if is_sum and is_total(row) else all(verdicts)


def _opens_like_total(row: list[str]) -> bool:
    """As `Total for January` does, and `Total Energies` too, so that only its numbers can tell."""
    return is_total(row) or bool(TOTAL.match(next(filter(str.strip, row), "")))


def _is_empty(cell: str) -> bool:
    return not cell.strip()


def _is_blank(cell: str) -> bool:
    return not cell.strip() or is_placeholder(cell.strip())


def _numbers(cells: list[str], decimal: str) -> list[float]:
    other = rf"(?![eE][-+]?\d)[^-\d{decimal}]"
    digits = (re.sub(other, "", cell) for cell in cells if is_number(cell.strip()))
    return [float(text.replace(",", ".")) for text in digits]


def _may_sum_up(cell: str, some: list[str], decimal: str, is_labelled: bool) -> bool:
    with suppress(ValueError):
        stated, *values = _numbers([cell, *some], decimal)
        if min(values, default=0) < 0 or not any(values):
            return is_labelled
        return stated >= sum(values)
    return False


def _sums_up(cell: str, cells: list[str], decimal: str, is_statistic: bool) -> bool:
    with suppress(ValueError):
        stated, *values = _numbers([cell, *cells], decimal)
        # Each number may have been rounded for show.
        places = len(cell.strip().partition(decimal)[2])
        slack = 0.5 * 10**-places * (len(values) if places else 1)
        made = [f(values) for f in (mean, median, min, max, len)] if is_statistic else [sum(values)]
        return stated != 0 and any(isclose(stated, number, abs_tol=slack) for number in made)
    return False
