"""What every view shares: loading its modules, answering the browser, and a static stand-in."""

import gc
import gzip
import json
import re
import sys
from collections.abc import Sequence
from functools import cache, partial
from html import escape, unescape
from typing import Any
from uuid import uuid4

import anywidget
import ipywidgets
import traitlets
from IPython import get_ipython
from IPython.display import publish_display_data
from jupyter_client.jsonutil import json_default

from workbench.io.secrets import mask
from workbench.widgets.core.bundle import STATIC
from workbench.widgets.core.requests import RequestError, RequestKind, Requests, printable

_TEXT_IN_HTML = re.compile(r"(?<=>)[^<]+")
_WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"

_shown_by_cell: dict[str, tuple[str, list["View"]]] = {}
"""For each notebook cell: its latest execution, and the views that it displayed."""


@cache
def _plotly_library() -> bytes:
    from plotly.offline import get_plotlyjs

    return gzip.compress(get_plotlyjs().encode(), 6)


class View(anywidget.AnyWidget):
    _esm = (STATIC / "loader.js").read_text("utf-8")
    # In the state, not fetched later: a request would wait behind every cell queued to run.
    _bundle = traitlets.Bytes().tag(sync=True)

    def __init__(self) -> None:
        self._display_id: str | None = None
        self._requests = Requests()
        super().__init__()
        self.on_msg(_receive)

    def answer(self, method: str, params: dict[str, Any]) -> Any:
        """JSON values; a dict may carry bytes under `buffer`."""
        if method == "plotly":
            return {"buffer": _plotly_library()}
        if method == "static":
            return {"model": self.model_id, "data": self._static_output()}
        if method != "ping":
            raise RequestError(f"Unknown request {method!r}.")
        return None

    def _kind_of(self, method: str) -> RequestKind:
        # The page knows that the library has been sent once a later ping is answered.
        return "in place" if method == "plotly" else "question"

    def get_state(self, key: Any = None, drop_defaults: bool = False) -> Any:
        state = super().get_state(key, drop_defaults)
        return {name: _all_printable(value) for name, value in state.items()}

    def summary(self) -> str:
        """Text that is the same on every run, so that nbval can compare it."""
        raise NotImplementedError

    def static_html(self) -> str:
        """What a saved notebook shows where no kernel runs."""
        raise NotImplementedError

    def succeed(self, earlier: Sequence["View"]) -> None:
        """Take over from the views that this cell showed when it last ran, which are to close."""

    def close(self) -> None:
        if self.comm is None:
            return
        self._requests.drop_questions()
        self.layout.close()
        super().close()
        for cell, (_, views) in list(_shown_by_cell.items()):
            views[:] = [view for view in views if view is not self]
            if not views:
                del _shown_by_cell[cell]
        # Whoever calls this still holds the view, but those closed before it can go.
        _free_closed_views()

    def __repr__(self) -> str:
        return self.summary()

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        if self.comm is None:
            self.layout = ipywidgets.Layout()
            self.open()
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return data | self._static_output(), metadata

    def _static_output(self) -> dict[str, str]:
        # A secret with `&` or a quote in it is spelt otherwise in HTML.
        html = _TEXT_IN_HTML.sub(lambda text: escape(mask(unescape(text[0]))), self.static_html())
        html = f'<div class="wb-static">{printable(html)}</div>'
        return {"text/plain": printable(mask(self.summary())), "text/html": html}

    def _renew_static_output(self) -> None:
        """So that a notebook is saved with the run that is on screen."""
        if self._display_id and self.comm is not None:
            transient = {"display_id": self._display_id}
            publish_display_data(self._static_output(), transient=transient, update=True)

    def _ipython_display_(self) -> None:
        earlier = self._take_over_cell()
        self.succeed(earlier)
        # As one output, a notebook reopened on a new kernel would show only "model not found".
        data, metadata = self._repr_mimebundle_()
        live = {_WIDGET_TYPE: data.pop(_WIDGET_TYPE), "text/plain": ""}
        self._display_id = self._display_id or uuid4().hex
        publish_display_data(data, transient={"display_id": self._display_id})
        publish_display_data(live, metadata)
        _close(earlier)

    def _take_over_cell(self) -> list["View"]:
        """The views that this cell showed when it last ran, and that no other cell shows."""
        kernel = getattr(get_ipython(), "kernel", None)
        request = kernel.get_parent() if kernel else {}
        if not (cell := request.get("metadata", {}).get("cellId")):
            return []
        execution = request["header"]["msg_id"]
        last_execution, earlier = _shown_by_cell.get(cell, (None, []))
        _shown_by_cell[cell] = (
            execution,
            [*(earlier if execution == last_execution else []), self],
        )
        shown = {id(view) for _, views in _shown_by_cell.values() for view in views}
        return [view for view in earlier if id(view) not in shown]


def _close(views: list[View]) -> None:
    # ipywidgets keeps an open widget alive, so each rerun of a cell would leak a whole trace.
    if views:
        while views:
            views.pop().close()
        _free_closed_views()


def _free_closed_views() -> None:
    # A widget is a cycle of few objects, however large its frames, so Python is in no hurry.
    if not sys.is_finalizing():
        gc.collect()


def _receive(view: View, message: Any, _buffers: Any) -> None:
    match message:
        case {"cancel": id}:
            view._requests.cancel(id)
        case {"id": id, "method": method}:
            answer = partial(view.answer, method, message.get("params", {}))
            view._requests.start(id, view._kind_of(method), answer, view.send)


def _all_printable(value: Any) -> Any:
    if isinstance(value, bytes):
        return value
    return json.loads(printable(json.dumps(value, ensure_ascii=False, default=json_default)))
