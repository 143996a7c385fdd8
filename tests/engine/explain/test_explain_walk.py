import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.explain import CellLookupError, explain_at
from workbench.engine.links import Link, Rows, Sentence
from workbench.engine.plan import Plan, Step


def market(tmp_path, start, end, *transformers):
    """Each price is its own line in the file."""
    times = pd.date_range(start, periods=300, freq="15min", tz="Europe/Warsaw", name="datetime")
    pd.DataFrame({"price": range(2, 302)}, index=times).to_csv(tmp_path / "market.csv")
    pipeline = ts.DataPipeline(
        sources=[ts.CsvSource(str(tmp_path / "market.csv"))],
        transformers=list(transformers),
        timezone="Europe/Warsaw",
    )
    return wb.trace(pipeline, start=start, end=end)


def sums(length):
    frame = pd.DataFrame({"<x>": [1.0, 2.0]})
    steps = [Step("0", "source", lambda: frame, user_code=False)]
    for n in range(1, length + 1):
        steps.append(
            Step(
                str(n),
                "transform",
                lambda df: df * 0 + df.mean(),
                (str(n - 1),),
                user_code=False,
                links=lambda _: [Link(0, {0: (0,)}, Rows.all(2, 2), says=Sentence("mean"))],
            )
        )
    return wb.trace(Plan(steps, result=str(length)))


def test_a_lagged_mean_leads_to_its_four_lines_on_the_day_that_clocks_go_back(tmp_path):
    steps = [ts.ResampleTransformer("1h"), ts.LagTransformer(["price"], [1], "hour")]
    t = market(tmp_path, "2024-10-27", "2024-10-28", *steps)

    why = t.explain("price_h-1", "2024-10-27 03:00")

    assert [(o.line, o.value) for o in why.origins] == [(n, n) for n in (14, 15, 16, 17)]
    assert why.origins[0].row == pd.Timestamp("2024-10-27 01:00", tz="UTC")
    assert [(hop.depth, hop.cells) for hop in why.hops] == [(0, 1), (1, 1), (2, 4), (3, 4)]
    assert why.hops[-1].sentence == "market.csv, 4 lines from 14 to 17, column price"
    assert (why.hops[0].value, why.exact) == (15.5, True)


def test_a_days_cells_make_one_hop_at_each_step_and_all_stay_origins(tmp_path):
    steps = [ts.TimezoneTransformer(), ts.DailyStatsTransformer(["price"], freq="15min")]
    t = market(tmp_path, "2024-01-01", "2024-01-02", *steps)

    why = t.explain("price_day_mean", "2024-01-02 10:00")

    assert [hop.cells for hop in why.hops] == [1, 96, 96, 96]
    assert [origin.line for origin in why.origins] == list(range(98, 194))


@pytest.mark.parametrize(
    ("start", "row", "message"),
    [
        ("2024-10-27", "2024-10-27 02:30", r"comes twice.*02:30:00\+02:00.*02:30:00\+01:00"),
        ("2024-03-31", "2024-03-31 02:30", "clocks skip"),
        ("2024-01-01", "2025-01-01", "has no row"),
        ("2024-01-01", "01/01/2024 08:00", "year first"),
        ("2024-01-01", "soon", "year first"),
        ("2024-01-01", 3, "year first"),
    ],
)
def test_a_row_that_is_not_exactly_one_is_refused(tmp_path, start, row, message):
    t = market(tmp_path, start, start)

    with pytest.raises(CellLookupError, match=message):
        t.explain("price", row)


def test_an_absent_column_or_position_is_refused(tmp_path):
    t = market(tmp_path, "2024-01-01", "2024-01-01")

    with pytest.raises(KeyError, match="Did you mean 'price'"):
        t.explain("prise", "2024-01-01")
    with pytest.raises(CellLookupError, match="96 rows and 1 column"):
        explain_at(t, "Join", 0, 96)


def test_paths_that_double_at_every_step_are_walked_once_and_cut_at_the_limit():
    why = sums(250).explain("<x>", 0)

    assert (len(why.hops), why.more) == (200, 51)
    assert [origin.row for origin in why.origins] == [0, 1]


def test_the_text_is_stable_and_the_html_keeps_data_as_text():
    why = sums(1).explain("<x>", "1")

    assert repr(why).splitlines() == [
        "Why is <x> 1.5 at row 1?",
        "  1 · <x>: mean",
        "  0 · <x>: made by 0, 2 rows from row 0 to row 1, column <x>",
        "2 origins, exact.",
    ]
    assert "<x>" not in why._repr_html_()
    assert "&lt;x&gt;" in why._repr_html_()
