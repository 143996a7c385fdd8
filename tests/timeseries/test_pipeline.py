import asyncio
import sqlite3
import threading

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import JANUARY, Apply, Fixed, hours, pipeline_of
from workbench.timeseries import (
    CalendarSource,
    CoverageValidator,
    DataPipeline,
    DataSource,
    DataValidationError,
    DSTNormalizeTransformer,
    FrameSource,
    ImputeTransformer,
    LagTransformer,
    LambdaTransformer,
    ResampleTransformer,
    TimezoneTransformer,
    ValidationResult,
    Validator,
    results_to_frame,
)


class Fails(Validator):
    def validate(self, df):
        result = ValidationResult()
        for n in range(5):
            result.add_error(f"problem {n}")
        return result


def test_sources_are_cut_to_the_range_and_joined_on_time():
    naive = hours("2023-12-31 23:00", tz=None, a=[1, 2, 3])
    zoned = hours("2024-01-01 02:00", tz="Europe/Warsaw", b=[7, 8])

    result = DataPipeline([Fixed(zoned), Fixed(naive)]).run(**JANUARY)

    expected = hours(b=[np.nan, 7, 8], a=[2, 3, np.nan])
    pd.testing.assert_frame_equal(result, expected, check_freq=False)


def test_sources_are_fetched_at_the_same_time():
    both = threading.Barrier(2, timeout=20)

    class Waits(Fixed):
        def fetch(self, start, end):
            both.wait()
            return self.answer

    result = DataPipeline([Waits(hours(a=[1])), Waits(hours(b=[2]))]).run(**JANUARY)

    assert list(result) == ["a", "b"]


def test_a_source_may_be_async():
    class Later(DataSource):
        async def fetch(self, start, end):
            await asyncio.sleep(0)
            return hours()

    assert len(DataPipeline([Later()]).run("2024-01-01", "2024-01-01")) == 24


@pytest.mark.parametrize(
    ("answers", "error", "message"),
    [
        ([hours(), hours()], ValueError, "'price' comes from both Fixed #1 and Fixed #2"),
        ([hours()[["load", "load"]]], ValueError, "'load' comes twice from Fixed #1"),
        ([hours(a=[1]).iloc[[0, 0]], hours()], ValueError, "Fixed #1 has more than one row at"),
        ([pd.DataFrame({"a": [1]})], TypeError, "set_index"),
        ([[1, 2]], TypeError, "returned a list"),
        ([], ValueError, "no sources"),
    ],
)
def test_answers_that_cannot_be_joined_are_explained(answers, error, message):
    with pytest.raises(error, match=message):
        DataPipeline([Fixed(answer) for answer in answers]).run(**JANUARY)


def test_a_source_with_no_rows_in_range_says_what_it_holds_and_checks_still_fail(caplog):
    check = CoverageValidator(columns="price")
    pipeline = pipeline_of(LagTransformer("price"), validators=[check], on_invalid="raise")

    with pytest.raises(DataValidationError, match="price"):
        pipeline.run("2030-01-01", "2030-01-02")

    assert "FrameSource has no rows" in caplog.text
    assert "runs from 1 Jan 2024 00:00 to 3 Jan 2024 23:00" in caplog.text


def test_every_check_of_a_stage_is_stored_before_the_run_stops():
    reached = []
    checks = [Fails(), CoverageValidator(), Fails()]
    pipeline = pipeline_of(Apply(reached.append), source_validators=checks, on_invalid="raise")

    with pytest.raises(DataValidationError, match=r"(?s)Fails#2:.*problem 2\n  and 2 more"):
        pipeline.run("2024-01-01", "2024-01-03")

    assert reached == []
    assert {key: bool(result) for key, result in pipeline.validation_results.items()} == {
        "source_validators.Fails": False,
        "source_validators.CoverageValidator": True,
        "source_validators.Fails#2": False,
    }
    levels = results_to_frame(pipeline.validation_results)["level"]
    assert levels.tolist() == ["error"] * 5 + ["ok"] + ["error"] * 5


def test_by_default_a_failed_check_is_logged_and_the_frame_returned(caplog):
    pipeline = pipeline_of(validators=[Fails()])

    assert len(pipeline.run(**JANUARY)) == 72
    assert "problem 0" in caplog.text
    assert str(pipeline.validation_results["validators.Fails"]).startswith("Fails: INVALID")


def test_one_component_follows_the_zone_of_whichever_pipeline_runs_it():
    shared = TimezoneTransformer()
    zones = ["Europe/Warsaw", "Europe/Lisbon"]
    pipelines = [pipeline_of(shared, timezone=zone) for zone in zones]

    assert [str(pipeline.run(**JANUARY).index.tz) for pipeline in pipelines] == zones
    assert (shared.target_tz, shared.market_timezone) == (None, "Europe/Lisbon")


def test_a_component_set_to_another_zone_is_refused():
    with pytest.raises(ValueError, match="CalendarSource is set to Europe/Berlin"):
        DataPipeline([CalendarSource("DE", timezone="Europe/Berlin")], timezone="Europe/Warsaw")

    pipeline = pipeline_of(TimezoneTransformer("Europe/Berlin"))
    pipeline.timezone = "Europe/Warsaw"
    with pytest.raises(ValueError, match="pipeline's zone is Europe/Warsaw"):
        pipeline.run(**JANUARY)


@pytest.mark.parametrize("settings", [{"timezone": "warsaw"}, {"on_invalid": "ignore"}])
def test_bad_settings_are_refused_with_a_good_one_named(settings):
    with pytest.raises(ValueError, match=r"Europe/Warsaw|'raise'"):
        DataPipeline(**settings)


def test_adding_checks_the_kind_and_leaves_the_callers_list_alone():
    sources = [Fixed(hours())]
    pipeline = DataPipeline(sources).add_source(CalendarSource("PL"))

    assert (len(sources), len(pipeline.sources)) == (1, 2)
    with pytest.raises(TypeError, match="Validator subclass, not TimezoneTransformer"):
        pipeline.add_validator(TimezoneTransformer())


def test_a_transformer_that_forgets_to_return_is_named():
    with pytest.raises(TypeError, match=r"Apply\.transform returned NoneType"):
        pipeline_of(Apply(lambda df: None)).run(**JANUARY)


def test_an_outage_summed_by_the_hour_stays_an_outage():
    index = pd.date_range("2024-01-01", periods=8, freq="15min", tz="UTC")
    frame = pd.DataFrame({"x": [1, 1, 1, 1, *[np.nan] * 4]}, index=index)
    resample, check = ResampleTransformer("1h", agg="sum"), CoverageValidator("x")

    t = wb.trace(
        pipeline_of(resample, frame=frame, validators=[check]),
        start=index[0],
        end="2024-01-01 02:00",
    )

    assert t.result["x"].tolist() == pytest.approx([4, np.nan], nan_ok=True)
    assert [(f.level, f.start) for f in t.findings] == [("error", index[4])]


def test_a_period_declared_by_a_source_reaches_resample():
    yearly = FrameSource(hours(capacity=[5.0]), periods={"capacity": "YS"})

    result = DataPipeline([Fixed(hours()), yearly], [ResampleTransformer()]).run(
        "2024-01-01", "2024-01-03"
    )

    assert result["capacity"].tolist() == [5] * 72


def test_a_declared_period_ends_at_the_first_resample():
    source = FrameSource(hours(x=[1.0] * 48), periods={"x": "1h"})
    steps = [ResampleTransformer(freq, agg="sum") for freq in ("6h", "1D")]

    assert DataPipeline([source], steps).run(**JANUARY)["x"].tolist() == [24, 24]


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize(("rows", "valid"), [(72, True), (71, False)])
def test_coverage_reads_a_wall_clock_in_the_zone_that_a_step_gave_it(zone, rows, valid):
    step, check = DSTNormalizeTransformer(tz="Asia/Tokyo"), CoverageValidator("price")
    pipeline = pipeline_of(step, frame=hours().iloc[:rows], validators=[check], timezone=zone)

    pipeline.run("2024-01-01", "2024-01-03")

    assert bool(pipeline.validation_results["validators.CoverageValidator"]) is valid


def test_a_users_only_source_runs_on_the_callers_thread():
    class Database(DataSource):
        connection = sqlite3.connect(":memory:")

        def fetch(self, start, end):
            return hours(x=self.connection.execute("select 7").fetchone())

    assert DataPipeline([CalendarSource("PL"), Database()]).run(**JANUARY)["x"].iloc[0] == 7
    Database.connection.close()


@pytest.mark.parametrize(
    ("pipeline", "arguments", "remedy"),
    [
        (pipeline_of(TimezoneTransformer), JANUARY, r"Write TimezoneTransformer\(\.\.\.\)"),
        (pipeline_of(lambda df: df), JANUARY, "Wrap a function in LambdaTransformer"),
        (DataPipeline(["prices.csv"]), JANUARY, "Wrap a path in CsvSource"),
        (pipeline_of(), {"strat": "2024"}, "takes 'start', 'end', 'cache', 'history', not 'strat'"),
    ],
    ids=["class", "function", "path", "argument"],
)
def test_common_slips_are_told_their_remedy(pipeline, arguments, remedy):
    with pytest.raises(TypeError, match=remedy):
        wb.trace(pipeline, **arguments)


def test_a_source_can_have_its_empty_last_rows_dropped():
    class Patchy(Fixed):
        drops_empty_tail = True

    frame = DataPipeline([Patchy(hours(x=[1, np.nan, 3, np.nan]))]).run(**JANUARY)

    assert frame["x"].tolist() == pytest.approx([1, np.nan, 3], nan_ok=True)


def test_a_cell_emptied_by_its_value_is_among_the_conditions_of_its_filling():
    steps = [LambdaTransformer(columns={"x": "x.where(x < 500)"}), ImputeTransformer("x")]
    frame = hours(x=[1.0, 2, 999, 4])

    found = wb.trace(pipeline_of(*steps, frame=frame), **JANUARY).explain("x", frame.index[2])

    assert [origin.row for origin in found.origins] == [frame.index[1]]
    assert frame.index[2] in {origin.row for origin in found.conditions}
