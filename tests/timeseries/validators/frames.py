"""Small frames and scopes for the validators' tests."""

import pandas as pd

from workbench.timeseries.scope import RunScope
from workbench.timeseries.time.dates import resolve_range

WARSAW = "Europe/Warsaw"


def series(start="2024-03-12", freq="1h", zone=WARSAW, **columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis(pd.date_range(start, periods=len(frame), freq=freq, tz=zone))


def at(text, zone=WARSAW):
    return pd.Timestamp(text, tz=zone)


def in_run(start, end, zone=WARSAW, sources=("price",), **periods):
    return RunScope(zone, *resolve_range(start, end, zone), periods, frozenset(sources)).active()


def places(result):
    return [(finding.column, finding.start, finding.end) for finding in result.findings]
