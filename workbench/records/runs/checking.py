"""A record pipeline's checks, which read its output from disk so that memory stays bounded."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.checks import CheckError
from workbench.checks.tables import Table
from workbench.checks.verdicts import require_passing, verdict_of
from workbench.engine import context
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.store.frames import table_to_frame

MAX_WHOLE_BYTES = 256 << 20
"""Of the columns that a function is given all at once."""
_ROWS_PER_PART = 20_000


class OutputTable(Table):
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def _metadata(self) -> Any:
        import pyarrow.parquet as pq

        return pq.read_metadata(self.path)

    @property
    def columns(self) -> Sequence[Hashable]:
        return list(self._metadata.schema.to_arrow_schema().names)

    def __len__(self) -> int:
        return int(self._metadata.num_rows)

    def _tables(self, columns: Any) -> Iterator[pa.Table]:
        import pyarrow.parquet as pq

        with pq.ParquetFile(self.path, pre_buffer=False) as file:
            if not len(self):
                yield file.read(columns)
            # One row group at a time, which a run keeps to a bounded size.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(_ROWS_PER_PART, [group], columns):
                    context.check_cancelled()
                    yield pa.Table.from_batches([batch])

    def parts(self, columns: Sequence[Hashable] | None) -> Iterator[pd.DataFrame]:
        start = 0
        for table in self._tables(columns):
            yield table_to_frame(table).set_axis(pd.RangeIndex(start, start + len(table)))
            start += len(table)

    def whole(self, columns: Sequence[Hashable] | None) -> pd.DataFrame:
        tables, size = [], 0
        for table in self._tables(columns):
            tables.append(table)
            if (size := size + table.nbytes) > MAX_WHOLE_BYTES:
                raise CheckError(
                    f"This check takes all records at once, which are over {MAX_WHOLE_BYTES >> 20} "
                    "MiB. Give it only what it reads, as in `Rule(function, columns=[...])`, or "
                    "set `row_by_row=True` if it judges each row by itself."
                )
        return table_to_frame(pa.concat_tables(tables))


def output_in(folder: Path, domain: str) -> OutputTable | None:
    path = folder / f"{domain}.parquet"
    return OutputTable(path) if path.parent == folder and path.is_file() else None


def check_output(pipeline: BasePipeline, draft: Path, folder: Path) -> None:
    """Other pipelines' outputs are looked for in `folder`."""
    table, others = OutputTable(draft), partial(output_in, folder)
    verdicts = ((check, verdict_of(check, table, others)) for check in pipeline.CHECKS)
    require_passing(pipeline.DOMAIN_ID, verdicts, context.warn)
