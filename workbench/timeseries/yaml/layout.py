"""What reading and writing agree on."""

from dataclasses import dataclass
from typing import Any, get_args

from workbench.engine.params.keys import fingerprint
from workbench.timeseries.plan.steps import Stages

VERSION = 1
STAGES = {stage: get_args(kind)[0] for stage, kind in Stages.__annotations__.items()}
"""The base class of each stage's components."""

WRITTEN = "_as_written"
"""The attribute in which a loaded component keeps a `Written` for some of its parameters."""


@dataclass(frozen=True)
class Written:
    """A parameter that was loaded from `${NAME}` text or a relative path."""

    template: Any
    fingerprint: str
    """Of the value that it gave, to tell whether that has been changed since."""
    folder: str | None
    """What the path is relative to."""


def as_written(component: object, name: str, value: Any) -> Written | None:
    written = getattr(component, WRITTEN, {}).get(name)
    return written if written and written.fingerprint == fingerprint(value) else None
