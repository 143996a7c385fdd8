"""`make bench`: each side in a fresh process, in turn, reported as the ratio of medians."""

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


def measure(*job):
    command = [sys.executable, "-m", "tests.benchmarks.jobs", *map(str, job)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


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
        verdict = (
            "none" if target is None else f"{target:g}: {'met' if a / b <= target else 'MISSED'}"
        )
        figures = f"{a:.{digits}f} {unit} / {b:.{digits}f} {unit}"
        print(f"| {title} | {name} | {figures} | {a / b:.2f} | {verdict} |", flush=True)


def main():
    # As pip does on installing; pandas comes compiled too.
    compileall.compile_dir(Path(__file__).parents[2] / "workbench", quiet=1)
    versions = ", ".join(f"{name} {version(name)}" for name in ("pandas", "numpy", "epftoolbox2"))
    print(f"{platform.machine()}, Python {platform.python_version()}, {versions}\n")
    with tempfile.TemporaryDirectory() as folder:
        year = Path(folder, "year.csv")
        measure("generate", year)
        measure("compare", year)
        print("| Comparison | Measure | Medians | Ratio | Target |\n|---|---|---|---|---|")
        peer, run, trace = (("pipeline", how, year) for how in ("peer", "run", "trace"))
        compare("`run()` / epftoolbox2", run, peer, seconds=0.25, megabytes=1)
        compare("`trace()` / `run()`", trace, run, rounds=15, seconds=1.25, megabytes=1.5)
        whole = [(*job, "whole-frame") for job in (trace, run)]
        compare("The same, with three whole-frame Lambdas", *whole, seconds=None, megabytes=None)
    for module, target in (("workbench.timeseries", 1.5), ("workbench", 0.1)):
        jobs = (("importing", module), ("importing", "pandas"))
        compare(f"`import {module}` / `import pandas`", *jobs, rounds=11, seconds=target)


main()
