"""Keeping prices in different currencies out of one column."""

from collections.abc import Mapping
from threading import Lock

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.timeseries.scope import Span


class MixedCurrencyError(WorkbenchError, ValueError):
    """The prices of one range are in several currencies."""


def currency_of(labels: Mapping[str, str]) -> str:
    return labels.get("currency_Unit.name", "")


class Currencies:
    """The first and the last price that one fetch has had in each. Its threads share this."""

    def __init__(self) -> None:
        self._spans: dict[str, Span] = {}
        self._lock = Lock()

    def note(self, currency: str, prices: pd.Series) -> None:
        span = prices.index[0], prices.index[-1]
        with self._lock:
            first, last = self._spans.get(currency, span)
            self._spans = self._spans | {currency: (min(first, span[0]), max(last, span[1]))}

    @property
    def names(self) -> list[str]:
        return list(self._spans)

    def require_one(self, area: str, zone: str) -> None:
        if len(self._spans) < 2:
            return
        in_order = sorted(self._spans.items(), key=lambda item: item[1])
        stretches = " and ".join(
            f"in {name} from {first.tz_convert(zone):%Y-%m-%d} to {last.tz_convert(zone):%Y-%m-%d}"
            for name, (first, last) in in_order
        )
        raise MixedCurrencyError(
            f"ENTSO-E's prices for {area} are {stretches}, and one column cannot hold both. "
            f"Give currency={in_order[-1][0]!r} to keep only those. For the others, add a second "
            "source with its own `currency` and `prefix`."
        )
