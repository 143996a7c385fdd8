"""A generated shop, whose orders and customers do not quite fit. None of them is real."""

from pathlib import Path

import numpy as np
import pandas as pd

from workbench.io.staging import staged

_REGIONS = ("North", "South", "East", "West")


def shop() -> tuple[pd.DataFrame, pd.DataFrame]:
    """2,000 orders and their 200 customers.

    Customers C017 and C142 are listed twice, having moved. Every 150th order spells its
    customer's code in lower case.
    """
    random = np.random.RandomState(11)
    codes = np.array([f"C{number:03}" for number in range(200)])
    customers = pd.DataFrame({"customer": codes, "region": random.choice(_REGIONS, 200)})
    moved = customers.iloc[[17, 142]].assign(region="Islands")
    orders = pd.DataFrame(
        {
            "order": np.arange(10_000, 12_000),
            "customer": random.choice(codes, 2000),
            "status": random.choice(["paid", "paid", "paid", "cancelled"], 2000),
            "quantity": random.randint(1, 6, 2000),
            "price": random.lognormal(3, 0.6, 2000).round(2),
        }
    )
    orders.loc[::150, "customer"] = orders["customer"].str.lower()
    return orders, pd.concat([customers, moved], ignore_index=True)


def shop_csvs() -> tuple[str, str]:
    """Write `shop()` to two CSV files, unless they exist already, and return their paths."""
    paths = "generated-orders.csv", "generated-customers.csv"
    for path, table in zip(paths, shop(), strict=True):
        if not Path(path).exists():
            with staged(Path(path)) as draft:
                table.to_csv(draft, index=False)
    return paths
