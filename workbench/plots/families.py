"""Columns that differ only in a number, such as `price_h00` to `price_h23`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

MANY_COLUMNS = 20
"""Up to this many are listed one by one, in their order."""

_NUMBER = re.compile(r"(?<!\d)\d{1,9}(?!\d)")
_SMALLEST_FAMILY = 3


@dataclass(frozen=True)
class Family:
    label: str
    members: list[int]
    """Positions among the names that were folded."""


def fold(names: Sequence[str], kinds: Sequence[object] | None = None) -> list[Family]:
    """Names fold on the number that gathers most of them. Only those of one kind fold together."""
    splits = [
        [((kind, name[: n.start()], name[n.end() :]), n[0]) for n in _NUMBER.finditer(name)]
        for name, kind in zip(names, kinds or [None] * len(names), strict=True)
    ]
    sizes = Counter(stem for options in splits for stem, _ in options)
    gathered = defaultdict(list)
    for position, options in enumerate(splits):
        if options:
            stem, number = max(options, key=lambda option: sizes[option[0]])
            gathered[stem].append((position, number))
    families = []
    for (_, head, tail), found in gathered.items():
        if len(found) >= _SMALLEST_FAMILY:
            numbers = sorted((number for _, number in found), key=int)
            label = f"{head}{numbers[0]}…{numbers[-1]}{tail} ({len(found)})"
            families.append(Family(label, [position for position, _ in found]))
    folded = {position for family in families for position in family.members}
    families += [Family(name, [n]) for n, name in enumerate(names) if n not in folded]
    return sorted(families, key=lambda family: family.members[0])


def unfolded(names: Sequence[str]) -> list[Family]:
    return [Family(name, [position]) for position, name in enumerate(names)]
