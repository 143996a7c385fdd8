"""A generated register of power plants, with a few bad rows. None of the plants is real."""

from typing import Any

import numpy as np

_FUELS = ("wind", "solar", "hydro", "gas", "biomass")


def plants() -> list[dict[str, Any]]:
    """500 rows, as a JSON service might give them.

    Rows 17, 140 and 333 say `n/a` for their capacity, row 58 has a negative one, and row 260 has
    no fuel.
    """
    random = np.random.RandomState(7)
    rows: list[dict[str, Any]] = []
    for number in range(500):
        fuel = _FUELS[random.randint(len(_FUELS))]
        rows.append(
            {
                "id": 1000 + number,
                "name": f" {fuel.title()} plant {number} ",
                "fuel": fuel.upper(),
                "mw": f"{random.lognormal(3, 1):.1f}",
                "since": None if random.rand() < 0.1 else int(random.randint(1960, 2025)),
                "operator": {"code": f"OP{random.randint(40):02}", "public": bool(number % 3)},
            }
        )
    for number in (17, 140, 333):
        rows[number]["mw"] = "n/a"
    rows[58]["mw"] = "-12.0"
    del rows[260]["fuel"]
    return rows
