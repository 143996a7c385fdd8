"""The page around a report's sections."""

from importlib.resources import files

from workbench.engine.trace.tree import Trace
from workbench.export.report.markup import text
from workbench.export.report.sections import sections

OPENING = '<!doctype html><html lang="en"><meta name="generator" content="Workbench report">'
"""How an earlier report is told from a file that must not be replaced."""

_NO_REQUESTS = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


def page(trace: Trace) -> str:
    from plotly.offline import get_plotlyjs

    style, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    return (
        f'{OPENING}<meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_NO_REQUESTS}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{text(trace.overview.name)} · Workbench report</title><style>{style}</style>\n"
        f"<main>{''.join(sections(trace))}</main>\n"
        f"<script>{get_plotlyjs()}</script><script>{script}</script></html>\n"
    )
