"""Python names for raw keys."""

import keyword
import re
import unicodedata
from collections.abc import Container, Sequence
from itertools import count

from workbench.records.define.model import CLASS_VARIABLES, INJECTED_COLUMNS, EskerModel

LONGEST_NAME = 48
"""So that a field's line fits in the code."""

_RESERVED = {*CLASS_VARIABLES, *INJECTED_COLUMNS, "transform", "Config"}
_UNDECOMPOSED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "%": " percent ", "#": " number "})


def name_problem(name: str) -> str | None:
    """Why a model cannot have a field of this name."""
    if not name.isidentifier() or name[0] == "_" or name != unicodedata.normalize("NFKC", name):
        return "should start with a letter, and hold only letters, digits and underscores"
    if _width(name) > LONGEST_NAME:
        return f"should have at most {LONGEST_NAME} characters"
    if keyword.iskeyword(name):
        return f"is a word of Python's own. Try {name}_"
    protected = name.startswith(("model_dump", "model_validate"))
    if name in _RESERVED or protected or hasattr(EskerModel, name):
        return "is a name that every record already has. Choose another"
    return None


def field_name(path: Sequence[str | int], taken: Container[str]) -> str:
    """`["Net price (%)"]` as `net_price_percent`, numbered if that is taken."""
    keys = [str(step) for step in path] or ["value"]
    while len(keys) > 1 and len("_".join(keys)) > LONGEST_NAME - 5:
        del keys[0]
    key = " ".join(keys)
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z0-9])(?=[A-Z][a-z]{2})", " ", key)
    letters = unicodedata.normalize("NFKD", spaced.casefold().translate(_UNDECOMPOSED))
    letters = unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", letters))
    kept = "".join(c if c != "_" and f"a{c}".isidentifier() else " " for c in letters)
    stem = "_".join(kept.split()[:LONGEST_NAME])[:LONGEST_NAME] or "field"
    if not stem.isidentifier() or stem.startswith(("model_dump", "model_validate")):
        stem = f"field_{stem}"
    while _width(stem) > LONGEST_NAME - 5:
        stem = stem[:-1].rstrip("_")
    return unused(f"{stem}_" if name_problem(stem) else stem, taken, "_")


def unused(name: str, taken: Container[str], joint: str = "") -> str:
    numbered = (f"{name.rstrip('_')}{joint}{number}" for number in count(2))
    return next(other for other in numbered if other not in taken) if name in taken else name


def _width(name: str) -> int:
    return len(name) + sum(letter >= "\u1100" for letter in name)
