import bz2
import gzip
import lzma
import zipfile

import pytest

from workbench.io import text
from workbench.io.text import TableError, read_utf8

ENDINGS = ["", ".gz", ".bz2", ".xz", ".zip"]


def save(folder, ending, data):
    path = folder / f"table.csv{ending}"
    if ending == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("table.csv", data)
            archive.writestr("__MACOSX/._table.csv", b"")
    else:
        packers = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
        path.write_bytes(packers[ending](data))
    return path


@pytest.mark.parametrize("ending", ENDINGS)
def test_text_is_read_up_to_the_limit_and_refused_past_it(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    assert read_utf8(save(tmp_path, ending, b"a" * 1000)) == b"a" * 1000
    with pytest.raises(TableError, match="larger than the limit"):
        read_utf8(save(tmp_path, ending, b"a" * 1001))


@pytest.mark.parametrize("ending", ENDINGS[1:])
def test_a_download_that_broke_off_is_an_error(tmp_path, ending):
    path = save(tmp_path, ending, bytes(range(128)) * 20)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(TableError, match="cannot be unpacked"):
        read_utf8(path)


def test_an_archive_of_several_files_is_refused(tmp_path):
    path = save(tmp_path, ".zip", b"a")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", b"b")
    with pytest.raises(TableError, match="holds 2 files"):
        read_utf8(path)
