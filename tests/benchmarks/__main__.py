"""`make bench`: each side in a fresh process, in turn, reported as the ratio of medians.

`python -m tests.benchmarks records` runs one group.
"""

import compileall
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path
from statistics import median

from tests.benchmarks.measuring import (
    compare,
    heading,
    kilobytes,
    measure,
    medians,
    megabytes,
    replay_server,
    row,
    seconds,
    table,
    verdict,
)

RECORDS = 500_000
YEAR, DAYS = "--start 2024-01-01 --end 2024-12-31", "--window 2024-01-01..2024-04-09"
AT_TEN_YEARS = ("Moving between steps", "The Quality tab")
SIDES = ("workbench", "peer")
SOURCES = ("Csv", "Calendar", "EpftoolboxBenchmark", "OpenMeteo")
TRANSFORMERS = (
    *("Resample", "Timezone", "Impute", "DSTNormalize"),
    *("DailyProfile", "DailyStats", "Lag", "Lambda"),
)
VALIDATORS = ("Coverage", "DSTStructure", "Plausibility", "Eda")


def generated(folder, years=1):
    path = Path(folder, "year.csv" if years == 1 else "years.csv")
    measure("generate", path, years)
    return path


def timeseries(folder):
    year, decade = generated(folder), generated(folder, 10)
    heading("pandas", "numpy", "epftoolbox2")
    for title, arguments, rounds, share, memory in (
        ("1 year of quarter-hours", (year,), (5, 3), 0.05, 1),
        ("10 years of quarter-hours", (decade, "", 10), (3, 1), 0.05, 1),
        ("10 years resampled to hours", (decade, "", 10, "1h"), (5, 3), 1 / 5, 1),
    ):
        jobs = (("pipeline", side, *arguments) for side in SIDES)
        title += " / epftoolbox2"
        compare(title, *jobs, rounds, equal=True, seconds=share, megabytes=memory)


def components(folder):
    generated(folder)
    measure("generate_frames", folder)
    columns = ("Component / epftoolbox2", "First call", "Target", "With construction", "Target")
    heading("pandas", "pydantic", "epftoolbox2", columns=columns)

    def alone(workload, name, *arguments, factor=1.2, slack=0.005):
        jobs = (("component", workload, side, name, folder, *arguments) for side in SIDES)
        sides, cells = medians(*jobs, 3, equal=True), []
        for part in ("after constructing", "seconds"):
            ours, theirs = (side[part] for side in sides)
            outcome = verdict(ours, factor * theirs + slack, seconds)
            cells += [f"{seconds(ours)} / {seconds(theirs)}", outcome]
        row(f"`{name}`", *cells)

    with replay_server() as server:
        for name in SOURCES:
            alone("source", f"{name}Source", server)
        alone("source", "EntsoeSource", server, factor=0.5, slack=0)
    for kind, names in (("Transformer", TRANSFORMERS), ("Validator", VALIDATORS)):
        for name in names:
            alone("step", name + kind)
    print()
    heading("pandas", "pyarrow")
    ours = ("component", "source", "workbench", "CsvSource", folder, "")
    jobs = (ours, ("component", "pandas_csv", folder))
    compare("`CsvSource` / `read_csv` and `to_datetime`", *jobs, equal=True, seconds=1.3)
    again = (("again", *job) for job in jobs)
    compare("The same, on a process's second read", *again, seconds=None)
    sides = (("component", "irregular", side) for side in ("workbench", "pandas"))
    compare("Resampling irregular stamps / pandas", *sides, equal=True, seconds=5)


def files(folder):
    year, days, book = generated(folder), Path(folder, "days"), Path(folder, "year.xlsx")
    measure("files", "write_inputs", folder)
    heading("pandas", "pyarrow", "python-calamine")
    for title, ours, theirs, target in (
        (
            "A clean CSV file / `read_csv`",
            ("CsvSource", year),
            ("component", "pandas_csv", folder),
            1.3,
        ),
        (
            "365 daily files / `read_csv` in a loop",
            ("CsvSource", days),
            ("files", "pandas_loop", days),
            2,
        ),
        (
            "A workbook / python-calamine's lists",
            ("ExcelSource", book),
            ("files", "bare_workbook", book),
            1.5,
        ),
    ):
        jobs = (("files", "source", *ours), theirs)
        compare(title, *(("again", *job) for job in jobs), equal=book not in ours, seconds=target)
        compare("The same, on a process's first read", *jobs, seconds=None)


def cache(folder):
    with replay_server() as server, ThreadPoolExecutor() as threads:
        jobs = [("component", "cached_decade", side, folder, server) for side in SIDES]
        list(threads.map(lambda job: measure(*job), jobs))
    # The server has gone, so whatever is read now comes from the caches.
    heading("pandas", "pyarrow", "epftoolbox2")
    title = "10 years of ENTSO-E data from a warm cache / epftoolbox2"
    compare(title, *jobs, equal=True, seconds=1, megabytes=None)


def imports(folder):
    heading("pandas", "pydantic")
    for module, rounds, target in (("workbench.timeseries", 11, 1.5), ("workbench", 3, 0.1)):
        jobs = (("importing", module), ("importing", "pandas"))
        compare(f"`import {module}` / `import pandas`", *jobs, rounds, seconds=target)


def tracing(folder):
    year = generated(folder)
    heading("pandas", "numpy")
    jobs = (("tracing", year), ("pipeline", "workbench", year))
    compare("`trace()` / `run()`", *jobs, 7, equal=True, seconds=1.25, megabytes=1.5)
    whole = ((*job, "whole-frame") for job in jobs)
    title = "The same, with three whole-frame Lambdas"
    compare(title, *whole, 3, equal=True, seconds=None, megabytes=None)
    for column in ("price_s08_d-1", "price_day_mean_d-1"):
        explain = ("explaining", column, year)
        compare(f"`explain` of `{column}` / `run()`", explain, jobs[1], 3, seconds=0.1)


def lookahead(folder):
    heading("pandas", "numpy")
    paths = {1: generated(folder), 10: generated(folder, 10)}
    for title, decision in (("`lookahead()`", ""), ("`lookahead(decision=)`", "D-1 12:00")):
        for years, path in paths.items():
            run = ("pipeline", "workbench", path, "rolling", years)
            name = f"{title} / `run()`, {'1 year' if years == 1 else f'{years} years'}"
            rounds = 5 if years == 1 else 1
            compare(name, ("looking_ahead", path, decision, years), run, rounds, seconds=1)
    sides = (("growth", "many_steps", "decision", steps, folder) for steps in (200, 20))
    compare("`lookahead(decision=)` of 200 steps / of 20", *sides, 3, seconds=15)
    sides = (("growth", "many_columns", columns) for columns in (2000, 200))
    compare("`lookahead(decision=)` of 2,000 columns / of 200", *sides, 3, seconds=15)


def growth(folder):
    heading("pandas", "numpy")
    year, month, trace = (
        ("growth", "gaps", work, days, folder)
        for work, days in (("report", 365), ("report", 36), ("trace", 365))
    )
    compare("`wb.report` on a year of minutes with 2% gaps / `trace()`", year, trace, 3, seconds=20)
    compare("The same report / that on 36 days", year, month, 3, seconds=365 / 36)
    for work in ("lookahead", "report", "compare"):
        sides = (("growth", "many_steps", work, steps, folder) for steps in (200, 20))
        compare(f"`{work}` of 200 steps / of 20", *sides, 3, seconds=15)
    sides = (("growth", "cached_rows", side, folder) for side in ("workbench", "floor"))
    compare("`fetch_cached` of 10,000 new ids / a file each", *sides, 3, equal=True, seconds=5)


def stepping(folder):
    heading("pandas", "tracepipe")
    for rows in (200_000, 2_000_000):
        measure("plain_pandas", "generate", folder, rows)
        ours, plain = (("plain_pandas", how, folder) for how in ("recorded", "plain"))
        targets = (1.3, 1.75) if rows > 200_000 else (None, None)
        title = f"{rows:,} orders, recorded / plain"
        compare(title, ours, plain, 7, equal=True, seconds=targets[0], megabytes=targets[1])
        if rows == 200_000:
            peer = ("plain_pandas", "tracepipe", folder)
            compare(f"{rows:,} orders, recorded / tracepipe", ours, peer, (7, 3), seconds=0.1)
    for question in ("explain", "follow"):
        for earlier, target in ((0, 1.5), (1, 0.1)):
            title = f"{'A later' if earlier else 'The first'} `{question}` / a plain run"
            compare(title, ("plain_pandas", question, folder, earlier), plain, 3, seconds=target)
    for title, name in (
        ("100,000 small pandas calls", "small_calls"),
        ("A loop in pure Python", "python_loop"),
        ("A comprehension", "comprehension"),
        ("A recursion", "recursion"),
    ):
        sides = (("plain_pandas", "looping", name, how) for how in ("recorded", "plain"))
        compare(f"{title}, recorded / plain", *sides, 3, seconds=2, megabytes=None)


def records(folder):
    rows = Path(folder, "rows.json")
    measure("generate_records", rows, RECORDS)
    run, dlt, floor = (("records", how, rows, folder) for how in ("workbench", "dlt", "floor"))
    heading("pydantic", "pyarrow", "dlt")
    compare("`records.run()` / dlt", run, dlt, rounds=(3, 2), seconds=1 / 6, megabytes=None)
    measure("compare_records", rows, folder)
    peak = compare("`records.run()` / the floor", run, floor, rounds=7, seconds=1.3)[0]["megabytes"]
    measure("generate_records", rows, 10 * RECORDS)
    larger = measure(*run)["megabytes"]
    growth = (larger - peak) * 2**20 / (9 * RECORDS)
    row(f"{RECORDS:,} rows", "peak memory", megabytes(peak), "", verdict(peak, 300))
    figures = f"{megabytes(larger)}: {growth:.1f} further bytes a row"
    row(f"{10 * RECORDS:,} rows", "peak memory", figures, "", verdict(growth, 16))


def assets(folder):
    heading("pydantic", "interloper-core")
    sides = ("workbench", "interloper")
    ours, theirs = (("asset_graph", side, 1000) for side in sides)
    compare("Define, build and run 1,000 assets / interloper", ours, theirs, (3, 1), seconds=0.2)
    larger = ("asset_graph", "workbench", 10_000)
    compare("10,000 assets / 1,000 assets", larger, ours, rounds=3, seconds=15)
    backfills = (("asset_backfill", side) for side in sides)
    compare("365-day backfill / interloper", *backfills, rounds=(3, 1), seconds=0.5)
    for title, job in ("1,000 assets", ours), ("365-day backfill", ("asset_backfill", "workbench")):
        sides = ("collected", *job), ("collected", "unrecorded", *job)
        compare(f"{title}, with / without its record", *sides, rounds=9, seconds=1.1)


def drafting(folder):
    rows = Path(folder, "plants.csv")
    measure("drafting", "generate", rows)
    measure("drafting", "assert_same_result", rows)
    heading("pandas", "pyarrow")
    jobs = [("drafting", side, rows) for side in ("draft", "read_csv")]
    compare("A record draft of 50,000 rows / `read_csv`", *jobs, seconds=10)
    compare("The same, a second time in the process", *(("again", *j) for j in jobs), seconds=10)


def storage(folder):
    heading("pandas", "pyarrow", "duckdb")
    for title, target, workload, *arguments in (
        ("200,000 rows, partitioned on a timestamp / `to_parquet`", 3, "frame", 200_000, "plain"),
        ("The same with a schema / `to_parquet`", 4, "frame", 200_000, "schema"),
        ("DuckDB backfill of 100 days / plain SQL", 3, "duckdb_backfill", 100),
        ("DuckDB write of 3,000 partitions / plain SQL", 3, "duckdb_write", 3000),
        ("Parquet backfill of 3,000 days / pandas", 2.5, "parquet_backfill", 3000),
        ("`from_pipeline`, 90 days one by one / in one pass", 3, "wrapped", 90),
    ):
        sides = (("storage", workload, side, folder, *arguments) for side in ("ours", "plain"))
        compare(title, *sides, 1 if "backfill" in workload else 3, equal=True, seconds=target)
    for title, kind, days in (("A total", "total", 3000), ("A 56-day sum", "recent", 1460)):
        sides = (("storage", "reader", "memory", folder, n, kind) for n in (days, days // 4))
        compare(f"{title} over {days:,} days / over {days // 4} days", *sides, 3, seconds=5)


def commands(folder):
    generated(folder)
    measure("commands", "write_inputs", folder)
    heading("pandas", "typer")
    for title, line, program, target in (
        ("`workbench --help` / `import pandas`", "--help", "nothing", 1),
        ("`run` of a time series / pandas", f"run series.yaml {YEAR} -o x.parquet", "series", 2.5),
        ("`run` of a script / Python", "run script.py", "script", 2),
        ("`run` of records / `records.run`", "run prices.py", "records", 1.3),
        ("`run --stale` / `dag.backfill`", f"run days.py {DAYS} --stale", "backfill", 1.3),
        ("`status` / `dag.status`", f"status days.py {DAYS}", "status", 1.3),
        ("`runs` / `import pandas`", "runs", "nothing", 2),
    ):
        sides = ("commands", "typed", folder, line), ("commands", "in_python", folder, program)
        compare(title, *sides, 3, seconds=target)


def shapes(folder):
    heading("pandas", "pyarrow")
    for title, workload, target in (
        ("A CSV file with a title, decimal commas and `n/e` / `read_csv`", "marked_csv", 3),
        ("A CSV file with thousands marks / `read_csv`", "grouped_csv", 5),
        ("A warm cache with 2% empty cells / the run that fills it", "empty_cells", 3),
        ("A warm cache with 2% absent rows / the run that fills it", "absent_rows", 10),
        ('A warm `cache="held.csv"` / the run that fills it', "cache_file", 0.2),
        ("Resampling by the median / pandas", "medians", 6),
        ("A Lambda of 1,000 expressions / `assign`", "expressions", 2),
        ("`explain` in a standardised frame of 500 columns / a plain run", "standardised", 5),
        ("The findings of a loop over 200 columns / its trace", "column_loop", 3),
        ("A preview of 20,000 records / `records.run`", "record_preview", 4),
        ("`to_code` of 200 assets / of 20", "dag_code", 15),
    ):
        sides = (("shapes", workload, side, folder) for side in ("ours", "theirs"))
        compare(title, *sides, 1, equal=workload.endswith(("csv", "expressions")), seconds=target)


def editing(folder):
    from tests.benchmarks.view_workload import edit_and_trace

    year = generated(folder)
    heading("jupyterlab", "pandas")
    repaint, trace = edit_and_trace(folder, year)
    title, ratio = "Repaint after an edit to the last step / `trace()`", repaint / trace
    figures = f"{seconds(repaint)} / {seconds(trace)}"
    row(title, "wall-clock time", figures, f"{ratio:.2f}", verdict(ratio, 1 / 3))
    sides = (("editing", year, edits) for edits in (20, 2))
    compare("20 such edits / 2", *sides, 3, megabytes=1.2)


def views(folder):
    from tests.benchmarks.view_workload import first_rows, interactions

    year, decade = generated(folder), generated(folder, 10)
    heading("jupyterlab", "pandas", "quak")
    ours, theirs = itemgetter("workbench", "quak")(first_rows(folder))
    title, ratio = "First rows of 1,000,000 × 20 / quak", ours["seconds"] / theirs["seconds"]
    figures = f"{seconds(ours['seconds'])} / {seconds(theirs['seconds'])}"
    row(title, "wall-clock time", figures, f"{ratio:.2f}", verdict(ratio, 1))
    figures = f"{kilobytes(ours['bytes'])} / {kilobytes(theirs['bytes'])}"
    ratio = ours["bytes"] / theirs["bytes"]
    row(title, "sent", figures, f"{ratio:.2f}", verdict(ours["bytes"], 500_000, kilobytes))

    short = _by_action(interactions(folder, year, "2024-01-01"))
    long = _by_action(interactions(folder, decade, "2015-01-01"))
    print()
    table("Action", "1 year: median (slowest)", "Target", "10 years", "Ratio", "Target")
    for action in short:
        one, ten = (median(times[action]) for times in (short, long))
        row(
            action,
            f"{seconds(one)} ({seconds(max(short[action]))})",
            verdict(one, 0.15, seconds),
            f"{seconds(ten)} ({seconds(max(long[action]))})",
            f"{ten / one:.2f}",
            verdict(ten, 0.1, seconds) if action in AT_TEN_YEARS else verdict(ten / one, 3),
        )


def _by_action(times):
    tabs = {f"The {name} tab": taken for name, taken in times.items() if name[0].isupper()}
    return {
        "Moving between steps": times["step"],
        "Scrolling": times["scroll"],
        "Opening a tab": [each for taken in tabs.values() for each in taken],
        **tabs,
    }


def main(*names):
    # The groups that load a browser's driver into this process come last.
    headless = (timeseries, components, cache, imports, tracing, growth, stepping, records, assets)
    groups = {
        group.__name__: group
        for group in (
            *headless,
            files,
            storage,
            lookahead,
            drafting,
            commands,
            shapes,
            editing,
            views,
        )
    }
    if unknown := set(names) - set(groups):
        raise SystemExit(f"There is no group {unknown.pop()!r}. Choose from {', '.join(groups)}.")
    # As pip does on installing; pandas comes compiled too.
    compileall.compile_dir(Path(__file__).parents[2] / "workbench", quiet=1)
    failed = []
    for name in names or groups:
        print(f"\n## {name}\n", flush=True)
        began = time.monotonic()
        try:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["WORKBENCH_RUNS"] = str(Path(folder, "runs"))
                groups[name](folder)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"\n({name} took {time.monotonic() - began:.0f} s)", file=sys.stderr, flush=True)
    if failed:
        raise SystemExit(f"These groups did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
