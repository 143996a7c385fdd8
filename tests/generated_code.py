"""Running generated code, as a script or as a notebook would, and asking ruff about it."""

import linecache
import subprocess
import sys
from itertools import count

import pytest

_CELLS = count()


def run_code(text, **names):
    """Its variables. As in a notebook, the source is known only to `linecache`."""
    file = f"<cell {next(_CELLS)}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    scope = {"__name__": "__main__", **names}
    exec(compile(text, file, "exec"), scope)
    return scope


def assert_ruff_accepts(texts, folder):
    pytest.importorskip("ruff", reason="ruff comes with the dev extra")
    files = [f"generated_{number}.py" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        (folder / file).write_text(text, "utf-8")
    # RUF001 objects to letters in users' own names that look like Latin ones.
    check = ["check", "--extend-select", "I,UP,B,RUF", "--ignore", "RUF001"]
    for command in (check, ["format", "--diff"]):
        done = subprocess.run(
            [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", *files],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
