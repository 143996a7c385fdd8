import os
import shutil

import pytest

from tests.browser.lab import Lab, Notebook

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def browser():
    found = os.environ.get("WORKBENCH_CHROMIUM") or next(
        filter(None, map(shutil.which, _BROWSERS)), None
    )
    if not found:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no Chromium on PATH; install it, or set WORKBENCH_CHROMIUM to its path")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=found, args=_QUIET)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def lab(browser, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture
def notebook(browser, lab):
    """Runs cells as a notebook. Any error in the browser's console fails the test."""
    opened = []

    def run(*cells, wait=True, **options):
        opened.append(Notebook(browser, lab, lab.write(cells), **options))
        return opened[-1].run_all(wait)

    yield run
    for each in opened:
        each.close()
    problems = [problem for each in opened for problem in each.problems]
    assert not problems, "\n".join(problems)
