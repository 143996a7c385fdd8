"""A fixture and a test to go with a time series that is saved as a module."""

from keyword import iskeyword
from pathlib import Path

from workbench.engine.plan import Plannable, plan_of
from workbench.engine.trace.tree import Trace
from workbench.export.code.script import quote
from workbench.export.fixtures import FixtureError, writer
from workbench.io.staging import write_file


def places(module: Path, trace: Trace | None) -> list[Path]:
    """The test and its fixture's folder; nothing where `save` would write none."""
    if _obstacle(module, trace):
        return []
    return [module.with_name(f"test_{module.name}"), module.with_name(f"{module.stem}_fixture")]


def save(module: Path, pipeline: Plannable, trace: Trace | None) -> str:
    """`pipeline` is as the module binds it. Says what was written, or why nothing was."""
    if obstacle := _obstacle(module, trace):
        return f"It has no test, since {obstacle}."
    assert trace is not None
    test, folder = places(module, trace)
    try:
        writer.save(trace, folder, plan_of(pipeline, **trace.arguments))
    except FixtureError as error:
        return f"It has no test. {error}"
    write_file(test, _test_code(module, folder).encode())
    return f"Run pytest on {test} to check it against the previewed data in {folder.name}/."


def _obstacle(module: Path, trace: Trace | None) -> str | None:
    if not module.stem.isidentifier() or iskeyword(module.stem):
        return "`import` does not take that name"
    if trace is None or trace.unfinished or trace.cancelled or not trace.ok:
        return "the preview has not run to its end"
    return None


def _test_code(module: Path, folder: Path) -> str:
    return (
        "from pathlib import Path\n\nimport workbench as wb\n\n"
        f"from {module.stem} import pipeline\n\n"
        f"FIXTURE = Path(__file__).parent / {quote(folder.name)}\n\n\n"
        "def test_each_step_gives_what_was_previewed():\n"
        "    wb.check_fixture(pipeline, FIXTURE)\n"
    )
