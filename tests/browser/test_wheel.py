"""The built wheel, installed away from the checkout."""

import site
import subprocess
import sys
import sysconfig
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.lab import Lab, Notebook

OPEN_TOUR = "async () => (await jupyterapp.commands.execute('workbench:open-tour')).context.path"


def borrow(source, target):
    """Link to other packages' files, and to none of those that the wheel should bring."""
    ours = {path.relative_to(source) for path in source.rglob("data-workbench*")}
    holders = {folder for path in ours for folder in path.parents} | {Path()}
    for folder in holders:
        (target / folder).mkdir(parents=True, exist_ok=True)
        for path in (source / folder).iterdir():
            if (relative := path.relative_to(source)) not in ours | holders:
                (target / relative).symlink_to(path)


def install_wheel(folder):
    """A new environment with the wheel. It borrows this one's other packages, to stay offline."""
    checkout, environment = Path(__file__).parents[2], folder / "environment"
    paths = sysconfig.get_paths(vars={"base": environment, "platbase": environment})
    python = Path(paths["scripts"], "python")
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", python]
    for command in (
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, checkout],
        [sys.executable, "-m", "venv", "--without-pip", environment],
    ):
        subprocess.run(command, check=True, capture_output=True)
    subprocess.run([*pip, "install", "--no-deps", "--no-index", *folder.glob("*.whl")], check=True)
    Path(paths["purelib"], "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    for name in ("share", "etc"):
        borrow(Path(sys.prefix, name), environment / name)
    return Path(paths["scripts"])


def test_workbench_lab_opens_the_tour_and_the_tour_runs(browser, tmp_path):
    with Lab(tmp_path, scripts=install_wheel(tmp_path)) as lab:
        book = Notebook(browser, lab, None)
        expect(book.page.locator(".wb-static").first).to_contain_text("day_ahead")

        view = book.run_all().view()
        view.root.get_by_role("button", name="3 hours missing", exact=True).click()
        view.showing("Join")
        expect(view.detail).to_contain_text("load_actual at 2024-03-12 06:00 +00:00: empty")
        view.select("ImputeTransformer")

        expect(view.detail).to_contain_text("load_actual at 2024-03-12 07:00 +01:00: was empty")
        assert book.evaluate("print(wb.__file__)").startswith(str(tmp_path))
        assert book.page.evaluate(OPEN_TOUR) == "workbench-tutorials/tour.ipynb"
        assert book.problems == []
        book.close()
