"""The JupyterLab extension. One page serves every test, since JupyterLab is slow to load."""

import ast
import secrets
from http.client import HTTPConnection

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.lab import Notebook
from tests.frames import hours
from workbench.authoring.starting import start_from

AWKWARD = 'it\'s "a\\b"\n$HOME #1 100%41 \u2028\U0001f50c'
INSERT = """(element, code) => !element.dispatchEvent(
    new CustomEvent("workbench:insert-cell", { bubbles: true, cancelable: true, detail: { code } })
)"""


@pytest.fixture(scope="module")
def window(browser, lab):
    opened = Notebook(browser, lab, lab.write([""]))
    opened.page.evaluate("jupyterapp.shell.expandLeft()")
    yield opened
    opened.close()


@pytest.fixture
def book(window):
    yield window
    problems, window.problems[:] = list(window.problems), []
    assert problems == []


@pytest.fixture
def folder(lab):
    made = lab.root / f"50% #{secrets.token_hex(2)}"
    made.mkdir()
    return made


def browse(book, folder):
    book.command("filebrowser:go-to-path", path=folder.name)


def listed(book, text):
    return book.page.locator(".jp-DirListing-item").filter(has_text=text)


def panel(book, name):
    return book.page.get_by_role("tabpanel", name=name).and_(book.page.locator(".jp-NotebookPanel"))


def first_cell(path):
    return nbformat.read(path, 4).cells[0].source


def sources(book):
    return book.page.evaluate(
        "jupyterapp.shell.currentWidget.model.sharedModel.cells.map((cell) => cell.source)"
    )


def click_card(book, label):
    book.command("launcher:create")
    cards = book.page.locator(".jp-LauncherCard[data-category='Workbench']", has_text=label)
    cards.last.click()


def test_a_double_click_on_a_parquet_file_shows_its_rows_and_downloads_nothing(book, folder):
    hours = pd.date_range("2024-01-01", periods=3, freq="h", tz="UTC", name="time")
    file = folder / f"{AWKWARD}.parquet"
    pd.DataFrame({"price": [101.5, 102.5, 103.5]}, hours).to_parquet(file)
    asked = []
    book.page.on("request", lambda request: asked.append(request.url))
    browse(book, folder)

    listed(book, ".parquet").dblclick()

    prices = panel(book, "it-s-a-b-HOME").locator(".wb-grid .wb-grid-row [data-column='price']")
    expect(prices).to_have_text(["101.5", "102.5", "103.5"], timeout=60_000)
    (notebook,) = folder.glob("*.ipynb")
    assert ast.literal_eval(ast.parse(first_cell(notebook)).body[1].value.args[0]) == file.name
    assert [url for url in asked if ".parquet" in url and "content=0" not in url] == []
    assert list(folder.glob(".ipynb_checkpoints/*.parquet")) == []


def test_the_context_menu_opens_data_files_and_replaces_no_notebook(book, folder):
    (folder / "prices.CSV").write_text("time,price\n2024-01-01T00:00Z,7\n2024-01-01T01:00Z,8\n")
    (folder / "prices.ipynb").write_text("mine")
    browse(book, folder)
    entry = book.page.get_by_role("menuitem", name="Open in Workbench")

    listed(book, "prices.ipynb").click(button="right")
    expect(book.page.get_by_role("menuitem", name="Rename")).to_be_visible()
    expect(entry).to_be_hidden()
    book.page.keyboard.press("Escape")
    listed(book, "prices.CSV").click(button="right")
    entry.click()

    expect(panel(book, "prices-2.ipynb")).to_contain_text('wb.build("prices.CSV")')
    assert 'wb.build("prices.CSV")' in first_cell(folder / "prices-2.ipynb")
    assert (folder / "prices.ipynb").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("load.xlsx", "ExcelSource"),
        ("saved.py", "CsvSource"),
        ("environment.yml", "another program"),
    ],
)
def test_the_context_menu_opens_workbooks_and_saved_files_without_a_traceback(
    book, folder, name, shown
):
    frame = hours().tz_localize(None)
    frame.to_excel(folder / "load.xlsx")
    frame.to_csv(folder / "load.csv")
    start_from(folder / "load.csv").draft.save(folder / "saved.py", None)
    (folder / "environment.yml").write_text("name: lab\nchannels: [conda-forge]\n")
    browse(book, folder)

    listed(book, name).click(button="right")
    book.page.get_by_role("menuitem", name="Open in Workbench").click()

    view = panel(book, f"{name.partition('.')[0]}.ipynb").locator(".wb-root")
    expect(view).to_contain_text(shown, timeout=60_000)


def test_a_launcher_card_runs_a_new_builder_in_the_launchers_folder(book, folder):
    browse(book, folder)

    click_card(book, "Records")

    expect(panel(book, "records.ipynb").locator(".wb-root")).to_be_visible(timeout=60_000)
    assert first_cell(folder / "records.ipynb") == (
        'import workbench as wb\n\nbuilder = wb.build(form="records")\nbuilder'
    )


def test_the_tour_card_brings_missing_tutorials_and_keeps_an_edited_one(book, lab):
    tutorials = lab.root / "workbench-tutorials"
    (tutorials / "tour.ipynb").unlink()
    (tutorials / "leaks.ipynb").write_text("mine")

    click_card(book, "Tour")

    expect(panel(book, "tour.ipynb")).to_contain_text("A tour of Workbench")
    assert (tutorials / "leaks.ipynb").read_text() == "mine"


def test_the_pandas_card_opens_its_tutorial(book):
    click_card(book, "Debug pandas")

    expect(panel(book, "joins.ipynb")).to_contain_text("Hunt down a bad join")


def test_the_tutorials_are_not_copied_for_a_request_without_the_token(lab):
    (tutorial := lab.root / "workbench-tutorials/assets.ipynb").unlink()
    connection = HTTPConnection("127.0.0.1", lab.port)

    # With matching marks against forgery, so that only the token is missing.
    connection.request("POST", "/workbench/tutorials?_xsrf=ab", headers={"Cookie": "_xsrf=ab"})

    assert connection.getresponse().status == 403
    assert not tutorial.exists()
    connection.close()


def test_code_is_inserted_below_the_cell_that_asks_and_only_where_it_can_be(book, lab):
    name = lab.write(["print('first')", "print('second')"])
    book.command("docmanager:open", path=name)
    panel(book, name).locator(".jp-InputPrompt").last.click()
    book.wait_for_kernel()
    book.command("notebook:run-all-cells")
    output = panel(book, name).locator(".jp-OutputArea-output").first

    assert output.evaluate(INSERT, "x = 1") is True

    assert sources(book) == ["print('first')", "x = 1", "print('second')"]
    inserted = panel(book, name).locator(".jp-Cell.jp-mod-active")
    expect(inserted).to_contain_text("x = 1")
    expect(inserted).to_be_focused()
    assert book.evaluate("print('x' in globals())") == "False"

    book.page.evaluate("jupyterapp.shell.currentWidget.model.readOnly = true")
    assert output.evaluate(INSERT, "read_only = 1") is False
    book.page.evaluate("jupyterapp.shell.currentWidget.model.readOnly = false")
    assert len(sources(book)) == 3

    output.click()
    book.command("notebook:create-output-view")
    linked = book.page.locator(".jp-LinkedOutputView .jp-OutputArea-output")
    assert linked.evaluate(INSERT, "linked = 1") is False
