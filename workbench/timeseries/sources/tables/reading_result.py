"""A table as it was read, and the place of each of its cells."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.engine.tables.cells import Mask, Positions

_LINE_BITS = 32
_Lines = TypeVar("_Lines", int, Positions)


class Address(NamedTuple):
    """Where each cell of a column lies."""

    lines: Positions
    """A file's number and a line in it, as `file_lines` packs them. 0 for a cell in no file."""
    fields: int | Positions


def file_lines(files: Positions, lines: Positions) -> Positions:
    """One number for both, so that a column's addresses move with its rows as one array."""
    return (files << _LINE_BITS) + lines if files.any() else lines


def file_of(lines: _Lines) -> _Lines:
    return lines >> _LINE_BITS


def line_of(lines: _Lines) -> _Lines:
    return lines & ((1 << _LINE_BITS) - 1)


class ReadFile(NamedTuple):
    location: str
    sheet: str | None
    details: Mapping[str, str]


@dataclass(frozen=True)
class Reading:
    frame: pd.DataFrame
    details: Mapping[str, str]
    """Facts about all of it."""
    addresses: Mapping[Hashable, Address] = field(default_factory=dict)
    files: Sequence[ReadFile] = ()
    span: tuple[pd.Timestamp, pd.Timestamp] | None = None
    """That of all the files, where only some were read."""

    def renamed(self, names: Mapping[Hashable, Hashable]) -> "Reading":
        addresses = {names[name]: address for name, address in self.addresses.items()}
        return replace(self, frame=self.frame.rename(columns=names), addresses=addresses)

    def provenance(
        self, location: str, given: pd.DataFrame, wanted: Mask
    ) -> Iterator[context.Provenance]:
        """Of the rows `given`: one for each file that has some of them."""
        index = self.frame.index
        span = self.span or ((index[0], index[-1]) if len(index) else None)
        # A user's source may go on to change or move these cells, which then have no place here.
        table = given.copy(deep=False) if context.recording() else None
        whole = context.Provenance(location, self.details, span=span, table=table)
        if len(self.files) == 1:
            yield self._of_file(whole, 0, slice(None))
        elif table is None or not self.addresses or not len(given):
            yield whole
        else:
            rows = np.flatnonzero(wanted)
            distinct = {id(lines): lines for lines, _ in self.addresses.values()}.values()
            owners = np.concatenate(
                [np.where(each > 0, file_of(each), -1)[rows] for each in distinct]
            )
            for file, among in sorted(pd.Series(owners).groupby(owners).indices.items()):
                if file >= 0:
                    own = np.unique(among % len(rows))
                    yield self._of_file(replace(whole, table=table.take(own)), file, rows[own])

    def _of_file(
        self, whole: context.Provenance, file: int, rows: Positions | slice
    ) -> context.Provenance:
        location, sheet, details = self.files[file]
        found = replace(whole, location=location, details={**self.details, **details})
        if not self.addresses:
            return found
        index = self.frame.index[rows]

        def own(lines: Positions) -> Positions:
            if len(self.files) == 1:
                return lines[rows]
            return np.where(file_of(lines[rows]) == file, line_of(lines[rows]), 0)

        first, *others = (address.lines for address in self.addresses.values())
        if all(lines is first for lines in others):
            found = replace(found, lines=pd.Series(own(first), index, name="line"))
        else:
            lines = {name: own(address.lines) for name, address in self.addresses.items()}
            found = replace(found, lines=pd.DataFrame(lines, index))
        if sheet is None or not context.recording():
            return found
        fields = {
            name: np.broadcast_to(address.fields, len(self.frame))[rows].astype(np.int16)
            for name, address in self.addresses.items()
        }
        return replace(found, sheet=sheet, fields=pd.DataFrame(fields, index))
