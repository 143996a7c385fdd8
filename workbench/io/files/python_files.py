"""The DAG or the time-series pipeline that a Python file defines, given as `FILE[:NAME]`."""

import runpy
import sys
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def split_target(target: str) -> tuple[Path, str]:
    file, _, name = target.rpartition(":")
    if not (file and name.isidentifier()):
        file, name = target, ""
    return Path(file).expanduser(), name


def load_defined(target: str, kind: type[T], example: str) -> T:
    file, name = split_target(target)
    if not file.is_file():
        raise FileNotFoundError(f"There is no Python file at {file}.")
    sys.path.insert(0, str(file.resolve().parent))
    # Under a name that no worker can import, so that its assets are sent to them whole.
    defined = runpy.run_path(str(file.resolve()), run_name="__workbench_assets__")
    found = {key: value for key, value in defined.items() if isinstance(value, kind)}
    if not found:
        raise LookupError(f"{file} defines no {kind.__name__}. Add a line such as `{example}`.")
    if name in found or (not name and len(set(map(id, found.values()))) == 1):
        return found[name or next(iter(found))]
    raise LookupError(
        f"{file} defines {', '.join(found)}. Choose one, as in {file}:{next(iter(found))}."
    )
