"""`make bench`: each side in a fresh process, in turn, reported as the ratio of medians.

`python -m tests.benchmarks records` runs one group.
"""

import compileall
import json
import platform
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from statistics import median

ROUNDS = 5
RECORDS = 500_000


def measure(*job):
    command = [sys.executable, "-m", "tests.benchmarks.jobs", *map(str, job)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def verdict(figure, target):
    return "none" if target is None else f"{target:.3g}: {'met' if figure <= target else 'MISSED'}"


def compare(title, ours, theirs, rounds=ROUNDS, **targets):
    sides = ([], [])
    for turn in range(rounds):
        # Each goes first in turn: memory that the last process freed is quicker to get.
        for side in (0, 1) if turn % 2 else (1, 0):
            sides[side].append(measure(*(ours, theirs)[side]))
    for quantity, target in targets.items():
        a, b = (median(taken[quantity] for taken in side) for side in sides)
        name, unit, digits = (
            ("CPU time", "s", 3) if quantity == "seconds" else ("peak memory", "MB", 0)
        )
        figures = f"{a:.{digits}f} {unit} / {b:.{digits}f} {unit}"
        outcome = verdict(a / b, target)
        print(f"| {title} | {name} | {figures} | {a / b:.2f} | {outcome} |", flush=True)


def heading(*libraries):
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    print(f"\n{platform.machine()}, Python {platform.python_version()}, {versions}\n")
    print("| Comparison | Measure | Medians | Ratio | Target |\n|---|---|---|---|---|")


def timeseries(folder):
    year = Path(folder, "year.csv")
    measure("generate", year)
    measure("compare", year)
    heading("pandas", "numpy", "epftoolbox2")
    peer, run, trace = (("pipeline", how, year) for how in ("peer", "run", "trace"))
    compare("`run()` / epftoolbox2", run, peer, seconds=0.25, megabytes=1)
    compare("`trace()` / `run()`", trace, run, rounds=15, seconds=1.25, megabytes=1.5)
    whole = [(*job, "whole-frame") for job in (trace, run)]
    compare("The same, with three whole-frame Lambdas", *whole, seconds=None, megabytes=None)
    for module, target in (("workbench.timeseries", 1.5), ("workbench", 0.1)):
        jobs = (("importing", module), ("importing", "pandas"))
        compare(f"`import {module}` / `import pandas`", *jobs, rounds=11, seconds=target)


def explaining(folder):
    year = Path(folder, "year.csv")
    measure("generate", year)
    heading("pandas", "numpy")
    run = ("pipeline", "run", year)
    for column in ("price_s08_d-1", "price_day_mean_d-1"):
        compare(
            f"`explain` of `{column}` / `run()`", ("explaining", column, year), run, seconds=0.1
        )
    compare("`lookahead` / `run()`", ("looking_ahead", year), (*run, "rolling"), seconds=5)


def records(folder):
    rows = Path(folder, "rows.json")
    measure("generate_records", rows, RECORDS)
    run, dlt, floor = (("records", how, rows, folder) for how in ("workbench", "dlt", "floor"))
    heading("pydantic", "pyarrow", "dlt")
    compare("`records.run()` / dlt", run, dlt, rounds=3, seconds=1 / 6, megabytes=None)
    measure("compare_records", rows, folder)
    compare("`records.run()` / the floor", run, floor, rounds=7, seconds=1.5)
    peak = median(measure(*run)["megabytes"] for _ in range(3))
    measure("generate_records", rows, 10 * RECORDS)
    larger = measure(*run)["megabytes"]
    growth = (larger - peak) * 2**20 / (9 * RECORDS)
    print(f"| {RECORDS:,} rows | peak memory | {peak:.0f} MB | | {verdict(peak, 300)} |")
    figures = f"{larger:.0f} MB: {growth:.1f} further bytes a row"
    print(f"| {10 * RECORDS:,} rows | peak memory | {figures} | | {verdict(growth, 16)} |")


def assets(folder):
    heading("pydantic", "interloper-core")
    sides = ("workbench", "interloper")
    ours, theirs = (("asset_graph", side, 1000) for side in sides)
    compare("Define, build and run 1,000 assets / interloper", ours, theirs, rounds=3, seconds=0.2)
    larger = ("asset_graph", "workbench", 10_000)
    compare("10,000 assets / 1,000 assets", larger, ours, rounds=3, seconds=15)
    backfills = (("asset_backfill", side) for side in sides)
    compare("365-day backfill / interloper", *backfills, rounds=3, seconds=0.5)


def inputs(folder):
    year = Path(folder, "year.csv")
    measure("generate", year)
    command = [sys.executable, "-m", "tests.benchmarks.input_workload"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        url = server.stdout.readline().decode().strip()
        measure("compare_inputs", url, year)
        heading("pandas", "epftoolbox2")
        sides = (("reading", side, url) for side in ("entsoe_source", "peer_entsoe_source"))
        compare(
            "A year of generation XML / epftoolbox2", *sides, rounds=3, seconds=1, megabytes=None
        )
    sides = [("reading", side, year) for side in ("csv_source", "pandas_csv")]
    compare("`CsvSource` / `read_csv` and `to_datetime`", *sides, rounds=7, seconds=1.3)
    again = [(*job, 1) for job in sides]
    compare("The same, on a process's second read", *again, rounds=7, seconds=None)


def editing(folder):
    from tests.benchmarks.view_workload import edit_and_trace

    year = Path(folder, "year.csv")
    measure("generate", year)
    heading("jupyterlab", "pandas")
    repaint, trace = edit_and_trace(folder, year)
    print(
        f"| Repaint after an edit to the last step / `trace()` | wall-clock time "
        f"| {repaint:.3f} s / {trace:.3f} s | {repaint / trace:.2f} "
        f"| {verdict(repaint / trace, 1 / 3)} |"
    )


def main(*names):
    listed = (timeseries, explaining, records, assets, inputs, editing)
    groups = {group.__name__: group for group in listed}
    if unknown := set(names) - set(groups):
        raise SystemExit(f"There is no group {unknown.pop()!r}. Choose from {', '.join(groups)}.")
    # As pip does on installing; pandas comes compiled too.
    compileall.compile_dir(Path(__file__).parents[2] / "workbench", quiet=1)
    for name in names or groups:
        with tempfile.TemporaryDirectory() as folder:
            groups[name](folder)


main(*sys.argv[1:])
