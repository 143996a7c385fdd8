from datetime import timedelta
from enum import Enum
from pathlib import Path

import pandas as pd
import pytest
from pydantic import Field, SecretStr

import workbench.timeseries as ts
from workbench.authoring.draft import DraftError
from workbench.authoring.forms import Form, has_form
from workbench.engine.params.component import declared


def shown(component):
    return {field["name"]: field["value"] for field in Form.of(component).describe()}


def edited(component, **typed):
    return Form.of(component).build(typed)


def problems(component, **typed):
    with pytest.raises(DraftError) as caught:
        edited(component, **typed)
    return caught.value.problems


SAMPLES = Path(__file__).parents[1]
CSV = next(SAMPLES.rglob("*.csv"))
EXAMPLES = [
    ts.CsvSource(CSV, columns=['say "x"', "1"], periods={"p": "1D"}, skip_lines=[2]),
    ts.CsvSource(CSV, thousands="", day_first=False, first_hour=0, day="2024-03-01"),
    ts.CsvSource([CSV, CSV], rename={"a": "b"}, series_column="zone", stamps="end"),
    ts.ExcelSource(SAMPLES / "io" / "generated_load.xls", sheet=1),
    ts.ParquetSource(SAMPLES, timezone="Europe/Oslo"),
    ts.FrameSource(pd.DataFrame({"p": [1.0]}, index=pd.DatetimeIndex(["2024-01-01"]))),
    ts.CalendarSource("PL", holidays=False, regimes={"own": ("2020-01-01", None)}),
    ts.CalendarSource("DE", regimes=True, school_holidays="all", lat=0.1 + 0.2, lon=13.0),
    ts.EntsoeSource("PL", api_key="not-a-real-key", type=["price", "load"]),
    ts.OpenMeteoSource(locations={"a": {"latitude": 1, "longitude": 2}}, agg=["mean"]),
    ts.EpftoolboxBenchmarkSource("DE"),
    ts.ResampleTransformer("1D", agg={"load": "sum", "default": "mean"}, fill="none"),
    ts.TimezoneTransformer(),
    ts.ImputeTransformer("price", limit=3),
    ts.ImputeTransformer("price", limit="3h"),
    ts.LagTransformer("wind", [-1, 7]),
    ts.LambdaTransformer(columns={"a": "p * 2", "monkey": lambda df: df["p"]}),
    ts.LambdaTransformer(lambda df: df),
    ts.DailyProfileTransformer("price"),
    ts.DailyStatsTransformer("price", stats=["max"]),
    ts.DailyRowTransformer("12:00"),
    ts.SelectTransformer(["price*"], drop="price_d-7"),
    ts.RenameTransformer({"Day-ahead Price": "price"}),
    ts.RollingTransformer("price", "7D", ["mean", "std"], 0.9, include_current=True),
    ts.CarryForwardTransformer("gas", "3D"),
    ts.DSTNormalizeTransformer("15min"),
    ts.CoverageValidator(start="2024-01-01", min_coverage=0.99),
    ts.PlausibilityValidator(ranges={"price*": [-600, None]}, max_constant_run=None),
    ts.DSTStructureValidator(),
    ts.EdaValidator(verbose=False),
    ts.LookaheadValidator(allow="*_forecast"),
]


@pytest.mark.parametrize("component", EXAMPLES, ids=lambda each: type(each).__name__)
def test_a_form_sent_back_as_it_was_shown_gives_an_equal_component(component):
    assert edited(component, **shown(component)) == component


def test_every_built_in_has_an_example_and_help_for_each_field():
    kinds = [getattr(ts, name) for name in ts.__all__]
    built_in = {kind for kind in kinds if isinstance(kind, type) and has_form(kind)}

    assert built_in == {type(each) for each in EXAMPLES}
    assert all(field["help"] for each in EXAMPLES for field in Form.of(each).describe())


def test_typed_text_takes_the_parameters_type():
    assert edited(ts.ImputeTransformer("p"), limit="3").limit == 3
    assert edited(ts.ImputeTransformer("p"), limit="3h").limit == "3h"
    assert edited(ts.ImputeTransformer("p", limit=3), limit="").limit is None
    assert edited(ts.LagTransformer(), columns=["2024"], lags=["-1", " 7"]) == ts.LagTransformer(
        ["2024"], [-1, 7]
    )
    checked = edited(ts.PlausibilityValidator(), ranges=[["price", ["-0.5", ""]], ["", None]])
    assert checked.ranges == {"price": (-0.5, None)}


def test_an_emptied_field_goes_back_to_its_default():
    assert edited(ts.ResampleTransformer("1D"), freq="") == ts.ResampleTransformer()


def test_each_error_is_put_beside_its_field():
    assert problems(ts.LagTransformer(), lags=["one"]) == {
        "lags": "Type a whole number, such as 24; not 'one'."
    }
    assert list(problems(ts.LagTransformer(), freq="fortnightly")) == ["freq"]
    assert list(problems(ts.CoverageValidator(), min_coverage="2")) == ["min_coverage"]
    assert problems(ts.ImputeTransformer("p"), columns=[]) == {"columns": "This is needed."}
    assert list(problems(ts.CsvSource(CSV), file_path="absent.csv")) == ["file_path"]
    assert list(problems(ts.LambdaTransformer("lambda df: df"), func="")) == ["func"]


class Side(Enum):
    LEFT = "left"
    RIGHT = "right"


@declared
class Own:
    """A user's."""

    columns: tuple[str, ...] = Field(min_length=1, description="Columns to average.")
    window: timedelta = timedelta(hours=2)
    side: Side = Side.LEFT
    password: SecretStr | None = None
    headers: dict[str, str] | None = None
    url: str = ""


def test_a_users_component_gets_its_form_from_its_types():
    built = Form(Own, {}).build({"columns": ["p"], "window": "90min", "side": 1})

    assert built == Own(("p",), timedelta(minutes=90), Side.RIGHT)
    assert shown(built)["window"] == "90min"
    assert "duration" in problems(built, window="90")["window"]


def test_secrets_are_never_shown_and_survive_other_edits():
    own = Own(
        ("p",),
        password="hunter-two",
        headers={"X-Api-Key": "key-in-header", "Accept": "text/csv"},
        url="https://example.org/?token=key-in-url",
    )
    form = shown(own)

    assert not any(word in str(form) for word in ("hunter", "key-in"))
    again = edited(own, **form | {"headers": [form["headers"][0], ["Accept", "*/*"]]})
    assert again.password.get_secret_value() == "hunter-two"
    assert (again.headers, again.url) == ({"X-Api-Key": "key-in-header", "Accept": "*/*"}, own.url)
    assert "again" in problems(own, url=form["url"] + "&page=2")["url"]


@pytest.mark.parametrize(
    ("text", "hours"), [("1.5h", 1.5), ("PT1.5H", 1.5), ("P0.5D", 12), ("-2h", -2), ("0h", 0)]
)
def test_a_typed_duration_has_its_length(text, hours):
    assert edited(Own(("p",)), window=text).window == timedelta(hours=hours)


def test_a_duration_with_a_decimal_comma_is_refused():
    assert "duration" in problems(Own(("p",)), window="1,5h")["window"]
