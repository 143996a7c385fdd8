"""Opening a class that the builder wrote.

The code is read loosely into a draft, and accepted only if that draft writes the same code. So
nothing that a person has added can be lost.
"""

import ast
import io
import json
import tokenize
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from workbench import checks
from workbench.authoring.asset import RecordAsset
from workbench.authoring.draft import DraftError
from workbench.authoring.records.draft import CHECKS, RecordDraft
from workbench.authoring.records.items import (
    RecordField,
    RecordSettings,
    RecordSource,
    field_at,
    typed_items,
)
from workbench.authoring.records.writing import ANNOTATIONS, BASES, CONSTRAINTS, SOURCE_CLASS
from workbench.engine.params.code.syntax import imports_in
from workbench.export.code.records import defining_text
from workbench.export.code.script import Script
from workbench.io.files.paths import seen_from
from workbench.records import resolve

_Assigned = dict[str, Any]
_TYPES = {name: kind for kind, (_, name) in ANNOTATIONS.items() if kind != "json"}
_LOOK_UPS = {"raw.get": 0, "parse.nested": 1}
"""Each with the argument at which its path starts."""
_UNREADABLE = (AttributeError, LookupError, TypeError, ValueError, SyntaxError)


def resume_records(pipeline: Any) -> RecordDraft:
    """Raises `DraftError` if the forms cannot hold all of its code. Nothing is run or fetched."""
    pipeline = resolve(pipeline)
    name, file = pipeline.SCHEMA.__name__, pipeline.defining_file
    if not (text := defining_text(pipeline.transform)):
        raise _refusal(name, file, "its source code cannot be found")
    draft = read_records(text, name, file)
    if not vars(pipeline).get("_DECORATED") or draft.settings.name != pipeline.DOMAIN_ID:
        raise _refusal(name, file, "it is not the pipeline that its code now defines")
    return draft


def read_records(text: str, name: str, file: Path | None) -> RecordDraft:
    """The draft of the class `name` in a module's or a cell's text."""
    try:
        tree = ast.parse(text)
        draft = _read(tree, name, file)
        script = Script(file.parent if file else None)
        draft.write(script, {}, cell=False)
        written: Any = ast.parse(script.text)
        if draft.enabled("asset"):
            # Its variable was chosen to suit whichever others the notebook had.
            *_, asset, dag = written.body
            asset.targets[0].id = dag.value.args[0].id = _assigned(tree.body)["dag"].args[0].id
    except _UNREADABLE:
        raise _refusal(name, file, "it has hand-written code, which they would drop") from None
    if line := next(_own_lines(text, tree, written, in_cell=file is None), None):
        raise _refusal(name, file, f"they would drop what was written by hand on line {line}")
    return draft


def _refusal(name: str, file: Path | None, reason: str) -> DraftError:
    where = file.name if file else "its cell"
    return DraftError(f"{name} cannot be edited in forms: {reason}. Edit it in {where}.")


def _own_lines(text: str, tree: ast.Module, written: ast.Module, *, in_cell: bool) -> Iterator[int]:
    """The lines that the draft would not write."""
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            yield token.start[0]
    found = {one: node.lineno for node in tree.body for one in imports_in([node])}
    wanted = set(imports_in(written.body))
    # A cell also imports what shows its result.
    extra = found.keys() - wanted - ({("workbench", None, "wb")} if in_cell else set())
    yield from sorted(found[name] for name in extra)
    if wanted - found.keys():
        yield 1
    ours, theirs = (
        [node for node in module.body if not isinstance(node, ast.Import | ast.ImportFrom)]
        for module in (written, tree)
    )
    if in_cell and len(theirs) > len(ours) and isinstance(theirs[-1], ast.Expr):
        theirs.pop()
    yield from _differences(theirs, ours, 1)


def _differences(theirs: list[ast.stmt], ours: list[ast.stmt], line: int) -> Iterator[int]:
    for their, our in zip_longest(theirs, ours):
        line = their.lineno if their else line
        if not (their and our and ast.dump(their) == ast.dump(our)):
            if isinstance(their, ast.ClassDef | ast.FunctionDef) and type(our) is type(their):
                yield from _differences(their.body, our.body, line)
            yield line


def _read(tree: ast.Module, name: str, file: Path | None) -> RecordDraft:
    classes: dict[str, Any] = {n.name: n for n in tree.body if isinstance(n, ast.ClassDef)}
    model, constants = classes[name], _assigned(tree.body)
    decorator = model.decorator_list[0]
    domain, _, version = ast.literal_eval(decorator.args[0]).partition("@")
    given: Any = {k.arg: k.value for k in decorator.keywords if k.arg != "source"}
    later = {"checks": [*map(_check, given.pop("checks").elts)]} if "checks" in given else {}
    options = {option: ast.literal_eval(value) for option, value in given.items()}
    keys = options.pop("key")
    keys = [keys] if isinstance(keys, str) else keys
    values = {k.arg: k.value for k in model.body[-1].body[-1].value.keywords}
    fields = [
        _field(node.target.id, node.annotation, values[node.target.id], keys, constants)
        for node in model.body
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
    ]
    text = partial(_text, constants=constants, file=file)
    if "dag" in constants:
        later["asset"] = [RecordAsset.read(constants[constants["dag"].args[0].id], text)]
    settings = RecordSettings(domain, version=version, **options)
    return RecordDraft.of(settings, _source(classes[SOURCE_CLASS], text), fields, **later)


def _check(call: Any) -> Any:
    kind = {name: getattr(checks, name) for name in CHECKS}[call.func.id]
    named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    return kind(*map(ast.literal_eval, call.args), **named)


def _text(value: Any, constants: Any, file: Path | None) -> Any:
    """A literal, with `${NAME}` for a look-up, and a path beside the file as seen from here."""
    match value:
        case ast.Name(id=constant) | ast.FormattedValue(value=ast.Name(id=constant)):
            return f"${{{ast.literal_eval(constants[constant].slice)}}}"
        case ast.Dict(keys=names, values=members):
            pairs = zip(names, members, strict=True)
            return {_text(n, constants, file): _text(v, constants, file) for n, v in pairs}
        case ast.List(elts=items):
            return [_text(item, constants, file) for item in items]
        case ast.JoinedStr():
            return "".join(_text(part, constants, file) for part in value.values)
        case ast.BinOp(right=relative) | ast.Call(args=[_, relative]) if file:
            return seen_from(Path.cwd(), file.parent / ast.literal_eval(relative))
    return ast.literal_eval(value)


def _assigned(body: list[ast.stmt]) -> _Assigned:
    assigned = {}
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            assigned[ast.unparse(target)] = node.value
    return assigned


def _source(node: ast.ClassDef, text: Callable[[ast.expr], Any]) -> RecordSource:
    given = _assigned(node.body)
    settings: dict[str, Any] = {"location": text(given.pop("URL"))}
    if body := given.pop("BODY", None):
        settings["body"] = json.dumps(text(body))
    formats = {f"records.{base}": kind for kind, base in reversed(BASES.items())}
    settings["format"] = (
        "json lines" if given.pop("LINES", None) else formats[ast.unparse(node.bases[0])]
    )
    settings |= {name.lower(): text(value) for name, value in given.items()}
    settings |= {name: typed_items(settings[name]) for name in settings.keys() & {"items", "next"}}
    return RecordSource(**settings)


def _field(
    name: str, annotation: ast.expr, value: ast.expr, keys: list[str], constants: _Assigned
) -> RecordField:
    settings: dict[str, Any] = {"key": name in keys, **dict(_declared(annotation, constants))}
    while isinstance(value, ast.Call) and (function := ast.unparse(value.func)) not in _LOOK_UPS:
        arguments = value.args
        if function == "parse.each":
            function, arguments = ast.unparse(arguments[0]), arguments[1:]
        more = [ast.literal_eval(argument) for argument in arguments[1:]]
        marks = {k.arg: ast.literal_eval(k.value).replace(" ", "space") for k in value.keywords}
        spelling = {"date_format": next(iter(more), None)}
        readers: dict[str, dict[str, Any]] = {
            "parse.optional": {"missing": more},
            "parse.unpadded": {"unpadded": True},
            "parse.text": {"numbers_as_text": True},
            "parse.json_text": {"type": "json"},
            "parse.number": {f"{kind}_mark": mark for kind, mark in marks.items()},
            "parse.date": spelling,
            "parse.datetime": spelling,
        }
        settings |= readers[function]
        value = arguments[0]
    steps = [value.slice] if isinstance(value, ast.Subscript) else []
    if isinstance(value, ast.Call):
        steps = value.args[_LOOK_UPS[ast.unparse(value.func)] :]
    return field_at(tuple(map(ast.literal_eval, steps)), name, **settings)


def _declared(node: ast.expr, constants: _Assigned) -> Iterator[tuple[str, Any]]:
    match node:
        case ast.Name(id=name) if name in _TYPES:
            yield "type", _TYPES[name]
        case ast.Name(id=alias):
            others = {name: value for name, value in constants.items() if name != alias}
            yield from _declared(constants[alias], others)
        case ast.BinOp(left=inner):
            yield "optional", True
            yield from _declared(inner, constants)
        case ast.Subscript(value=ast.Name(id="list"), slice=inner):
            yield "many", True
            yield from _declared(inner, constants)
        case ast.Subscript(value=ast.Name(id="Literal"), slice=values):
            yield "allowed", ast.literal_eval(values)
        case ast.Subscript(slice=ast.Tuple(elts=[inner, ast.Call(keywords=rules)])):
            options = {keyword: option for option, keyword in CONSTRAINTS.items()}
            yield from ((options[str(k.arg)], ast.literal_eval(k.value)) for k in rules)
            yield from _declared(inner, constants)
