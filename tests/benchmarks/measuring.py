"""Running two jobs side by side, and printing their figures as rows of a Markdown table.

This process stays small and imports no library: on Linux a child's peak memory starts at its own.
"""

import json
import platform
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from statistics import median


def measure(*job, result_to=""):
    command = [sys.executable, "-m", "tests.benchmarks.jobs", *map(str, (result_to, *job))]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def medians(ours, theirs, rounds, *, equal=False):
    """Each side's figures. With `equal`, the results of the first round must be the same.

    `rounds` is one count, or a count for each side.
    """
    counts = (rounds, rounds) if isinstance(rounds, int) else rounds
    taken = ([], [])
    with tempfile.TemporaryDirectory() as folder:
        results = [Path(folder, name) for name in ("ours", "theirs")]
        for turn in range(max(counts)):
            # Each goes first in turn: memory that the last process freed is quicker to get.
            for side in (0, 1) if turn % 2 else (1, 0):
                if turn < counts[side]:
                    result_to = results[side] if equal and not turn else ""
                    taken[side].append(measure(*(ours, theirs)[side], result_to=result_to))
        if equal:
            measure("same_results", *results)
    return [{key: median(run[key] for run in side) for key in side[0]} for side in taken]


def compare(title, ours, theirs, rounds=5, *, equal=False, **targets):
    """A row for each of `seconds` and `megabytes` that is given a highest ratio, or `None`."""
    sides = medians(ours, theirs, rounds, equal=equal)
    for quantity, target in targets.items():
        a, b = (side[quantity] for side in sides)
        name, show = ("CPU time", seconds) if quantity == "seconds" else ("peak memory", megabytes)
        row(title, name, f"{show(a)} / {show(b)}", f"{a / b:.2f}", verdict(a / b, target))
    return sides


def seconds(figure):
    return f"{figure:.2f} s" if figure >= 1 else f"{figure * 1000:.1f} ms"


def kilobytes(size):
    return f"{size / 1000:,.0f} kB"


def megabytes(figure):
    return f"{figure:,.0f} MB"


def verdict(figure, target, show="{:.3g}".format):
    if target is None:
        return "none"
    return f"{show(target)}: {'met' if figure <= target else 'MISSED'}"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(*columns):
    row(*columns)
    print("|---" * len(columns) + "|", flush=True)


def heading(*libraries, columns=("Comparison", "Measure", "Medians", "Ratio", "Target")):
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    print(f"{platform.machine()}, Python {platform.python_version()}, {versions}\n")
    table(*columns)


@contextmanager
def replay_server():
    """The URL of `replies.py`, served by a process whose CPU time is not counted."""
    command = [sys.executable, "-m", "tests.benchmarks.replies"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().decode().strip()
