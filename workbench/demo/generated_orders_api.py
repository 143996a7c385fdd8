"""A generated API of daily orders, which comes in pages, wants a token, and errs on one day."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from secrets import token_hex
from typing import Any

import numpy as np

_ORDERS_A_DAY, _PAGE = 250, 100
_BAD_DAY, _BAD_ROW = date(2024, 3, 2), 117


@dataclass
class OrdersApi:
    """Ask `url` with `?day=2024-03-01` and the header `Authorization: Bearer <token>`."""

    url: str
    token: str = field(default_factory=token_hex, repr=False)
    """The bearer token that it accepts."""
    is_corrected: bool = False
    """Until this is set, one amount of 2 March 2024 is written with a comma."""

    def page(self, query: Mapping[str, str]) -> dict[str, Any]:
        """The reply to a request with these query parameters."""
        day, start = date.fromisoformat(query["day"]), int(query.get("from", 0))
        amounts = np.random.RandomState(day.toordinal()).lognormal(3, 0.6, _ORDERS_A_DAY)
        rows = [
            {"id": f"{day:%m%d}-{n}", "amount": f"{each:.2f}"} for n, each in enumerate(amounts)
        ]
        if day == _BAD_DAY:
            rows[_BAD_ROW]["amount"] = "12.50" if self.is_corrected else "12,50"
        end = start + _PAGE
        following = f"{self.url}?day={day}&from={end}" if end < len(rows) else None
        return {"data": rows[start:end], "next": following, "total": len(rows)}
