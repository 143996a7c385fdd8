"""One request to Open-Meteo: its share of the rate limit, its retries and its reply."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from threading import Semaphore
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import Ints
from workbench.io.http import Client, HttpError, Response, Retry
from workbench.io.http.retries import MinuteQuota
from workbench.io.observers import observer
from workbench.io.secrets import mask

KEY_VARIABLE = "OPENMETEO_API_KEY"
CALLS_A_MINUTE = 600
MAX_OPEN_REQUESTS = 4
"""The free service queues an address's requests, and refuses them once six are waiting."""
MAX_REPLY_BYTES = 64 << 20
"""A request covers 90 days at one place."""

_MINUTE = 60.0
_SPENT = ("Hourly API request limit", "Daily API request limit")
_BROKE_OFF = b"Unexpected error while streaming data"
_NO_SUCH_RUN = re.compile("requested model run is not available|modelRunUnavailable")


@cache
def _limits(url: str) -> tuple[MinuteQuota, Semaphore]:
    return MinuteQuota("Open-Meteo", CALLS_A_MINUTE), Semaphore(MAX_OPEN_REQUESTS)


@contextmanager
def _turn(url: str, calls: float) -> Iterator[None]:
    quota, slots = _limits(url)
    while not slots.acquire(timeout=0.05):
        observer().pause(0)
    try:
        quota.wait(calls)
        yield
    finally:
        slots.release()


@dataclass(frozen=True)
class Service:
    url: str
    key: str = field(repr=False)
    proxy: str | None = field(repr=False)

    def hourly(
        self, query: Mapping[str, Any], names: Sequence[str], days: int
    ) -> pd.DataFrame | None:
        """The named series by UTC nanosecond, or `None` if the archive lacks the run."""
        # In local time, the service would label the whole range with a single offset.
        asked = {**query, "timezone": "GMT", "hourly": names}
        try:
            # A paid plan is counted by the month, not by the minute.
            reply = self._get(asked, 0 if self.key else max(1, len(names) / 10) * max(1, days / 14))
        except HttpError as error:
            if not (reason := _reason(error.body)):
                raise
            passing = error.status == 429 or (error.status or 0) >= 500
        else:
            reason, passing = _failure_in(reply), True
            if not reason:
                body = reply.json()
                if not (isinstance(body, dict) and body.get("error")):
                    return _table(body, names, reply.url)
                reason, passing = str(body.get("reason")), False
        if _NO_SUCH_RUN.search(reason):
            return None
        said = f"OpenMeteoSource: the service answered {mask(reason)[:300]!r}."
        if passing or "API request limit" in reason:
            raise RuntimeError(f"{said} Run again later: `cache=True` keeps what has arrived.")
        if re.search(r"API (key|Professional|Enterprise)", reason):
            raise ValueError(f"{said} The key comes from `api_key`, or else from {KEY_VARIABLE}.")
        raise ValueError(f"{said} Check `columns`, `model` and the range.")

    def _get(self, query: Mapping[str, Any], calls: float) -> Response:
        retry = Retry(attempts=5, backoff=2, rule=_wait)
        headers = {"X-Api-Key": self.key} if self.key else {}
        client = Client(headers, retry=retry, max_bytes=MAX_REPLY_BYTES, proxy=self.proxy)
        attempt = 1
        while True:
            with _turn(self.url, calls):
                reply = client.get(self.url, params=query)
            failure = _failure_in(reply)
            passing = failure and not _NO_SUCH_RUN.search(failure)
            wait = retry.wait(HttpError(failure, transient=True), attempt) if passing else None
            if wait is None:
                return reply
            observer().progressed(None, f"Open-Meteo broke off: trying again in {wait:.1f} s")
            observer().pause(wait)
            attempt += 1


def _failure_in(reply: Response) -> str:
    """Once the service has sent status 200, it can only append a failure to the body, as text."""
    at = reply.content.rfind(_BROKE_OFF)
    return "" if at < 0 else reply.content[at : at + 1000].decode(errors="replace")


def _wait(error: HttpError, usual: float | None) -> float | None:
    reason = _reason(error.body)
    if reason.startswith(_SPENT) or _NO_SUCH_RUN.search(reason):
        return None
    return _MINUTE if reason.startswith("Minutely API request limit") else usual


def _reason(body: str) -> str:
    try:
        return str(json.loads(body)["reason"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _table(body: Any, names: Sequence[str], url: str) -> pd.DataFrame:
    try:
        series = body["hourly"]
        times = _instants(series["time"], body.get("utc_offset_seconds", 0))
        values = np.array([_numbers(series[name]) for name in names]).T
        table = pd.DataFrame(values, times, list(names), copy=False)
    except KeyError as error:
        problem = f"lacks {error}"
    except (TypeError, ValueError, OverflowError):
        problem = "is not a table of hourly numbers"
    else:
        if table.index.is_monotonic_increasing and table.index.is_unique:
            return table
        problem = "has its times out of order"
    raise ValueError(
        f"OpenMeteoSource: the answer from {url.partition('?')[0]} {problem}. "
        "Check `columns` and `base_url`."
    )


def _instants(labels: Any, offset: Any) -> Ints:
    if not _is_list_of(labels, str) or type(offset) is not int or abs(offset) > 86_400:
        raise TypeError
    # By way of seconds, since numpy wraps a year that nanoseconds cannot hold.
    times = pd.DatetimeIndex(np.array(labels, "M8[s]") - np.timedelta64(offset, "s")).as_unit("ns")
    if times.hasnans:
        raise ValueError
    return times.asi8


def _numbers(values: Any) -> Floats:
    """numpy alone would spread one number over all rows, and read `true` as 1."""
    if not _is_list_of(values, int, float, type(None)):
        raise TypeError
    return np.array(values, np.float64)


def _is_list_of(values: Any, *kinds: type) -> bool:
    return isinstance(values, list) and set(map(type, values)) <= set(kinds)
