"""`python -m tests.faults.trials`: for each line of input, puts a writer through a mishap.

This process only imports and forks, so it has one thread and pays for the imports once.
"""

import faulthandler
import gc
import json
import os
import pickle
import random
import re
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from collections import Counter
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from tests.faults.mishaps import MISHAPS, NEVER, Interrupt, NoMoreBytes
from tests.faults.writers import NOTHING, WRITERS

_HUNG_SECONDS = 90
_IMPORTED = set(sys.modules)


class Child:
    """A function, run in a forked process."""

    def __init__(self, function, *arguments):
        assert threading.active_count() == 1
        self.pipe, sending = os.pipe()
        if pid := os.fork():
            self.pid = pid
            os.close(sending)
            return
        try:
            faulthandler.register(signal.SIGALRM, chain=True)
            signal.alarm(_HUNG_SECONDS)
            os.chdir(os.environ["WRITERS_FOLDER"])
            try:
                outcome = function(*arguments), None
            except BaseException:
                outcome = None, traceback.format_exc()
            with os.fdopen(sending, "wb") as pipe:
                pickle.dump((*outcome, set(sys.modules) - _IMPORTED), pipe)
        finally:
            os._exit(0)

    def result(self, fatal=False):
        with os.fdopen(self.pipe, "rb") as pipe:
            sent = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        if fatal and -status in (signal.SIGKILL, signal.SIGXFSZ):
            return "killed"
        assert status == 0, f"The writer hung or crashed, with status {status}."
        value, error, modules = pickle.loads(sent)
        for name in sorted(modules):
            with suppress(ImportError):
                import_module(name)
        _IMPORTED.update(modules)
        gc.freeze()
        assert error is None, error
        return value


def stored(writer):
    try:
        return writer.read()
    except FileNotFoundError:
        return {NOTHING}


def settled(writer):
    writer.at_rest()
    return stored(writer)


def shapes():
    """The files and folders that there are, apart from the ids and numbers in their names."""
    return Counter(re.sub(r"_?[0-9a-f-]{8,}|_?\d+", "", str(path)) for path in Path().rglob("*"))


def start_from(start):
    folder = Path(os.environ["WRITERS_FOLDER"])
    shutil.rmtree(folder, ignore_errors=True)
    if start:
        shutil.copytree(start, folder)
    else:
        (folder / "temporary").mkdir(parents=True)


def rehearse(writer):
    mishaps = {kind: mishap(NEVER) for kind, mishap in MISHAPS.items()}
    with ExitStack() as armed:
        for mishap in mishaps.values():
            armed.enter_context(mishap)
        writer.write(2)
    return {kind: mishap.moments for kind, mishap in mishaps.items()}


@cache
def moments_of(name, old):
    start_from(old and first_version(name))
    return Child(rehearse, WRITERS[name]).result()


def write_all(writer, versions):
    for version in versions:
        writer.write(version)
        assert settled(writer) == {version}
    return shapes()


@cache
def first_version(name):
    start_from(None)
    Child(write_all, WRITERS[name], [1]).result()
    return shutil.copytree(os.environ["WRITERS_FOLDER"], Path(os.environ["WRITERS_COPIES"], name))


@cache
def undisturbed(name, old, landed):
    """What a folder holds in the end if nothing goes wrong. Anything more is litter."""
    if WRITERS[name].adds or (old, landed) == (1, False):
        start_from(old and first_version(name))
        expected = Child(write_all, WRITERS[name], [2] * landed + [2, 3]).result()
        assert not [shape for shape in expected if shape.endswith(".tmp")]
        return expected
    return undisturbed(name, 1, False)


def recover(writer, old, kept):
    """Check what a mishap has left, run the same write again, then write once more."""
    left = settled(writer)
    assert left <= {old, 2}, f"Found {left}, which is neither old nor new."
    write_all(writer, [2])
    kept.clear()  # As a notebook forgets a traceback, once there is another.
    gc.collect()
    return left != {old}, write_all(writer, [3])


def suffer(writer, mishap, old):
    """In one process, as in a notebook: the mishap, and then the next runs."""
    raised = []
    try:
        with mishap:
            writer.write(2)
    except BaseException as error:
        raised.append(error)
    if mishap.fatal:
        assert not raised, described(raised)
        return None
    left = stored(writer)
    if isinstance(mishap, Interrupt):
        assert list(map(type, raised)) == [KeyboardInterrupt] * mishap.struck, described(raised)
    elif raised:
        assert "There is no room to write" in str(raised[0]), described(raised)
        assert ".tmp" not in str(raised[0]) or "temporary" in str(raised[0]), raised
        if isinstance(mishap, NoMoreBytes) and not writer.in_steps:
            assert left == {old}, "A full disk did not leave the old data."
    if not (raised or writer.optional):
        assert left == {2}, f"No error was raised, but {left} is stored."
    return bool(raised) or left != {2}, recover(writer, old, raised)


def described(errors):
    return "".join(line for error in errors for line in traceback.format_exception(error))


def trial(name, mishap, old):
    """Whether the mishap stopped the write."""
    writer = WRITERS[name]
    start_from(old and first_version(name))
    outcome = Child(suffer, writer, mishap, old).result(mishap.fatal)
    if mishap.fatal:
        outcome = outcome == "killed", Child(recover, writer, old, []).result()
    stopped, (landed, found) = outcome
    litter = found - undisturbed(name, old, landed)
    assert not litter, f"Litter is left: {sorted(litter)}"
    return stopped


def try_mishap(name, kind, count):
    """How many writes were stopped, at `count` seeded moments. Every third is in a first write."""
    mishap, draw, stopped = MISHAPS[kind], random.Random(f"{name} {kind}"), 0
    shares = Counter(NOTHING if n % 3 == 1 else 1 for n in range(count))
    for old, share in shares.items():
        moments = moments_of(name, old)[kind]
        if issubclass(mishap, NoMoreBytes):  # Small files deserve as many trials as large ones.
            chosen = sorted({int(moments ** draw.random()) - 1 for _ in range(share)})
        else:
            chosen = sorted(draw.sample(range(moments), min(share, moments)))
        for moment in chosen:
            try:
                stopped += trial(name, mishap(moment), old)
            except AssertionError as error:
                raise AssertionError(f"At moment {moment}, over version {old}: {error}") from None
    # Threads make the moments vary, and a writer may get by without its last steps or its record.
    return stopped or int(any(trial(name, mishap(moment), NOTHING) for moment in range(4)))


def write_in_race(writer, version, rounds, gate):
    os.read(gate, 1)
    for _ in range(rounds):
        writer.write(version)


def watch(writer, gate, ended):
    os.set_blocking(ended, False)
    os.write(gate, b"go")
    seen = set()
    while True:
        seen |= stored(writer)
        with suppress(BlockingIOError):
            os.read(ended, 1)
            return seen


def race(name, count):
    """Two processes write versions 2 and 3 over version 1, while a third reads."""
    writer = WRITERS[name]
    start_from(first_version(name))
    (waiting, gate), (ended, ending) = os.pipe(), os.pipe()
    writers = [Child(write_in_race, writer, version, count, waiting) for version in (2, 3)]
    os.close(ending)  # Now it closes when both writers have ended.
    children = [Child(watch, writer, gate, ended), *writers]
    results, errors = [], []
    for child in children:
        try:
            results.append(child.result())
        except AssertionError as error:
            errors.append(str(error))
    for end in (waiting, gate, ended):
        os.close(end)
    assert not errors, "\n".join(errors)
    assert results[0] <= {1, 2, 3}, f"The reader saw {results[0]}."
    left, found = Child(lambda: (settled(writer), shapes())).result()
    assert left <= {2, 3}, f"In the end, {left} is stored."
    litter = found.keys() - undisturbed(name, 1, True).keys()
    assert not litter, f"Litter is left: {litter}"
    return len(results[0])


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    tempfile.tempdir = str(Path(os.environ["WRITERS_FOLDER"], "temporary"))
    for line in sys.stdin:
        name, kind, count = json.loads(line)
        try:
            answer = {
                "result": race(name, count) if kind == "race" else try_mishap(name, kind, count)
            }
        except AssertionError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), file=answers, flush=True)
