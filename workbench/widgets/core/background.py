"""A view that does one thing at a time in the background, leaving the kernel free."""

import threading
from collections.abc import Callable
from functools import partial

import traitlets

from workbench.engine.cancel import Cancelled, CancelToken
from workbench.io.secrets import mask
from workbench.widgets.core.activity import Activity
from workbench.widgets.core.requests import RequestError
from workbench.widgets.core.view import View


class BackgroundView(View):
    _progress = traitlets.Any(None).tag(sync=True)
    _outcome = traitlets.Any(None).tag(sync=True)

    def __init__(self) -> None:
        self._activity: Activity | None = None
        # Replies and the end of background work arrive on different threads.
        self._lock = threading.RLock()
        super().__init__()

    def cancel(self) -> None:
        """Stop the preview or write that is under way, as the Cancel button does."""
        if activity := self._activity:
            activity.token.cancel()

    def close(self) -> None:
        # Running the cell again closes the view, which is no reason to abandon a write.
        if (activity := self._activity) and activity.purpose != "write":
            self.cancel()
        super().close()

    def _start(self, activity: Activity, work: Callable[..., object]) -> None:
        """`work` takes `on_event` and `cancel`. Its result is shown, unless that is `None`."""
        with self._lock:
            self._require_no_write()
            self.cancel()
            self._activity, self._outcome = activity, None
            self._publish_progress(activity)
        activity.start(
            partial(self._perform, work, activity), partial(self._publish_progress, activity)
        )

    def _running(self) -> Activity | None:
        with self._lock:
            return self._activity

    def _require_no_write(self) -> None:
        if self._activity and self._activity.purpose == "write":
            raise RequestError("A run is writing. Wait for it, or press Cancel.")

    def _abandon(self) -> None:
        self.cancel()
        self._activity = self._progress = None

    def _superseded(self, token: CancelToken) -> bool:
        return self._activity is None or self._activity.token is not token

    def _perform(self, work: Callable[..., object], activity: Activity) -> None:
        try:
            result = work(on_event=activity.listen, cancel=activity.token)
            ok, text = getattr(result, "ok", True), None if result is None else str(result)
        except (Cancelled, KeyboardInterrupt):
            ok, text = False, "Cancelled."
        except BaseException as error:  # Even `sys.exit` in a step: no cell would show it.
            lines = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
            ok, text = False, "\n".join(lines)
        with self._lock, self.hold_sync():
            if self._activity is activity:
                if text is not None:
                    self._outcome = {"ok": ok, "text": mask(text)[:5000]}
                self._activity = self._progress = None

    def _publish_progress(self, activity: Activity) -> None:
        with self._lock:
            if self._activity is activity:
                self._progress = activity.digest()
