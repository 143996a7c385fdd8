"""Rows of a JSON object, each with the name that it stands under."""

from collections.abc import Iterator, Sequence
from typing import Any

from workbench.io.json_text import JsonText
from workbench.io.streams import refuse_web_page
from workbench.io.text import TableError


def named_rows(
    chunks: Iterator[str], items: str | Sequence[str] | None, name_as: str
) -> Iterator[dict[str, Any]]:
    """A value that is not an object becomes the row's `value`."""
    text = JsonText(chunks)
    text.peek()
    refuse_web_page(text.ahead(20), "JSON")
    path = items.split(".") if isinstance(items, str) and items else list(items or ())
    for name, value in _members_at(text, path):
        row = value if isinstance(value, dict) else {"value": value}
        if name_as in row:
            raise TableError(f"the row {name!r} has its own {name_as!r}. Change `NAME_AS`.")
        yield {name_as: name, **row}
    if text.peek():
        raise text.fault("More text follows the end of the rows")


def _members_at(text: JsonText, path: Sequence[str]) -> Iterator[tuple[str, Any]]:
    if text.peek() not in (("{", "[") if path else ("{",)):
        raise TableError("its rows are not the values of an object. Correct `ITEMS` or `NAME_AS`.")
    found = not path
    for name in text.members():
        if not path:
            yield name, text.value()
        elif name == path[0]:
            found = True
            yield from _members_at(text, path[1:])
        else:
            text.value()
    if not found:
        raise TableError(f"it has no {path[0]!r}. Correct `ITEMS`.")
