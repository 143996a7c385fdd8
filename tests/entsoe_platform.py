"""A stand-in for the ENTSO-E API that enforces its limits, and builders of generated replies."""

import socket
from contextlib import contextmanager
from time import monotonic
from unittest.mock import patch
from urllib.parse import urlsplit

import pandas as pd

from tests.servers import Reply

KEY = "0a1b2c3d-test-key-4e5f"
NAMESPACE = "urn:iec62325.351:tc57wg16:451-6:generationloaddocument:3:0"


def refusal(reason, status=400):
    body = f"<Reason><code>999</code><text>{reason}</text></Reason>"
    return Reply(f"<Acknowledgement_MarketDocument>{body}</Acknowledgement_MarketDocument>", status)


NO_DATA = refusal("No matching data found for Data item", 200)


def series(start, end, resolution, points, labels="", curve="A01", tag="quantity"):
    """`points` is a list of values, or values by position."""
    numbered = points.items() if isinstance(points, dict) else enumerate(points, 1)
    listed = "".join(
        f"<Point>\n<position>{n}</position>\n<{tag}>{value}</{tag}>\n</Point>\n"
        for n, value in numbered
    )
    start, end = (f"{pd.Timestamp(bound):%Y-%m-%dT%H:%MZ}" for bound in (start, end))
    return (
        f"<TimeSeries>{labels}<curveType>{curve}</curveType><Period><timeInterval>"
        f"<start>{start}</start><end>{end}</end></timeInterval>"
        f"<resolution>{resolution}</resolution>{listed}</Period></TimeSeries>"
    )


def document(*parts):
    return f'<GL_MarketDocument xmlns="{NAMESPACE}">{"".join(parts)}</GL_MarketDocument>'


def window(query):
    bounds = (query["periodStart"], query["periodEnd"])
    return tuple(pd.to_datetime(bound, format="%Y%m%d%H%M", utc=True) for bound in bounds)


def platform(answer, by_month=()):
    """A route. `answer(query, start, end)` gives the reply, or None where there is no data.

    A request may span a year, or a month for the document types in `by_month`.
    """
    arrivals = []

    def route(request):
        arrivals.append(now := monotonic())
        if sum(arrival > now - 60 for arrival in arrivals) > 400:
            return Reply("Max allowed requests per minute is 400", 429)
        if request.headers["SECURITY_TOKEN"] != KEY:
            return refusal("Authentication failed.", 401)
        start, end = window(request.query)
        months = 1 if request.query["documentType"] in by_month else 12
        if not start < end <= start + pd.DateOffset(months=months):
            return refusal("Provided time interval is larger than maximum allowed period")
        reply = answer(request.query, start, end) or NO_DATA
        prices = request.query["documentType"] == "A44" and isinstance(reply, str)
        if prices and reply.count("<TimeSeries>") > 100:
            return refusal("The number of instances exceeds the allowed maximum (100)")
        return reply

    return route


@contextmanager
def requests_sent_to(url):
    """For the peer, whose address is fixed. No other host can be reached meanwhile."""
    from requests.adapters import HTTPAdapter

    send, resolve = HTTPAdapter.send, socket.getaddrinfo

    def redirected(adapter, request, **options):
        request.url = f"{url}?{urlsplit(request.url).query}"
        return send(adapter, request, **options | {"proxies": {}})

    def loopback_only(host, port, *rest, **options):
        assert (host, port) == ("127.0.0.1", urlsplit(url).port), f"refused to contact {host}"
        return resolve(host, port, *rest, **options)

    with patch.object(HTTPAdapter, "send", redirected), patch("socket.getaddrinfo", loopback_only):
        yield
