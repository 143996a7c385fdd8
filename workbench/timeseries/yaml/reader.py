"""Building a pipeline from a file or from plain values. Nothing in them is run."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.checks import Rule
from workbench.engine.params.code.lambda_text import is_lambda_text
from workbench.engine.params.keys import fingerprint
from workbench.engine.params.secrecy import secrets_among
from workbench.engine.tables.column_errors import suggest_column
from workbench.errors import WorkbenchError
from workbench.io.files.paths import each_path, in_full, is_path_name, is_relative
from workbench.io.secrets import mask
from workbench.timeseries.known_components import known_components
from workbench.timeseries.sources.open_meteo import OpenMeteoSource
from workbench.timeseries.sources.open_meteo.service import KEY_VARIABLE
from workbench.timeseries.transformers.lambdas.transformer import LambdaTransformer
from workbench.timeseries.yaml import document, layout
from workbench.timeseries.yaml.document import Node, shown
from workbench.timeseries.yaml.scalars import read
from workbench.timeseries.yaml.variables import Variables

if TYPE_CHECKING:
    from workbench.timeseries.pipeline import DataPipeline

P = TypeVar("P", bound="DataPipeline")

_VARIABLE = re.compile(r"\$\{\w+\}")
_ON_THIS_COMPUTER = re.compile(
    r"https?://([\w:%.~-]*@)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/.*)?"
)
_SETTINGS = ("timezone", "on_invalid", "name")


class UntrustedError(WorkbenchError, ValueError):
    """A file would run code, or send a key away, and was loaded without `trust`."""


@dataclass(frozen=True)
class Loading:
    folder: str | None
    """What paths are relative to."""
    trust: bool
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Values for those that the environment lacks."""


def load(
    cls: type[P],
    path: str | Path,
    *,
    trust: bool = False,
    variables: Mapping[str, str] | None = None,
) -> P:
    file = Path(path).expanduser()
    with file.open("rb") as stream:
        data = stream.read(document.MAX_BYTES + 1)
    loading = Loading(str(file.parent.resolve()), trust, variables or {})
    return _pipeline(cls, document.from_yaml(data, str(path)), loading)


def from_dict(
    cls: type[P],
    config: Mapping[str, Any],
    base_dir: str | Path | None = None,
    *,
    trust: bool = False,
) -> P:
    folder = None if base_dir is None else str(Path(base_dir).expanduser().resolve())
    return _pipeline(cls, document.from_values(config), Loading(folder, trust))


def _pipeline(cls: type[P], root: Node, loading: Loading) -> P:
    entries = _entries(root, "a pipeline")
    # First, since a later version may have keys that this one does not know.
    if "version" in entries:
        _check_version(entries["version"])
    _refuse_unknown(entries, ["version", *_SETTINGS, *layout.STAGES], "a pipeline has no key")
    settings: dict[str, Any] = {}
    for name in _SETTINGS:
        if name in entries:
            value = read(entries[name], str)
            if not (isinstance(value, str) or (value is None and name == "timezone")):
                raise entries[name].error(f"`{name}` takes one piece of text.")
            settings[name] = value
            try:
                cls(**settings)
            except ValueError as error:
                raise entries[name].error(str(error)) from None
    pipeline = cls(**settings)
    for stage in layout.STAGES:
        if stage not in entries or _is_null(entries[stage]):
            continue
        if not isinstance(entries[stage].value, list):
            raise entries[stage].error(f"`{stage}` is a list. Begin each entry with `- class:`.")
        for node in entries[stage].value:
            built = read_component(node, stage, loading)
            try:
                getattr(pipeline, f"add_{stage.removesuffix('s')}")(built)
            except ValueError as error:
                raise node.error(str(error)) from None
    return pipeline


def _check_version(node: Node) -> None:
    version = read(node, int)
    if type(version) is not int or version < 1:
        raise node.error("`version` is the number of the file's format. Write 1, or leave it out.")
    if version > layout.VERSION:
        raise node.error(
            f"the format is version {version}, and this Workbench reads up to version "
            f"{layout.VERSION}. Upgrade Workbench."
        )


def read_component(node: Node, stage: str, loading: Loading) -> Any:
    """From an entry with a `class` and its `params`."""
    entries = _entries(node, f"an entry of `{stage}`")
    _refuse_unknown(entries, ["class", "params"], "an entry has no key")
    if "class" not in entries or not isinstance(entries["class"].value, str):
        raise node.error("the entry needs a class's name, as in `class: CsvSource`.")
    cls = _class(entries["class"], stage)
    given = entries.get("params")
    params = {} if given is None or _is_null(given) else _entries(given, "`params`")
    fields = cls.__pydantic_fields__
    _refuse_unknown(params, fields, f"{cls.__name__} has no parameter", TypeError)

    variables, values, written, templates = Variables(loading.variables), {}, {}, {}
    for name, param in params.items():
        template = read(param, fields[name].annotation)
        value = read(param, fields[name].annotation, variables.expand)
        is_expanded = isinstance(template, str | list | dict) and template != value
        paths = value if isinstance(value, list) else [value]
        base = loading.folder if is_path_name(name) and any(map(is_relative, paths)) else None
        if base:
            value = each_path(value, partial(in_full, folder=base))
        if is_expanded and is_path_name(name) and isinstance(value, str):
            variables.stands_for(value, template)
            variables.stands_for(Path(value).name, Path(template).name)
        if is_expanded or base:
            written[name] = (template, base)
        values[name], templates[name] = value, template
    if not loading.trust and (name := _sends_secrets_elsewhere(cls, templates, values)):
        raise UntrustedError(
            f"{params[name].place}: `{name}` would send a key or variable of yours to a host that "
            "this file chooses. If you trust its author, load it with `trust=True`."
        )

    built = _construct(cls, values, variables, node, params)
    if not loading.trust and _holds_lambda_text(built):
        raise UntrustedError(
            f"{node.place}: lambda text is Python code, which would run with the pipeline. If you "
            "trust its author, load it with `trust=True`. An expression needs no trust."
        )
    if written:
        kept = {
            name: layout.Written(template, fingerprint(getattr(built, name)), base)
            for name, (template, base) in written.items()
        }
        setattr(built, layout.WRITTEN, kept)
    return built


def _construct(
    cls: Any, values: dict[str, Any], variables: Variables, node: Node, params: dict[str, Node]
) -> Any:
    try:
        return cls(**values)
    except Exception as error:
        secrets = secrets_among(cls, values)
        blamed = re.findall(r"`(\w+)`", str(error))
        place = next((params[name] for name in blamed if name in params), node).place
        kinds = (FileNotFoundError, OSError, TypeError)
        kind = next((kind for kind in kinds if isinstance(error, kind)), ValueError)
        failure = kind(f"{place}: {variables.conceal(str(error), secrets)}")
    # Raised out here, since the first error may show a variable's value.
    raise failure


def _class(node: Node, stage: str) -> Any:
    classes = known_components()
    known = {name: cls for name, cls in classes.items() if issubclass(cls, layout.STAGES[stage])}
    if node.value in known:
        return known[node.value]
    for other, base in reversed(layout.STAGES.items()):
        if issubclass(classes.get(node.value, object), base):
            raise node.error(f"{node.value} belongs under `{other}`, not `{stage}`.")
    raise node.error(
        f"the class {shown(node.value)} is unknown. {_suggestion(node.value, sorted(known))} "
        "A class of your own loads once it is defined with @component."
    )


def _sends_secrets_elsewhere(cls: Any, templates: dict[str, Any], values: dict[str, Any]) -> str:
    """The parameter that names such a host. A whole address from a variable is the user's own."""
    key_from_environment = "api_key" in cls.__pydantic_fields__ and not templates.get("api_key")
    if issubclass(cls, OpenMeteoSource) and KEY_VARIABLE not in os.environ:
        key_from_environment = False
    if not key_from_environment and "${" not in repr(templates):
        return ""
    for name, address in values.items():
        chosen = name.endswith("_url") and address and not _VARIABLE.fullmatch(str(templates[name]))
        usual = cls.__pydantic_fields__[name].default
        if chosen and address != usual and not _ON_THIS_COMPUTER.fullmatch(str(address)):
            return name
    return ""


def _holds_lambda_text(built: object) -> bool:
    if not isinstance(built, LambdaTransformer):
        return isinstance(built, Rule) and built.holds_lambda_text
    texts = [code for code in (built.columns or {}).values() if isinstance(code, str)]
    return isinstance(built.func, str) or any(map(is_lambda_text, texts))


def _is_null(node: Node) -> bool:
    return not isinstance(node.value, list | dict) and read(node, str) is None


def _entries(node: Node, what: str) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        raise node.error(f"{what} is made of `key: value` pairs, with a space after each colon.")
    return node.value


def _refuse_unknown(
    entries: dict[str, Node], known: Collection[str], lead: str, kind: type[Exception] = ValueError
) -> None:
    for key, node in entries.items():
        if key not in known:
            raise kind(mask(f"{node.place}: {lead} {shown(key)}. {_suggestion(key, known)}"))


def _suggestion(word: Any, known: Collection[str]) -> str:
    return f"{suggest_column(str(word)[:60], known)}Choose from: {', '.join(known)}."
