import errno
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from workbench.io.disk.folder_lock import FolderLock
from workbench.io.disk.full_disk import DiskFullError
from workbench.io.staging import staged, staging_folder, write_file

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and permission bits")
DEAD = ".workbench-0123456789abcdef"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_write_clears_dead_drafts_but_no_live_ones_and_nothing_else(tmp_path):
    theirs = [".0123456789abcdef0123456789abcdef.tmp", ".workbench-notes.tmp", f"{DEAD}.tmp.bak"]
    with staged(tmp_path / "slow") as draft:
        draft.write_text("slow")
        for name in (*theirs, f"{DEAD}.lock"):
            (tmp_path / name).touch()
        (tmp_path / f"{DEAD}.tmp").mkdir()
        (tmp_path / f"{DEAD}.tmp" / "draft").touch()

        write_file(tmp_path / "quick", b"quick")

    assert names(tmp_path) == sorted([*theirs, "quick", "slow"])
    assert (tmp_path / "slow").read_text() == "slow"


def test_a_writer_taken_for_dead_before_it_has_its_lock_starts_again(tmp_path, monkeypatch):
    def mkdir_and_be_swept(path, *arguments):
        mkdir(path, *arguments)
        if str(path).endswith(".tmp"):
            monkeypatch.undo()
            write_file(tmp_path / "other", b"")
            assert names(tmp_path) == ["other"]

    mkdir = os.mkdir
    monkeypatch.setattr(os, "mkdir", mkdir_and_be_swept)

    write_file(tmp_path / "file", b"whole")

    assert names(tmp_path) == ["file", "other"]


def test_threads_writing_one_file_do_not_disturb_each_other(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write_file(tmp_path / "file", bytes([n]) * 999), range(100)))

    assert names(tmp_path) == ["file"]
    assert len(set((tmp_path / "file").read_bytes())) == 1


def test_the_content_is_on_disk_before_the_rename(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_size, (tmp_path / "f").exists()))
    )

    write_file(tmp_path / "f", b"four")

    assert synced == [(4, False)]


@posix
@pytest.mark.parametrize(
    ("before", "private", "after"),
    [(0o640, False, 0o640), (0o755, False, 0o755), (0o444, False, 0o444), (0o644, True, 0o600)],
)
def test_a_replaced_file_keeps_its_permissions_unless_it_is_private(
    tmp_path, before, private, after
):
    (file := tmp_path / "file").touch()
    file.chmod(before)

    with staged(file, private=private) as draft:
        draft.write_text("new")
        assert draft.stat().st_mode & 0o077 == 0

    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", after)


@posix
def test_a_new_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()

    write_file(tmp_path / "new", b"")

    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix
def test_a_link_is_followed_even_to_a_file_that_does_not_exist_yet(tmp_path):
    (link := tmp_path / "link").symlink_to("elsewhere/file")

    for content in (b"first", b"second"):
        write_file(link, content)
        assert (link.is_symlink(), (tmp_path / "elsewhere/file").read_bytes()) == (True, content)


@posix
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    with pytest.raises(FileExistsError, match="a device or a pipe"):
        write_file(pipe, b"")

    assert pipe.is_fifo()


@posix
def test_an_error_names_the_target_and_not_the_draft(tmp_path):
    (folder := tmp_path / "folder").mkdir()

    with pytest.raises(IsADirectoryError) as raised:
        write_file(folder, b"")

    assert (raised.value.filename, names(tmp_path)) == (str(folder), ["folder"])


def test_a_full_disk_is_still_an_os_error_and_survives_a_trip_from_a_worker(tmp_path):
    with pytest.raises(DiskFullError) as raised, staged(tmp_path / "file"):
        raise OSError(errno.ENOSPC, "full")

    error = pickle.loads(pickle.dumps(raised.value))
    assert error.errno == errno.ENOSPC
    assert str(error).startswith(f"There is no room to write {tmp_path / 'file'} (No space left")


def test_undo_sees_a_dead_writers_folder_and_then_its_own(tmp_path):
    (dead := tmp_path / f"{DEAD}.tmp").mkdir()
    seen = []

    with staging_folder(tmp_path, undo=seen.append) as own:
        assert seen == [dead]

    assert (seen, names(tmp_path)) == ([dead, own], [])


def test_a_lock_that_an_interrupt_left_held_is_freed_by_the_next_turn(tmp_path):
    def give_up():
        raise InterruptedError

    def take_turn():
        with FolderLock(tmp_path, waiting=give_up):
            return "taken"

    never_left = FolderLock(tmp_path)
    never_left.__enter__()
    with ThreadPoolExecutor(1) as other:
        assert isinstance(other.submit(take_turn).exception(), InterruptedError)
        assert take_turn() == "taken"
        assert other.submit(take_turn).result() == "taken"
