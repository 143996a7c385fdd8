"""Files as people download them, opened in the builder. All are generated."""

from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.frames import hours
from tests.widgets.test_builder import ask, item

PLANTS = pd.DataFrame({"code": ["007", "012"], "mw": [1.5, None]})


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(text, name="table.csv", encoding="utf-8"):
    Path(name).write_text(text, encoding)
    return wb.build(name)


def workbook(name, **sheets):
    with pd.ExcelWriter(name) as book:
        for sheet, frame in sheets.items():
            frame.to_excel(book, sheet_name=sheet.strip("_"), index=False)
    return name


def readings(*values, day="2024-01-01"):
    return pd.DataFrame({"time": pd.date_range(day, periods=len(values), freq="h"), "mw": values})


def choose(view, words):
    (label,) = (label for label in view._editing["choices"] if words in label)
    ask(view, "edit.choose", label=label)


def test_an_offset_that_heads_the_clock_times_is_believed():
    view = opened("DATE (MM/DD/YYYY),MST,sun\n07/20/2024,12:00,900\n07/20/2024,12:01,901\n")

    assert view.trace.result.index[0] == pd.Timestamp("2024-07-20 19:00Z")


def test_a_long_table_is_a_time_series_whose_series_can_be_picked():
    rows = (f"2024-01-01 0{hour}:00,{zone},{hour}\n" for hour in range(3) for zone in ("N", "W"))
    view = opened("time,zone,mw\n" + "".join(rows))

    assert view.trace.result.to_dict("list") == {"N": [0, 1, 2], "W": [0, 1, 2]}
    assert {"N", "W"} <= {*ask(view, "edit.columns", stage="sources", position=0, is_new=False)}


def test_orders_with_a_date_are_still_records():
    rows = (f"{n},2024-01-{1 + n // 30:02},c{n * n % 47},{n % 9}.5\n" for n in range(300))

    assert opened("id,day,customer,amount\n" + "".join(rows)).trace.overview.form == "records"


def test_one_question_leads_to_the_next_and_undo_leads_back():
    view = opened("day;é\n01/02/2024;1\n02/02/2024;2\n", encoding="cp1252")
    lines = ask(view, "edit.first_lines", item=view.item)

    choose(view, "Western")
    choose(view, "1 February")

    assert lines[2:] == [[2, "01/02/2024;1"], [3, "02/02/2024;2"]]
    assert view.pipeline.sources == [ts.CsvSource("table.csv", encoding="cp1252", day_first=True)]
    assert (view.trace.result["é"].tolist(), view._editing["choices"]) == ([1, 2], [])
    ask(view, "edit.undo")
    assert len(view._editing["choices"]) == 2


def test_a_record_sources_question_is_a_choice_too():
    view = opened("name,ville\nZoé,Orléans\n", encoding="cp1252")

    choose(view, "Western")

    assert view.trace.result["ville"].tolist() == ["Orléans"]


def test_a_workbook_offers_its_sheets_of_times_beside_their_first_rows():
    view = wb.build(workbook("load.xlsx", Plants=PLANTS, _0=readings(1, 2), _1=readings(3, 4)))

    assert view._editing["choices"] == ["Sheet 0", "Sheet 1"]
    assert [2, "007 | 1.5"] in ask(view, "edit.first_lines", item=view.item)
    choose(view, "Sheet 1")
    assert view.trace.result["mw"].tolist() == [3, 4]

    sheet = ask(view, "edit.form", item=view.item)["fields"][1]
    assert (sheet["name"], sheet["offers"]) == ("sheet", ["Plants", "0", "1"])
    ask(view, "edit.apply", item=item(view, "ExcelSource"), typed={"sheet": "0"})
    assert view.trace.result["mw"].tolist() == [1, 2]


def test_a_workbook_without_times_is_records_and_reopens():
    view = wb.build(workbook("plants.xlsx", Open=PLANTS, Closed=PLANTS.iloc[::-1]))

    choose(view, "Sheet Closed")
    ask(view, "code.save", path="mine.py", replace=False)

    assert view.trace.result["code"].tolist() == ["012", "007"]
    assert view.trace.result["mw"].isna().tolist() == [True, False]
    assert wb.build("mine.py").code == view.code


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("given", ["exports", "exports/*.{}", ["exports/1.{}", "exports/2.{}"]])
def test_a_folder_a_pattern_or_a_list_is_one_time_series(given, ending):
    Path("exports").mkdir()
    for day in (1, 2):
        frame, file = readings(day, day, day=f"2024-01-0{day}"), f"exports/{day}.{ending}"
        frame.to_csv(file, index=False) if ending == "csv" else workbook(file, Load=frame)

    view = wb.build(
        given.format(ending) if isinstance(given, str) else [g.format(ending) for g in given]
    )

    assert view.trace.result["mw"].tolist() == [1, 1, 2, 2]
    assert ask(view, "welcome.files")["files"] == ["exports/"]


def test_a_list_of_files_can_be_edited_as_it_is_shown():
    for name in "ab":
        hours().to_csv(f"{name}.csv")
    view = wb.build(["a.csv", "a.csv"])
    source = item(view, "CsvSource")
    shown = ask(view, "edit.form", item=source)["fields"][0]["value"]

    ask(view, "edit.apply", item=source, typed={"file_path": shown.replace("a", "b", 1)})

    assert list(view.pipeline.sources[0].file_path) == ["b.csv", "a.csv"]


def test_files_that_no_source_reads_together_say_so():
    for name in "ab":
        Path(f"{name}.json").write_text("[]")

    assert "start a record pipeline from one file" in repr(wb.build("*.json"))
    assert "reads one file" in repr(wb.build("*.json", form="records"))
