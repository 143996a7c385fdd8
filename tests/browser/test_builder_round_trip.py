"""From a file to code and back. One page and one kernel serve every test."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.builder import BuilderView
from tests.browser.lab import Notebook
from tests.frames import hours


@pytest.fixture(scope="module")
def book(browser, lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("round_trip")
    hours(price=range(72)).to_csv(folder / "prices.csv")
    cell = f"import os\nimport workbench as wb\nos.chdir({str(folder)!r})\nb = wb.build()\nb"
    opened = Notebook(browser, lab, lab.write([cell])).run_all()
    opened.folder = Path(folder)
    yield opened
    opened.close()


@pytest.fixture
def view(book):
    """At its first screen."""
    book.evaluate("b.begin(None)")
    shown = BuilderView(book)
    expect(shown.field("File or URL")).to_be_visible()
    yield shown
    problems, book.problems[:] = list(book.problems), []
    assert problems == []


def start(view, name):
    view.enter("File or URL", name)


def test_a_refused_field_stays_in_sight_and_costs_no_other_edit(view, book):
    start(view, "prices.csv")
    view.button("Add transform").click()
    view.form.get_by_role("button", name="Lag", exact=True).dblclick()
    expect(view.item("Lag")).to_contain_text("72 × 2")

    view.enter("Frequency", "soon")
    expect(view.error("freq")).to_be_visible()
    view.enter("Add to Lags", "2")
    expect(view.item("Lag")).to_contain_text("72 × 3")
    view.button("Insert as cell").click()

    expect(book.page.locator(".jp-CodeCell").nth(1)).to_contain_text("lags=[1, 2]")
    expect(view.root).to_contain_text("This code lacks an edit to Lag")
    expect(view.field("Frequency")).to_have_value("soon")
    expect(view.titles("Transforms")).to_have_text(["Lag"])

    view.open("CsvSource")
    view.form.locator(".wb-rare").click()
    view.field("Header line").fill("first")
    view.field("Header line").evaluate("input => input.scrollIntoView({ block: 'end' })")
    view.field("Header line").press("Enter")
    expect(view.error("header_line")).to_be_in_viewport(ratio=0.95)
    expect(view.form).to_contain_text("Not applied: Header line")


def test_choosing_a_source_lists_them_and_fetch_takes_the_typed_dates(view):
    view.button("Choose a source, such as ENTSO-E").click()
    view.form.get_by_role("button", name="CsvSource", exact=True).click()
    view.enter("File path", "prices.csv")
    view.button("Save…").click()
    view.button("Copy").click()
    expect(view.root).to_contain_text("The new CsvSource is not in this code")

    for end in ("start", "end"):
        view.field(end).fill("2024-01-02")
    view.button("Add it, and fetch its data").click()

    expect(view.item("CsvSource")).to_contain_text("24 × 1")
    expect(view.field("start")).to_have_value("2024-01-02")


@pytest.mark.parametrize("ending", [".py", "YAML"])
def test_a_saved_lambda_reopens_once_its_file_has_been_seen_and_trusted(view, book, ending):
    start(view, "prices.csv")
    view.add("transform", "Lambda")
    view.enter("Function", "lambda df: df.assign(twice=df.price * 2)")
    expect(view.item("Lambda")).to_contain_text("72 × 2")
    view.button("Save…").click()
    view.button(f"Save as {ending}").click()
    expect(view.root).to_contain_text("Saved prices_pipeline.")
    book.evaluate("saved = b.pipeline")

    view.button("Start over").click()
    view.button(f"prices_pipeline.{ending.strip('.').lower()}").click()
    expect(view.field("The file")).to_contain_text("df.price * 2")
    view.button("Trust it and open").click()

    expect(view.item("Lambda")).to_contain_text("72 × 2")
    assert book.evaluate("print(b.pipeline == saved, b.pipeline is saved)") == "True False"


def test_a_variable_that_a_saved_file_reads_is_asked_for(view, book):
    source = "{class: CsvSource, params: {file_path: prices.csv, prefix: '${DESK_NAME}'}}"
    (book.folder / "desk.yaml").write_text(f"sources: [{source}]")
    start(view, "desk.yaml")

    view.enter("DESK_NAME", "north")

    expect(view.header("north_price")).to_be_visible()
    expect(view.tab("Code")).to_contain_text("Set DESK_NAME in the environment")


def test_a_readers_question_is_answered_by_a_click_beside_the_files_first_lines(view, book):
    (book.folder / "days.csv").write_text("day,<b>mw</b>\n01/02/2024,1\n02/02/2024,2\n")
    start(view, "days.csv")

    expect(view.field("The file's first lines")).to_contain_text("day,<b>mw</b>")
    view.field("Choices").get_by_role("button", name="1 February").click()

    expect(view.field("end")).to_have_value("2024-02-02")
    expect(view.item("CsvSource")).to_contain_text("2 × 1")
    expect(view.field("Choices")).to_have_count(0)
