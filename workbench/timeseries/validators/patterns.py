"""Which columns a plausibility pattern claims."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

Range = tuple[float | None, float | None]

_PRICE: Range = (-600.0, 4000.0)
_LOAD: Range = (1.0, None)
DEFAULT_RANGES: Mapping[str, Range] = {
    "price*": _PRICE,
    "load*": _LOAD,
    "*_price*": _PRICE,
    "*_load": _LOAD,
    "*_load_*": _LOAD,
}
DEFAULT_CONSTANT = ("price*", "load_actual*", "*_price*", "*_load_actual*")

# What may follow a derived column's suffix: the suffixes of later steps, such as a lag's.
_FLAG = re.compile(r"_imputed(_|$)")
_OTHER_QUANTITY = re.compile(r"_(imputed|(sum|std)_\d+[a-z]+)(_|$)")
_REPEATING = re.compile(
    r"_(h\d\d|s\d{2,}|day_[a-z]+|daily_m(in|ax)|(min|max|median)_\d+[a-z]+)(_|$)"
)
# Calendar flags such as `regime_nwe_price_coupling`, and loads that can be negative.
_LOOKALIKE = re.compile(r"regime_|holiday_|(^|_)(is_|(residual|net)_load)")


def range_rule(name: str, patterns: Iterable[str], *, default: bool) -> str | None:
    """The first pattern that claims the column. A quantity's spares its flag and its sums."""
    return next((p for p in patterns if _claims(p, name, _OTHER_QUANTITY, default)), None)


def may_freeze(name: str, patterns: Iterable[str], *, default: bool) -> bool:
    """Whether repeats are a fault here. A day's value or a rolling extreme repeats by design."""
    return not _FLAG.search(name) and any(_claims(p, name, _REPEATING, default) for p in patterns)


def _claims(pattern: str, name: str, spared_suffix: re.Pattern[str], default: bool) -> bool:
    if not fnmatchcase(name, pattern):
        return False
    if default and pattern.startswith("*") and _LOOKALIKE.search(name):
        return False
    suffix = spared_suffix.search(name)
    # A pattern that fits only with the suffix asks for this very column.
    return not (suffix and fnmatchcase(name[: suffix.start()], pattern))
