"""A generated shop with a paged API that wants a token, and the file that loads it each night."""

import json
from contextlib import contextmanager

from tests.servers import Reply, serve

TOKEN = "k3Jq9vX2mP7rT5wZ8nB4"
NIGHTS = ("2024-03-01", "2024-03-02", "2024-03-03")
BAD_ROW, ROWS, PAGE = 17, 25, 10
LINE = 'return Order(id=raw["id"], amount=float(raw.pop("amount")))'

FILE = f"""
import os

import workbench.assets as il
from workbench import records


class Api(records.BulkJsonSource):
    URL = "ADDRESS?day={{date}}"
    HEADERS = {{"Authorization": "Bearer " + os.environ["SHOP_TOKEN"]}}
    ITEMS = "data"
    PAGING = "link"


@records.pipeline("shop.orders@1.0.0", source=Api, entity_type="order", key="id")
class Order:
    id: int
    amount: float

    @classmethod
    def transform(cls, raw):
        {LINE}


lake = [il.ParquetDestination(base_path="lake")]
orders = il.from_pipeline(Order, key="orders", destinations=lake)


@il.asset(partitioning=orders.partitioning)
def revenue(context, orders: il.Upstream):
    return [{{"date": context.partition_date, "total": orders.data["amount"].sum()}}]


dag = il.DAG(orders, revenue(destinations=lake))
"""


class Shop:
    def __init__(self):
        self.is_corrected = False

    def __call__(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply(status=401)
        day, start = request.query["day"], int(request.query.get("from", 0))
        rows = [{"id": n, "amount": "12.50"} for n in range(ROWS)]
        if day == NIGHTS[1] and not self.is_corrected:
            rows[BAD_ROW]["amount"] = "12,50"
        following = f"/orders?day={day}&from={start + PAGE}" if start + PAGE < ROWS else None
        return json.dumps({"data": rows[start : start + PAGE], "next": following})


@contextmanager
def shop_in(folder):
    shop = Shop()
    with serve({"/orders": shop}) as server:
        shop.requests = server.requests
        (folder / "shop.py").write_text(FILE.replace("ADDRESS", server.url("/orders")))
        yield shop


def fix(folder):
    file = folder / "shop.py"
    file.write_text(file.read_text().replace('pop("amount")', 'pop("amount").replace(",", ".")'))
