"""The source class and the `@pipeline` class, as code."""

import builtins
from collections.abc import Sequence
from functools import partial
from typing import Any

from workbench.authoring.records.environment import REFERENCE, variables
from workbench.authoring.records.items import (
    NUMERIC,
    TEMPORAL,
    RecordField,
    RecordSettings,
    RecordSource,
    items_setting,
)
from workbench.authoring.records.names import unused
from workbench.export.code.layout import Brackets, fits
from workbench.export.code.parameters import lookup
from workbench.export.code.script import Call, Raw, Script, quote
from workbench.io.files.paths import seen_from
from workbench.io.secrets import is_secret_name, mask_url
from workbench.io.streams import local_path
from workbench.records.sources.dates import with_texts

SOURCE_CLASS = "Source"
BASES = {
    "json": "BulkJsonSource",
    "json lines": "BulkJsonSource",
    "csv": "BulkCsvSource",
    "workbook": "BulkExcelSource",
    "parquet": "BulkParquetSource",
}
ANNOTATIONS = {
    "text": ("builtins", "str"),
    "integer": ("builtins", "int"),
    "number": ("builtins", "float"),
    "decimal": ("decimal", "Decimal"),
    "boolean": ("builtins", "bool"),
    "date": ("datetime", "date"),
    "datetime": ("datetime", "datetime"),
    "local datetime": ("pydantic", "NaiveDatetime"),
    "json": ("builtins", "str"),
}
CONSTRAINTS = {
    "minimum": "ge",
    "maximum": "le",
    "min_length": "min_length",
    "max_length": "max_length",
    "pattern": "pattern",
}
_TAKEN = frozenset(
    {SOURCE_CLASS, "Annotated", "ClassVar", "Decimal", "Field", "Literal", "NaiveDatetime", "Path"}
    | {"URL", "HEADERS", "BODY", "USER_AGENT", "HERE", *vars(builtins)}
)
_BODY = " " * 4


def write_source(script: Script, source: RecordSource) -> None:
    constants = _write_look_ups(script, source)

    def filled(text: str) -> Raw | str:
        if whole := REFERENCE.fullmatch(text):
            return Raw(constants[whole[1]])
        if len(parts := REFERENCE.split(text)) == 1:
            return text
        parts[::2] = [part.replace("{", "{{").replace("}", "}}") for part in parts[::2]]
        parts[1::2] = [f"{{{constants[name]}}}" for name in parts[1::2]]
        return Raw("f" + quote("".join(parts)))

    is_file = local_path(source.location) is not None
    body = [_path_line(script, source.location)] if is_file else []
    settings: dict[str, Any] = {} if is_file else {"URL": filled(source.location)}
    if source.user_agent and not is_file:
        settings["USER_AGENT"] = filled(source.user_agent)
    if source.headers and not is_file:
        declared = f"HEADERS: {script.need('typing', 'ClassVar')}[dict[str, str]]"
        settings[declared] = {name: filled(value) for name, value in source.headers.items()}
    if source.body and not is_file:
        declared = f"BODY: {script.need('typing', 'ClassVar')}"
        settings[declared] = with_texts(source.sent, filled)
    settings |= reading_settings(source)
    body += [script.render(f"{name} = ", value, 4) for name, value in settings.items()]
    base = f"{script.need('workbench', 'records')}.{BASES[source.format]}"
    script.add("\n".join([f"class {SOURCE_CLASS}({base}):", *body]))


def reading_settings(source: RecordSource) -> dict[str, Any]:
    """The class variables that say how to read the bytes, where they are not the defaults."""
    settings: dict[str, Any] = {}
    if source.format != "parquet" and source.encoding != "utf-8":
        settings["ENCODING"] = source.encoding
    if source.has_cells:
        settings["SHEET"] = source.sheet if source.format == "workbook" else None
        settings["KEEP_TOTALS"] = source.keep_totals or None
        settings["DELIMITER"] = source.delimiter
        settings["HEADER_LINE"] = source.header_line
        settings["SHORT_ROWS"] = None if source.short_rows == "error" else source.short_rows
    elif source.format != "parquet":
        settings["LINES"] = source.format == "json lines" or None
        settings["ITEMS"] = items_setting(source.items) if source.items else None
        settings["NAME_AS"] = source.name_as or None
        settings["PAGING"] = source.paging
        settings["NEXT"] = items_setting(source.next) if source.next else None
        settings["PAGE_PARAMETER"] = source.page_parameter or None
        settings["CHECK_TOTAL"] = None if source.check_total else False
    return {name: value for name, value in settings.items() if value is not None}


def write_model(
    script: Script,
    settings: RecordSettings,
    source: RecordSource,
    fields: Sequence[RecordField],
    checks: Sequence[Any] = (),
) -> None:
    """Also binds `pipeline`."""
    name = settings.entity_type.capitalize()
    name += "Record" * (name in _TAKEN)
    taken = {*_TAKEN, name, *variables(source)}
    annotations = [_annotation(script, field, taken) for field in fields]
    keys = tuple(field.name for field in fields if field.key)
    options = {"source_url": settings.source_url, "cadence": settings.cadence, "checks": [*checks]}
    decorator = Call(
        "records.pipeline",
        f"{settings.name}@{settings.version}",
        source=Raw(SOURCE_CLASS),
        entity_type=settings.entity_type,
        key=keys if len(keys) > 1 else keys[0],
        **{option: value for option, value in options.items() if value},
    )
    # Not a `Call`, which passes a name that is not ASCII through `**`.
    values = tuple((f"{own.name}=", script.node(_value(script, own, source))) for own in fields)
    code = [
        script.render("@", decorator),
        f"class {name}:",
        *annotations,
        "",
        f"{_BODY}@classmethod",
        f"{_BODY}def transform(cls, raw):",
        script.render("return ", script.spread(Brackets("cls(", values, ")")), 8),
    ]
    script.add("\n".join(code))
    script.add(f"pipeline = {name}")


def _write_look_ups(script: Script, source: RecordSource) -> dict[str, str]:
    """Gives the constant that holds each variable."""
    constants: dict[str, str] = {}
    code = []
    for name in variables(source):
        stem = name.upper().strip("_")[:40]
        constant = stem if stem[:1].isalpha() else f"VALUE_{stem}"
        constants[name] = unused(constant, {*_TAKEN, *constants.values()}, "_")
        code.append(script.render(f"{constants[name]} = ", lookup(script, ["", name, ""])))
    # Each record stores the URL, and only a secret under a telling name is masked unasked.
    for name in dict.fromkeys(REFERENCE.findall(mask_url(source.location))):
        if name in constants and is_secret_name(name):
            register = script.need("workbench.io.secrets", "register_secret")
            code.append(f"{register}({constants[name]})")
    if code:
        script.add("\n".join(code))
    return constants


def _path_line(script: Script, location: str) -> str:
    path = local_path(location)
    if script.base_dir is None or path is None or path.is_absolute():
        return script.render("URL = ", location, 4)
    relative = seen_from(script.base_dir.resolve(), path.parent.resolve() / path.name)
    folder = f"{script.need('pathlib', 'Path')}(__file__).parent"
    line = f"{_BODY}URL = {folder} / {quote(relative)}"
    return line if fits(line) else script.render("URL = ", Call("Path", Raw(folder), relative), 4)


def _annotation(script: Script, field: RecordField, taken: set[str]) -> str:
    def alias(suffix: str, meaning: Brackets) -> str:
        taken.add(name := unused(field.name.title().replace("_", "") + suffix, taken))
        script.assign(name, meaning)
        return name

    module, kind = ANNOTATIONS[field.type]
    if module != "builtins":
        script.need(module, kind)
    if field.allowed:
        kind = alias("", script.subscript(script.need("typing", "Literal"), *field.allowed))
    rules = {
        keyword: _whole(value)
        for option, keyword in CONSTRAINTS.items()
        if (value := getattr(field, option)) is not None
    }
    lead, or_none = f"{_BODY}{field.name}: ", " | None" * field.optional
    if rules:
        checks = Call(script.need("pydantic", "Field"), **rules)
        inner = Raw(kind if field.many else kind + or_none)
        annotated = script.subscript(script.need("typing", "Annotated"), inner, checks)
        if not field.many:
            return script.render(lead, annotated)
        kind = alias("Item", annotated)
    written = (f"list[{kind}]" if field.many else kind) + or_none
    return lead + (written if fits(lead + written) else f"(\n{_BODY * 2}{written}\n{_BODY})")


def _value(script: Script, field: RecordField, source: RecordSource) -> Any:
    def read(function: str, /, *values: Any, each: bool = False, **named: Any) -> Call:
        module = script.need("workbench.records", "parse")
        if each:
            return read("each", Raw(f"{module}.{function}"), *values, **named)
        return Call(f"{module}.{function}", *values, **named)

    steps, all_present = field.path, source.has_cells and source.short_rows != "keep"
    value: Any = Raw("raw")
    if len(steps) == 1 and (all_present or not field.optional):
        value = script.subscript("raw", *steps)
    elif len(steps) == 1 and field.column is not None:
        value = Call("raw.get", *steps)
    elif steps:
        value = read("nested", value, *steps)
    is_text = field.type in ("text", "json") or field.many
    if field.missing or (field.optional and (source.has_cells or not is_text)):
        value = read("optional", value, *field.missing)
    convert = partial(read, each=field.many)
    if field.type in TEMPORAL:
        spelling = [field.date_format] if field.date_format else []
        return convert(field.type.removeprefix("local "), value, *spelling)
    if field.type in NUMERIC:
        value = convert("unpadded", value) if field.unpadded else value
        marks: dict[str, Any] = {"decimal": field.decimal_mark} if field.decimal_mark != "." else {}
        if field.thousands_mark:
            marks["thousands"] = field.thousands_mark.replace("space", " ")
        return convert("number", value, **marks) if marks else value
    if field.type == "text" and field.numbers_as_text:
        return convert("text", value)
    return convert("json_text", value) if field.type == "json" else value


def _whole(rule: str | float) -> str | float:
    return (
        int(rule) if isinstance(rule, float) and rule.is_integer() and abs(rule) <= 2**53 else rule
    )
