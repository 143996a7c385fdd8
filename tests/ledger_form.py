"""A form of pipeline that the engine has never heard of, and whose graph is not known beforehand.

Each verb of `Table` does its work, and appends a step with its links to the running trace.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows, Sentence, carried, index_level, positions_of
from workbench.engine.plan import Plan, Step
from workbench.engine.snapshots import Snapshot
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import inner_trace


@dataclass
class Ledger:
    """`script` takes a `Table` for each of the frames, and returns one."""

    script: object
    frames: dict

    def _plan_(self, *, preview):
        return Plan([Step("script", "transform", self.run)], "Ledger", open_ended=True)

    def run(self):
        tables = {name: Table.append(name, "source", frame) for name, frame in self.frames.items()}
        inner_trace().result_step = self.script(**tables).record


@dataclass
class Table:
    record: StepRecord

    @classmethod
    def append(cls, name, kind, frame, inputs=(), links=()):
        snapshot = Snapshot(frame.reset_index(drop=True))
        renumbered = [Link(0, {index_level(): ()}, Rows.same(len(frame)))] if inputs else []
        stated = OnDemand(links=lambda _: [*links, *renumbered])
        records = tuple(table.record for table in inputs)
        return cls(inner_trace().append(StepRecord(name, kind, snapshot, records, stated)))

    @property
    def frame(self):
        return self.record.table

    def at(self, *names):
        return [positions_of(self.frame)[name] for name in names]

    def filter(self, column, test):
        return self._take("filter", np.flatnonzero(test(self.frame[column])), column)

    def sort(self, column):
        return self._take("sort", self.frame[column].argsort(kind="stable"), column)

    def _take(self, name, positions, by):
        made, rows = self.frame.iloc[positions], Rows.take(positions)
        links = [carried(self.frame, made, rows), Link(0, {None: self.at(by)}, rows, "condition")]
        return self.append(name, "transform", made, [self], links)

    def merge(self, other, on):
        left, right = self.frame.reset_index(names="_0"), other.frame.reset_index(names="_1")
        both = left.merge(right, on=on)
        made, links = both.drop(columns=["_0", "_1"]), []
        for side, table in enumerate([self, other]):
            rows, key = Rows.take(both[f"_{side}"]), [made.columns.get_loc(on)]
            links += [
                carried(table.frame, made, rows, input=side, but=key if side else ()),
                Link(side, {None: table.at(on)}, rows, "condition"),
            ]
        return self.append("merge", "join", made, [self, other], links)

    def concat(self, other):
        made = pd.concat([self.frame, other.frame])
        places = np.split(np.arange(len(made)), [len(self.frame)])
        links = [
            carried(table.frame, made, Rows.same(len(at)).placed(at, len(made)), input=side)
            for side, (table, at) in enumerate(zip([self, other], places, strict=True))
        ]
        return self.append("concat", "transform", made, [self, other], links)

    def total(self, by, column):
        groups = self.frame.groupby(by)
        made = groups[column].sum().reset_index()
        rows = Rows.groups(groups.ngroup(), len(made))
        links = [
            Link(0, {0: self.at(by)}, rows, carries=True),
            Link(0, {1: self.at(column)}, rows, says=Sentence("the sum of {count} rows")),
            Link(0, {None: self.at(by)}, rows, "condition"),
        ]
        return self.append("total", "transform", made, [self], links)

    def pivot(self, down, across, column):
        made = self.frame.pivot_table(column, down, across, "sum").reset_index()
        codes = pd.Index(made[down]).get_indexer(self.frame[down])
        grouped = partial(Rows.groups, height=len(made))
        links = [Link(0, {0: self.at(down)}, grouped(codes), carries=True)]
        for at, name in enumerate(made.columns[1:], start=1):
            rows = grouped(np.where(self.frame[across] == name, codes, -1))
            links += [
                Link(0, {at: self.at(column)}, rows),
                Link(0, {at: self.at(down, across)}, rows, "condition"),
            ]
        return self.append("pivot", "transform", made, [self], links)


def generated_sales(seed=0, orders=40):
    """Each amount is a power of two, so a sum's bits are the hidden ids of its rows."""
    rng = np.random.default_rng(seed)
    both = pd.DataFrame(
        {
            "customer": rng.integers(0, 8, orders),
            "month": rng.choice(["Jan", "Feb"], orders),
            "rank": rng.permutation(orders),
            "amount": 2 ** np.arange(orders),
        }
    )
    customers = pd.DataFrame({"customer": range(1, 8), "region": list("NNSSEEW")})
    half = orders // 2
    return {"shop": both.iloc[:half], "web": both.iloc[half:], "customers": customers}


def joined(shop, web, customers):
    orders = shop.concat(web).filter("rank", lambda rank: rank % 5 > 0).sort("rank")
    return orders.merge(customers, "customer")


def by_region(**tables):
    return joined(**tables).total("region", "amount")


def by_month(**tables):
    return joined(**tables).pivot("region", "month", "amount")
