"""The one way in which a step says where its cells came from."""

from workbench.engine.links.link import (
    INNER,
    Deferred,
    Link,
    Links,
    Sentence,
    StatedLinks,
    carried,
    index_level,
    positions_of,
)
from workbench.engine.links.rows import Rows

__all__ = [
    "INNER",
    "Deferred",
    "Link",
    "Links",
    "Rows",
    "Sentence",
    "StatedLinks",
    "carried",
    "index_level",
    "positions_of",
]
