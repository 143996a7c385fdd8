"""The source class and the `@pipeline` class, as code."""

import builtins
from collections.abc import Sequence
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
from workbench.export.code.layout import Brackets, Node, fits, lines, statement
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

    def filled(text: str) -> Raw:
        if whole := REFERENCE.fullmatch(text):
            return Raw(constants[whole[1]])
        if len(parts := REFERENCE.split(text)) == 1:
            return Raw(quote(text))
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
    values = tuple((f"{field.name}=", _value(script, field, source)) for field in fields)
    code = [
        script.render("@", decorator),
        f"class {name}:",
        *annotations,
        "",
        f"{_BODY}@classmethod",
        f"{_BODY}def transform(cls, raw):",
        *lines(f"{_BODY * 2}return ", Brackets("cls(", values, ")", spread=len(values) > 1)),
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
    relative = quote(seen_from(script.base_dir.resolve(), path.parent.resolve() / path.name))
    folder = f"{script.need('pathlib', 'Path')}(__file__).parent"
    if fits(line := f"{_BODY}URL = {folder} / {relative}"):
        return line
    return statement(f"{_BODY}URL = ", _call("Path", folder, relative))


def _annotation(script: Script, field: RecordField, taken: set[str]) -> str:
    module, kind = ANNOTATIONS[field.type]
    if module != "builtins":
        script.need(module, kind)
    if field.allowed:
        taken.add(kind := unused(field.name.title().replace("_", ""), taken))
        values = tuple(("", quote(value)) for value in field.allowed)
        literal = Brackets(f"{script.need('typing', 'Literal')}[", values, "]", len(values) > 1)
        script.add(statement(f"{kind} = ", literal))
    rules = {
        keyword: _literal(value)
        for option, keyword in CONSTRAINTS.items()
        if (value := getattr(field, option)) is not None
    }
    or_none = " | None" * field.optional
    if not rules:
        written = f"list[{kind}]" if field.many else kind
        return _annotated_line(field.name, written + or_none)
    checks = _call(script.need("pydantic", "Field"), **rules)
    annotated = script.need("typing", "Annotated")
    if field.many:
        taken.add(item := unused(f"{field.name.title().replace('_', '')}Item", taken))
        script.add(statement(f"{item} = ", _subscript(annotated, kind, checks)))
        return _annotated_line(field.name, f"list[{item}]{or_none}")
    return statement(f"{_BODY}{field.name}: ", _subscript(annotated, kind + or_none, checks))


def _annotated_line(name: str, annotation: str) -> str:
    line = f"{_BODY}{name}: {annotation}"
    return line if fits(line) else f"{_BODY}{name}: (\n{_BODY * 2}{annotation}\n{_BODY})"


def _value(script: Script, field: RecordField, source: RecordSource) -> Node:
    def read(function: str, value: Node, /, *more: Node, **named: str) -> Node:
        module = script.need("workbench.records", "parse")
        return _call(f"{module}.{function}", value, *more, **named)

    steps = [_literal(step) for step in field.path]
    all_present = source.has_cells and source.short_rows != "keep"
    value: Node
    if not steps:
        value = "raw"
    elif len(steps) == 1 and (all_present or not field.optional):
        value = _subscript("raw", steps[0])
    elif len(steps) == 1 and field.column is not None:
        value = _call("raw.get", steps[0])
    else:
        value = read("nested", "raw", *steps)
    is_text = field.type in ("text", "json") or field.many
    if field.missing or (field.optional and (source.has_cells or not is_text)):
        value = read("optional", value, *map(quote, field.missing))

    if field.unpadded and field.type in NUMERIC:
        value = read("each", "parse.unpadded", value) if field.many else read("unpadded", value)

    reader, more, named = _reader(field)
    if reader and field.many:
        return read("each", f"parse.{reader}", value, *more, **named)
    return read(reader, value, *more, **named) if reader else value


def _reader(field: RecordField) -> tuple[str | None, list[str], dict[str, str]]:
    """The function of `parse` that the value needs, and its further arguments."""
    if field.type in TEMPORAL:
        spelling = [quote(field.date_format)] if field.date_format else []
        return field.type.removeprefix("local "), spelling, {}
    if field.type in NUMERIC:
        marks: dict[str, str] = {"decimal": field.decimal_mark} if field.decimal_mark != "." else {}
        if field.thousands_mark:
            marks["thousands"] = field.thousands_mark.replace("space", " ")
        return "number" if marks else None, [], {name: quote(mark) for name, mark in marks.items()}
    if field.type == "text" and field.numbers_as_text:
        return "text", [], {}
    return "json_text" if field.type == "json" else None, [], {}


def _literal(value: str | float) -> str:
    if isinstance(value, str):
        return quote(value)
    whole = value == int(value) and abs(value) <= 2**53
    return str(int(value)) if whole else repr(value).replace("e+", "e")


def _call(function: str, /, *values: Node, **named: Node) -> Brackets:
    entries = [("", value) for value in values] + [(f"{n}=", value) for n, value in named.items()]
    return Brackets(f"{function}(", tuple(entries), ")")


def _subscript(name: str, *values: Node) -> Brackets:
    return Brackets(f"{name}[", tuple(("", value) for value in values), "]", len(values) > 1)
