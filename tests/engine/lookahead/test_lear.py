"""The features of LEAR (Lago et al., 2021), on the recorded German market."""

import workbench as wb
import workbench.timeseries as ts

ZONE = "Europe/Berlin"
NAMES = {
    "Price": "price",
    "Ampirion Load Forecast": "load_forecast",
    "PV+Wind Forecast": "renewables_forecast",
}


def test_the_247_features_are_known_at_gate_closure_and_no_sooner(recorded_data):
    series = list(NAMES.values())
    market = ts.CsvSource(
        str(recorded_data / "benchmark" / "DE.csv.gz"),
        timezone=ZONE,
        always_24_hours=True,
        rename=NAMES,
        known={"price": "D-1 13:00", "*_forecast": "D-1 10:00"},
    )
    steps = [
        ts.TimezoneTransformer(),
        ts.DSTNormalizeTransformer(),
        ts.DailyProfileTransformer(series),
        ts.DailyRowTransformer(),
        ts.LagTransformer("price_h??", [1, 2, 3, 7], "day"),
        ts.LagTransformer("*_forecast_h??", [1, 7], "day"),
        ts.SelectTransformer(drop=[*series, "is_dst_*"]),
    ]
    sources = [market, ts.CalendarSource("DE", holidays=False, weekday="onehot")]
    pipeline = ts.DataPipeline(sources, steps, timezone=ZONE)
    trace = wb.trace(pipeline, start="2012-01-16", end="2017-12-31", history="7D")

    found = trace.lookahead("D-1 12:00", targets="price_h??")
    early = trace.lookahead("D-1 09:59", targets="price_h??")

    assert trace.result.shape == (2177, 247 + 24)
    # The file has only one of autumn's two hours from 02:00, so their mean is empty.
    assert trace.result.filter(regex="^(?!.*_h02)").notna().all(axis=None)
    assert found.verdict == f"Known too late for D-1 12:00 ({ZONE}): none of 247 columns."
    assert not found.terms.assumed
    assert [item.column for item in early] == [
        f"{name}_h{hour:02}" for name in series[1:] for hour in range(24)
    ]
