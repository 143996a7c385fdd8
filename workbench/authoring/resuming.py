"""The draft of a pipeline that exists already, as an object or as a saved file."""

import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from workbench.authoring.draft import Draft, DraftError, UnopenedFileError

SAVED_ENDINGS = (".py", ".yaml", ".yml")

_MOST_BYTES = 1 << 20
_SERIES_MODULE = re.compile(r"^pipeline = \w+\.DataPipeline\(", re.MULTILINE)
_RECORD_MODULE = re.compile(r"^@records\.pipeline\((?s:.*?)^class (\w+)", re.MULTILINE)
_YAML_STAGE = re.compile(r"^\W*(sources|transformers|(source_)?validators)\W*:", re.MULTILINE)


def form_of(pipeline: object) -> object:
    """One of our packages, for a pipeline of that form; or else the type."""
    kind = type(pipeline)
    homes = (base.__module__.split(".") for base in kind.__mro__ if hasattr(base, "_plan_"))
    return next((home[1] for home in homes if home[0] == "workbench"), kind)


def draft_of(pipeline: object) -> Draft:
    """Raises `DraftError` if forms cannot hold all of it."""
    if form_of(pipeline) == "timeseries":
        from workbench.authoring.timeseries import TimeSeriesDraft

        return TimeSeriesDraft.of(pipeline)  # type: ignore[arg-type]
    if form_of(pipeline) == "records":
        from workbench.authoring.records import resume_records

        return resume_records(pipeline)
    raise DraftError(
        "Forms edit a DataPipeline or a record pipeline, not a "
        f"{type(pipeline).__name__}. For an asset, pass the pipeline that it wraps."
    )


def holds_pipeline(file: Path) -> bool:
    """Whether a module or a YAML file looks like a saved pipeline, at a glance."""
    signs = (_SERIES_MODULE, _RECORD_MODULE) if file.suffix.lower() == ".py" else (_YAML_STAGE,)
    with suppress(OSError, SyntaxError, ValueError):
        text = _text_of(file)
        return any(sign.search(text) for sign in signs)
    return False


def reopened(file: Path, trust: bool, variables: Mapping[str, str]) -> Draft:
    """Without `trust`, none of the file's own code runs, now or in the draft's preview.

    `variables` stand in for those that the environment lacks.
    """
    from workbench.authoring.timeseries.resuming import read_module, read_yaml
    from workbench.timeseries.yaml.reader import UntrustedError
    from workbench.timeseries.yaml.variables import UnsetVariableError

    try:
        if file.suffix.lower() != ".py":
            return read_yaml(file, trust, variables)
        text = _text_of(file)
        if _SERIES_MODULE.search(text):
            return read_module(text, file, trust, variables)
        if found := _RECORD_MODULE.search(text):
            return _record_module(text, found[1], file, trust=trust)
    except UnopenedFileError:
        raise
    except UntrustedError as error:
        raise UnopenedFileError(str(error), untrusted=file) from None
    except UnsetVariableError as error:
        raise UnopenedFileError(
            f"{file.name} reads the environment variable {error.variable}, which is not set. "
            "Set it, or give its value here for the preview.",
            unset=error.variable,
        ) from None
    except (LookupError, OSError, RecursionError, SyntaxError, TypeError, ValueError) as error:
        why = str(error)
        if file.suffix.lower() != ".py" and not holds_pipeline(file):
            why = "It has no `sources`, so it is probably meant for another program."
        why = re.sub(rf"^{re.escape(str(file))}, line", "Line", why)
        raise UnopenedFileError(f"{file.name} cannot be opened as a pipeline. {why}") from None
    raise UnopenedFileError(
        f"{file.name} is not a pipeline that the builder saved. To step through it as a script, "
        f"run `wb.show({str(file)!r})`."
    )


def _text_of(file: Path) -> str:
    if file.stat().st_size > _MOST_BYTES:
        raise ValueError(f"It is larger than the limit of {_MOST_BYTES >> 20} MiB.")
    return decode_source(file.read_bytes())


def _record_module(text: str, name: str, file: Path, *, trust: bool) -> Draft:
    from workbench.authoring.records.environment import variables
    from workbench.authoring.records.resuming import read_records

    draft = read_records(text, name, file.resolve())
    risk = ""
    if sent := ", ".join(variables(draft.source)):
        risk = f"would send {sent} from your environment to a host that it chooses"
    if any(getattr(check, "holds_user_code", False) for check in draft.enabled("checks")):
        risk = "has a check that is Python code, which opening it would run"
    if risk and not trust:
        message = f"{file.name} {risk}. If you trust its author, open it with `trust=True`."
        raise UnopenedFileError(message, untrusted=file)
    return draft
