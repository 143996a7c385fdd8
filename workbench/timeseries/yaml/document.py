"""YAML or plain values as a tree of bounded size, in which each value knows its line."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import yaml

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000
"""A pipeline of a hundred steps takes about 20 kB and 2,000 values, and nests 7 deep."""

_TOO_DEEP = f"this nests deeper than the limit of {MAX_DEPTH} levels."
_PARSER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STANDARD = "tag:yaml.org,2002:"
_TAGS = {_STANDARD + name for name in ("str", "int", "float", "bool", "null", "map", "seq")}


@dataclass(frozen=True, repr=False)
class Node:
    value: Any
    """A scalar, a list of nodes, or a dict of them."""
    place: str
    bare: bool = False
    """Text without quotes, whose type the parameter decides."""

    def error(self, message: str) -> ValueError:
        return ValueError(f"{self.place}: {message}")


def from_values(value: Any) -> Node:
    remaining = iter(range(MAX_VALUES))

    def wrap(item: Any, at: str, depth: int) -> Node:
        _check(at, depth, 1 + next(remaining, MAX_VALUES))
        if isinstance(item, Mapping):
            return Node({k: wrap(v, f"{at}[{shown(k)}]", depth + 1) for k, v in item.items()}, at)
        if isinstance(item, list | tuple):
            return Node([wrap(v, f"{at}[{n}]", depth + 1) for n, v in enumerate(item)], at)
        return Node(item, at)

    return wrap(value, "config", 0)


def from_yaml(data: bytes, file: str) -> Node:
    if len(data) > MAX_BYTES:
        raise ValueError(f"{file} is larger than a pipeline's limit of {MAX_BYTES >> 20} MiB.")
    try:
        return _Reader(data, file).document()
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


def _check(place: str, depth: int, count: int, length: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"{place}: {_TOO_DEEP}")
    if count > MAX_VALUES or length > MAX_BYTES:
        raise ValueError(
            f"{place}: a pipeline is limited to {MAX_VALUES:,} values and {MAX_BYTES >> 20} MiB "
            "of text, counting each use of an alias."
        )


class _Reader(yaml.composer.Composer):
    """PyYAML's composer in Python, which can be stopped at a limit, over its quickest parser."""

    def __init__(self, data: bytes, file: str) -> None:
        super().__init__()
        parser = _PARSER(data)
        self.check_event, self.get_event = parser.check_event, parser.get_event
        self.peek_event, self.file = parser.peek_event, file
        self.depth = self.composed = self.count = self.length = 0

    def document(self) -> Node:
        nodes = (self.get_node() for _ in iter(self.check_node, False))
        # A closing `---` begins an empty document.
        found = [self._expanded(node, 0) for node in nodes if node and node.value != ""]
        if not found:
            raise ValueError(f"{self.file} is empty. A pipeline begins with a key like `sources:`.")
        if len(found) > 1:
            raise found[1].error("a second document begins. Keep one pipeline in each file.")
        return found[0]

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        self.composed += 1
        _check(self._place(event), self.depth, self.composed)
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML lets an anchor be used again.
        elif not getattr(self.anchors.get(str(event.anchor)), "end_mark", None):
            problem = "the alias has no finished anchor above it. Quote text with a *."
            raise ValueError(f"{self._place(event)}: {problem}")
        return super().compose_node(parent, index)

    def descend_resolver(self, *_: Any) -> None:
        self.depth += 1

    def ascend_resolver(self) -> None:
        self.depth -= 1

    def resolve(self, *_: Any) -> None:
        """An untagged value stays so, since its parameter decides its type."""

    def _place(self, found: Any) -> str:
        return f"{self.file}, line {found.start_mark.line + 1}"

    def _expanded(self, node: yaml.Node, depth: int) -> Node:
        here = Node(node.value, self._place(node))
        if node.tag and node.tag not in _TAGS:
            raise here.error("tags such as !!python are not read. Quote text that begins with !.")
        self.count += 1
        self.length += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        _check(here.place, depth, self.count, self.length)
        if isinstance(node, yaml.ScalarNode):
            return replace(here, bare=node.tag != f"{_STANDARD}str" if node.tag else not node.style)
        is_mapping = isinstance(node, yaml.MappingNode)
        inside = chain.from_iterable(node.value) if is_mapping else node.value
        items = [self._expanded(item, depth + 1) for item in inside]
        return replace(here, value=_mapping(items) if is_mapping else items)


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
