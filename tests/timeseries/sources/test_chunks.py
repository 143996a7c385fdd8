from threading import Barrier

import pytest

from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext, current
from workbench.timeseries.sources.chunks import fetch_concurrently


def test_chunks_run_together_inside_the_step_and_report_progress():
    together, events = Barrier(3, timeout=10), []

    def fetch(chunk):
        together.wait()
        return current().step

    with StepContext("source", events.append, CancelToken()).active():
        results = dict(fetch_concurrently(fetch, "abc", label="Service"))

    assert results == dict.fromkeys("abc", "source")
    assert (events[-1].fraction, events[-1].message) == (1, "Service: 3 of 3 chunks")


def test_no_chunk_starts_after_a_failure():
    started = []

    def fetch(chunk):
        started.append(chunk)
        return 1 / chunk

    with pytest.raises(ZeroDivisionError):
        list(fetch_concurrently(fetch, [1, 0, 2], label="Service", workers=1))

    assert started == [1, 0]
