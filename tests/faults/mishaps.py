"""What can befall a writer. Each is armed in a process of its own, at a numbered moment.

A mishap counts the moments that pass, so a rehearsal at `NEVER` tells how many there are.
"""

import contextlib
import errno
import os
import resource
import signal
import sys
import threading
import time
from inspect import CO_GENERATOR
from pathlib import Path

import workbench

NEVER = -1
_PACKAGE = Path(workbench.__file__).parent
_WRITING_CODE = tuple(
    str(_PACKAGE / name)
    for name in (
        *("io/staging", "io/locking", "io/disk", "timeseries/cache/store", "timeseries/cache/by_"),
        *("timeseries/sources/zenodo", "records/output", "records/catalog", "records/releases"),
        *("records/fixtures/cases", "records/sources/cache", "records/sources/downloads"),
        *("assets/destinations", "export/fixtures/storage", "export/report/__init__"),
        "engine/saved/archive",
    )
)


class Mishap:
    fatal = False

    def __init__(self, moment):
        self.moment, self.moments, self.struck, self.armed = moment, 0, False, False

    def __enter__(self):
        self.armed = True
        self.arm()
        return self

    def __exit__(self, *raised):
        self.armed = False
        self.disarm()

    def arm(self):
        sys.addaudithook(lambda *event: self.armed and self.hear(*event))

    def disarm(self):
        pass

    def is_due(self):
        self.moments += 1
        due = self.moments - 1 == self.moment
        self.struck |= due
        return due


def _opens_to_write(event, arguments):
    return event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)


class Kill(Mishap):
    """SIGKILL, just before a change to a file, a folder or a lock."""

    fatal = True
    changes = ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod", "fcntl.flock")

    def hear(self, event, arguments):
        if (event in self.changes or _opens_to_write(event, arguments)) and self.is_due():
            os.kill(os.getpid(), signal.SIGKILL)


class NoNewNames(Mishap):
    """From some moment on, the disk has no room for another file, folder or new name."""

    def hear(self, event, arguments):
        if event == "os.rename":
            path = arguments[1]
        elif event == "os.mkdir" or (event == "open" and arguments[2] & os.O_CREAT):
            path = arguments[0]
        else:
            return
        if (
            not isinstance(path, int)
            and not os.path.lexists(path)
            and (self.is_due() or self.struck)
        ):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), os.fspath(path))


class NoRename(Mishap):
    """One rename fails for lack of room, as it may on a copy-on-write file system."""

    def hear(self, event, arguments):
        if event == "os.rename" and self.is_due():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), os.fspath(arguments[0]))


class NoMoreBytes(Mishap):
    """No file grows past `moment` bytes, whether Python, Arrow or DuckDB writes it."""

    on_signal = signal.SIG_IGN

    def arm(self):
        self.limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        if self.moment != NEVER:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGXFSZ, self.on_signal)
            resource.setrlimit(resource.RLIMIT_FSIZE, (self.moment, self.limits[1]))

    def disarm(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, self.limits)
        files = [path for path in Path().rglob("*") if path.is_file()] if self.moment < 0 else []
        self.moments = max((file.stat().st_size for file in files), default=0)


class KillInMidWrite(NoMoreBytes):
    """The system ends the process inside the write that passes `moment` bytes, native or not."""

    fatal, on_signal = True, signal.SIG_DFL


class Interrupt(Mishap):
    """SIGINT, where Python looks for one: as a function starts, or a built-in returns."""

    def arm(self):
        # A shell's background job starts with the signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = self.note_dropped
        threading.setprofile(self.follow)
        sys.setprofile(self.follow)

    def disarm(self):
        sys.setprofile(None)
        threading.setprofile(None)

    def note_dropped(self, unraisable):
        """Python itself drops an interrupt that lands in a finalizer."""
        self.struck &= unraisable.exc_type is not KeyboardInterrupt

    def follow(self, frame, event, argument):
        if event == "call" and not frame.f_code.co_flags & CO_GENERATOR:
            frame = frame.f_back
        elif event != "c_return":
            return
        while frame and frame.f_code.co_filename == contextlib.__file__:
            frame = frame.f_back
        ours = self.armed and frame and frame.f_code.co_filename.startswith(_WRITING_CODE)
        if ours and self.is_due():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.02)  # A worker thread goes on writing once the main one has been told.


MISHAPS = {
    "kill": Kill,
    "kill in mid-write": KillInMidWrite,
    "interrupt": Interrupt,
    "no more bytes": NoMoreBytes,
    "no new names": NoNewNames,
    "no rename": NoRename,
}
