"""Random programs of plain pandas, as source text, with generated tables to run them on.

Each row of `orders` has a bit of its own in `rid`. No statement reads that column but to pass it
on, or to unite it over a group, so it shows which source rows any later row is.
"""

import importlib.util
import random
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

HEAD = """\
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def united(ids):
    return int(np.bitwise_or.reduce(ids.dropna().to_numpy("int64")))


def doubled(frame, name):
    return frame.assign(twice=frame[name] * 2)
"""

# {x} and {y} are columns of numbers, {k} and {j} keys, {s} text, {t} times, and {z} is a name.
# After a statement that starts with "~", a row's label or neighbours depend on other rows' keys.
FAMILIES = {
    "columns": """
        df = df[[name for name in df.columns if name != {x}]]
        df = df.drop(columns={k})
        df = df.assign(**{{{z}: lambda d: d[{x}] + 1}})
        df.insert(0, {z}, df[{x}])
        df[{z}] = df.pop({x})
        df = df.rename(columns={{{x}: {y}, {y}: {x}}})
        df.columns = [name.replace("v", "w") for name in df.columns]
        df = df.filter(regex="^[^b]")
        df = df.select_dtypes("number")
        df = df.set_index({k})
        df = df.set_index([{k}, {j}], drop=False).rename_axis(["p", "q"])
        df = df.set_index({t}).sort_index()
        ~df = df.reset_index()
        ~df = df.reset_index(drop=True)
        df = df[[{x}, {k}]].add_prefix("n").copy()
        df = df[{x}].to_frame()
        df = pd.get_dummies(df, columns=[{k}], dtype=float)
        df = df.pipe(doubled, {x})
    """,
    "choosing rows": """
        df = df[df[{x}] > {n}]
        df = df[df[{k}].notna() & (df[{x}] < df[{x}].max())]
        df = df.loc[df[{x}].isna() | (df[{y}] > {n})]
        df = df.query({x} + " > {n}")
        ~df = df.iloc[::-1]
        ~df = df.iloc[[2, 0, 2, 1]]
        ~df = df.head(5)
        ~df = df.tail(-1)
        ~df = df.sample(frac=0.8, random_state={n})
        df = df.dropna(subset=[{k}, {x}])
        df.dropna(subset={x}, inplace=True)
        ~df = df.drop_duplicates({k}, keep="last")
        ~df = df.drop_duplicates([{k}, {j}])
        ~df = df.sort_values([{k}, {x}], ignore_index=True)
        ~df.sort_values({x}, ascending=False, inplace=True)
        ~df = df.sort_index()
        ~df = df.nlargest(4, {x})
        ~df = df.reindex(df.index[::-1].append(df.index[:1]))
        ~df = df.assign(**{{{z}: df[{s}].str.findall(".")}}).explode({z})
        ~df = train_test_split(df, random_state={n})[{bit}]
    """,
    "cell by cell": """
        df[{z}] = df[{x}] * df[{y}] - 1
        df[{x}] += df[{y}]
        ~df[{z}] = df[{x}] + df[{y}].iloc[1:]
        ~df[{z}] = df[{x}].sort_values().values
        df[{z}] = np.sqrt(df[{x}].abs()).round(1)
        df[{z}] = np.where(df[{x}] > {n}, df[{y}], 0.5)
        df[{z}] = df[{x}].where(df[{k}].notna(), df[{y}])
        df[{z}] = df[{x}].mask(df[{y}] > {n}).clip(upper=df[{y}])
        df[{z}] = df[{k}].isin(other["k"]).astype(float)
        df[{z}] = df[{s}].map({{"x": 1.0, "y": 2.0}})
        df[{s}] = df[{s}].replace("x", "y").str.lower()
        df[{x}] = df[{x}].fillna(df[{y}])
        df = df.fillna({{{x}: df[{x}].mean()}})
        df[{z}] = pd.cut(df[{x}], [0, 20, 50, 10_000])
        df[{z}] = df[{k}].astype("category").cat.codes
        df[{z}] = pd.to_datetime(df[{t}].astype(str)).dt.hour
        df[{z}] = pd.to_numeric(df[{x}].astype(str), errors="coerce")
        df = df.eval({z} + " = " + {x} + " - " + {y})
        df.loc[df[{x}] > {n}, {y}] = df[{x}]
        df.loc[df[{k}].isna(), {x}] = 0
        df[{z}] = df.apply(lambda row: row[{x}] + row[{y}], axis=1)
        df[{z}] = df[[{x}, {y}]].values[:, 1] * 2
    """,
    "several inputs": """
        ~df = df.merge(other, on="k", how={how!r})
        ~df = pd.merge(df, other, on=["k", "g"], how={how!r})
        ~df = df.merge(df[[{k}, {x}]], on={k}, suffixes=("", "2"))
        ~df = df.join(other.set_index("k")[["p"]], on="k")
        ~df = df.join(df[[{x}]].tail(3), rsuffix="2", how={how!r})
        ~df = pd.merge_asof(df.sort_values("t"), other[["u", "p"]], left_on="t", right_on="u")
        ~df = pd.concat([df, other], ignore_index={bit} == 1)
        ~df = pd.concat([df[df[{x}] > {n}], df.head(2)])
        df = pd.concat([df, df[{x}].rename({z})], axis=1)
        df[{z}] = df[{x}].combine_first(df[{y}])
        df.update(df[{y}].rename({x}))
        ~df[{z}] = df[{k}].map(other.drop_duplicates("k").set_index("k")["p"])
    """,
    "groups": """
        df = df.groupby({k}, {options}).agg(m=({x}, {sum}), rid=("rid", united))
        df = df.groupby([{k}, {j}], {options}).agg({{{x}: {sum}, "rid": united}})
        df = df.groupby({k}, {options})[[{x}, {y}]].agg({sum})
        df = df.groupby(level=0)[{x}].agg([{sum}, "size"])
        df = df.groupby(df[{x}] > {n})[{y}].describe()
        df = df.groupby(pd.Grouper(key={t}, freq="6h")).agg({{{x}: {sum}, "rid": united}})
        df[{z}] = df.groupby({k}, {options})[{x}].transform({sum})
        df[{z}] = df.groupby({k})[{x}].transform(lambda cells: cells - cells.mean())
        ~df[{z}] = df.groupby({k})[{x}].transform(lambda cells: cells.shift().cumsum())
        df = df.groupby({k}).filter(lambda group: group[{x}].sum() > {n})
        df = df.groupby({k}).apply(lambda group: group[{x}].sum()).to_frame("m")
        ~df = df.groupby({k}).apply(lambda group: group.nlargest(2, {x}))
        ~df = df.groupby({k}, {options}).head(2)
        ~df = df.groupby({k}, {options}).nth(-1)
        ~df[{z}] = df.groupby({k}, {options})[{x}].shift({lag})
        df[{z}] = df.groupby([{k}, {j}], {options})[{x}].cumsum()
        df[{z}] = df.groupby({k})[{x}].rank() + df.groupby({j}).cumcount()
        df[{z}] = df.groupby({k}, {options})[{x}].ffill()
        ~df = df.groupby({k})[[{x}]].rolling(2, min_periods=1).sum()
        df = df.resample("5h", on={t}).agg({{{x}: {sum}, "rid": united}})
        ~df = df.resample("2h").ffill()
        ~df = df[{k}].value_counts(normalize={bit} == 1).to_frame()
        df = df[[{x}, {y}]].describe()
        df = df[[{x}, {y}]].corr()
        df[{z}] = (df[{x}] - df[{x}].mean()) / np.nanmax(df[{y}].to_numpy())
        df[{z}] = df[[{x}, {y}]].sum(axis=1) + df[{k}].nunique()
        df[[{x}, {y}]] = df[[{x}, {y}]] - df[[{x}, {y}]].min()
    """,
    "along the rows": """
        ~df[{z}] = df[{x}].shift({lag})
        df = df.shift({lag}, freq="h")
        ~df[{z}] = df[{x}].diff({lag}) + df[{y}].pct_change()
        ~df[{z}] = df[{x}].rolling(3, min_periods=1, center={bit} == 1).agg({rolled})
        df[{z}] = df.rolling("5h", on={t}, closed="both")[{x}].sum()
        ~df[{z}] = df[{x}].expanding().mean() + df[{y}].ewm(span=2).mean()
        ~df[{z}] = df[{x}].cummax() + np.cumsum(df[{y}].fillna(0).values)
        df[{z}] = df[{x}].rank(pct=True)
        df[{z}] = pd.qcut(df[{x}], 2, labels=False)
        ~df[{x}] = df[{x}].ffill(limit=1)
        ~df[[{x}, {y}]] = df[[{x}, {y}]].bfill()
        ~df[{x}] = df[{x}].interpolate()
        ~df[{z}] = np.roll(df[{x}], {lag})
    """,
    "reshaping": """
        df = df.pivot(index={t}, columns={k}, values={x}).add_prefix("v")
        df = df.pivot_table({x}, {k}, {j}, {sum}, margins={bit} == 1).add_prefix("v")
        df = pd.crosstab(df[{k}], df[{j}], margins={bit} == 1).add_prefix("v")
        ~df = df.melt(["rid", {k}], [{x}, {y}], var_name="name", value_name={z})
        df = df[[{x}, {y}]].stack().to_frame("v")
        df = df[{x}].unstack().add_prefix("v")
        ~df = df[[{x}, {y}]].reset_index(drop=True).T.add_prefix("v")
    """,
    "scikit-learn": """
        df[[{x}, {y}]] = StandardScaler().fit_transform(df[[{x}, {y}]])
        df[{z}] = LinearRegression().fit(df[[{x}]].fillna(0), df["d"]).predict(df[[{x}]].fillna(2))
        df[{z}] = make_pipeline(StandardScaler(), StandardScaler()).fit_transform(df[[{x}]])
    """,
}
STATEMENTS = [line.strip() for lines in FAMILIES.values() for line in lines.strip().splitlines()]
TURNS = (len(STATEMENTS) + 1) // 2
"""This many seeds in a row try every statement."""


class Sources(NamedTuple):
    orders: pd.DataFrame
    other: pd.DataFrame


@dataclass(frozen=True)
class Program:
    text: str
    sources: Sources
    goes_by_place: bool

    def load(self, folder):
        path = folder / "program.py"
        path.write_text(self.text)
        spec = importlib.util.spec_from_file_location("program", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.program


def sources_for(seed):
    draw = np.random.default_rng(seed)
    rows = draw.choice([0, 1, 6, 9, 12], p=[0.06, 0.04, 0.3, 0.3, 0.3])
    start = pd.Timestamp("2024-03-30 20:00")

    def numbers(many):
        return np.where(
            draw.random(many) < 0.2, np.nan, draw.permutation(many) * 5 + draw.random(many)
        )

    def texts(many):
        return pd.array(draw.choice(np.array(["x", "y", "yz", None]), many), "str")

    orders = pd.DataFrame(
        {
            "rid": 2 ** np.arange(rows),
            "k": texts(rows),
            "c": pd.Categorical.from_codes(draw.choice([-1, 0, 2, 2, 3], rows), list("wutr")),
            "g": draw.integers(0, 3, rows),
            "t": start + pd.to_timedelta(draw.integers(1, 4, rows).cumsum(), "h"),
            "a": numbers(rows),
            "b": numbers(rows),
            "d": draw.random(rows) * 50,
        }
    )
    orders.index = [
        orders.index,
        pd.Index(draw.permutation(rows) * 3),
        pd.Index(draw.integers(0, 4, rows), name="id"),
        pd.MultiIndex.from_arrays([draw.choice(list("mn"), rows), draw.integers(0, 5, rows)]),
        pd.MultiIndex.from_arrays([np.arange(rows) // 3, np.arange(rows) % 3], names=["i", "o"]),
        pd.DatetimeIndex(orders["t"], name="at"),
    ][draw.integers(6)]
    times = start + pd.to_timedelta(np.arange(5) * 4, "h")
    other = {"k": texts(5), "g": draw.integers(0, 3, 5), "u": times, "p": numbers(5)}
    return Sources(orders, pd.DataFrame(other))


def program_for(seed):
    """It has the statements of its seed's turn, if the tables on its way can take them."""
    draw, sources = random.Random(seed), sources_for(seed)
    names = {"df": sources.orders, "other": sources.other}
    exec(HEAD, names)
    lines, goes_by_place, wanted = [], False, STATEMENTS[seed % TURNS :: TURNS]
    length = draw.randint(2, 5)
    for _ in range(25):
        template = (
            draw.choice(wanted) if wanted and draw.random() < 0.5 else draw.choice(STATEMENTS)
        )
        line = _filled(template.lstrip("~"), names["df"], draw, len(lines))
        if line and (df := _tried(line, names)) is not None:
            names["df"] = df
            lines.append(line)
            goes_by_place |= template.startswith("~")
            wanted = [each for each in wanted if each != template]
        if len(lines) >= length + bool(wanted):
            break
    body = "".join(f"    {line}\n" for line in ["df = orders.copy()", *lines, "return df"])
    return Program(f"{HEAD}\n\ndef program(orders, other):\n{body}", sources, goes_by_place)


def _filled(template, df, draw, position):
    kinds = {name: dtype for name, dtype in df.dtypes.items() if name != "rid"}
    pools = {
        "xy": [name for name, dtype in kinds.items() if dtype.kind == "f"],
        "kj": [name for name, dtype in kinds.items() if dtype.kind in "Oi"],
        "s": [name for name, dtype in kinds.items() if dtype == "str"],
        "t": [name for name, dtype in kinds.items() if dtype.kind == "M"],
    }
    fields = {
        "z": repr(f"v{position}"),
        "n": draw.randint(5, 30),
        "bit": draw.randint(0, 1),
        "lag": draw.choice([1, 2, -1]),
        "how": draw.choice(["inner", "left", "right", "outer"]),
        "sum": repr(
            draw.choice(["sum", "mean", "max", "min", "count", "first", "last", "nunique"])
        ),
        "rolled": repr(draw.choice(["sum", "max", "median"])),
        "options": draw.choice(
            ["", "dropna=False", "sort=False", "observed=False", "as_index=False"]
        ),
    }
    for letters, pool in pools.items():
        fields |= zip(letters, map(repr, draw.sample(pool, len(pool))), strict=False)
    try:
        return template.format(**fields)
    except KeyError:
        return None


def _tried(line, names):
    names = names | {"df": names["df"].copy()}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(line, names)
    except Exception:
        return None
    df = names["df"]
    is_plain = df.columns.is_unique and all(isinstance(name, str) for name in df.columns)
    return df if is_plain and df.shape[1] > 0 and len(df) <= 60 else None
