"""Reading the platform's replies: XML documents, alone or in a zip archive."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from string import ascii_letters, whitespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from workbench.engine.time.clock import localise
from workbench.errors import WorkbenchError
from workbench.timeseries.sources.remarks import warn_about

MAX_REPLY_BYTES = 64 << 20
"""Also once unpacked. Three weeks of German generation take under 5 MiB."""
MAX_ZIP_MEMBERS = 1000
"""A request covers only 21 days."""
MAX_VALUES = 2_000_000
"""In one reply. A single point can stand for a period of any length."""
MAX_TAGS = 2_000_000
"""In one document, where each takes far more memory than text. A point has six."""
NO_DATA = "No matching data found"

_DATA_DOCUMENTS = ("GL_MarketDocument", "Publication_MarketDocument")
_CALENDAR_UNITS = {"M": "months", "Y": "years"}

_NUMBER = rb"-?\d++\.?+\d*+"
_POINT = (
    rb"<Point>\s*+<position>\d{1,9}+</position>\s*+"
    rb"<(?:quantity>%b</quantity|price\.amount>%b</price\.amount)>\s*+</Point>\s*+"
) % (_NUMBER, _NUMBER)
_PLAIN_POINTS = re.compile(rb"%b(?:%b){0,999}" % (_POINT, _POINT))
"""A stretch of points in their usual form. Any other point is left to the XML parser."""
_TAG_ENDS_AS_SPACES = bytes.maketrans(b">", b" ")
_REST_OF_TAGS = f"{ascii_letters}{whitespace}</".encode()


class EntsoeApiError(WorkbenchError, RuntimeError):
    """The platform refused a request, could not be reached, or sent something unreadable."""


@dataclass(frozen=True)
class Period:
    labels: Mapping[str, str]
    """The text of its series' elements, such as `businessType` and `psrType`."""
    minutes: int | None
    """The length of a step; `None` for days, months and years."""
    values: pd.Series
    """By the UTC start of each step that has one."""


def read_reply(body: bytes, zone: str) -> list[Period]:
    """Every period in document order. Days and years follow the calendar of `zone`."""
    periods: list[Period] = []
    room = MAX_VALUES
    for document in _unzipped(body) if body.startswith(b"PK") else [body]:
        if NO_DATA.encode() in document and b"TimeSeries" not in document:
            continue
        for labels, element, namespace in _period_elements(_parse(document)):
            try:
                minutes, steps = _steps(element, namespace, zone, room)
                values = _values(element, namespace, steps, labels.get("curveType") == "A03")
            except (ValueError, OverflowError) as error:
                raise _unreadable(f"has a malformed period ({str(error)[:200]})") from None
            room -= len(steps)
            known = ~np.isnan(values)
            periods.append(Period(labels, minutes, pd.Series(values[known], steps[known])))
    return periods


def _unreadable(problem: str) -> EntsoeApiError:
    return EntsoeApiError(f"the reply {problem}. Check `base_url`, or try again later.")


def _unzipped(body: bytes) -> Iterator[bytes]:
    try:
        with zipfile.ZipFile(BytesIO(body)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            if size > MAX_REPLY_BYTES or len(members) > MAX_ZIP_MEMBERS:
                limit = f"{MAX_REPLY_BYTES >> 20} MiB or {MAX_ZIP_MEMBERS:,} files"
                raise _unreadable(f"unpacks to more than the limit of {limit}")
            for member in members:
                # zipfile bounds what it unpacks at once only for deflate, and only given a size.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("it is not packed with deflate")
                with archive.open(member) as file:
                    yield file.read(member.file_size + 1)
    except EntsoeApiError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise _unreadable(f"is a zip archive that cannot be read ({error})") from None


def _parse(document: bytes) -> ElementTree.Element:
    from defusedxml import DTDForbidden
    from defusedxml.ElementTree import iterparse

    if document.count(b"<") > MAX_TAGS:
        raise _unreadable(f"has more than the limit of {MAX_TAGS:,} tags")
    try:
        # Entities are declared before the root, so the slow, guarded parser can stop there.
        next(iterparse(BytesIO(document), ("start",), forbid_dtd=True))
        return ElementTree.fromstring(_PLAIN_POINTS.sub(_as_one_element, document))
    except DTDForbidden:
        raise _unreadable("has a DTD, as web pages do and market documents do not") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise _unreadable(f"is not valid XML ({error})") from None


def _as_one_element(points: re.Match[bytes]) -> bytes:
    """Positions and values in turn. Three elements for each point were most of a fetch's work."""
    text = points[0].replace(b"price.amount", b"")
    return b"<Points>%b</Points>" % text.translate(_TAG_ENDS_AS_SPACES, _REST_OF_TAGS)


def _period_elements(
    root: ElementTree.Element,
) -> Iterator[tuple[dict[str, str], ElementTree.Element, str]]:
    kind = root.tag.rpartition("}")[2]
    namespace = root.tag.removesuffix(kind)
    if kind == "Acknowledgement_MarketDocument":
        reason = root.findtext("{*}Reason/{*}text", "no reason given")
        raise EntsoeApiError(f"the platform refused the request: {reason[:1000]}")
    if kind not in _DATA_DOCUMENTS:
        raise _unreadable(f"is a {kind[:60]!r} document, not market data")
    for series in root.iterfind(f"{namespace}TimeSeries"):
        labels = {
            element.tag.removeprefix(namespace): (element.text or "").strip()
            for element in (*series, *series.iterfind("{*}MktPSRType/{*}psrType"))
        }
        for period in series.iterfind(f"{namespace}Period"):
            yield labels, period, namespace


def _steps(
    period: ElementTree.Element, namespace: str, zone: str, room: int
) -> tuple[int | None, pd.DatetimeIndex]:
    start, end = (
        pd.Timestamp(datetime.fromisoformat(text.strip()))
        for bound in ("start", "end")
        for text in [period.findtext(f"{namespace}timeInterval/{namespace}{bound}", "")]
    )
    if start.tz is None or end.tz is None:
        raise ValueError("its interval has no UTC offset")
    resolution = period.findtext(f"{namespace}resolution", "").strip()
    parts = re.fullmatch(r"PT([1-9]\d*)([MH])|P([1-9]\d*)([DMY])", resolution)
    minutes = int(parts[1]) * (60 if parts[2] == "H" else 1) if parts and parts[1] else None
    if not parts or (minutes or 0) > 1440:
        raise ValueError(f"unknown resolution {resolution!r}")
    if end < start:
        raise ValueError("it ends before it starts")
    if (end - start) / pd.Timedelta(minutes=minutes or 1440) > room:
        raise _unreadable(f"spans more than the limit of {MAX_VALUES:,} values")
    if minutes:
        steps = pd.date_range(start, end, freq=f"{minutes}min", unit="us")
    else:
        count, unit = int(parts[3]), parts[4]
        step = f"{count}D" if unit == "D" else pd.DateOffset(**{_CALENDAR_UNITS[unit]: count})
        wall = (bound.tz_convert(zone).tz_localize(None) for bound in (start, end))
        days = pd.date_range(next(wall), next(wall), freq=step, unit="us")
        steps = localise(days, zone)
    return minutes, steps[steps < end].tz_convert("UTC")


def _values(
    period: ElementTree.Element, namespace: str, steps: pd.DatetimeIndex, repeats: bool
) -> np.ndarray:
    count = len(steps)
    positions, numbers = _points(period, namespace).T
    places = positions.clip(0, count + 1).astype(np.int64) - 1
    if np.isinf(numbers).any():
        raise ValueError("a value is infinite")
    inside = (places >= 0) & (places < count)
    if not inside.all():
        text = f"ENTSO-E sent {(~inside).sum():,} points outside their period."
        warn_about((steps[0], steps[-1] + pd.Timedelta(1, "s")) if count else None, text)
    values = np.full(count, np.nan)
    values[places[inside]] = numbers[inside]
    if repeats:
        latest = np.zeros(count, np.int64)
        latest[places[inside]] = places[inside]
        return values[np.maximum.accumulate(latest)]
    return values


def _points(period: ElementTree.Element, namespace: str) -> np.ndarray:
    """A row for each point: its position and its value."""
    texts: list[str] = []
    for element in period:
        if element.tag == f"{namespace}Points":
            texts += (element.text or "").split()
        elif element.tag == f"{namespace}Point":
            position, quantity, price = (
                element.findtext(namespace + name, "")
                for name in ("position", "quantity", "price.amount")
            )
            texts += str(int(_ungrouped(position))), _ungrouped(quantity or price or "nan")
    return np.array(texts, np.float64).reshape(-1, 2)


def _ungrouped(text: str) -> str:
    """Without thousands marks. Any other comma stays, so that `1,5` is not read as 15."""
    is_grouped = re.fullmatch(r"\s*-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*", text)
    return text.replace(",", "") if is_grouped else text
