"""Which names say that a value is a secret."""

import re
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

Kind = Literal["password", "credential", "word", "key", ""]
"""A `word`, such as `token`, also has everyday meanings, and a `key` is as often a column."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_STAGE = r"(?:_(?:prod|production|dev|test|staging|live|old|new|value|str|b|base|json|pem|v))*"
_ABOUT = (
    r"file|path|dir|url|uri|env|var|variable|name|column|col|field|header|param|type|length|count"
    r"|policy|expiry|rate|id|arn|mode|version"
)
_OF_DATA = (
    r"page|next|continuation|cursor|sync|idempotency|sort|series|partition|primary|foreign|join"
    r"|group|merge|unique|row|record|cache|lookup|index|column|object|asset|source|destination"
    r"|dataset|table|routing|range|natural|surrogate|business|composite|time|date|order|dedupe?"
)
# Matched against a name's words, joined by `_`. The first that fits decides.
_RULES: dict[str, Kind] = {
    rf".*_(?:{_ABOUT})(?<!app_id)(?<!session_id)(?<!key_id)(?<!webhook_url)": "",
    rf".*(?:(?<![a-z])(?:{_OF_DATA})_?key|(?:page|next|continuation|idempotency)_?token)": "",
    r"(?:.*_)?(?:tur|mon|don|hoc|joc|whis|hot)key": "",
    r"(?:.*_)?(?:band|low|high|first|second|single|multi|one|two|by)_pass": "",
    r".*(?:pass_?(?:word|phrase|code)s?|passwd)(?:_.*)?": "password",
    rf"(?:.*_)?(?:db|user|smtp|ftp|sql|pg|mysql|admin|root|key|store)?(?:pass|pwd?){_STAGE}": (
        "password"
    ),
    r".*(?:secrets?|(?:api|access|private|subscription)_?keys?)(?:_.*)?": "credential",
    rf".*(?:.token|credentials?|authorization|webhook(?:_url)?){_STAGE}": "credential",
    rf"token{_STAGE}|.*signature|(?:.*_)?(?:auth|jwt|cookies?|creds|bearer)": "word",
    r"sig|app_?id|j?session_?id": "word",
    rf".*key{_STAGE}": "key",
}
_MAY_BE = re.compile(
    r"pass|pw|secret|key|token|cred|auth|hook|sig|jwt|cookie|bearer|(?:app|session).{0,9}id", re.I
)
_ONLY_SECRET = re.compile(
    r"(?:secret|key|credential|authorization|hook|url)s?$|api|access|auth|refresh", re.I
)
_LONGEST_WORD = 32
_TICKER = re.compile(r"[A-Z]{2,5}")
_GENERATED = re.compile(
    r"(?<![A-Za-z0-9])(?:(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{12}|[A-Za-z]{24})"
)
_COLUMN = re.compile(
    r"(?!.*(?:secret|pass|token|key))"
    r"(?:[a-z_ ]{1,24}(?:_\d{1,4})?|(?:[A-Z][a-z]+|ID){1,3}|.{,5}"
    r"|\S+\.(?:csv|parquet|json|gz|xlsx))"
)


@lru_cache(4096)
def kind_of(name: str) -> Kind:
    if not _MAY_BE.search(name):
        return ""
    words = "_".join(_WORD.findall(unquote(name[-120:]))).lower()
    return next((kind for rule, kind in _RULES.items() if re.fullmatch(rule, words)), "")


def names_secret(name: str, value: object) -> bool:
    """Whether a setting of this name and value is a secret. `key="cik"` is not."""
    kind = kind_of(name)
    if isinstance(value, int | float):
        return kind == "password" and type(value) is int and value > 999
    if kind == "word" and isinstance(value, str):
        return not _TICKER.fullmatch(value)
    if kind != "key":
        return bool(kind)
    if not isinstance(value, str):
        return isinstance(value, bytes)
    if name.strip("_").lower() == "key":
        return bool(_GENERATED.search(value)) and "." not in value[-9:]
    return not _COLUMN.fullmatch(value)


def may_be_ordinary(name: str, value: str) -> bool:
    """Whether the name has an everyday meaning too, and the value does not look generated."""
    kind = kind_of(name)
    is_sure = kind == "password" or (kind == "credential" and _ONLY_SECRET.search(name))
    return not is_sure and len(value) <= _LONGEST_WORD and not _GENERATED.search(value)
