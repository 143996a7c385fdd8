"""Any plotly figure, drawn with the page's one copy of plotly.js."""

import json
from html import escape
from typing import Any

import traitlets

from workbench.widgets.core.bundle import bundle
from workbench.widgets.core.view import View


class FigureView(View):
    """A plotly figure, shown by itself."""

    _bundle = traitlets.Bytes(bundle("figure-view.js")).tag(sync=True)
    _figure = traitlets.Dict().tag(sync=True)

    def __init__(self, figure: Any) -> None:
        super().__init__()
        self._figure = json.loads(figure.to_json())

    def summary(self) -> str:
        kinds = [trace.get("name") or trace["type"] for trace in self._figure["data"]]
        return f"Figure: {', '.join(dict.fromkeys(kinds))}"

    def static_html(self) -> str:
        return f"<p>{escape(self.summary())}. Run the cell to draw it.</p>"
