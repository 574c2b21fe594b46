"""A last row that is the sum of the others is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import linreg as lr

RNG = np.random.default_rng(16)
PLAIN = pd.DataFrame({"x": RNG.uniform(1, 9, 20), "z": RNG.normal(size=20)})
PLAIN["y"] = PLAIN.x + RNG.uniform(size=20)


def with_total(data):
    return pd.concat([data, data.sum(numeric_only=True).to_frame("Total").T])


def chunks(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


CALLS = {
    "formula": lambda data: lr.ols("log(y) ~ x + z", data),
    "arrays": lambda data: lr.ols(data[["x", "z"]].to_numpy(), data.y.to_numpy()),
    "polars": lambda data: lr.ols("y ~ x + z", pl.from_pandas(data)),
    "float32": lambda data: lr.ols("y ~ x + z", data.astype("float32")),
    "printed": lambda data: lr.ols("y ~ x", data.round(2)),
    "rlm": lambda data: lr.rlm("y ~ x", data),
    "segmented": lambda data: lr.segmented("y ~ x", data, on="x"),
    "groups": lambda data: lr.ols_by("y ~ x", data, np.arange(len(data)) % 2),
    "windows": lambda data: lr.rolling("y ~ x", data, window=5),
    "stream": lambda data: lr.ols_stream("y ~ x + z", iter(chunks(data, 6))),
    "alone in its chunk": lambda data: lr.ols_stream("y ~ poly(x, 2)", chunks(data, 10)),
    "clustered stream": lambda data: lr.ols_stream("y ~ x", chunks(data, 6), cov=lr.Cluster("z")),
    "Dask": lambda data: lr.ols("y ~ x", dd.from_pandas(data.reset_index(drop=True), 4)),
    "correlations": lambda data: lr.correlations(data),
    "pairwise correlations": lambda data: lr.correlations(data, missing="pairwise"),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_total_is_refused(call):
    with pytest.raises(lr.DataError, match=r"row (20|'Total') is the sum.*looks like a total"):
        CALLS[call](with_total(PLAIN))


@pytest.mark.parametrize("call", ["formula", "stream", "Dask", "alone in its chunk"])
def test_gaps_labels_and_blank_rows_do_not_hide_a_total(call):
    data = with_total(PLAIN.assign(x=PLAIN.x.where(PLAIN.index != 3)))
    with pytest.raises(lr.DataError, match="looks like a total"):
        CALLS[call](data.reindex([*data.index, *"abcdefghijk"]))
    data["g"] = [*"ab" * 10, "Total"]
    with pytest.raises(lr.DataError, match="looks like a total"):
        lr.ols("y ~ x + g", data)


@pytest.mark.parametrize(
    "data",
    [
        {"x": [1, 2, 3], "y": [2, 4, 6]},
        with_total(PLAIN[:6]),
        with_total(PLAIN)[::-1],
        with_total(PLAIN).assign(x=lambda data: data.x + 0.001),
        with_total((1000 * PLAIN).round()).assign(x=lambda data: data.x + (data.index == "Total")),
        {"x": [-1, 1] * 4 + [0], "y": [1, 2, 3, 4, 5, 6, 7, 8, 36]},
        {"x": [-1, 1] * 4 + [0], "y": [-3, 3, -2, 1, -1, 2, -4, 4, 0]},
        {"x": [1, 0, 0, 0, 0, 0, 0, 1], "y": [0, 1, 0, 0, 0, 0, 0, 1]},
        {"x": 2.0 ** np.arange(30), "y": 3 * 2.0 ** np.arange(30)},
    ],
)
@pytest.mark.filterwarnings("ignore:.*perfect")
def test_too_little_evidence_is_no_total(data):
    data = pd.DataFrame(data)
    expected = np.polyfit(data.x, data.y, 1)[0]
    assert_allclose(lr.ols("y ~ x", data).coef["x"], expected)
    assert_allclose(lr.ols_stream("y ~ x", chunks(data, 4)).coef["x"], expected)


def test_a_total_that_is_not_fitted_does_no_harm():
    data, fit = with_total(PLAIN), lr.ols("y ~ x", PLAIN)
    assert_allclose(lr.ols("y ~ x", data, weights=[1] * 20 + [0]).coef, fit.coef)
    assert len(fit.predict(data)) == len(lr.design_matrix("~ x + z", data)) == 21
    assert lr.ols("y ~ 1", data).nobs == 21


def test_a_group_that_ends_in_its_own_total_is_refused():
    data = pd.concat([with_total(PLAIN).assign(g="a"), PLAIN.assign(g="b")], ignore_index=True)
    data["h"] = np.resize([*"uvw"], 41)
    with pytest.raises(lr.DataError, match="row 20 is the sum of the 20 rows before it"):
        lr.ols_by("y ~ x + h", data, "g")


def test_shares_that_add_up_to_one_are_a_total():
    with pytest.raises(lr.DataError, match="looks like a total"):
        lr.ols("y ~ x", with_total(PLAIN) / PLAIN.sum())


@pytest.mark.parametrize("unit", [1, 0.1, 25, 1 / 3])
def test_small_signed_numbers_add_up_by_chance(unit):
    data = unit * pd.DataFrame({"x": [-3, -2, -1, 1, 2, 3, 1, 1], "y": [-3, -1, -1, 1, 2, 2, 1, 1]})
    assert lr.ols("y ~ x", data).nobs == lr.ols_stream("y ~ x", chunks(data, 3)).nobs == 8


@pytest.mark.parametrize("decimals", [1, 2, 15])
def test_totals_of_signed_measurements_are_refused(decimals):
    for values in np.random.default_rng(1).normal(0, 2, size=(30, 20, 2)).round(decimals):
        data = with_total(pd.DataFrame(values, columns=["x", "y"])).round(decimals)
        if data.loc["Total"].all():
            with pytest.raises(lr.DataError, match="looks like a total"):
                lr.ols("y ~ x", data)
