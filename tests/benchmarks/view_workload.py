"""What a user waits for in JupyterLab: wall-clock time, from an event in the page to its paint."""

import shutil
from collections import defaultdict
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from textwrap import dedent

from playwright.sync_api import sync_playwright

from tests.browser.builder import BuilderView
from tests.browser.lab import Lab, Notebook

ROOT = Path(__file__).parents[2]
ROUNDS = 9

# The seconds from the next such event until the first paint after which `done` holds.
_STOPWATCH = """([event, done]) => {
    const find = (selector) => document.querySelector(selector);
    const text = (selector) => find(selector)?.textContent;
    const topRow = () => find(".wb-grid-row")?.ariaRowIndex;
    const gridIsFilled = () => find(".wb-grid-row")?.checkVisibility()
        && ![...document.querySelectorAll(".wb-grid-row .wb-cell")]
            .some((cell) => cell.textContent === "…");
    const before = { size: text(".wb-data .wb-size"), row: topRow() };
    const isDone = eval(`() => ${done}`);
    window.stopwatch = new Promise((resolve, reject) => {
        setTimeout(() => reject(new Error(`Never came true: ${done}`)), 60_000);
        document.addEventListener(event, ({ timeStamp }) => {
            const stop = () => resolve((performance.now() - timeStamp) / 1000);
            const look = () => (isDone() ? setTimeout(stop) : requestAnimationFrame(look));
            requestAnimationFrame(look);
        }, { once: true, capture: true, passive: true });
    });
}"""

_FRAME = """
    import numpy as np, pandas as pd

    random, rows = np.random.default_rng(0), 1_000_000
    words = np.array([f"word {n}" for n in range(1000)])
    makers = {
        "float": lambda: random.normal(100, 20, rows),
        "integer": lambda: random.integers(0, 10_000, rows),
        "text": lambda: random.choice(words, rows),
        "flag": lambda: random.random(rows) < 0.3,
        "time": lambda: pd.to_datetime(random.integers(0, 10**9, rows), unit="s"),
    }
    df = pd.DataFrame({f"{kind}_{n}": make() for n in range(4) for kind, make in makers.items()})
"""
# For each grid: its imports, the cell that shows the frame, and how to tell that it has rows.
_GRIDS = {
    "workbench": ("import workbench as wb; wb.show", "wb.show(df)", "gridIsFilled()"),
    "quak": (
        "import quak",
        "quak.Widget(df)",
        """[...document.querySelectorAll(".jp-OutputArea div")].some((host) =>
            host.shadowRoot?.querySelectorAll("tbody tr").length > 5)""",
    ),
}
# What is on a tab's page once it is complete. A plot names its step when it has been drawn.
_TABS = {
    "Fetch": ".wb-section",
    "Chart": "[data-step='{step}']",
    "Quality": "[data-step='{step}']",
    "Lineage": ".wb-graph-node",
    "Look-ahead": ".wb-section",
    "Log": ".wb-log",
    "Data": "[data-step='{step}'] .wb-grid-row",
}
# Pixels across and down: a few rows, two jumps beyond any rows at hand, and other columns.
_WHEEL_TURNS = [(0, 120), (0, 5000), (0, 50_000), (3000, 24)]


@contextmanager
def _jupyterlab(folder):
    """Gives a function that opens cells as a notebook, with a kernel and a page of its own."""
    with sync_playwright() as playwright, Lab(Path(folder, "lab")) as lab:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield lambda *cells: closing(Notebook(browser, lab, lab.write(cells)))


def timed(notebook, event, done, action):
    notebook.page.evaluate(_STOPWATCH, [event, done])
    action()
    return notebook.page.evaluate("window.stopwatch")


def first_rows(folder, rounds=3):
    """By grid, medians of the `seconds` from Shift+Enter to its rows, and of the `bytes` sent.

    Each showing is the first of its kernel and page, after its library's imports.
    """
    taken = {name: [] for name in _GRIDS}
    with _jupyterlab(folder) as opened:
        for turn in range(rounds):
            for name in sorted(_GRIDS, reverse=turn % 2):
                imports, cell, done = _GRIDS[name]
                with opened(cell) as notebook:
                    assert notebook.evaluate(f"{dedent(_FRAME)}\n{imports}\npass") == ""
                    notebook.page.locator(".jp-Cell .cm-content").click()
                    run = partial(notebook.page.keyboard.press, "Shift+Enter")
                    before = notebook.bytes_received
                    seconds = timed(notebook, "keydown", done, run)
                    # The headers' histograms follow the rows, and count as sent.
                    notebook.page.wait_for_timeout(1000)
                    taken[name].append((seconds, notebook.bytes_received - before))
    return {
        name: dict(zip(("seconds", "bytes"), map(median, zip(*runs, strict=True)), strict=True))
        for name, runs in taken.items()
    }


def interactions(folder, path, start):
    """The seconds that each action took, under `step`, `scroll` or the name of the tab opened.

    It goes through every step as soon as the first rows show, and then again to scroll and to
    open each tab there, so that every grid, page and plot is a first visit.
    """
    show = f"wb.show(pipeline, start={start!r}, end='2024-12-31')"
    taken = defaultdict(list)
    with _jupyterlab(folder) as opened, opened(reference_cell(path), show) as notebook:
        view, mouse = notebook.run_all().view(), notebook.page.mouse
        view.labels.first.wait_for()
        steps = view.find(".wb-step").evaluate_all("all => all.map((each) => each.dataset.step)")
        for step in steps:
            done = f"""find(".wb-data[data-step='{step}']") && gridIsFilled()"""
            taken["step"].append(timed(notebook, "click", done, view.step(step).click))
        for step in steps:
            view.select(step)
            view.grid.evaluate("grid => grid.scrollTo(0, 0)")
            view.grid.hover()
            for turn in _WHEEL_TURNS:
                done = "topRow() !== before.row && gridIsFilled()"
                taken["scroll"].append(timed(notebook, "wheel", done, partial(mouse.wheel, *turn)))
            for tab, content in _TABS.items():
                done = f"""find(".wb-page:not([hidden])[aria-label='{tab}'] {content}")"""
                action = partial(view.tab, tab)
                taken[tab].append(timed(notebook, "click", done.format(step=step), action))
        assert notebook.problems == []
    return dict(taken)


def reference_cell(path):
    return f"""
        import sys, time
        sys.path.insert(0, {str(ROOT)!r})
        import workbench as wb
        from tests.benchmarks.reference import reference_pipeline

        pipeline = reference_pipeline(wb.timeseries, {str(path)!r})
    """


def edit_and_trace(folder, path):
    """Medians of the repaint after adding or removing a lag in the last step, and of a trace."""
    dates = "start='2024-01-01', end='2024-12-31'"
    trace = (
        f"began = time.perf_counter(); wb.trace(pipeline, {dates})\n"
        "print(time.perf_counter() - began)"
    )
    cells = reference_cell(path), f"wb.build(pipeline, {dates})"
    resized = """![before.size, "", undefined].includes(text(".wb-data .wb-size"))"""
    with _jupyterlab(folder) as opened, opened(*cells) as notebook:
        view = BuilderView(notebook.run_all())
        view.step("LagTransformer#2").click()
        edits = [lambda: view.enter("Add to Lags", "2"), lambda: view.button("Remove 2").click()]
        repaints, traces = [], []
        for turn in range(ROUNDS):
            _until_idle(view)
            event = ("keydown", "click")[turn % 2]
            repaints.append(timed(notebook, event, resized, edits[turn % 2]))
            _until_idle(view)
            traces.append(float(notebook.evaluate(trace).splitlines()[-1]))
    return median(repaints), median(traces)


def _until_idle(view):
    view.settled()
    view.step("LagTransformer#2").locator(".wb-badge").first.wait_for()
    view.root.page.wait_for_timeout(500)
