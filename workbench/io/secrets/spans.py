"""Where a text's own form gives a secret away: in a URL, a connection string or a header."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.io.secrets.names import kind_of, names_secret


class Span(NamedTuple):
    start: int
    end: int
    user: int | None = None
    """In a URL's login, where the user's name starts."""
    encoded: bool = False
    """Whether it is a query's value."""


_MAY_HOLD_ONE = re.compile(r"[@=:']|Bearer|KEY-")
_ADDRESS = {
    True: re.compile(r"://((?:\w*:)?(?:(?!://)[^\n])*)"),
    False: re.compile(r"://((?:\w*:)?(?:(?!://)[^\s\"<>])*)"),
}
_USER = re.compile(r"[^/?#:\s\[]*:")
_PORT = re.compile(r"\d{1,5}(?:[/?;,\s]|$)")
_HOST = re.compile(r"(?:localhost|[\w-]+[.:][\w.:-]+|\[[\w:.]+\][:\d]*)[/?#\s]")
_QUERY = re.compile(r"[?&;\s][\w.$%-]+=")
_ORACLE = re.compile(r"jdbc:oracle:\w+:([^/@\s]{1,128}/)(\S{1,256})@")

_ASSIGNED = re.compile(
    r"(?<![\w.$%\[\]-])(?P<name>[\w.$%\[\]-]{1,120}+)(?P<sign> *= *(?!=)|[\"']: *(?=[\"']))"
)
_QUOTED = re.compile(
    r"'((?:\\.|''|[^'\\\n])*+)'|\"((?:\\.|\"\"|[^\"\\\n])*+)\""
    r"|&#x27;([^<\n]{0,256}?)&#x27;|&quot;([^<\n]{0,256}?)&quot;"  # Views are masked as HTML.
)
_BRACED = re.compile(r"\{((?:\}\}|[^}\n]){0,256}+)\}(?=\s*(?:[;'\"]|$))")
_NEXT_ENTRY = r"; *(?:[A-Za-z][\w.]*|[A-Z][\w ]{1,40}|(?:user|data|initial|connect\w*) \w+)="
_TO_SEMICOLON = re.compile(rf"(?:(?! [\w.]+=|</)[^\n]){{0,256}}?(?={_NEXT_ENTRY}|; *(?:$|['\"]))")
_NO_VALUE = re.compile(
    r"(?:\*\*\*|None|\.\.\.|…)(?!\w)|os\.(?:environ|getenv)|self\.|`(?!\w)|\"\$\{[A-Z_\d]+\}\""
)
_BEARER = re.compile(
    r"\b(?:Bearer|Authorization: ?(?:[A-Z][a-z]+ )?) ?((?=[^\s\d]{0,40}\d)[\w.~+/=-]{6,})"
)
_IN_PATH = re.compile(
    r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot)"
    r"((?:\d+:[\w-]+)|\w+/[\w/-]+)"
)
_IN_SQL = re.compile(r"\b(?:SECRET|PASSWORD|SESSION_TOKEN|IDENTIFIED BY) '((?:''|[^'\n])++)'")
_PEM = re.compile(r"PRIVATE KEY-----((?:[^-]|-(?!----))++)")


def secret_spans(text: str, *, whole: bool) -> list[Span]:
    """In order, and apart. `whole` says that the text is one setting, and not a sentence."""
    if not _MAY_HOLD_ONE.search(text):
        return []
    found: list[Span] = []
    if "@" in text:
        found += _logins(text, whole)
    found += _assignments(text, whole)
    forms = _BEARER, _PEM, _IN_PATH, _IN_SQL
    found += (Span(*match.span(1)) for form in forms for match in form.finditer(text))
    spans: list[Span] = []
    for span in sorted(found, key=lambda span: span.start):
        if spans and span.start < spans[-1].end:
            spans[-1] = spans[-1]._replace(end=max(span.end, spans[-1].end))
        elif span.end > span.start or span.user is not None:
            spans.append(span)
    return spans


def _logins(text: str, whole: bool) -> Iterator[Span]:
    for match in _ORACLE.finditer(text):
        yield Span(*match.span(2), match.start(1))
    for match in _ADDRESS[whole].finditer(text):
        rest, start = match[1], match.start(1)
        scheme = text[max(match.start() - 5, 0) : match.start()].lower()
        is_web = scheme.endswith(("http", "https", "ws", "wss")) or not scheme
        user = _USER.match(rest)
        has_login = user and not _is_host(user[0], rest[user.end() :], is_web)
        if user and has_login and (end := _login_end(rest, user.end(), is_web)) is not None:
            yield Span(start + user.end(), start + end, start)
        elif (alone := re.match(r"[^/?#\s]+(?=@)", rest)) and (is_web or "edis" in scheme):
            # A lone name is a token here. Elsewhere it is a user, or Azure's container.
            yield Span(start, start + alone.end(), start)


def _is_host(name: str, rest: str, is_web: bool) -> bool:
    """Whether `name:` is followed by a port, and not by a password that starts with digits."""
    if not _PORT.match(rest) or "@" in name:
        return False
    return is_web or "." in name or "host" in name or bool(_QUERY.search(rest.partition("@")[0]))


def _login_end(rest: str, start: int, is_web: bool) -> int | None:
    """The `@` before the host. A password may hold `@`, `/`, `?` and `#`, and so may a path."""
    password, *pieces = rest[start:].split("@")
    end = start + len(password)
    for piece in pieces[:-1]:
        if _QUERY.search(piece) or (is_web and _HOST.match(piece)):
            break
        end += 1 + len(piece)
    return end if pieces else None


def _assignments(text: str, whole: bool) -> Iterator[Span]:
    position = 0
    while match := _ASSIGNED.search(text, position):
        position = match.end()
        if kind_of(match["name"]) and (span := _assigned(text, match, whole)):
            yield span
            position = span.end


def _assigned(text: str, match: re.Match[str], whole: bool) -> Span | None:
    name, sign, start = match["name"], match["sign"], match.end()
    kind, before = kind_of(name), text[max(match.start() - 2, 0) : match.start()]
    if sign == "=" and before.endswith(("?", "&", "#")):
        stops = ("&" if kind == "password" else "&#") + ("" if whole else r"\s\"'<>")
        query = re.compile(rf"\*\*\*(?=[),.])|[^{stops}]*").match(text, start)
        return Span(start, query.end() if query else start, encoded=True)
    in_list = before.rstrip().endswith(";")
    is_bare = sign == "=" and not text.startswith(("'", '"', "&#x27;", "&quot;"), start)
    # `where token = 'BTC'` is a question, not a login.
    is_sure = kind == "password" or (kind == "credential" and sign != " = ")
    if not (is_sure or is_bare) or (not in_list and _NO_VALUE.match(text, start)):
        return None
    value = text[start : start + 64].partition(" ")[0]
    is_secret = is_sure or names_secret(name, value)
    if not in_list and (not is_secret or re.fullmatch(r"\d{1,3}", value)):  # `where pass = 1`
        return None
    return _value(text, start, in_list or name.upper() == "PWD", whole)


def _value(text: str, start: int, in_list: bool, whole: bool) -> Span:
    if match := _QUOTED.match(text, start) or (in_list and _BRACED.match(text, start)):
        return Span(*match.span(match.lastindex or 1))
    if match := _TO_SEMICOLON.match(text, start):
        return Span(start, match.end())
    if not whole:
        pattern = r"\S*?(?=[\"'),.\]}]{0,8}(?:\s|$|</)|&#x27;|&quot;)"
    else:
        pattern = r"(?:(?! [\w.]+=).)*" if in_list else rf"(?:\\.|(?!{_NEXT_ENTRY})\S)*"
    match = re.compile(pattern).match(text, start)
    return Span(start, match.end() if match else start)
