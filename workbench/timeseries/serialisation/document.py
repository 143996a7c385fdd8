"""YAML or plain values as a tree of bounded size, in which each value knows its line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import yaml

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000
"""A pipeline of a hundred steps takes about 20 kB and 2,000 values, and nests 7 deep."""

_TOO_DEEP = f"this nests deeper than the limit of {MAX_DEPTH} levels."
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_TAGS = {_STANDARD + name for name in ("str", "int", "float", "bool", "null", "map", "seq")}


@dataclass(frozen=True, repr=False)
class Node:
    value: Any
    """A scalar, a list of nodes, or a dict of them."""
    place: str
    bare: bool = False
    """Text without quotes, whose type the parameter decides."""
    count: int = 1
    length: int = 0
    depth: int = 0

    def error(self, message: str) -> ValueError:
        return ValueError(f"{self.place}: {message}")


def from_values(value: Any, place: str = "config") -> Node:
    remaining = iter(range(MAX_VALUES))

    def wrap(item: Any, at: str, depth: int) -> Node:
        _check(Node(None, at, count=1 + next(remaining, MAX_VALUES), depth=depth))
        if isinstance(item, Mapping):
            return Node({k: wrap(v, f"{at}[{shown(k)}]", depth + 1) for k, v in item.items()}, at)
        if isinstance(item, list | tuple):
            return Node([wrap(v, f"{at}[{n}]", depth + 1) for n, v in enumerate(item)], at)
        return Node(item, at)

    return wrap(value, place, 0)


def from_yaml(data: bytes, file: str) -> Node:
    if len(data) > MAX_BYTES:
        raise ValueError(f"{file} is larger than a pipeline's limit of {MAX_BYTES >> 20} MiB.")
    try:
        return _Reader(yaml.parse(data, _LOADER), file).document()
    except yaml.MarkedYAMLError as error:
        problem = _syntax_problem(error, data)
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        problem = f"line {line}: this is not plain UTF-8 text. Save the file as UTF-8."
    # Raised out here, since PyYAML's error quotes the line, which may hold a key.
    raise ValueError(f"{file}, {problem}")


def shown(key: Any) -> str:
    """A key for a message. `api_key:abc`, typed without its space, is one key, secret and all."""
    text = str(key)
    name = text.replace("=", ":").replace(" ", ":").partition(":")[0][:60]
    return repr(key if name == text else f"{text[: len(name) + 1]}…")


def _syntax_problem(error: yaml.MarkedYAMLError, data: bytes) -> str:
    marks = [mark.line for mark in (error.context_mark, error.problem_mark) if mark] or [0]
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has a limit of its own.
        return f"line {marks[-1] + 1}: {_TOO_DEEP}"
    lines = data.splitlines()
    text = b"".join(lines[marks[-1] : marks[-1] + 1])
    if b"\t" in text[: len(text) - len(text.lstrip())]:
        return f"line {marks[-1] + 1}: the line is indented with a tab. YAML needs spaces."
    if "\N{NO-BREAK SPACE}".encode() in b"".join(lines[max(marks[0] - 1, 0) : marks[-1] + 1]):
        remedy = "This line or the one above has a no-break space. Type an ordinary one."
    elif text.startswith(b"```"):
        remedy = "Remove the ``` lines, which are Markdown."
    elif b"${" in text:
        remedy = "Inside [] or {}, put quotes around '${NAME}'."
    elif b"\\" in text:
        remedy = "Put text that holds a backslash in single quotes."
    else:
        remedy = "Check the indentation, and put quotes around text that holds `: ` or a bracket."
    begun = f" ({error.context} from line {marks[0] + 1})" if marks[0] != marks[-1] else ""
    return f"line {marks[-1] + 1}: not valid YAML: {error.problem}{begun}. {remedy}"


def _check(node: Node) -> Node:
    if node.depth > MAX_DEPTH:
        raise node.error(_TOO_DEEP)
    if node.count > MAX_VALUES or node.length > MAX_BYTES:
        raise node.error(
            f"a pipeline is limited to {MAX_VALUES:,} values and {MAX_BYTES >> 20} MiB of text, "
            "counting each use of an alias."
        )
    return node


class _Reader:
    def __init__(self, events: Iterator[Any], file: str) -> None:
        self.events, self.file = events, file
        self.anchors: dict[str, Node] = {}
        self.count = self.length = 0

    def document(self) -> Node:
        found = [
            self._node(next(self.events), 0)
            for event in self.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        # A closing `---` begins an empty document.
        found = [node for node in found if node.value != ""]
        if not found:
            raise ValueError(f"{self.file} is empty. A pipeline begins with a key like `sources:`.")
        if len(found) > 1:
            raise found[1].error("a second document begins. Keep one pipeline in each file.")
        return found[0]

    def _node(self, event: Any, depth: int) -> Node:
        here = Node(None, f"{self.file}, line {event.start_mark.line + 1}")
        count, length = self.count, self.length
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise here.error("the alias has no finished anchor above it. Quote text with a *.")
            node = self.anchors[event.anchor]
            self._spend(here, node.count, node.length, depth + node.depth)
            return node
        if event.tag and event.tag not in _TAGS:
            raise here.error("tags such as !!python are not read. Quote text that begins with !.")
        is_scalar = isinstance(event, yaml.ScalarEvent)
        self._spend(here, 1, len(event.value) if is_scalar else 0, depth)
        if is_scalar:
            bare = event.tag != f"{_STANDARD}str" if event.tag else not event.style
            node = Node(event.value, here.place, bare, length=len(event.value))
        else:
            items = []
            while not isinstance(inner := next(self.events), yaml.CollectionEndEvent):
                items.append(self._node(inner, depth + 1))
            value = _mapping(items) if isinstance(event, yaml.MappingStartEvent) else items
            below = max((item.depth + 1 for item in items), default=0)
            node = Node(value, here.place, False, self.count - count, self.length - length, below)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def _spend(self, here: Node, count: int, length: int, depth: int) -> None:
        self.count += count
        self.length += length
        _check(Node(None, here.place, False, self.count, self.length, depth))


def _mapping(items: list[Node]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, node in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.error("a key must be text. Put quotes around text that begins with { or [.")
        if key.value in own:
            first = own[key.value].place.rpartition(", ")[2]
            raise key.error(f"{shown(key.value)} is already given on {first}. Remove one of them.")
        if key.bare and key.value == "<<":
            for other in node.value if isinstance(node.value, list) else [node]:
                if not isinstance(other.value, dict):
                    raise key.error("`<<` takes the alias of a mapping, such as *defaults.")
                merged = other.value | merged
        else:
            own[key.value] = replace(node, place=key.place)
    return merged | own
