"""The steps that join previewed and stored partitions, as a reader would find them after a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.assets.data.tables import (
    column_cells,
    concatenate,
    is_table,
    like,
    plain,
    row_count,
    take,
)
from workbench.assets.destinations import IOContext
from workbench.assets.destinations.write_record import Records
from workbench.assets.execution.freshness.reads import keys_had, written_records
from workbench.assets.execution.jobs.cutting import cut
from workbench.assets.execution.jobs.upstream import as_given, read_stored, window_read
from workbench.assets.execution.readings import Reading
from workbench.assets.execution.reporter import Reporter, Sink
from workbench.assets.execution.tracing.links import Kept
from workbench.assets.execution.tracing.steps import shown
from workbench.assets.execution.windows import keys_in
from workbench.assets.partitions import PartitionWindow
from workbench.engine import context
from workbench.engine.links import Link, Rows, carried
from workbench.engine.plan import Display, Step
from workbench.engine.plan.captions import Caption
from workbench.engine.trace.step_record import StepRecord

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset


@dataclass
class Left:
    """What a run would leave of one step's partitions."""

    is_new: bool = False
    """Its step's value is as the asset returned it, and not yet as a destination gives it back."""
    missing: list[str | None] = field(default_factory=list)
    written: Records = field(default_factory=dict)
    kept: Kept | None = None
    looked_in: dict[str, Any] = field(default_factory=dict)
    """For a view, the rows of the other assets that its checks look in."""


class Piece(NamedTuple):
    """A step that holds some partitions of an asset."""

    name: str
    window: PartitionWindow | None


class Joining:
    """One step, which puts the wanted partitions of its inputs in order."""

    def __init__(self, asset: "Asset", name: str, left: dict[str, Left]) -> None:
        self.asset, self.name, self.left = asset, name, left
        self.taken: list[Sequence[int] | None] = []
        """For each input, the positions of the rows that it gave."""

    def step(self, function: Any, inputs: Sequence[str], caption: Caption) -> Step:
        return Step(
            self.name,
            "asset",
            function,
            tuple(inputs),
            user_code=False,
            links=self._links,
            caption=caption,
            display=Display(shown),
        )

    def join(self, wanted: PartitionWindow | None, pieces: Sequence[Piece], *values: Any) -> Any:
        keys = set(keys_in(wanted))
        own = self.left[self.name] = Left()
        self.taken, parts = [], []
        for piece, value in zip(pieces, values, strict=True):
            held, left = keys_in(piece.window), self.left[piece.name]
            absent = set(held if value is None else left.missing)
            own.missing += [key for key in held if key in keys and key in absent]
            own.written |= left.written
            present = [key for key in held if key not in absent]
            chosen = [key for key in present if key in keys]
            self.taken.append(None)
            if chosen and is_table(value):
                parts.append(self._rows(piece, value, chosen))
            elif chosen:
                each = dict(zip(present, value if len(present) > 1 else [value], strict=True))
                parts += [each[key] for key in chosen]
        return concatenate(parts) if parts else None

    def _rows(self, piece: Piece, value: Any, keys: list[str]) -> Any:
        asset, table = self.asset, plain(value)
        assert asset.partitioning
        positions = IOContext(asset, piece.window).positions(table, keys_in(piece.window))
        order = self.taken[-1] = [row for key in keys for row in positions[key]]
        rows = like(value, take(table, sorted(order)))
        where = IOContext(asset, asset.partitioning.window(keys[0], keys[-1]), schema=asset.schema)
        if self.left[piece.name].is_new and asset.destinations:
            return asset.default_destination.as_read(where, rows)
        self.taken[-1] = sorted(order)
        return rows

    def narrow(self, kept: Sequence[int]) -> None:
        """Only these rows of what was joined remain."""
        wanted, numbers = set(kept), count()
        self.taken = [[row for row in rows or () if next(numbers) in wanted] for rows in self.taken]

    def _links(self, step: StepRecord) -> list[Link] | None:
        if sum(len(rows or ()) for rows in self.taken) != len(step.table):
            return None
        links, start = [], 0
        for number, rows in enumerate(self.taken):
            if rows:
                own = Rows.take(rows).placed(range(start, start + len(rows)), len(step.table))
                links.append(carried(step.inputs[number].table, step.table, own, input=number))
                start += len(rows)
        return links


class Gathering:
    """What one parameter reads: the upstream's previewed partitions, between its stored ones."""

    def __init__(
        self,
        reader: "Asset",
        own: Piece,
        reading: Reading,
        previewed: Piece,
        left: dict[str, Left],
    ) -> None:
        self.reading, self.own, self.previewed, self.left = reading, own, previewed, left
        self.reporter = Reporter(reader, own.window, {}, Sink())
        self.name = f"{own.name}: {previewed.name}"
        if reading.parameter != reading.upstream.key:
            self.name += f" as {reading.parameter}"
        self.joining = Joining(reading.upstream, self.name, left)
        self.sides: dict[str, str] = {}
        """By the name of each step that reads storage, its side."""

    def steps(self, group: str) -> Iterator[Step]:
        mapping, title = self.reading.mapping, self.reading.upstream.key
        # Which partitions an unpartitioned reader gets is known only once storage is asked.
        window = None if mapping.reads_all else mapping.window(self.own.window)
        names = [self.previewed.name]
        for side in ("earlier", "later"):
            if mapping.reads_all or self._beside(window, side):
                name = f"{self.name}, {side}"
                names.insert(0 if side == "earlier" else len(names), name)
                self.sides[name] = side
                yield Step(
                    name,
                    "source",
                    partial(self._read, name, side),
                    user_code=False,
                    caption=Caption(f"{title}, {side}", group, "As it is stored"),
                    display=Display(shown),
                )
        title, keys = f"{title} for {self.own.name}", tuple(keys_in(window))
        caption = Caption(title, group, str(window or "All"), partitions=keys)
        yield self.joining.step(partial(self._gather, names), names, caption)

    @cached_property
    def _wanted(self) -> PartitionWindow | None:
        stored: set[str | None] = set()
        if self.reading.mapping.reads_all:
            stored.update(
                written_records(self.reading.upstream, None), keys_in(self.previewed.window)
            )
            before = written_records(self.reporter.asset, [None]).get(None)
            stored |= keys_had(before, self.reading.place)
        return window_read(self.reading, self.own.window, stored)

    def _beside(self, wanted: PartitionWindow | None, side: str) -> PartitionWindow | None:
        """The wanted partitions on this side of those that are previewed."""
        config, previewed = self.reading.upstream.partitioning, self.previewed.window
        if not (config and wanted):
            return None
        keys, values = keys_in(wanted), getattr(config, "values", None)
        rank: Any = {key: number for number, key in enumerate(values)}.get if values else str
        if side == "earlier":
            keys = [k for k in keys if not previewed or rank(k) < rank(previewed.first.key)]
        else:
            keys = [k for k in keys if previewed and rank(k) > rank(previewed.last.key)]
        return config.window(keys[0], keys[-1]) if keys else None

    def _read(self, name: str, side: str) -> Any:
        asset = self.reading.upstream
        window = self._beside(self._wanted, side)
        self.left[name] = Left()
        if not (window and asset.destinations):
            return None
        data, missing = read_stored(asset, self.reporter, window, exactly=True)
        self.left[name].missing = missing
        if is_table(data) and row_count(data):
            positions = IOContext(asset, window).positions(plain(data), keys_in(window))
            for key, rows in positions.items():
                place = f"stored partition {key} of {asset.qualified_key}"
                context.report_provenance(context.Provenance(place, {"partition": key}, rows=rows))
        return data

    def _replayed(self, tables: Sequence[Any]) -> PartitionWindow | None:
        """A fixture gives the stored rows that it kept, whatever storage holds now."""
        config = self.reading.upstream.partitioning
        assert config
        filled = (table for table in tables if is_table(table) and row_count(table))
        keys = {
            config.key_of(c) for table in filled for c in set(column_cells(table, config.column))
        }
        return self.reading.mapping.window(None, keys | {*map(str, self.previewed.window or ())})

    def _gather(self, names: Sequence[str], *values: Any) -> Any:
        given, mapping = dict(zip(names, values, strict=True)), self.reading.mapping
        is_replay = mapping.reads_all and not any(name in self.left for name in self.sides)
        wanted = self._replayed([given[name] for name in self.sides]) if is_replay else self._wanted
        sides = {name: self._beside(wanted, side) for name, side in self.sides.items()}
        pieces = [Piece(name, sides[name]) if name in sides else self.previewed for name in names]
        data, left = self.joining.join(wanted, pieces, *values), self.left[self.name]
        data, kept = cut(self.reading, self.own.window, data)
        if kept is not None:
            self.joining.narrow(kept)
        absent = {*left.missing, None}
        left.missing = [key for key in mapping.needed(wanted) if key in absent]
        return as_given(self.reading, self.reporter, data, left.missing).data
