"""A real JupyterLab on loopback, started by `workbench lab`, and a page that drives it."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent
from urllib.request import ProxyHandler, Request, build_opener

import nbformat

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}


class Lab:
    def __init__(self, folder, scripts=Path(sys.executable).parent):
        self.root, self.config, self.scripts = folder / "work", folder / "config", scripts
        self.token = secrets.token_hex()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.root.mkdir(parents=True, exist_ok=True)
        for plugin, values in _SETTINGS.items():
            file = self.config / "lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(values))
        folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        options = [
            "--no-browser",
            "--ip=127.0.0.1",
            f"--port={self.port}",
            "--LabApp.expose_app_in_browser=True",
            "--JupyterNotebookApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
        ]
        log = self.config / "server.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [self.scripts / "workbench", "lab", *options],
                cwd=self.root,
                env=os.environ
                | dict.fromkeys(folders, str(self.config))
                | {"JUPYTER_TOKEN": self.token},
                stdout=output,
                stderr=output,
            )
        for _ in range(600):
            try:
                self.api("status")
                return self
            except OSError:
                if self.process.poll() is not None:
                    break
                time.sleep(0.1)
        self.process.kill()
        raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)

    def api(self, path, method="GET"):
        headers = {"Authorization": f"token {self.token}"}
        request = Request(f"{self.url}/api/{path}", headers=headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=30) as reply:
            return json.loads(reply.read() or "null")

    def write(self, cells):
        name = f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(dedent(cell).strip()) for cell in cells],
            metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        )
        nbformat.write(notebook, self.root / name)
        return name


class Notebook:
    def __init__(
        self, browser, lab, path, width=1280, height=1000, timezone="America/Denver", app="lab"
    ):
        """With no `path`, it opens whatever the server does. `app` may also be `notebook`."""
        self.lab, self.problems, self.bytes_received = lab, [], 0
        self.context = browser.new_context(
            viewport={"width": width, "height": height},
            timezone_id=timezone,
            permissions=["clipboard-read", "clipboard-write"],
        )
        self.page = page = self.context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.problems.append(error.stack or str(error)))
        page.on("console", lambda entry: entry.type == "error" and self.problems.append(entry.text))
        page.on("websocket", lambda channel: channel.on("framereceived", self._count))
        self.context.route(
            lambda url: url.startswith("http") and not url.startswith(lab.url), self._refuse
        )
        folder = {"lab": f"lab/workspaces/{secrets.token_hex(4)}/tree", "notebook": "notebooks"}
        place = f"/{folder[app]}/{path}" if path else "/"
        page.goto(f"{lab.url}{place}?token={lab.token}")
        self.wait_for_kernel()
        page.evaluate("jupyterapp.shell.collapseLeft()")

    def _count(self, frame):
        self.bytes_received += len(frame)

    def _refuse(self, route):
        self.problems.append(f"asked for {route.request.url}")
        route.abort()

    def wait_for_kernel(self):
        self.page.wait_for_function(
            """() => {
                const notebook = window.jupyterapp?.shell.currentWidget;
                const kernel = notebook?.sessionContext?.session?.kernel;
                return kernel?.connectionStatus === "connected" && kernel.status === "idle";
            }"""
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([n, a]) => { await jupyterapp.commands.execute(n, a); }", [name, arguments]
        )

    def run_all(self, wait=True):
        if not wait:
            self.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
            return self
        self.command("notebook:run-all-cells")
        errors = self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        assert errors.all_inner_texts() == []
        return self

    def evaluate(self, code):
        """What the code prints in the notebook's kernel."""
        return self.page.evaluate(
            """async (code) => {
                const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
                const request = kernel.requestExecute({ code, store_history: false });
                let text = "";
                request.onIOPub = ({ content }) => (text += content.text ?? content.evalue ?? "");
                await request.done;
                return text.trim();
            }""",
            dedent(code),
        )

    def edit_cell(self, position, old="", new=""):
        """Replace text in a cell, and run it."""
        self.page.evaluate(
            """async ([position, old, replacement]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = position;
                const cell = notebook.activeCell.model.sharedModel;
                if (!cell.getSource().includes(old)) throw new Error(`The cell has no ${old}`);
                cell.setSource(cell.getSource().replace(old, replacement));
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            [position, old, new],
        )

    def view_in(self, cell):
        return View(self.page.locator(".jp-CodeCell").nth(cell).locator(".wb-root"))

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.locator(f"body[data-jp-theme-name='JupyterLab {name}']").wait_for(
            state="attached"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def view(self, position=0):
        return View(self.page.locator(".wb-root").nth(position))

    def close(self):
        self.context.close()
        for session in self.lab.api("sessions"):
            self.lab.api(f"sessions/{session['id']}", "DELETE")


class View:
    """One workbench on the page."""

    def __init__(self, root):
        self.root, self.find = root, root.locator
        self.grid, self.detail = self.find(".wb-grid"), self.find(".wb-data .wb-detail")
        self.selected = self.find(".wb-step[aria-selected='true']")
        self.labels = self.find("[role='rowheader']")

    def step(self, name):
        return self.find(f".wb-step[data-step='{name}']")

    def select(self, name):
        self.step(name).click()
        self.showing(name)

    def showing(self, name):
        self.find(f".wb-data[data-step='{name}']").wait_for(state="attached")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.root.get_by_label(name, exact=True).filter(visible=True)

    def tab(self, name):
        self.root.get_by_role("tab", name=name).click()
        return self.root.get_by_role("tabpanel", name=name)

    def header(self, name):
        return self.find("[role='columnheader']").filter(
            has=self.root.page.get_by_text(name, exact=True)
        )

    def cell(self, label, column):
        return self.find(".wb-grid-row").filter(has_text=label).locator(f"[data-column='{column}']")

    def enter(self, field, text):
        self.field(field).fill(text)
        self.field(field).press("Enter")
