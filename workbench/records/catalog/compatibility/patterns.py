"""Proof that one regular expression accepts all that another does, for the simple ones."""

import math
import re
from typing import NamedTuple

_ITEM = re.compile(r"\\[dws]|\\[^\w\s]|[^\\\[\]]-[^\\\[\]]|[^\\\[\]]")
_PIECE = re.compile(
    rf"(?:\[(?P<set>(?!\^)(?:{_ITEM.pattern})++)\]|(?P<one>\\[dws]|\\[^\w\s]|[^\\\[\](){{}}|.*+?^$]))"
    r"(?:(?P<sign>[?*+])|\{(?P<least>\d+)(?P<comma>,)?(?P<most>\d*)\})?"
)
# Operations on sets and word edges in pydantic's engine, and ranges with an escaped end.
_UNCLEAR = re.compile(r"&&|--|~~|\\[<>]|\[[^\]]*(?:\\.-[^\]]|-\\)|\[[^\]]*\\\][^\]]*-")
_SIGNS = {"?": (0, 1), "*": (0, math.inf), "+": (1, math.inf)}
# Regex engines agree on these classes only within ASCII.
_ASCII = frozenset(map(chr, range(128)))


class _Piece(NamedTuple):
    classes: frozenset[str]
    characters: frozenset[str]
    least: float
    most: float


def is_looser(old: str, new: str) -> bool:
    """True only if that is certain: both are anchored runs of sets, and each set only grew."""
    before, after = _pieces(old), _pieces(new)
    if before is None or after is None or len(before) != len(after):
        return False
    return all(map(_within, before, after))


def _within(old: _Piece, new: _Piece) -> bool:
    classes = new.classes | ({r"\d"} if r"\w" in new.classes else set())
    return (
        new.least <= old.least
        and old.most <= new.most
        and old.classes <= classes
        and all(
            character in _ASCII and any(re.match(name, character, re.ASCII) for name in classes)
            for character in old.characters - new.characters
        )
    )


def _pieces(pattern: str) -> list[_Piece] | None:
    if not (pattern.startswith("^") and pattern.endswith("$")) or _UNCLEAR.search(pattern):
        return None
    body, position, pieces = pattern[1:-1], 0, []
    while position < len(body):
        if not (match := _PIECE.match(body, position)):
            return None
        pieces.append(_Piece(*_members(match["set"] or match["one"]), *_repeats(match)))
        position = match.end()
    return pieces


def _members(text: str) -> tuple[frozenset[str], frozenset[str]]:
    classes, characters = set(), set[str]()
    for item in _ITEM.findall(text):
        if item in (r"\d", r"\w", r"\s"):
            classes.add(item)
        elif len(item) == 3:
            characters.update(map(chr, range(ord(item[0]), ord(item[2]) + 1)))
        else:
            characters.add(item[-1])
    return frozenset(classes), frozenset(characters)


def _repeats(match: re.Match[str]) -> tuple[float, float]:
    if match["sign"]:
        return _SIGNS[match["sign"]]
    least = int(match["least"] or 1)
    return least, float(match["most"] or "inf") if match["comma"] else least
