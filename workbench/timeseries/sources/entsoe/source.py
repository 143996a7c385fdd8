"""Prices, load, generation and capacities from the ENTSO-E Transparency Platform."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator, Field

from workbench.engine import context
from workbench.engine.lookahead.timing import Known
from workbench.engine.params.component import Names, OneOrMany, component
from workbench.engine.tables.column_errors import list_names
from workbench.engine.wording import place
from workbench.io.secrets import register_secret, secrets_in
from workbench.timeseries.scope import FollowsPipelineZone, Span
from workbench.timeseries.sources.base import KNOWN_HELP, DataSource
from workbench.timeseries.sources.chunks import chunks_of, fetch_concurrently
from workbench.timeseries.sources.entsoe import codes
from workbench.timeseries.sources.entsoe.currencies import Currencies, currency_of
from workbench.timeseries.sources.entsoe.grids import CHUNK_DAYS, Grids
from workbench.timeseries.sources.entsoe.queries import (
    DAILY_COLUMNS,
    DataType,
    Query,
    deadlines,
    queries,
)
from workbench.timeseries.sources.entsoe.service import Service
from workbench.timeseries.sources.remarks import review
from workbench.timeseries.sources.tables.local import PREFIX_HELP
from workbench.timeseries.time.dates import DateLike, resolve_range

KEY_VARIABLE = "ENTSOE_API_KEY"

_Answers = dict[Query, dict[str, pd.Series]]


def _areas(names: Sequence[str]) -> tuple[str, ...]:
    listed = (name for text in names for name in text.split(",") if name.strip())
    return tuple(dict.fromkeys(map(codes.check_area, listed)))


def _currency(code: str) -> str:
    if not re.fullmatch("[A-Za-z]{3}", code.strip()):
        raise ValueError(f"{code!r} is not a currency's code. Write it like 'EUR' or 'PLN'.")
    return code.strip().upper()


@component
class EntsoeSource(FollowsPipelineZone, DataSource):
    """Fetch prices, load, generation or capacities from the ENTSO-E Transparency Platform.

    >>> source = EntsoeSource("PL", api_key="your-security-token", type=["price", "load"])
    """

    country_code: Annotated[str, AfterValidator(codes.check_area)] = Field(
        description="The area, such as PL, DE_LU or SE_3."
    )
    api_key: Annotated[str, AfterValidator(str.strip)] | None = Field(
        default=None, repr=False, description=f"Your security token. Default: {KEY_VARIABLE}."
    )
    type: OneOrMany[DataType] = Field(
        default=("price",), validate_default=True, description="The kinds of data to fetch."
    )
    prefer_15min: bool = Field(default=False, description="Quarter-hourly prices, not hourly.")
    neighbours: Annotated[Names, AfterValidator(_areas)] | None = Field(
        default=None, description="The areas across the border, for `transfer_capacity`."
    )
    prefix: str = Field(default="", description=PREFIX_HELP)
    base_url: str = Field(
        default="https://web-api.tp.entsoe.eu/api", description="The API's address, or a mirror's."
    )
    currency: Annotated[str, AfterValidator(_currency)] | None = Field(
        default=None, description="Keep only the prices in this currency, such as EUR or PLN."
    )
    timeout: float = Field(
        default=300.0, gt=0, le=86_400, description="The seconds to wait for each answer."
    )
    known: Known = Field(default=None, kw_only=True, description=KNOWN_HELP)

    always_shown = ("type",)

    def __post_init__(self) -> None:
        self._key()
        if not self.type:
            raise ValueError("`type` is empty. Name at least one, such as 'price' or 'load'.")
        if ("transfer_capacity" in self.type) != bool(self.neighbours):
            raise ValueError("Give `neighbours` and the type 'transfer_capacity' both, or neither.")
        if "price" in self.type:
            codes.require_bidding_zone(self.country_code)
        elif self.currency:
            raise ValueError("`currency` is only for prices. Add 'price' to `type`, or drop it.")
        if self.country_code in (self.neighbours or ()):
            raise ValueError(f"{self.country_code} is the area itself. Drop it from `neighbours`.")
        if secrets_in(self.base_url):
            raise ValueError("`base_url` holds a key or password. Give the key as `api_key`.")

    @property
    def own_timezone(self) -> None:
        return None

    @property
    def cache_timezone(self) -> str:
        """The zone of the area, by whose days the cache goes."""
        return codes.area_timezone(self.country_code)

    def fetch(self, start: DateLike, end: DateLike) -> pd.DataFrame:
        first, last = resolve_range(start, end, None)
        chunks = sorted(self._answers(first, last), key=lambda chunk: chunk[0])
        frame = self._table([answers for _, answers in chunks])
        review(self, frame, (first, last))
        return frame

    def _review(self, frame: pd.DataFrame, span: Span) -> None:
        first = span[0]
        day_later = frame[frame.index <= first + pd.Timedelta(days=1)] if len(frame) else frame
        if late := list(frame.columns[day_later.isna().all()]):
            context.log(
                f"ENTSO-E's data for {self.country_code} starts over a day after "
                f"{place(first)} in {list_names(late, 10)}.",
                "warning",
            )

    def _expected_columns(self) -> list[str]:
        # Many an area never publishes the others.
        always = {"price": "price", "load": "load_actual"}
        return [self._prefixed(name) for kind, name in always.items() if kind in self.type]

    def fetch_chunks(
        self, start: DateLike, end: DateLike
    ) -> Iterator[tuple[pd.Timestamp, pd.Timestamp, pd.DataFrame]]:
        """Each chunk's bounds and rows, as it finishes."""
        for chunk, answers in self._answers(*resolve_range(start, end, None)):
            yield *chunk, self._table([answers])

    def column_periods(self) -> Mapping[str, str]:
        periods = dict.fromkeys(DAILY_COLUMNS.values() if "load" in self.type else (), "1D")
        if "installed_capacity" in self.type:
            periods |= {f"installed_capacity_{n}": "YS" for n in codes.PRODUCTION_TYPES.values()}
        return {self._prefixed(name): period for name, period in periods.items()}

    def get_cache_config(self) -> dict[str, Any]:
        return {
            "country_code": self.country_code,
            "type": list(self.type),
            "prefer_15min": self.prefer_15min,
            "neighbours": list(self.neighbours or ()),
            "prefix": self.prefix,
            "base_url": self.base_url,
            "day_timezone": self._day_zone if "load" in self.type else None,
        } | ({"currency": self.currency} if self.currency else {})

    def _known_(self) -> Mapping[str, str]:
        return deadlines(self.cache_timezone)

    def _required_details(self) -> Mapping[str, str]:
        return {"currency": self._currency}

    @property
    def _currency(self) -> str:
        return self.currency or codes.area_currency(self.country_code)

    @property
    def _day_zone(self) -> str:
        return self.market_timezone or self.cache_timezone

    def _key(self) -> str:
        key = os.environ.get(KEY_VARIABLE, "").strip() if self.api_key is None else self.api_key
        if not key:
            raise ValueError(
                f"There is no API key. Give `api_key`, or leave it out and set {KEY_VARIABLE}."
            )
        register_secret(key)
        return key

    def _answers(self, start: pd.Timestamp, end: pd.Timestamp) -> Iterator[tuple[Span, _Answers]]:
        """Each chunk as it finishes, with its answers in the order of the queries."""
        terms = self.country_code, self.neighbours or (), self.currency
        asked = [query for kind in dict.fromkeys(self.type) for query in queries(kind, *terms)]
        chunks = chunks_of((start, end), CHUNK_DAYS, self._day_zone, step="EntsoeSource")
        grids = Grids(self.cache_timezone, self._day_zone, 15 if self.prefer_15min else 60, start)
        service = Service(self.base_url, self._key(), self.cache_timezone, self.timeout)
        currencies = Currencies(self._currency)
        details = {
            "area": f"{self.country_code} ({codes.EIC_CODES[self.country_code]})",
            "types": ", ".join(self.type),
        }
        # Before the first chunk, since a cache stores it with each.
        context.report_provenance(context.Provenance(self.base_url, details))

        def answer(job: tuple[Span, Query]) -> dict[str, pd.Series]:
            chunk, query = job
            if currencies.others and query.grid != "price":
                return {}  # The fetch will be refused, and goes on only to find the dates.
            subject = f"{query.subject} for {self.country_code}"
            periods = [
                period
                for window in grids.windows(query, chunk)
                for period in service.ask(subject, query.parameters, window)
            ]
            columns = grids.columns(query, periods, chunk)
            named = {currency_of(period.labels) for period in periods}
            for name in named - {""}:
                own = [period for period in periods if currency_of(period.labels) == name]
                found = columns if len(named) == 1 else grids.columns(query, own, chunk)
                if "price" in found:
                    currencies.note(name, found["price"])
                    details["currency"] = currencies.wanted
            return columns

        jobs = [(chunk, query) for chunk in chunks for query in asked]
        unfinished: dict[Span, _Answers] = {}
        for (chunk, query), columns in fetch_concurrently(answer, jobs, label="ENTSO-E"):
            unfinished.setdefault(chunk, {})[query] = columns
            if not currencies.others and len(unfinished[chunk]) == len(asked):
                answers = unfinished.pop(chunk)
                yield chunk, {query: answers[query] for query in asked}
        currencies.require_wanted(self.country_code, self.cache_timezone)

    def _table(self, chunks: list[_Answers]) -> pd.DataFrame:
        columns = {
            self._prefixed(name): pd.concat([part[name] for part in parts if name in part])
            for query in chunks[0]
            for parts in [[answers[query] for answers in chunks]]
            # Sorted, since the order of a reply's series varies; a day's minimum comes first.
            for name in sorted(set[str]().union(*parts), reverse=query.grid == "daily")
        }
        if not columns:
            return pd.DataFrame(index=pd.DatetimeIndex([], tz="UTC"))
        return pd.concat(columns, axis=1, sort=True)

    def _prefixed(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name
