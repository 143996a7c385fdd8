"""Sending one request to the platform, within its limits."""

from collections.abc import Mapping
from functools import cache

from workbench.engine.wording import stretch
from workbench.io.http import Client, HttpError, Retry
from workbench.io.http.retries import MinuteQuota
from workbench.io.secrets import mask
from workbench.timeseries.scope import Span
from workbench.timeseries.sources.entsoe.documents import (
    MAX_REPLY_BYTES,
    NO_DATA,
    EntsoeApiError,
    Period,
    read_reply,
)

REQUESTS_PER_MINUTE = 360
"""The platform bans a key for ten minutes at 400."""
RETRY = Retry(
    attempts=6,
    backoff=2,
    statuses=(429, *range(500, 600)),
    rule=lambda error, wait: None if NO_DATA in error.body else wait,
)


class Service:
    def __init__(self, url: str, key: str, zone: str, timeout: float) -> None:
        self._url, self._zone = url, zone
        self._client = Client(
            {"SECURITY_TOKEN": key},
            timeout,
            retry=RETRY,
            rate_limit=_quota(url),
            max_bytes=MAX_REPLY_BYTES,
        )

    def ask(self, subject: str, parameters: Mapping[str, str], span: Span) -> list[Period]:
        start, end = (bound.tz_convert("UTC") for bound in span)
        window = {"periodStart": f"{start:%Y%m%d%H%M}", "periodEnd": f"{end:%Y%m%d%H%M}"}
        try:
            reply = self._client.get(self._url, params={**parameters, **window})
            return read_reply(reply.content, self._zone)
        except HttpError as error:
            if NO_DATA in error.body:
                return []
            cause = str(error)
            if error.status in (401, 403):
                cause += " The key comes from `api_key`, or else from ENTSOE_API_KEY."
            if reason := error.body.partition("<text>")[2].partition("</text>")[0].strip():
                cause = cause if reason in cause else f"{cause} Its reason: {reason[:1000]}"
        except EntsoeApiError as error:
            cause = str(error)
        # Raised out here, so that no unmasked error is chained.
        asked = f"{subject} from {stretch(start, end)} UTC"
        raise EntsoeApiError(mask(f"ENTSO-E {asked}: {cause}"))


@cache
def _quota(url: str) -> MinuteQuota:
    """One for all sources that use this server, which counts by address as well as by key."""
    return MinuteQuota("ENTSO-E", REQUESTS_PER_MINUTE)
