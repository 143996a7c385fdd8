"""`python -m tests.records.writer FOLDER`: forks a writer for each line of input, and kills it.

A line is `<seconds> <swaps>`: the kill comes after that long, or before that many renames are made.
Every run's rows, URL and rejected row carry one mark, so a reader can tell if runs were mixed.
"""

import os
import signal
import sys
import time
from itertools import count
from pathlib import Path
from uuid import uuid4

from tests.records.generated import NOON, define
from workbench import records


def write_once(folder):
    mark = uuid4().hex
    rows = [{"name": mark}] * 50 + [{"name": [mark]}]
    model = define([records.Fetched(row, mark, NOON) for row in rows])
    records.run(model, folder, on_error="quarantine")


def write_until_killed(folder, swaps):
    replace, made = Path.replace, count(1)

    def replace_or_die(path, target):
        if next(made) == swaps:
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(path, target)

    Path.replace = replace_or_die
    while True:
        write_once(folder)


if __name__ == "__main__":
    write_once(sys.argv[1])
    for line in sys.stdin:
        seconds, swaps = line.split()
        if not (child := os.fork()):
            write_until_killed(sys.argv[1], int(swaps))
        if not int(swaps):
            time.sleep(float(seconds))
            os.kill(child, signal.SIGKILL)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
