import subprocess
import sys
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "notebooks" / "fixtures.ipynb"


def test_the_tutorial_fails_under_nbval_once_a_parameter_changes(tmp_path):
    text = TUTORIAL.read_text("utf-8")
    (tmp_path / "as_written.ipynb").write_text(text, "utf-8")
    (tmp_path / "edited.ipynb").write_text(text.replace("(cap=500)", "(cap=400)"), "utf-8")

    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-rfp"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert "FAILED edited.ipynb" in ran.stdout
    assert "[('price', '2024-06-18 19:00:00+02:00', -100.0)]" in ran.stdout
    assert "PASSED as_written.ipynb" in ran.stdout
    assert "FAILED as_written.ipynb" not in ran.stdout
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"as_written.ipynb", "edited.ipynb"}
