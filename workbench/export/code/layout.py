"""Expressions as text, laid out so that `ruff format` leaves them as they are."""

from dataclasses import dataclass

LINE_LENGTH = 88
INDENT = "    "


@dataclass(frozen=True)
class Brackets:
    """A call, a collection or a subscript. Each entry has a lead, such as `name=`."""

    opening: str
    entries: "tuple[tuple[str, Node], ...]"
    closing: str
    commas: bool = True
    spread: bool = False
    """One entry a line, even where all would fit on one."""


Node = str | Brackets


def quote(text: str) -> str:
    """A string literal, in the quotes that need the fewest escapes."""
    mark = "'" if text.count('"') > text.count("'") else '"'
    return mark + escaped(text).replace(mark, f"\\{mark}") + mark


def escaped(text: str) -> str:
    return "".join(repr(character)[1:-1] for character in text)


def flat(node: Node) -> str:
    if isinstance(node, str):
        return node
    inside = ", ".join(lead + flat(entry) for lead, entry in node.entries)
    lone_tuple = node.opening == "(" and len(node.entries) == 1
    return node.opening + inside + "," * lone_tuple + node.closing


def lines(prefix: str, node: Node, suffix: str = "") -> list[str]:
    """`prefix` starts with the indentation. A trailing comma stops ruff from joining lines."""
    whole = prefix + flat(node) + suffix
    if isinstance(node, str) or not node.entries or (fits(whole) and not _is_spread(node)):
        return [whole]
    margin = _margin(prefix)
    comma = "," * node.commas
    inside = (lines(margin + INDENT + lead, entry, comma) for lead, entry in node.entries)
    return [
        prefix + node.opening,
        *(line for entry in inside for line in entry),
        margin + node.closing + suffix,
    ]


def statement(prefix: str, node: Node, suffix: str = "") -> str:
    """As `lines`, but a lone value goes in parentheses where that makes it fit."""
    margin = _margin(prefix)
    if (
        (isinstance(node, str) or (not node.entries and len(node.opening) > 1))
        and prefix.endswith((" = ", "return "))
        and not suffix
        and not fits(prefix + flat(node))
        and fits(inner := margin + INDENT + flat(node))
    ):
        return f"{prefix}(\n{inner}\n{margin})"
    return "\n".join(lines(prefix, node, suffix))


def fits(line: str) -> bool:
    # Wide characters start here. Counting a narrow one twice only spreads a line sooner.
    return len(line) + sum(character >= "\u1100" for character in line) <= LINE_LENGTH


def _margin(prefix: str) -> str:
    return " " * (len(prefix) - len(prefix.lstrip(" ")))


def _is_spread(node: Node) -> bool:
    if isinstance(node, str) or not node.entries:
        return False
    return node.spread or any(_is_spread(entry) for _, entry in node.entries)
