"""Fetching the parts of a long range at the same time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import islice, pairwise
from typing import TypeVar

import numpy as np

from workbench.engine import context
from workbench.engine.time.clock import DAY, midnights, to_index, to_wall
from workbench.timeseries.scope import Span

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

WORKERS = 4
MAX_YEARS = 40
"""No service has that much, and asking for centuries would spend a key's quota for hours."""


def chunks_of(span: Span, days: int, zone: str, *, step: str) -> list[Span]:
    """The range, cut at local midnights so many days apart."""
    start, end = span
    if (end.date() - start.date()).days > MAX_YEARS * 366:
        raise ValueError(
            f"{step} was asked for {start.year} to {end.year}, and the limit is {MAX_YEARS} years. "
            "Shorten the range, or `history`."
        )
    first, last = to_wall(np.array([start.value, end.value - 1]), zone) // DAY
    cuts = midnights(np.arange(first + days, last + 1, days), zone)
    return list(pairwise([start, *to_index(cuts, "UTC").as_unit("us"), end]))


def fetch_concurrently(
    fetch: Callable[[Chunk], Result],
    chunks: Iterable[Chunk],
    *,
    label: str,
    workers: int = WORKERS,
) -> Iterator[tuple[Chunk, Result]]:
    """Each chunk with its result, in the order that they finish, reporting progress.

    After a failure no more are started. Those under way are still yielded, so that a cache can
    keep them, and then the first error is raised.
    """
    every = list(chunks)
    waiting = iter(every)
    running: dict[Future[Result], Chunk] = {}
    failure: BaseException | None = None
    finished = 0
    context.progress(0, f"{label}: 0 of {len(every)} chunks")
    pool = ThreadPoolExecutor(workers, thread_name_prefix="workbench-fetch")
    try:
        while True:
            for chunk in islice(waiting, 0 if failure else workers - len(running)):
                running[pool.submit(copy_context().run, fetch, chunk)] = chunk
            if not running:
                break
            done = wait(running, return_when=FIRST_COMPLETED).done
            for future in [future for future in running if future in done]:
                chunk = running.pop(future)
                if error := future.exception():
                    failure = failure or error
                    continue
                yield chunk, future.result()
                finished += 1
            context.progress(finished / len(every), f"{label}: {finished} of {len(every)} chunks")
    finally:
        # An interrupt must not wait for a request that has stalled.
        pool.shutdown(wait=False)
    if failure:
        raise failure
