"""Short ways to read a table and to state what should come out."""

import pandas as pd
import pytest

from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext
from workbench.io.text import TableError
from workbench.timeseries.sources.tables.csv import CsvSource

EVER = (pd.Timestamp("1900-01-01", tz="UTC"), pd.Timestamp("2100-01-01", tz="UTC"))


def csv_source(folder, text, **options):
    path = folder / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return CsvSource(path, **options)


def read(folder, text, **options):
    return csv_source(folder, text, **options).fetch(*EVER)


def provenance(source, bounds=EVER):
    step = StepContext("source", lambda event: None, CancelToken())
    with step.active():
        source.fetch(*bounds)
    (reported,) = step.report.provenance
    return reported


def utc(*stamps):
    return [pd.Timestamp(stamp, tz="UTC") for stamp in stamps]


def hourly(start, count):
    return list(pd.date_range(start, periods=count, freq="h", tz="UTC"))


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def advice(source):
    """The options of each choice that the source's error offers."""
    with pytest.raises(TableError) as caught:
        source.fetch(*EVER)
    return [dict(choice.options) for choice in caught.value.choices]
