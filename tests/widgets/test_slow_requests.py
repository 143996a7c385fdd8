"""A slow request leaves the kernel free, says how far it is, and stops without harm."""

import json
import threading
from queue import Queue

import pandas as pd
import pytest

import workbench as wb
from tests.frames import JANUARY, hours, pipeline_of
from tests.widgets.asking import ask
from workbench.export import tables
from workbench.export.fixtures import storage
from workbench.timeseries import LagTransformer


class Page:
    """Sends requests as the browser does, without waiting for their replies."""

    def __init__(self, view):
        self.view, self.heard = view, {}
        view.send = lambda reply, buffers=(): self.heard[reply["id"]].put(reply)

    def send(self, method, **params):
        self.heard[method] = Queue()
        self.view._handle_custom_msg({"id": method, "method": method, "params": params}, [])

    def cancel(self, method):
        self.view._handle_custom_msg({"cancel": method}, [])

    def progress(self, method):
        return self.heard[method].get(timeout=60)["progress"]

    def reply(self, method):
        while "progress" in (reply := self.heard[method].get(timeout=60)):
            pass
        return json.loads(reply["json"]) if "json" in reply else reply


class Gate:
    """Holds up each call of a function, until it is opened."""

    def __init__(self, monkeypatch, owner, name):
        self.reached, self.opened, self.calls = threading.Event(), threading.Event(), 0
        function = getattr(owner, name)

        def held(*args):
            self.calls += 1
            self.reached.set()
            assert self.opened.wait(60)
            return function(*args)

        monkeypatch.setattr(owner, name, held)


@pytest.fixture
def page():
    return Page(wb.show(pipeline_of(LagTransformer("price")), **JANUARY))


def test_a_slow_download_lets_others_by_and_stops_when_cancelled(page, monkeypatch):
    monkeypatch.setattr(tables, "_CELLS_AT_ONCE", 10)
    gate = Gate(monkeypatch, tables, "_without_formulas")

    page.send("data.download", query={"step": "Join"}, form="csv")
    assert gate.reached.wait(60)
    page.send("data.open", query={"step": "Join"})

    assert page.reply("data.open")["table"]["rows"] == 72
    assert page.progress("data.download")["kind"] == "question"
    page.cancel("data.download")
    gate.opened.set()
    assert page.reply("data.download")["cancelled"]
    assert gate.calls == 1


def test_a_file_made_in_parts_is_the_whole_file(monkeypatch):
    frame = hours(name=["=1", "b", None] * 8)
    whole = tables.csv_bytes(frame)
    monkeypatch.setattr(tables, "_CELLS_AT_ONCE", 5)

    assert tables.csv_bytes(frame) == whole


@pytest.mark.parametrize(("stage", "is_saved"), [("pack", False), ("_layout", True)])
def test_a_cancelled_save_says_truly_whether_it_saved(page, monkeypatch, tmp_path, stage, is_saved):
    wb.fixture(wb.trace(pipeline_of(), **JANUARY), tmp_path)
    gate = Gate(monkeypatch, storage, stage)

    page.send("data.fixture", folder=str(tmp_path), replace=True)
    assert gate.reached.wait(60)
    page.cancel("data.fixture")
    gate.opened.set()

    assert ("saved" if is_saved else "cancelled") in page.reply("data.fixture")
    wb.check_fixture(page.view.pipeline if is_saved else pipeline_of(), tmp_path)


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_command_waits_for_the_one_before_it(page, monkeypatch, tmp_path, is_cancelled):
    gate = Gate(monkeypatch, storage, "pack")

    page.send("data.fixture", folder=str(tmp_path), replace=False)
    page.send("pin", pinned=True)
    assert page.progress("pin")["kind"] == "command"
    assert page.view.pinned is None
    if is_cancelled:
        page.cancel("pin")
    gate.opened.set()

    assert "saved" in page.reply("data.fixture")
    assert page.reply("pin") == ({"id": "pin", "cancelled": True} if is_cancelled else None)
    assert (page.view.pinned is None) == is_cancelled


def test_plain_code_runs_once_on_the_kernels_own_thread():
    threads = []

    def doubled(df):
        threads.append(threading.current_thread())
        return df * 2

    view = wb.show(doubled, pd.DataFrame({"x": [1]}))
    ask(view, "preview", arguments={}, refetch=False)

    assert threads == [threading.current_thread()] * 2
