"""scikit-learn, and the calls of numpy and scipy that are tried, through real traces."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal, stats
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import workbench as wb


@pytest.fixture
def df():
    values = np.random.default_rng(1).normal(size=(40, 3))
    hours = pd.date_range("2024-01-01", periods=40, freq="h")
    return pd.DataFrame(values, hours, ["a", "b", "y"]).assign(kind=["p", "q"] * 20)


def origins(t, column, row):
    found = t.explain(column, row)
    assert found.exact
    return {(origin.column, origin.row) for origin in found.origins}


def cells(df, columns, rows):
    return {(column, row) for column in columns for row in df.index[rows]}


def test_a_prediction_reads_its_own_row_and_all_that_was_fitted(df):
    def forecast(df):
        train, test = df.iloc[:30], df.iloc[30:]
        model = LinearRegression().fit(train[["a", "b"]], train["y"])
        return test.assign(guess=model.predict(test[["a", "b"]]))

    t = wb.trace(forecast, df)

    assert origins(t, "guess", df.index[35]) == cells(df, "aby", slice(30)) | cells(df, "ab", [35])
    assert not t.lookahead().surprises
    assert not t.lookahead().unprobed


def test_a_scaler_fitted_to_all_rows_looks_ahead_in_its_own_column(df):
    def scaled(df):
        df[["a", "b"]] = StandardScaler().fit_transform(df[["a", "b"]])
        return df

    t = wb.trace(scaled, df)

    assert origins(t, "b", df.index[3]) == cells(df, "b", slice(None))
    assert {leak.column for leak in t.lookahead().surprises} == {"a", "b"}


@pytest.mark.parametrize("options", [{}, {"shuffle": False, "train_size": 20, "test_size": 5}])
def test_a_split_is_linked_without_a_draw(df, options):
    generator = np.random.RandomState(1)

    def tested(df):
        parts = train_test_split(
            df[["a"]].values, df["kind"].to_numpy(), random_state=generator, **options
        )
        return pd.DataFrame({"a": parts[1][:, 0], "kind": parts[3]})

    t = wb.trace(tested, df)
    drawn = generator.get_state()[2]

    for row, a in t.result["a"].items():
        assert origins(t, "kind", row) == {("kind", df.index[df["a"] == a][0])}
    assert generator.get_state()[2] == drawn


def test_a_pipeline_unfolds_into_its_stages(df):
    def forecast(df):
        encode = make_column_transformer((OneHotEncoder(), ["kind"]), (SimpleImputer(), ["a"]))
        model = make_pipeline(encode, StandardScaler(), LinearRegression())
        model.fit(df[["a", "kind"]][:30], df["y"][:30])
        return df[30:].assign(guess=model.predict(df[["a", "kind"]][30:]))

    t = wb.trace(forecast, df)

    for name, rows in (("fit", 30), ("predict", 10)):
        stages = t[name].report.inner_trace.steps
        assert [step.name for step in stages] == [
            "columntransformer",
            "standardscaler",
            "linearregression",
        ]
        assert stages[1].shape == (rows, 3)
    fitted = cells(df, ["a", "kind", "y"], slice(30))
    assert origins(t, "guess", df.index[35]) == fitted | cells(df, ["a", "kind"], [35])
    pd.testing.assert_frame_equal(t.result, forecast(df))


def test_a_function_in_a_pipeline_runs_once_and_is_not_called_exact(df):
    calls = []

    def backwards(values):
        calls.append(len(values))
        return values[::-1]

    def scaled(df):
        model = make_pipeline(FunctionTransformer(backwards), StandardScaler())
        return df.assign(z=model.fit_transform(df[["a"]].to_numpy()))

    t = wb.trace(scaled, df)

    assert not t.explain("z", df.index[0]).exact
    assert t.lookahead().unprobed
    assert calls == [40]


@pytest.mark.parametrize(
    ("feature", "leaks"),
    [
        (lambda df: df.assign(x=signal.lfilter([0.5, 0.5], [1], df["a"])), False),
        (lambda df: df.assign(x=np.unwrap(df["a"])), False),
        (lambda df: df.assign(x=np.maximum.accumulate(df["a"].to_numpy())), False),
        (lambda df: df.assign(x=signal.savgol_filter(df["a"], 11, 2)), True),
        (lambda df: df.assign(x=ndimage.uniform_filter1d(df["a"].to_numpy(), 3)), True),
        (lambda df: df.assign(x=stats.zscore(df["a"])), True),
        (lambda df: df.assign(x=np.gradient(df["a"])), True),
        (lambda df: df.assign(x=df["a"] * np.polyfit(df["a"], df["b"], 1)[0]), True),
        (lambda df: df.assign(x=np.convolve(df["a"], [0.5, 0.5, 0.5], "same")), True),
    ],
)
def test_a_call_without_a_rule_is_tried_on_its_first_rows(df, feature, leaks):
    found = wb.trace(feature, df).lookahead()

    assert not found.unprobed
    assert [leak.column for leak in found.surprises] == ["x"] * leaks


def test_a_draw_or_a_users_function_is_never_tried(df):
    calls = []

    def middle(window):
        calls.append(1)
        return window[1]

    def features(df):
        df["x"] = np.random.permutation(df["a"].to_numpy())
        df["z"] = ndimage.generic_filter(df["a"].to_numpy(), middle, 3)
        return df

    t = wb.trace(features, df)
    drawn = np.random.get_state()[2]

    assert len(t.lookahead().unprobed) == 2
    assert (len(calls), np.random.get_state()[2]) == (40, drawn)
