"""Real epftoolbox2 pipelines in a trace. Its calls go through `ask_peer`, to hide its source."""

import pandas as pd
import pytest

import workbench as wb
from tests.benchmarks.reference import reference_pipeline, write_input
from tests.frames import hours
from tests.peer import ask_peer, needs_peer, peer

pytestmark = needs_peer


@pytest.fixture
def path(tmp_path):
    write_input(tmp_path / "input.csv", "2024-03-20", "2024-04-10", seed=4)
    return tmp_path / "input.csv"


def traced(pipeline, **arguments):
    t = ask_peer(lambda: wb.trace(pipeline, **arguments))
    assert isinstance(t, wb.Trace), repr(t)
    assert [step.outcome() for step in t.steps if step.error] == []
    return t


# It ends a month after its first day, where we would include it whole.
@pytest.mark.parametrize("end", ["2024-04-10", "2024-04"])
def test_the_result_and_verdicts_are_those_of_its_own_run(path, end):
    pipeline = ask_peer(lambda: reference_pipeline(peer, path, "1h"))

    t = traced(pipeline, start="2024-03-20", end=end)

    expected = ask_peer(lambda: pipeline.run("2024-03-20", end))
    pd.testing.assert_frame_equal(t.result, expected, check_exact=True)
    assert [(bool(s.value), s.value.warnings) for s in t.steps if s.kind == "check"] == [
        (bool(result), result.warnings) for result in pipeline.validation_results.values()
    ]
    assert t["ImputeTransformer"].diff.filled


def test_its_fetches_are_reused_until_the_file_changes_and_its_other_steps_never(path):
    def build():
        return peer.DataPipeline([peer.CsvSource(str(path))], [peer.ResampleTransformer("1h")])

    dates = {"start": "2024-03-21", "end": "2024-03-22"}
    first = traced(ask_peer(build), **dates)

    again = traced(ask_peer(build), reuse=first, **dates)
    write_input(path, "2024-03-20", "2024-04-11", seed=5)
    edited = traced(ask_peer(build), reuse=first, **dates)

    assert [step.status for step in again.steps] == ["reused", "reused", "ok"]
    assert edited["CsvSource"].status == "ok"


def test_custom_components_show_in_the_widget_and_a_key_does_not():
    key = "hush" + "98765"

    class Mine(peer.DataSource):
        def __init__(self):
            self.api_key = key

        def fetch(self, start, end):
            return hours()

        def _validate_config(self):
            pass

        def get_cache_config(self):
            return None

    class Leaks(peer.Transformer):
        def transform(self, df):
            raise ValueError(f"refused {key}")

    pipeline = ask_peer(lambda: peer.DataPipeline([Mine()], [Leaks()]))
    view = wb.show(pipeline, start="2024-01-01", end="2024-01-01")
    view.preview(end="2024-01-02")

    assert view.wait(20)["Mine"].shape == (48, 2)
    assert "Leaks  ValueError: refused ***" in view.summary()
