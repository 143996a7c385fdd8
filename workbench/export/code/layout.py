"""Expressions as text, laid out so that `ruff format` leaves them as they are."""

import re
import unicodedata
from dataclasses import dataclass

LINE_LENGTH = 88
INDENT = "    "
_UNSETTLED_WIDTH = re.compile(
    "[\u17a4\u17d8\u2630-\u2637\u268a-\u268f\u2d7f\u4dc0-\u4dff\U0001171e\U0001d300-\U0001d376]"
)
"""Python and ruff disagree on the columns that these take, so they are written as escapes."""


@dataclass(frozen=True)
class Brackets:
    """A call, a collection or a subscript. Each entry has a lead, such as `name=`."""

    opening: str
    entries: "tuple[tuple[str, Node], ...]"
    closing: str
    commas: bool = True
    spread: bool = False
    """One entry a line, even where all would fit on one."""
    on_one_line: str | None = None
    """For parentheses that are only there to break a line: the text without them."""


Node = str | Brackets


def quote(text: str) -> str:
    """A string literal, in the quotes that need the fewest escapes."""
    mark = "'" if text.count('"') > text.count("'") else '"'
    return mark + escaped(text).replace(mark, f"\\{mark}") + mark


def escaped(text: str) -> str:
    shown = "".join(repr(character)[1:-1] for character in text)
    return _UNSETTLED_WIDTH.sub(lambda found: ascii(found[0])[1:-1], shown)


def flat(node: Node) -> str:
    if isinstance(node, str):
        return node
    if node.on_one_line:
        return node.on_one_line
    inside = ", ".join(lead + flat(entry) for lead, entry in node.entries)
    lone_tuple = node.opening == "(" and len(node.entries) == 1
    return node.opening + inside + "," * lone_tuple + node.closing


def _lines(prefix: str, node: Node, suffix: str = "") -> str:
    """`prefix` starts with the indentation. A trailing comma stops ruff from joining lines."""
    whole = prefix + flat(node) + suffix
    if isinstance(node, str) or not node.entries or (fits(whole) and not _is_spread(node)):
        return whole
    margin = _margin(prefix)
    comma = "," * node.commas
    inside = (_lines(margin + INDENT + lead, entry, comma) for lead, entry in node.entries)
    return "\n".join([prefix + node.opening, *inside, margin + node.closing + suffix])


def statement(prefix: str, node: Node) -> str:
    """As `_lines`, but a lone value goes in parentheses where that makes it fit."""
    margin = _margin(prefix)
    if (
        (isinstance(node, str) or (not node.entries and len(node.opening) > 1))
        and prefix.endswith((" = ", "return "))
        and not fits(prefix + flat(node))
        and fits(inner := margin + INDENT + flat(node))
    ):
        return f"{prefix}(\n{inner}\n{margin})"
    return _lines(prefix, node)


def fits(line: str) -> bool:
    return (len(line) if line.isascii() else sum(map(_width, line))) <= LINE_LENGTH


def _width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def _margin(prefix: str) -> str:
    return " " * (len(prefix) - len(prefix.lstrip(" ")))


def _is_spread(node: Node) -> bool:
    if isinstance(node, str) or not node.entries:
        return False
    return node.spread or any(_is_spread(entry) for _, entry in node.entries)
