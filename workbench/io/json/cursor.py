"""A cursor over JSON that arrives in chunks. Values come out as `json.load` gives them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from workbench.io.text import TableError

MAX_DEPTH = 200
"""Within one row. It is also the limit of pydantic's parser."""
MAX_ROW_CHARS = 64 << 20

_TOKEN_CHARS = len("-Infinity")
"""A fault this near the end of what has arrived may be only a token cut in two."""
_MARK = re.compile(r"[^ \t\n\r]")
_OPENING = re.compile(r'\{\s{0,200}"[^"]{0,200}"|\[')
_BLANKS = r"[ \t\n\r]*"
_BEFORE_LINE = re.compile(_BLANKS + r"(?=\{)")
_BEFORE_MEMBER = re.compile(_BLANKS.join(["", ",", r'"[^"\\\x00-\x1f]*"', ":", r"(?=\{)"]))
_REMEDIES = {
    "]}": "Check the brackets, and remove any comma before this one.",
    "/#": "Remove the comment, which JSON does not allow.",
    "'": "Use double quotes.",
    "`": "Remove the Markdown fence.",
}
_decode = json.JSONDecoder().raw_decode


class JsonText:
    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._text = ""
        self._at = 0
        self._line = self._column = 1
        """Where `_text` starts."""
        self._sliced = False

    def ahead(self, size: int) -> str:
        """The next `size` characters, or all that are left."""
        self._read(size - (len(self._text) - self._at))
        return self._text[self._at : self._at + size]

    def peek(self) -> str:
        """Move to the next character that is not blank, and give it. At the end it is empty."""
        while not (found := _MARK.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read(1):
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                open_string = error.msg.startswith("Unterminated")
                if (open_string or self._is_near_end(error.pos)) and self._read_as_much_again():
                    continue
                self._at = len(self._text) if open_string else error.pos
                raise self.fault(error.msg.removesuffix(" at")) from None
            except RecursionError:
                raise self._too_deep() from None
            except ValueError:
                raise self.fault("A number has too many digits") from None
            if type(value) in (int, float) and self._is_near_end(end) and self._read(1):
                continue
            if end - self._at > 2 * MAX_DEPTH and self._is_too_deep(value, end):
                raise self._too_deep()
            self._at = end
            return value

    def members(self) -> Iterator[str]:
        """The keys of the object, or positions of the array, that is next.

        The caller reads each one's value before asking for another.
        """
        closer = "]" if self._expect("[{") == "[" else "}"
        if self.peek() == closer:
            self._at += 1
            return
        position = 0
        while True:
            yield str(position) if closer == "]" else self._key()
            position += 1
            if self._expect("," + closer) == closer:
                return

    def many_items(self) -> list[Any]:
        """Inside an array: the items that have arrived, or none. At least one more will follow.

        One call to pydantic's parser is three times as quick as `value` on each item. The slice
        ends where the text last looks like an item's start. A wrong guess falls inside an item,
        so the slice does not parse, and `value` takes over until the next chunk.
        """
        if self._sliced or not self.peek():
            return []
        self._sliced = True
        if not (opening := _OPENING.match(self._text, self._at)):
            return []
        end = self._text.rfind(opening[0], self._at)
        try:
            items = from_json(f"[{self._text[self._at : end]} 0]", cache_strings="keys")
        except (ValueError, TypeError):
            return []
        self._at = end
        # The next item is usually cut short, and `json` counts the lines before each fault.
        self._drop_read_text()
        return items[:-1]

    def further_objects(self, *, keyed: bool) -> list[Any]:
        """After a member or a line: the objects next to it that have arrived, in one tight loop.

        Pydantic's parser would drop a member whose key is repeated.
        """
        lead = (_BEFORE_MEMBER if keyed else _BEFORE_LINE).match
        text, objects = self._text, []
        with suppress(ValueError, RecursionError):  # `value` meets it again, and says why.
            while found := lead(text, self._at):
                value, end = _decode(text, found.end())
                if end - self._at > 2 * MAX_DEPTH and self._is_too_deep(value, end):
                    break
                objects.append(value)
                self._at = end
        return objects

    def place(self) -> str:
        line, column = self._position()
        return f"line {line:,}, column {column:,}"

    def fault(self, problem: str) -> TableError:
        if self._at >= len(self._text):
            return TableError(
                f"the JSON is cut short at {self.place()}. Fetch or save it again, whole."
            )
        found = self._text[self._at]
        remedy = next((text for marks, text in _REMEDIES.items() if found in marks), "Correct it.")
        return TableError(
            f"it is not valid JSON at {self.place()}: {problem}, found {found!r}. {remedy}"
        )

    def _key(self) -> str:
        if self.peek() != '"':
            raise self.fault("Expecting a name in double quotes")
        key = self.value()
        self._expect(":")
        return key

    def _expect(self, marks: str) -> str:
        mark = self.peek()
        if not mark or mark not in marks:
            raise self.fault(f"Expecting {' or '.join(map(repr, marks))}")
        self._at += 1
        return mark

    def _position(self) -> tuple[int, int]:
        last_break = self._text.rfind("\n", 0, self._at)
        if last_break < 0:
            return self._line, self._column + self._at
        return self._line + self._text.count("\n", 0, self._at), self._at - last_break

    def _is_near_end(self, position: int) -> bool:
        return len(self._text) - position <= _TOKEN_CHARS

    def _read(self, size: int) -> bool:
        """Add `size` characters or more, as far as there are any."""
        parts = []
        while size > 0 and (chunk := next(self._chunks, None)):
            parts.append(chunk)
            size -= len(chunk)
        if parts:
            self._drop_read_text()
            self._text, self._sliced = "".join([self._text, *parts]), False
        return bool(parts)

    def _drop_read_text(self) -> None:
        self._line, self._column = self._position()
        self._text, self._at = self._text[self._at :], 0

    def _read_as_much_again(self) -> bool:
        # Doubling keeps the cost of parsing a long value afresh in proportion to its length.
        size = len(self._text) - self._at
        if size > MAX_ROW_CHARS:
            raise TableError(
                f"the value at {self.place()} is longer than the limit of {MAX_ROW_CHARS:,} "
                "characters. If it holds the rows, name it in `ITEMS`."
            )
        return self._read(max(1, min(size, MAX_ROW_CHARS - size)))

    def _is_too_deep(self, value: Any, end: int) -> bool:
        if sum(self._text.count(mark, self._at, end) for mark in "[{") <= MAX_DEPTH:
            return False
        level = [value] if isinstance(value, dict | list) else []
        for _ in range(MAX_DEPTH):
            inner = (each.values() if isinstance(each, dict) else each for each in level)
            level = [item for items in inner for item in items if isinstance(item, dict | list)]
        return bool(level)

    def _too_deep(self) -> TableError:
        return TableError(
            f"the value at {self.place()} is nested past the limit of {MAX_DEPTH} levels. "
            "Flatten it."
        )
