"""The only ways for data to enter a report: masked, then escaped."""

import json
from collections.abc import Iterable, Sequence
from html import escape

from workbench.engine.html import html_table
from workbench.io.secrets import mask, mask_all
from workbench.plots.figures import Spec

MOST_ROWS = 1000


def text(value: object) -> str:
    return escape(mask(str(value)))


def note(words: str) -> str:
    return f'<p class="note">{text(words)}</p>'


def table(header: Sequence[str], rows: Iterable[Sequence[object]], total: int = 0) -> str:
    """`total` counts the rows before they were cut to `MOST_ROWS`."""
    cells = [[mask(str(cell)) for cell in row] for row in rows]
    more = note(f"And {total - len(cells):,} more.") if total > len(cells) else ""
    return f'<div class="table">{html_table(header, cells)}</div>{more}'


def figure(spec: Spec) -> str:
    return f'<div class="figure" data-figure="{escape(json.dumps(mask_all(spec)))}"></div>'
