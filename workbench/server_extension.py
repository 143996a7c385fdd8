"""The Jupyter server's part of the extension: the launcher's tutorials, and prompt replies."""

from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado.web import HTTPError, authenticated


class TutorialsHandler(APIHandler):
    auth_resource = "contents"

    @authenticated
    @authorized
    def post(self) -> None:
        """Copy the tutorials that the served folder lacks, and answer with their folder."""
        # Not at the top: every server would load pandas to start.
        from workbench.demo.tutorials import TUTORIALS, copy_tutorials

        root = Path(self.contents_manager.root_dir)
        try:
            copy_tutorials(root / TUTORIALS)
        except OSError as error:
            raise HTTPError(
                409,
                f"Cannot write the tutorials to {TUTORIALS}: {error.strerror}. "
                "Start JupyterLab in a folder that you can write to.",
            ) from None
        self.finish({"folder": TUTORIALS})


class _WithoutDelay:
    """Or else each reply waits up to 40 ms for the "busy" before it to be acknowledged."""

    def connect(self: Any) -> Any:
        self.websocket_handler.set_nodelay(True)
        return super().connect()  # type: ignore[misc]


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    url = url_path_join(server.base_url, "workbench/tutorials")
    server.web_app.add_handlers(".*$", [(url, TutorialsHandler)])
    settings, connection = server.web_app.settings, "kernel_websocket_connection_class"
    settings[connection] = type("Connection", (_WithoutDelay, settings[connection]), {})
