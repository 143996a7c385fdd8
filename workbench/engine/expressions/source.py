"""From an expression's text to Python's syntax tree."""

import ast
import re

from workbench.engine.expressions.errors import ExpressionError

MAX_LENGTH = 10_000
MAX_DEPTH = 200
"""Operations applied one to the result of another. A sum of n columns is n deep."""

BACKTICKS = "A column name with spaces or signs goes in backticks, as in `price_d-1`."
TOO_DEEP = (
    f"The expression nests more than {MAX_DEPTH} operations. "
    "Split it into several, or group a long sum in brackets."
)

_TOKEN = re.compile(
    r"""
      (?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | `(?P<quoted>(?:``|[^`])*)`
    | (?P<word>[^\W\d]\w*)
    | (?P<blank>\#[^\n]*|\\?\s+)
    | [&|@`]
    """,
    re.VERBOSE | re.DOTALL,
)
# As in `DataFrame.eval`, these bind like the words: `a > 1 & b > 2` needs no brackets.
_AS_WORDS = {"&": " and ", "|": " or "}
# Every name of the user's that is not ASCII gets a stand-in, so none can be taken for one.
_MARK = "ñ"


class Source:
    """The text as Python can parse it, with a stand-in for each name that Python would mangle."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ExpressionError(
                f"The expression has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
                "Split it into several."
            )
        self._names: dict[str, str] = {}
        self._python = _TOKEN.sub(self._rewrite, text).strip()

    def parse(self) -> ast.expr:
        if not self._python:
            raise ExpressionError("The expression is empty. Write one such as `price > 0`.")
        try:
            return ast.parse(self._python, mode="eval").body
        except (RecursionError, MemoryError):
            raise ExpressionError(TOO_DEEP) from None
        except SyntaxError as error:
            reason = error.msg
        except ValueError as error:
            reason = str(error)
        if "too many nested" in reason:
            raise ExpressionError(TOO_DEEP)
        assigns = re.match(r"[^(\"']*?(?<![<>=!])=(?!=)", self._python)
        remedy = "To compare, write `==`; an expression cannot assign." if assigns else BACKTICKS
        raise ExpressionError(f"The expression cannot be read: {reason.rstrip('.')}. {remedy}")

    def name(self, identifier: str) -> str:
        """The name that the user wrote."""
        return self._names.get(identifier, identifier)

    def quote(self, node: ast.expr) -> str:
        """The start of this part of the expression, for a message."""
        part = self._python.encode()[node.col_offset : node.end_col_offset].decode(errors="ignore")
        part = re.sub(rf"{_MARK}\d+", lambda found: f"`{self.name(found[0])}`", part)
        part = " ".join(part.split())
        return repr(part if len(part) <= 60 else f"{part[:59]}…")

    def _rewrite(self, token: re.Match[str]) -> str:
        if token["quoted"] is not None:
            return self._stand_in(token["quoted"].replace("``", "`"))
        # Python folds look-alike letters in a name, such as the micro sign and mu.
        if token["word"] and not token[0].isascii():
            return self._stand_in(token[0])
        if token["blank"]:
            return " "
        if token[0] == "@":
            raise ExpressionError(
                "An expression cannot read a variable with `@`. Write the value itself."
            )
        if token[0] == "`":
            raise ExpressionError("A backtick is never closed. Put one on each side of the name.")
        return _AS_WORDS.get(token[0], token[0])

    def _stand_in(self, name: str) -> str:
        identifier = f"{_MARK}{len(self._names)}"
        self._names[identifier] = name
        return f" {identifier} "
