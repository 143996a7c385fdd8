"""The manual's parameter tables agree with the code, in names and in defaults.

A table belongs to the component that its heading names, or else to whichever of `OWNERS` takes
most of its names. A default in words is not checked; one that is a Python value is.
"""

import ast
import inspect
import re
from pathlib import Path
from typing import NamedTuple

import pytest

import workbench.assets as il
import workbench.timeseries as ts
from workbench import checks, records
from workbench.assets.graph.decorator_types import AssetSettings
from workbench.engine.params.component import one_or_many
from workbench.io.http import Retry

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {p.relative_to(DOCS).as_posix(): p.read_text("utf-8") for p in sorted(DOCS.rglob("*.md"))}
EXPORTED = {
    name: getattr(package, name) for package in (ts, il, checks) for name in package.__all__
}
COMPONENTS = {n: c for n, c in EXPORTED.items() if hasattr(c, "__is_pydantic_dataclass__")}
OWNERS = [
    *(ts.DataPipeline, il.from_pipeline, il.Normalizer, AssetSettings, Retry),
    *(records.run, records.pipeline, records.EskerSource),
    *(records.BulkJsonSource, records.BulkCsvSource, *COMPONENTS.values()),
]
TABLE = re.compile(r"^\|(.*)\|\n\|-.*\n((?:\|.*\n)+)", re.MULTILINE)
REQUIRED = inspect.Parameter.empty


class Table(NamedTuple):
    page: str
    heading: str
    rows: list[tuple[list[str], str]]
    """Each row's names, and what it says of their defaults."""


def cells(line):
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip("|"))]


def tables():
    for page, text in PAGES.items():
        for found in TABLE.finditer(text):
            header, rows = cells(found[1]), map(cells, found[2].splitlines())
            at = header.index("Default") if header[1:2] == ["Default"] else None
            if at or header[0] in ("Parameter", "Argument") or header == ["Setting", "Meaning"]:
                heading = re.findall(r"^#+ (.*)", text[: found.start()], re.MULTILINE)[-1]
                listed = [(re.findall(r"`(\w+)`", r[0]), r[at] if at else "") for r in rows]
                if any(names for names, _ in listed):
                    yield Table(page, heading, listed)


def defaults_of(owner):
    if owner is AssetSettings:
        return dict.fromkeys(AssetSettings.__annotations__)
    if inspect.isclass(owner) and issubclass(owner, records.EskerSource):
        declared = {name for base in owner.__mro__ for name in inspect.get_annotations(base)}
        return {n: getattr(owner, n, REQUIRED) for n in declared if n.isupper() and n[0] != "_"}
    taken = inspect.signature(owner).parameters.values()
    return {each.name: each.default for each in taken if each.kind is not each.VAR_KEYWORD}


def owner_of(table):
    names = {name for names, _ in table.rows for name in names}
    most = max(OWNERS, key=lambda owner: len(names & defaults_of(owner).keys()))
    return COMPONENTS.get(table.heading, most)


def agrees(said, default):
    if said.lower() == "required" or (said and default is REQUIRED):
        return said.lower() == "required" and default is REQUIRED
    if not re.fullmatch(r"`[^`]*`(, `[^`]*`)*|[\d., ]+|None", said):
        return True
    text = said.replace("`", "")
    try:
        return one_or_many(ast.literal_eval(text)) == one_or_many(default)
    except (SyntaxError, ValueError):
        # Bare text, or what an unset parameter comes down to, such as a variable.
        return not isinstance(default, str | tuple) or text == ", ".join(one_or_many(default))


def unmentioned(owner, text):
    return [
        name for name in defaults_of(owner) if not re.search(rf"(`|\(|, ){name}\b ?[`=,)]", text)
    ]


@pytest.mark.parametrize(
    "table", list(tables()), ids=lambda table: f"{table.page}: {table.heading}"
)
def test_a_table_has_real_parameters_with_their_defaults(table):
    owner = owner_of(table)
    real, wrong = defaults_of(owner), []
    for names, said in table.rows:
        each = said.split(", ") if len(names) == said.count(", ") + 1 else [said] * len(names)
        wrong += [
            (name, one, real.get(name, "no such parameter"))
            for name, one in zip(names, each, strict=True)
            if name not in real or not agrees(one, real[name])
        ]

    assert wrong == []
    assert unmentioned(owner, PAGES[table.page]) == []


@pytest.mark.parametrize("name", [name for name in COMPONENTS if name != "Check"])
def test_the_manual_names_every_parameter_of_a_component(name):
    """On a page that has a heading or a row for it."""
    pages = [text for text in PAGES.values() if re.search(rf"^(#.* |\| `){name}\b", text, re.M)]

    assert min((unmentioned(COMPONENTS[name], text) for text in pages), key=len) == []


def test_a_call_that_heads_a_row_has_real_parameters_with_their_defaults():
    calls = re.findall(r"^\| `(\w+)\(([\w=, .\"]*)\)` \|", "\n".join(PAGES.values()), re.MULTILINE)
    calls = [(name, given) for name, given in calls if name in COMPONENTS or "Destination" in name]

    wrong = [
        (name, argument)
        for name, given in calls
        for argument, _, said in (each.partition("=") for each in given.split(", ") if each)
        if argument not in (real := defaults_of(EXPORTED[name]))
        or (said and not agrees(f"`{said}`", real[argument]))
    ]

    assert calls
    assert wrong == []


@pytest.mark.parametrize(
    ("said", "default"),
    [
        ('`"1h"`', "15min"),
        ("`1`", (2,)),
        ("required", None),
        ("all", REQUIRED),
        ("`a`, `b`", ("a",)),
    ],
)
def test_a_wrong_default_is_caught(said, default):
    assert not agrees(said, default)
