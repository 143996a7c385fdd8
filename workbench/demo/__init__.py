"""Generated sample data, and the tutorials that use it."""

from workbench.demo.generated_market import market, market_csv
from workbench.demo.generated_plants import plants
from workbench.demo.generated_shop import shop, shop_csvs
from workbench.demo.server import orders_api, url
from workbench.demo.tutorials import copy_tutorials

__all__ = [
    "copy_tutorials",
    "market",
    "market_csv",
    "orders_api",
    "plants",
    "shop",
    "shop_csvs",
    "url",
]
