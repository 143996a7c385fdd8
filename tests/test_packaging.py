import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
SHIPPED = {
    "workbench": "workbench",
    "notebooks": "workbench/demo/notebooks",
    "extensions/labextension": "share/jupyter/labextensions/data-workbench",
}


def test_a_wheel_built_from_the_sdist_holds_all_that_the_product_reads(tmp_path):
    wanted = {"workbench/py.typed", "etc/jupyter/jupyter_server_config.d/data-workbench.json"}
    for source, target in SHIPPED.items():
        for path in (ROOT / source).rglob("*.*"):
            if path.suffix in (".py", ".js", ".css", ".json", ".ipynb"):
                wanted.add(f"{target}/{path.relative_to(ROOT / source).as_posix()}")

    # Asked for neither, `build` makes the sdist, and the wheel from that.
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(command, check=True, capture_output=True)

    [wheel] = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        held = {name.split(".data/data/")[-1] for name in archive.namelist()}
    assert {name for name in wanted - held if "/." not in name} == set()
