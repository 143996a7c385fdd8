"""The user's folder of runs: one folder for each, with its record and its saved traces."""

import os
import re
import shutil
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

# A staged write would otherwise import it in the middle of the first run.
import filelock  # noqa: F401
from platformdirs import user_state_path

from workbench.io.disk.full_disk import room_for
from workbench.io.staging import staging_folder

RECORD = "run.jsonl"
SUCCEEDED = "succeeded"
"""An empty file, so that pruning need not read any record."""

QUARANTINE = "quarantine"
"""The folder of assets' rejected rows, with a file for each write."""

OWNER_ONLY = 0o700
"""Each run's folder is closed to others, even within one that is open to them."""

MAX_AGE = timedelta(days=90)
MOST_RUNS = 1000
"""Of those that succeeded, and again of the others, so that no success pushes out a failure."""
MAX_DATA_BYTES = 2_000_000_000

_STAMP = "%Y%m%dT%H%M%S%f"
_NAME = re.compile(r"\d{8}T\d{12}-[0-9a-f]{8}")
_OF_A_WRITE = re.compile(r"[0-9a-f]{32}\.json")


def runs_folder() -> Path:
    named = os.environ.get("WORKBENCH_RUNS")
    return Path(named).expanduser().absolute() if named else user_state_path("workbench") / "runs"


def drafts_folder(root: Path) -> AbstractContextManager[Path]:
    """For one run's drafts. All lie in one place, so that any later run clears a killed one's."""
    with room_for(root):
        root.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
    return staging_folder(root / ".drafts", mode=OWNER_ONLY)


def folder_name(began: datetime) -> str:
    return f"{began:{_STAMP}}-{os.urandom(4).hex()}"


def id_of(folder: Path) -> str:
    return folder.name.rpartition("-")[2]


def trace_file(folder: Path, number: int) -> Path:
    return folder / f"{number}.trace"


def run_names(root: Path) -> list[str]:
    """Of the runs' folders, newest first."""
    try:
        names = os.listdir(root)  # noqa: PTH208  # Every run lists them, and paths are slow.
    except FileNotFoundError:
        return []
    return sorted(filter(_NAME.fullmatch, names), reverse=True)


def prune(latest: Path, began: datetime, *, kept_data: bool) -> None:
    """Remove what is past the limits, but nothing of the `latest` run."""
    root, oldest = latest.parent, f"{datetime.now(UTC) - MAX_AGE:{_STAMP}}"
    names = run_names(root)
    gone = {name for name in names if name < oldest}
    if len(names) > MOST_RUNS or kept_data:
        good = {name for name in names if os.access(f"{root}/{name}/{SUCCEEDED}", os.F_OK)}
        successes, others = ([n for n in names if (n in good) is ok] for ok in (True, False))
        gone.update(successes[MOST_RUNS:], others[MOST_RUNS:])
        if kept_data:
            _limit_data(latest, [root / name for name in (*others, *successes) if name not in gone])
    for name in gone - {latest.name}:
        shutil.rmtree(root / name, ignore_errors=True)
    _prune_quarantine(root / QUARANTINE, began)


def _prune_quarantine(place: Path, began: datetime) -> None:
    """By the same age, and a size of its own. The rows of the run that `began` then stay."""
    # A file's clock is coarser than the run's.
    spared, oldest = began.timestamp() - 2, (began - MAX_AGE).timestamp()
    with suppress(FileNotFoundError):  # There is none, or another run is pruning too.
        files = [(f.stat(), f) for f in place.iterdir() if _OF_A_WRITE.fullmatch(f.name)]
        total = 0
        for status, file in sorted(files, key=lambda found: -found[0].st_mtime):
            total += status.st_size
            if status.st_mtime < (spared if total > MAX_DATA_BYTES else oldest):
                file.unlink()


def _limit_data(latest: Path, by_worth: list[Path]) -> None:
    total = 0
    for folder in by_worth:
        with suppress(OSError):  # Another run may be pruning too.
            files = list(folder.glob("*.trace"))
            size = sum(file.stat().st_size for file in files)
            if total + size <= MAX_DATA_BYTES or folder == latest:
                total += size
                continue
            for file in files:
                file.unlink()
