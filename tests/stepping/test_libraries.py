import importlib

import workbench as wb

MODULE = "def tidy(frame):\n    return frame.dropna().head(1)\n"


def test_a_library_in_any_folder_is_one_step_and_the_module_beside_it_is_entered(
    tmp_path, monkeypatch, orders
):
    (tmp_path / "tidying-1.0.dist-info").mkdir()
    (tmp_path / "tidying-1.0.dist-info" / "RECORD").write_text("installed_tidying.py,,\n")
    for name in ("installed_tidying", "own_tidying"):
        (tmp_path / f"{name}.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    installed, own = map(importlib.import_module, ("installed_tidying", "own_tidying"))

    trace = wb.trace(lambda orders: own.tidy(installed.tidy(orders)), orders)

    assert [trace.path_of(step) for step in trace.walk()] == [
        "orders",
        "tidy",
        "tidy#2 / dropna",
        "tidy#2 / head",
        "tidy#2",
    ]
