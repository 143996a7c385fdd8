"""Static HTML in which data stays text."""

from collections.abc import Iterable, Sequence
from html import escape


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        shown = (f'<{tag} style="{_style(cell)}">{escape(str(cell))}</{tag}>' for cell in cells)
        return f"<tr>{''.join(shown)}</tr>"

    body = "".join(line("td", row) for row in rows)
    # The classes stop Jupyter from typesetting text between two dollar signs.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
    )


def _style(cell: object) -> str:
    # A wide table would otherwise break each date into five lines.
    return "text-align:left" + (";white-space:nowrap" if len(str(cell)) < 30 else "")
