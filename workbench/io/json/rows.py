"""Finding the rows in JSON or JSON Lines, and reading them as they arrive."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic_core import from_json

from workbench.io.json.cursor import JsonText
from workbench.io.streams import refuse_web_page
from workbench.io.text import Choice, TableError

_HEAD_SIZES = (1 << 12, 1 << 16, 1 << 19, 1 << 22)
_WRAPPER_MEMBERS = 20
"""An object of more objects than this is not an envelope around the rows."""
_WRAPPER_DEPTH = 8
_NAMES_LISTED = 10
_MOST_KEPT = 100
"""Of the members beside the rows, and of each one's own. More than this are data."""

Batches = Iterator[list[Any]]


class NotRowsError(TableError):
    """The JSON is an object that wraps the rows, or is itself one row."""

    items: tuple[str, ...] | None = None
    """The path to what seem to be the rows."""


def as_setting(path: tuple[str, ...]) -> str | tuple[str, ...]:
    """A path as `ITEMS` spells it: with dots, unless a key is empty or has one."""
    return ".".join(path) if all(key and "." not in key for key in path) else path


def as_path(setting: str | Sequence[str] | None) -> tuple[str, ...]:
    return tuple(setting.split(".") if isinstance(setting, str) and setting else setting or ())


def json_rows(
    chunks: Iterator[str],
    items: str | Sequence[str] | None = None,
    *,
    lines: bool = False,
    name_as: str | None = None,
    around: dict[str, Any] | None = None,
) -> Batches:
    """The rows, some at a time.

    `items` is the path to the array or object that holds them, and `""` is the top level.
    `lines` says that each top-level value is a row, even if there is only one.
    With `name_as` the rows are an object's values, and each keeps its name under that key.
    `around` is filled with what lies beside the rows, such as a link to the next page.
    """
    text = JsonText(chunks)
    if not text.peek():
        if lines and not name_as:
            return
        raise TableError("it is empty. Check the URL or the file.")
    refuse_web_page(text.ahead(20), "JSON")
    path, around = as_path(items), {} if around is None else around
    if name_as:
        yield from _rows_at(text, path, (), partial(_named_rows, name_as), around)
    elif items is not None:
        while text.peek():
            yield from _rows_at(text, path, (), _rows, around)
    elif not lines and text.peek() == "[":
        yield from _rows(text)
    elif not lines and text.peek() != "{":
        text.value()
        raise TableError("it holds one value, not an array or object of rows. Check the URL.")
    elif lines or _is_lines(text):
        while text.peek():
            yield [text.value(), *text.further_objects(keyed=False)]
    else:
        for key in text.members():
            if text.peek() != "{":
                raise _not_rows({key: text.value()})
            yield [text.value(), *text.further_objects(keyed=True)]
    if text.peek():
        raise text.fault("More text follows the end of the rows")


def _rows(text: JsonText) -> Batches:
    is_array = text.peek() == "["
    for _ in text.members():
        if is_array:
            yield text.many_items()
            yield [text.value()]
        else:
            yield [text.value(), *text.further_objects(keyed=True)]


def _named_rows(name_as: str, text: JsonText) -> Batches:
    """A value that is not an object becomes the row's `value`."""
    if text.peek() != "{":
        raise TableError("its rows are not the values of an object. Correct `ITEMS` or `NAME_AS`.")
    for name in text.members():
        row = value if isinstance(value := text.value(), dict) else {"value": value}
        if name_as in row:
            raise TableError(f"the row {name!r} has its own {name_as!r}. Change `NAME_AS`.")
        yield [{name_as: name, **row}]


def _rows_at(
    text: JsonText,
    path: Sequence[str],
    above: tuple[str, ...],
    read: Callable[[JsonText], Batches],
    around: dict[str, Any],
) -> Batches:
    where = repr(".".join(above)) if above else "the top level"
    if text.peek() not in ("[", "{"):
        kind = "null" if text.value() is None else "a single value"
        raise TableError(f"{where} is {kind}, not an array or an object. Correct `ITEMS`.")
    if not path:
        yield from read(text)
        return
    found, others, likely = False, list[str](), list[tuple[str, ...]]()
    for key in text.members():
        if key == path[0]:
            found = True
            yield from _rows_at(text, path[1:], (*above, key), read, around.setdefault(key, {}))
        else:
            value = text.value()
            is_small = not isinstance(value, list | dict) or len(value) <= _MOST_KEPT
            if is_small and (key in around or len(around) < _MOST_KEPT):
                around[key] = value
            if len(likely) < _NAMES_LISTED:
                likely += [(*above, *inner) for *_, inner in _candidates({key: value}, ())]
            others = [*others, key][:_NAMES_LISTED]
    if not found:
        settings = (as_setting(each) for each in likely[:_NAMES_LISTED])
        raise TableError(
            f"{where} has no {path[0]!r}, but has {others}. Correct `ITEMS`.",
            (Choice(f"The rows are in {s}", {"ITEMS": s}) for s in settings if isinstance(s, str)),
        )


def _is_lines(text: JsonText) -> bool:
    """Whether the object that is next is the first of many. Raises if it wraps the rows."""
    members: dict[str, Any] = {}
    for size in _HEAD_SIZES:
        head = text.ahead(size)
        try:
            members, end = json.JSONDecoder().raw_decode(head)
        except (ValueError, RecursionError):
            if len(head) < size:
                # It is broken, and reading it through says where.
                text.value()
            with suppress(ValueError):
                members = from_json(head, allow_partial=True)
            if len(members) > _WRAPPER_MEMBERS and all(map(_is_object, members.values())):
                return False
        else:
            if head[end:].strip():
                return True
            if len(head) < size:
                break
    if not all(map(_is_object, members.values())) or _is_wrapper(members):
        raise _not_rows(members)
    return False


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _is_wrapper(members: dict[str, dict[str, Any]]) -> bool:
    """Whether a member holds rows of its own, and is unlike the others, as no row would be."""
    if len(members) > _WRAPPER_MEMBERS or all(map(str.isdecimal, members)):
        return False
    for key, member in members.items():
        shared = [other.keys() & member.keys() for name, other in members.items() if name != key]
        if any(2 * len(fields) > len(member) for fields in shared):
            continue
        for *_, path in _candidates(member, (key,)):
            if not any(fields.intersection(path[1:2]) for fields in shared):
                return True
    return False


def _candidates(value: Any, path: tuple[str, ...]) -> Iterator[tuple[int, bool, tuple[str, ...]]]:
    """Each place below that could hold rows, after how many it holds and whether it is an array."""
    if not isinstance(value, dict) or len(path) > _WRAPPER_DEPTH:
        return
    if path and len(value) > 1 and all(map(_is_object, value.values())):
        yield len(value), False, path
    for key, inner in value.items():
        if not isinstance(inner, list):
            yield from _candidates(inner, (*path, key))
        elif len(value) == 1 or not inner or isinstance(inner[0], dict | list):
            yield len(inner), True, (*path, key)


def _promise(candidate: tuple[int, bool, tuple[str, ...]]) -> tuple[int, bool]:
    # An envelope of `meta` and `page` is an object of objects too, but a small one.
    size, is_array, _ = candidate
    return size if is_array or size > _WRAPPER_MEMBERS else 0, is_array


def _not_rows(members: dict[str, Any]) -> NotRowsError:
    names = list(members)[:_NAMES_LISTED]
    if best := max(_candidates(members, ()), key=_promise, default=None):
        setting = as_setting(best[2])
        spelled = json.dumps(setting, ensure_ascii=False) if isinstance(setting, str) else setting
        advice = f"and the rows seem to be inside it. To read those, set `ITEMS = {spelled}`"
    else:
        advice = "whose values are not all objects. If it is one row, set `LINES = True`"
    error = NotRowsError(
        f"it is an object with {names}, {advice} on a BulkJsonSource; to make a row of each "
        'top-level value, set `ITEMS = ""`.'
    )
    error.items = best[2] if best else None
    return error
