"""Keeping prices in different currencies out of one column."""

from collections.abc import Mapping
from threading import Lock

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.timeseries.scope import Span


class MixedCurrencyError(WorkbenchError, ValueError):
    """Some prices are in another currency than their column's."""


def currency_of(labels: Mapping[str, str]) -> str:
    return labels.get("currency_Unit.name", "")


class Currencies:
    """The first and the last price that one fetch has had in each. Its threads share this.

    The `wanted` one does not depend on the range, since separate runs may fill one table.
    """

    def __init__(self, wanted: str) -> None:
        self.wanted = wanted
        self._spans: dict[str, Span] = {}
        self._lock = Lock()

    def note(self, currency: str, prices: pd.Series) -> None:
        span = prices.index[0], prices.index[-1]
        with self._lock:
            first, last = self._spans.get(currency, span)
            self._spans = self._spans | {currency: (min(first, span[0]), max(last, span[1]))}

    @property
    def others(self) -> list[str]:
        return [name for name in self._spans if name != self.wanted]

    def require_wanted(self, area: str, zone: str) -> None:
        if not self.others:
            return
        stretches = " and ".join(
            f"in {name} from {first.tz_convert(zone):%Y-%m-%d} to {last.tz_convert(zone):%Y-%m-%d}"
            for name, (first, last) in sorted(self._spans.items(), key=lambda item: item[1])
        )
        raise MixedCurrencyError(
            f"ENTSO-E's prices for {area} are {stretches}, but this column is in {self.wanted} "
            f"and cannot hold both. Give currency={self.others[0]!r} or currency={self.wanted!r} "
            "to keep only those prices. For both, add a second source with its own `prefix`."
        )
