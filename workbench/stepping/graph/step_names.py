"""What a step of plain code is called, and which stretch of the source it is."""

import re
from collections.abc import Container
from textwrap import shorten

import pandas as pd

from workbench.engine.plan.captions import Caption, Code
from workbench.io.secrets import mask
from workbench.stepping.graph.nodes import Node, Use
from workbench.stepping.syntax.sites import Site

_LONGEST_TITLE = 72
_LONGEST_NAME = 32
_GATHERING = ("groupby", "resample", "rolling", "expanding", "ewm")


def name_of(node: Node) -> str:
    """A source's variable, a new column's name, or the operation. No line number: lines move."""
    recipe, variable = node.recipe, node.site.binds[0] if node.site and node.site.binds else ""
    if node.name or not (recipe and recipe.calls):
        return node.name or variable or node.variable or "table"
    first, last = recipe.calls[0], recipe.calls[-1]
    key = last.args[0] if last.args else None
    if first.name in _GATHERING:
        return first.name
    if last.name in ("__setitem__", "__setattr__", "__delitem__"):
        key = key[-1] if type(key) is tuple and key else key
        verb = "delete" if last.name == "__delitem__" else "set"
        return f"{verb} {mask(key)[:_LONGEST_NAME]}" if type(key) is str else verb
    if last.name == "__getitem__":
        return "filter" if _is_mask(key[0] if type(key) is tuple and key else key) else "select"
    if last.name.startswith("__"):
        return variable or last.name.strip("_")
    return last.name.rpartition(".")[2]


def caption_of(node: Node, fused: Container[Node]) -> Caption:
    if node.site is None:
        return Caption(title=node.title)
    code = _stretch(node, fused)
    return Caption(title=node.title or title_of(code), code=code, variable=node.site.variable)


def title_of(code: Code) -> str:
    text = re.sub(r"\s*\n\s*(?=[.)\]])|(?<=[(\[])\s*\n\s*", "", code.text).removeprefix(".")
    title = " ".join(text.split())
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"


def short_name(site: Site) -> str:
    return site.name if site.name and not site.subject else shorten(site.label, 60, placeholder="…")


def link_code(first: Site, last: Site, after: Node | None) -> Code:
    """In a chain, from the call's own dot; the step `after` has the text before it."""
    if first.subject and after and after.site is first.subject and after.recipe:
        start = first.file.link_after(first.subject.end)
        line = first.file.lines[start.line - 1].encode()
        if line[start.offset : start.offset + 1] in b".[" and first.start == last.start:
            return last.file.code(start, last.end)
    return last.code


def _stretch(node: Node, fused: Container[Node]) -> Code:
    assert node.site
    first = node
    while first.recipe and first.recipe.subject and first.recipe.subject.node in fused:
        first = first.recipe.subject.node
    if not (first.recipe and first.recipe.site and first.recipe.subject) or node.site.mentions:
        return node.site.code
    return link_code(first.recipe.site, node.site, first.recipe.subject.node)


def _is_mask(key: object) -> bool:
    value = key.node.snapshot.value if isinstance(key, Use) else None
    return pd.api.types.is_bool_dtype(getattr(value, "dtype", object))
