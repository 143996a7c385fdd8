import json
import random
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb
from tests.export.plans import PRICES, chain
from workbench.engine.links import Link, Rows
from workbench.engine.plan import Plan, Step
from workbench.engine.trace.file import archive
from workbench.engine.trace.file.archive import TraceFileError

PATH = Path("run.trace")


@pytest.fixture
def saved():
    wb.trace(chain(double=lambda df: df * 2)).save(PATH)
    return PATH.read_bytes()


def rewrite(name, edit):
    with ZipFile(PATH) as file:
        members = {each: file.read(each) for each in file.namelist()}
    members[name] = edit(members[name])
    with ZipFile(PATH, "w") as file:
        for each, content in members.items():
            file.writestr(each, content, ZIP_DEFLATED if each == "trace.json" else ZIP_STORED)


def redescribe(edit):
    def edited(text):
        edit(described := json.loads(text))
        return json.dumps(described)

    rewrite("trace.json", edited)


def test_only_a_saved_trace_is_replaced_even_if_it_is_cut_off(saved):
    t = wb.trace(chain())
    Path("notes.txt").write_text("mine")
    with ZipFile("other.zip", "w") as file:
        file.writestr("a", "b")
    Path("folder").mkdir()
    PATH.write_bytes(saved[:100])

    for name in ("notes.txt", "other.zip", "folder"):
        with pytest.raises(FileExistsError, match="is not a saved trace, so it is left alone"):
            t.save(name)
        with pytest.raises(TraceFileError, match="is not a saved trace"):
            wb.load(name)
    t.save(PATH)

    assert (Path("notes.txt").read_text(), len(wb.load(PATH).steps)) == ("mine", 1)


def test_a_loaded_trace_outlives_its_file(saved):
    t = wb.load(PATH)

    PATH.write_bytes(b"written over in place")

    assert t.result.equals(PRICES * 2)


def test_a_cut_or_a_changed_byte_is_refused_at_once_or_changes_nothing(saved):
    chance, refused = random.Random(0), 0
    for at in chance.sample(range(len(saved)), 150):
        PATH.write_bytes(saved[:at])
        with pytest.raises(TraceFileError):
            wb.load(PATH)
        PATH.write_bytes(
            saved[:at] + bytes([saved[at] ^ 1 << chance.randrange(8)]) + saved[at + 1 :]
        )
        try:
            t = wb.load(PATH)
        except TraceFileError:
            refused += 1
        else:
            assert t.result.equals(PRICES * 2)
    assert refused > 100


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite("workbench-trace", lambda _: "2")

    with pytest.raises(TraceFileError, match=r"has format 2.*Upgrade Workbench"):
        wb.load(PATH)


@pytest.mark.parametrize(
    "edit",
    [
        lambda d: d["steps"][0].update(inputs=[1]),
        lambda d: d["steps"][1].update(snapshot=9),
        lambda d: d["steps"][1].update(inner=d["trace"]),
        lambda d: d["steps"][1]["record"].update(kind="other"),
        lambda d: d["steps"][1]["record"].update(caption={"Popen": {"args": "ls"}}),
        lambda d: d["trace"].update(steps=[0, 0]),
        lambda d: d["snapshots"][0].update(rows=10**12),
    ],
)
def test_a_description_that_makes_no_sense_is_refused(saved, edit):
    redescribe(edit)

    with pytest.raises(TraceFileError, match="is damaged"):
        wb.load(PATH)


def test_deep_nesting_is_refused(saved):
    def nest(described):
        step, trace = described["steps"][0], described["trace"] | {"result": None}
        described["steps"] = [step] + [step | {"inner": trace | {"steps": [n]}} for n in range(100)]

    redescribe(nest)
    with pytest.raises(TraceFileError, match="nested more than 100 deep"):
        wb.load(PATH)
    rewrite("trace.json", lambda _: "[" * 100_000)
    with pytest.raises(TraceFileError, match="is damaged"):
        wb.load(PATH)


def test_columns_that_unpack_to_more_than_is_stated_are_not_unpacked(saved):
    def inflated(content):
        sink, zeros = BytesIO(), np.zeros(1_000_000)
        pq.write_table(pa.table(dict.fromkeys(pq.read_schema(BytesIO(content)).names, zeros)), sink)
        return sink.getvalue()

    rewrite("columns/0.parquet", inflated)
    with pytest.raises(TraceFileError, match="unpack to more than it states"):
        _ = wb.load(PATH).result
    redescribe(lambda described: described["parts"][0].__setitem__(0, 17 << 30))
    with pytest.raises(TraceFileError, match="unpack to more than 16 GiB"):
        wb.load(PATH)


def test_what_could_not_be_loaded_is_not_saved(saved, monkeypatch):
    monkeypatch.setattr(archive, "MAX_DESCRIPTION_BYTES", 100)

    with pytest.raises(TraceFileError, match="too large to save"):
        wb.trace(chain()).save(PATH)
    with pytest.raises(TraceFileError, match="past a limit"):
        wb.load(PATH)
    assert (PATH.read_bytes(), list(Path().iterdir())) == (saved, [PATH])


@pytest.mark.parametrize(
    "link",
    [
        Link(1, {0: [0]}, Rows.same(4)),
        Link(0, {2: [0]}, Rows.same(4)),
        Link(0, {0: [2]}, Rows.same(4)),
        Link(0, {0: [0]}, Rows.same(10**12)),
        Link(0, {0: [0]}, Rows.take([0, 1, 2, 4])),
        Link(0, {0: [0]}, Rows.take([0, 1, 2, -2])),
        Link(0, {0: [0]}, Rows.windows([0] * 4, [10**12] * 4)),
        Link(0, {0: [0]}, Rows.take([0]).placed([4], 4)),
        Link(0, {0: [0]}, Rows.all(4, 5)),
    ],
)
def test_a_link_that_points_outside_its_tables_is_not_followed(link):
    step = Step("same", "transform", lambda df: df, ("fetch",), links=lambda _: [link])
    wb.trace(Plan([*chain().steps, step])).save(PATH)

    with pytest.raises(TraceFileError, match="a link of 'same' points outside its tables"):
        _ = wb.load(PATH)["same"].links
