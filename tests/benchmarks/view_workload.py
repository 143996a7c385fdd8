"""What a user waits for in JupyterLab: wall-clock time, from an event in the page to its paint."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.browser.builder import BuilderView
from tests.browser.lab import Lab, Notebook

ROOT = Path(__file__).parents[2]
ROUNDS = 9

# The seconds from the next such event until `selector` has been painted with other text.
_STOPWATCH = """([event, selector]) => {
    const text = () => document.querySelector(selector)?.textContent;
    const before = text();
    window.stopwatch = new Promise((resolve) => document.addEventListener(event, () => {
        const began = performance.now();
        const observer = new MutationObserver(() => {
            if (!text() || text() === before) return;
            observer.disconnect();
            const stop = () => resolve((performance.now() - began) / 1000);
            requestAnimationFrame(() => setTimeout(stop));
        });
        observer.observe(document.body, { subtree: true, childList: true, characterData: true });
    }, { once: true, capture: true }));
}"""


@contextmanager
def running(folder, *cells):
    with sync_playwright() as playwright, Lab(Path(folder, "lab")) as lab:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        notebook = Notebook(browser, lab, lab.write(cells))
        yield notebook.run_all()
        notebook.close()


def timed(notebook, event, selector, action):
    notebook.page.evaluate(_STOPWATCH, [event, selector])
    action()
    return notebook.page.evaluate("window.stopwatch")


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
    with running(folder, reference_cell(path), f"wb.build(pipeline, {dates})") as notebook:
        view = BuilderView(notebook)
        view.step("LagTransformer#2").click()
        edits = [lambda: view.enter("Add to Lags", "2"), lambda: view.button("Remove 2").click()]
        repaints, traces = [], []
        for turn in range(ROUNDS):
            _until_idle(view)
            event = ("keydown", "click")[turn % 2]
            repaints.append(timed(notebook, event, ".wb-data .wb-size", edits[turn % 2]))
            _until_idle(view)
            traces.append(float(notebook.evaluate(trace).splitlines()[-1]))
    return median(repaints), median(traces)


def _until_idle(view):
    view.settled()
    view.step("LagTransformer#2").locator(".wb-badge").first.wait_for()
    view.root.page.wait_for_timeout(500)
