import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.timeseries.sources.reading import EVER, csv_source, hourly, provenance, read, utc
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.tables.csv import CsvSource

HEADER = "time,price,load\n"
ROWS = ["2024-01-01 00:00,12.5,18500\n", "2024-01-01 01:00,-3.25,950\n"]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
LAYOUTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(" ", "T").replace(",", "   "),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "blank after each comma": CLEAN.replace(",", ", "),
    "trailing comma": CLEAN.replace("\n", ",\n"),
    "trailing comma on data only": HEADER + BODY.replace("\n", ",\n"),
    "title": "Prices, by hour\n\n" + CLEAN,
    "padded title": "Time series export,,\n,,\n" + CLEAN,
    "dated preamble": "Report,Prices\nFrom,2024-01-01\nTo,2024-01-02\n\n" + CLEAN,
    "preamble of numbers": "latitude,longitude,elevation,id\n52.5,13.4,38,1\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names above": "When,Values,\n" + CLEAN,
    "units": HEADER + ",EUR/MWh,MW\n" + BODY,
    "units in every column": HEADER + "yyyy-mm-dd,EUR/MWh,MW\n" + BODY,
    "total": CLEAN + "Total,9.25,19450\n",
    "footer": CLEAN + "\nSource: the exchange\nGenerated,2024-02-01\n",
    "empty rows": HEADER + "\n" + ROWS[0] + ",,\n   \n" + ROWS[1] + ",,\n",
    "header repeated": HEADER + ROWS[0] + HEADER + ROWS[1],
    "comment": HEADER + ROWS[0] + "# checked\n" + ROWS[1],
    "newest first": HEADER + ROWS[1] + ROWS[0],
    "time last": "price,load,time\n12.5,18500,2024-01-01 00:00\n-3.25,950,2024-01-01 01:00\n",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    expected = pd.DataFrame(
        {"price": [12.5, -3.25], "load": [18500, 950]},
        index=pd.DatetimeIndex(hourly("2024-01-01", 2), name="time"),
    )
    pd.testing.assert_frame_equal(read(tmp_path, text), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (BODY, "line 1 holds data, but no header"),
        (HEADER + ROWS[0] + "2024-01-01 01:00,12,5,950\n", "line 3 has 4 fields"),
        (HEADER + ",1.5,2\n" + BODY, "line 2 has no timestamp"),
        (CLEAN + ",1.5,2\n", "line 4 has no timestamp"),
        (HEADER + "soon,1.5,2\n" + BODY, "line 2: 'soon' is not a timestamp"),
        (CLEAN + "soon,1.5,2\n", "line 4: 'soon' is not a timestamp"),
        (HEADER + ROWS[0] + "soon,,\n" + ROWS[1], "line 3: 'soon' is not a timestamp"),
        (CLEAN + "2024-02-30 00:00,1,2\n", "line 4: '2024-02-30 00:00' is not a timestamp"),
        (CLEAN + "2024-0", "line 4: '2024-0' is not a timestamp"),
        (CLEAN + ROWS[0], "line 2 and line 4 are both for 2024-01-01 00:00"),
        (HEADER + '2024-01-02 00:00,1,"2\n' + BODY, "line 2 opens a quote"),
        ("name,size\nfig,3\n", "no column .* holds timestamps.*datetime_column"),
        (CLEAN + "\nday,rain\n2024-01-01,3\n", "2 tables.*header_line=5.*line 5: day, rain"),
        ("czas,cena ł\n".encode("cp1250"), "line 1 is not UTF-8.*encoding="),
    ],
)
def test_a_bad_file_is_refused_with_its_name_line_and_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        read(tmp_path, text)


def test_options_named_by_errors_make_the_file_read(tmp_path):
    two_tables = CLEAN + "\nday,rain\n2024-01-01,3\n"
    assert read(tmp_path, two_tables, header_line=1)["load"].tolist() == [18500, 950]
    assert read(tmp_path, two_tables, header_line=5)["rain"].tolist() == [3]
    assert len(read(tmp_path, CLEAN + "soon,1,2\n", skip_lines=4)) == 2
    polish = "czas,cena zł\n2024-01-01,1\n".encode("cp1250")
    assert list(read(tmp_path, polish, encoding="cp1250")) == ["cena zł"]
    assert len(read(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16")) == 2


def test_names_match_in_any_case_and_come_out_as_asked(tmp_path):
    text = " TIME , PRICE , Load\n" + BODY
    frame = read(tmp_path, text, datetime_column="time", columns=["load", "price"], prefix="de")
    assert (frame.index.name, list(frame)) == ("time", ["de_load", "de_price"])
    assert list(read(tmp_path, text)) == ["PRICE", "Load"]
    assert list(read(tmp_path, text, columns="price")) == ["price"]


def test_a_missing_column_is_answered_with_the_nearest_name(tmp_path):
    with pytest.raises(ValueError, match=r"only 'price', 'load'\. Did you mean 'price'"):
        read(tmp_path, CLEAN, columns="prise")


def test_a_column_that_was_not_asked_for_cannot_fail_the_read(tmp_path):
    frame = read(tmp_path, CLEAN + "2024-01-01 02:00,oops,7\n", columns="load")
    assert frame["load"].tolist() == [18500, 950, 7]


def test_the_result_can_be_edited_in_place(tmp_path):
    frame = read(tmp_path, CLEAN)
    frame.iloc[0] = [1.5, 2]
    assert frame.to_dict("list") == {"price": [1.5, -3.25], "load": [2, 950]}


def test_a_header_alone_gives_no_rows(tmp_path):
    source = csv_source(tmp_path, HEADER)
    assert source.fetch(*EVER).shape == (0, 2)
    assert provenance(source).span is None


def test_fetch_cuts_to_a_half_open_range_whose_naive_bounds_are_utc(tmp_path):
    source = csv_source(tmp_path, CLEAN, timezone="Europe/Warsaw")
    start, end = pd.Timestamp("2023-12-31 23:00"), pd.Timestamp("2024-01-01 00:00")
    assert source.fetch(start, end)["price"].tolist() == [12.5]
    with pytest.raises(ValueError, match="must come after"):
        source.fetch(start, start)


def test_provenance_covers_the_whole_file_whatever_the_range(tmp_path):
    text = 'Title\n\ntime;note;price\n2024-01-03;"two\nlines";1,5\n\n2024-01-01;x;-\n'
    source = csv_source(tmp_path, text)

    reported = provenance(source, utc("2024-01-01", "2024-01-02"))

    first, last = utc("2024-01-01", "2024-01-03")
    assert (reported.location, reported.span) == (str(source.file_path), (first, last))
    assert reported.lines.to_dict() == {first: 7, last: 4}
    assert reported.details == {
        "encoding": "UTF-8",
        "separator": "';' (detected)",
        "header": "line 3 (detected)",
        "lines left out": "1",
        "time zone": "UTC (assumed)",
        "time column": "'time' (detected)",
        "time format": "ISO 8601 (detected)",
        "missing values": "- (detected)",
        "decimal": "',' (detected)",
    }


@given(
    order=st.permutations(range(6)),
    gaps=st.lists(st.sampled_from(["", "\n", ",,\n"]), min_size=6, max_size=6),
    notes=st.lists(st.sampled_from(["a", '"b,c"', '"d\ne"', '"\n\nf"']), min_size=6, max_size=6),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_each_row_knows_its_line(tmp_path_factory, order, gaps, notes, newline):
    text = "time,line,note\n"
    for hour, gap, note in zip(order, gaps, notes, strict=True):
        text += gap
        line = text.count("\n") + 1
        text += f"2024-01-01 0{hour}:00,{line},{note}\n"
    source = csv_source(tmp_path_factory.getbasetemp(), text.replace("\n", newline))
    assert provenance(source).lines.to_dict() == source.fetch(*EVER)["line"].to_dict()


def test_naive_stamps_in_a_zoned_pipeline_are_utc_with_a_notice(tmp_path, recwarn):
    with RunScope("Europe/Warsaw", *EVER).active():
        read(tmp_path, CLEAN, timezone="UTC")
        read(tmp_path, CLEAN.replace("time", "time (UTC)"))
        read(tmp_path, CLEAN.replace(":00,", ":00Z,"))
        assert not recwarn
        with pytest.warns(UserWarning, match="read as UTC.*timezone='Europe/Warsaw'"):
            assert list(read(tmp_path, CLEAN).index) == hourly("2024-01-01", 2)


def test_periods_go_by_the_prefixed_names(tmp_path):
    source = csv_source(tmp_path, CLEAN, prefix="de", periods={"load": "MS"})
    assert source.column_periods() == {"de_load": "MS"}
    with pytest.raises(ValueError, match=r"no column 'lode'.*periods="):
        read(tmp_path, CLEAN, periods={"lode": "1D"})


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "A.CSV").write_text(CLEAN)
    assert provenance(CsvSource("~/A.CSV")).location == "~/A.CSV"


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ""},
        {"separator": "||"},
        {"separator": "(("},
        {"encoding": "klingon"},
        {"decimal": ",", "thousands": ","},
        {"datetime_format": "dd/mm/yyyy"},
        {"periods": {"price": "fortnight"}},
        {"header_line": 0},
    ],
)
def test_a_bad_option_is_refused_at_construction(tmp_path, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        csv_source(tmp_path, CLEAN, **options)
