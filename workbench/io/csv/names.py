"""The names of columns, and the labels of rows that are not data."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate

from workbench.io.csv.numbers import is_unit

SUM_WORDS = (
    "total|totals|totale|totaal|totalt|sum|summe|summa|suma|somme|gesamt|gesamtsumme|insgesamt"
    "|razem|ogółem|celkem|yhteensä|összesen|toplam|итого|合計|合计"
)
OTHER_WORDS = (
    "average|avg|mean|median|mittelwert|durchschnitt|średnia|moyenne|min|max|minimum|maximum|count"
)
TOTAL = re.compile(rf"\W*(grand |sub-?)?({SUM_WORDS}|{OTHER_WORDS})\b", re.IGNORECASE)
_DATE = re.compile(r"\s*\d{1,4}[-./]\d{1,2}[-./]\d{1,4}")


def is_date(cell: str) -> bool:
    return bool(_DATE.match(cell))


def stacked_names(rows: Mapping[int, list[str]], header: int, width: int) -> list[str]:
    """The header's names. One that is blank, repeated or only a unit gets words of other rows.

    A row is used only if it tells more of those columns apart, or is the first to name them.
    """
    padded = {at: [*row, *[""] * width][:width] for at, row in rows.items()}
    own = padded.pop(header)
    counts = Counter(own)
    if not padded:
        return own
    vague = [n for n, name in enumerate(own) if not name or counts[name] > 1 or is_unit(name)]
    if not vague:
        return own
    # A merged cell has its text in the first of its columns only.
    spread = {
        at: list(accumulate(row, _own_or_left)) if at < header else row
        for at, row in padded.items()
    } | {header: own}

    def joined(used: list[int]) -> list[str]:
        return [" ".join(filter(None, (spread[at][n] for at in sorted(used)))) for n in vague]

    def clarity(used: list[int]) -> tuple[int, int]:
        names = joined(used)
        return len(set(names)), sum(bool(name) and not is_unit(name) for name in names)

    used = [header]
    while rest := [at for at in padded if at not in used]:
        best = max(rest, key=lambda at: (clarity([*used, at]), len({*padded[at]}), at))
        if clarity([*used, best]) <= clarity(used):
            break
        used.append(best)
    clearer = dict(zip(vague, joined(used), strict=True))
    return [clearer.get(n, name) for n, name in enumerate(own)]


def _own_or_left(left: str, cell: str) -> str:
    return cell or left


def unique_names(header: list[str]) -> Iterator[str]:
    """Names as pandas gives them: `Unnamed: 0` for none, and `.1` after a repeat."""
    taken = set(header)
    repeats: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = base = cell or f"Unnamed: {position}"
        while base in repeats and name in taken:
            repeats[base] += 1
            name = f"{base}.{repeats[base]}"
        repeats.setdefault(base, 0)
        taken.add(name)
        yield name
