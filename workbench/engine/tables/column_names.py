"""Column labels of any kind as text that tells each column from the rest."""

from collections import Counter
from collections.abc import Hashable, Iterable


def distinct_names(labels: Iterable[Hashable]) -> list[str]:
    """`a, 1, a, "1"` becomes `a, 1, a#2, 1#2`. No column takes a name that another has."""
    # A lone surrogate can be neither sent to a browser nor written to a file.
    texts = [str(label).encode("utf-8", "replace").decode() for label in labels]
    taken, names = set(texts), []
    seen: Counter[str] = Counter()
    for text in texts:
        seen[text] += 1
        while seen[text] > 1 and f"{text}#{seen[text]}" in taken:
            seen[text] += 1
        names.append(text if seen[text] == 1 else f"{text}#{seen[text]}")
    return names
