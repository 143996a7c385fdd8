"""Inputs of awkward shapes. Each function prepares in the working folder, and gives both sides."""

import runpy
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
import workbench.timeseries as ts
from tests.benchmarks.command_workload import FILES
from workbench import records

RANGE = "2015-01-01", "2020-12-31"


def generated(rows=175_000, columns=8, empty=0.02):
    random = np.random.default_rng(0)
    values = random.normal(1000, 300, (rows, columns)).round(2)
    values[random.random(values.shape) < empty] = np.nan
    times = pd.date_range(RANGE[0], periods=rows, freq="15min", tz="UTC", name="datetime")
    return pd.DataFrame(values, times).add_prefix("meter_")


def _reading(text, **options):
    Path("meters.csv").write_text(text)
    ours = partial(ts.CsvSource("meters.csv").fetch, *RANGE)

    def plain():
        frame = pd.read_csv("meters.csv", index_col=0, **options)
        return frame.set_axis(pd.to_datetime(frame.index, utc=True, format="ISO8601"))

    return ours, plain


def marked_csv():
    table = generated().to_csv(sep=";", decimal=",", na_rep="n/e")
    return _reading(f"Meters\n{table}", sep=";", decimal=",", na_values="n/e", skiprows=1)


def grouped_csv():
    return _reading(generated().to_csv(float_format="{:,.2f}".format), thousands=",")


class Stored(ts.DataSource):
    def get_cache_config(self):
        return {}

    def fetch(self, start, end):
        return pd.read_parquet("source.parquet")


def _cached(frame, cache=True):
    frame.to_parquet("source.parquet")
    run = partial(ts.DataPipeline([Stored()]).run, RANGE[0], str(frame.index[-1].date()))
    run(cache=cache)

    def cold():
        for file in Path().glob(".*/**/*.parquet"):
            file.unlink()
        Path("held.csv").unlink(missing_ok=True)
        run(cache=cache)

    return partial(run, cache=cache), cold


def empty_cells():
    return _cached(generated())


def absent_rows():
    return _cached(generated(empty=0).sample(frac=0.98, random_state=0).sort_index())


def cache_file():
    return _cached(generated(), "held.csv")


def medians():
    frame, step = generated(), ts.ResampleTransformer("1h", agg="median")
    return partial(step.transform, frame), frame.resample("1h").median


def expressions():
    warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
    frame = generated(3000, 1000)
    step = ts.LambdaTransformer(columns={f"{name}_kw": f"{name} * 1000" for name in frame})
    return partial(step.transform, frame), lambda: frame.assign(
        **{f"{name}_kw": frame[name] * 1000 for name in frame}
    )


def standardised():
    def clean(meters):
        meters = meters.fillna(meters.mean())
        meters = (meters - meters.mean()) / meters.std()
        return meters.dropna()

    frame = generated(2000, 500)
    trace = wb.trace(clean, frame)
    return partial(trace.explain, "meter_0", frame.index[0]), partial(clean, frame)


def column_loop():
    def clean(meters):
        for name in meters.columns:
            meters[name] = meters[name].fillna(0) * 2
        return meters

    trace = partial(wb.trace, clean, generated(2000, 200))
    return partial(getattr, trace(), "findings"), trace


def record_preview():
    generated(20_000).rename(columns={"meter_0": "price"}).to_csv("year.csv")
    Path("prices.py").write_text(FILES["prices.py"])
    model = runpy.run_path("prices.py")["Price"]
    return partial(wb.trace, model, limit=None), partial(records.run, model)


def dag_code():
    def export(size):
        names = [f"table_{number}" for number in range(size)]
        assets = "".join(f"@il.asset\ndef {name}():\n    return []\n" for name in names)
        text = f"import workbench.assets as il\n{assets}dag = il.DAG({', '.join(names)})"
        Path(file := f"dag_{size}.py").write_text(text)
        return partial(wb.to_code, runpy.run_path(file, run_name="__main__")["dag"])

    export(2)()
    return export(200), export(20)
