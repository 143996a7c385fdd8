"""A form for any component, made from its declared parameters."""

import inspect
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic.fields import FieldInfo

from workbench.authoring.controls import ABSENT, Control, control_for
from workbench.authoring.draft import DraftError
from workbench.engine.params.component import changed_parameters
from workbench.engine.params.help import written_docstring
from workbench.engine.params.secrecy import Place
from workbench.io.secrets import mask
from workbench.io.text import Choice, TableError

_NAMES_COLUMNS = re.compile(r"(.*_)?columns?|allow|drop|agg|fill|rename|ranges|periods")
_NAMES_A_ZONE = re.compile(r"(?!force_)(.*_)?(timezone|tz)")
_NAMES_A_STEP = re.compile(r"freq|max_gap|limit|window")
_STEPS = ("15min", "30min", "1h", "3h", "6h", "1D", "7D")
_SHOWN_AT_FIRST = 5
_SHEET_HELP = "Its name. Default: the only one that can be meant."
_NEVER_FOLDED = ("sheet", "rename", "series_column")
_WORDS = {
    "agg": "aggregation",
    "api": "API",
    "dir": "folder",
    "dst": "DST",
    "freq": "frequency",
    "func": "function",
    "lat": "latitude",
    "lon": "longitude",
    "timezone": "time zone",
    "tz": "time zone",
    "url": "URL",
}


@dataclass(frozen=True)
class Form:
    kind: type
    values: Mapping[str, Any]
    """The parameters that have been given; the rest are at their defaults."""

    @classmethod
    def of(cls, component: object) -> "Form":
        kind = type(component)
        hidden = (name for name, field in _fields(kind).items() if not field.repr)
        given = [*changed_parameters(component), *hidden] if has_form(kind) else []
        return cls(kind, {name: getattr(component, name) for name in given})

    def describe(self, sheets: Sequence[str] = ()) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "label": field.title or _label(name),
                "help": _SHEET_HELP if name == "sheet" else field.description or "",
                "required": field.is_required(),
                "control": (control := _control(self.kind, name)).describe(),
                "value": control.show(self._value(name)),
                "offersColumns": bool(_NAMES_COLUMNS.fullmatch(name)),
                "offers": list(sheets) if name == "sheet" else _offers(self.kind, name),
            }
            for name, field in _fields(self.kind).items()
        ]

    def rare(self) -> list[str]:
        """The parameters that start folded. A class may name the others in `_usual_parameters`."""
        fields = _fields(self.kind)
        choose = getattr(self.kind, "_usual_parameters", None)
        if choose is None and len(fields) <= _SHOWN_AT_FIRST + 2:
            return []
        usual = choose(self.values) if choose else [*list(fields)[:_SHOWN_AT_FIRST], *_NEVER_FOLDED]
        return [
            name
            for name, field in fields.items()
            if not (name in usual or field.is_required() or _NAMES_A_ZONE.fullmatch(name))
            and self.values.get(name) is None
        ]

    def build(self, typed: Mapping[str, Any]) -> Any:
        """The component, with these controls as the browser has them. Others keep their value."""
        fields, values, problems = _fields(self.kind), dict(self.values), {}
        for name, shown in typed.items():
            try:
                values[name] = _control(self.kind, name).read(shown, self._value(name))
            except ValueError as error:
                problems[name] = str(error)
        values = {name: value for name, value in values.items() if value is not ABSENT}
        for name, field in fields.items():
            if field.is_required() and _is_empty(values.get(name)):
                problems.setdefault(name, "This is needed.")
        if problems:
            raise DraftError("", problems)
        return self._made(values)

    def build_valid(self, typed: Mapping[str, Any]) -> tuple[Any, DraftError | None]:
        """The component with as many of the controls as it accepts, and why it refuses the rest."""
        try:
            return self.build(typed), None
        except DraftError as error:
            refusal = error
        # Some values are valid only together, and a refusal may not say which value it is about.
        unblamed = {name: shown for name, shown in typed.items() if name not in refusal.problems}
        valid: dict[str, Any] = {}
        built = None
        for more in (unblamed, *({name: shown} for name, shown in typed.items())):
            if more.keys() - valid.keys():
                with suppress(DraftError):
                    built = self.build(valid | more)
                    valid |= more
        return built, refusal

    def choose(self, choice: Choice) -> Any:
        """The component with a choice's options, where `None` stands for the default."""
        unset = {name for name, value in choice.options.items() if value is None}
        values = {**self.values, **choice.options}
        return self._made({name: value for name, value in values.items() if name not in unset})

    def _made(self, values: Mapping[str, Any]) -> Any:
        try:
            return self.kind(**values)
        except Exception as error:  # A user's `__post_init__` may raise anything.
            raise placed(error, self.kind) from None

    def _value(self, name: str) -> Any:
        field = _fields(self.kind)[name]
        default = ABSENT if field.is_required() else field.get_default(call_default_factory=True)
        return self.values.get(name, default)


def has_form(kind: type) -> bool:
    # A plain subclass of a component inherits the fields, but may have a constructor of its own.
    return "__pydantic_fields__" in vars(kind)


def summary(kind: type) -> str:
    written = inspect.cleandoc(written_docstring(kind))
    # A dataclass without a docstring is given its signature as one.
    return "" if written.startswith(f"{kind.__name__}(") else written.partition("\n\n")[0]


def placed(error: Exception, kind: type) -> DraftError:
    """The error beside the field that it is about, if it says which."""
    fields = _fields(kind)
    # A record source's class variables are its form's parameters in capitals.
    offered = [
        Choice(choice.label, {name.lower(): value for name, value in choice.options.items()})
        for choice in (error.choices if isinstance(error, TableError | DraftError) else ())
    ]
    choices = [choice for choice in offered if choice.options.keys() <= fields.keys()]
    text = error.cause if choices and isinstance(error, TableError) else str(error)
    problems = dict(
        getattr(error, "problems", None) or {"": text.removeprefix(f"{kind.__name__}: ")}
    )
    general = " ".join(problems.pop(name) for name in list(problems) if name not in fields)
    named = [name for choice in choices for name in choice.options]
    named += [name for name in re.findall(r"`(\w+)[`=]", general) if name in fields]
    if isinstance(error, FileNotFoundError):
        named += [name for name in fields if name.endswith("path")]
    if named and general:
        problems[named[0]], general = general, ""
    return DraftError(mask(general), {name: mask(why) for name, why in problems.items()}, choices)


def _fields(kind: type) -> dict[str, FieldInfo]:
    """In the form's order. What a class shares with its whole family is given only by name."""

    def rank(name: str) -> int:
        if fields[name].is_required():
            return 0
        return 1 if name == "sheet" else 3 if fields[name].kw_only else 2

    fields = vars(kind).get("__pydantic_fields__", {})
    return {name: fields[name] for name in sorted(fields, key=rank)}


def _label(name: str) -> str:
    words = " ".join(_WORDS.get(word, word) for word in name.split("_"))
    return words[:1].upper() + words[1:]


def _control(kind: type, name: str) -> Control:
    # A sheet that is called 1 is not the second one.
    annotation = str | None if name == "sheet" else _fields(kind)[name].annotation
    return control_for(annotation, Place().parameter(kind, name))


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, list) and not value)


def _offers(kind: type, name: str) -> list[str]:
    if kind.__name__ == "EntsoeSource" and name in ("country_code", "neighbours"):
        from workbench.timeseries.sources.entsoe.codes import EIC_CODES

        return sorted(EIC_CODES)
    if _NAMES_A_ZONE.fullmatch(name):
        return _zones()
    return list(_STEPS) if _NAMES_A_STEP.fullmatch(name) else []


@cache
def _zones() -> list[str]:
    from zoneinfo import available_timezones

    areas = ("Europe/", "America/", "Asia/", "Africa/", "Australia/", "Atlantic/", "Pacific/")
    zones = sorted(available_timezones())
    return ["UTC", *(zone for area in areas for zone in zones if zone.startswith(area))]
