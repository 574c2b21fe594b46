"""A long table's cross products are taken while it is copied, which changes no result."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import linreg as lr

N = 340_000
RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(N, 2)) * [1, 1e-3] + [1e9, 5], columns=["a", "b"])
DATA["y"] = DATA.a + 1e3 * DATA.b + RANDOM.normal(size=N)


def assert_same(fit, data, formula="y ~ a + b"):
    """A weighted fit reads the copied rows, and not their sums."""
    expected = lr.ols(formula, data, weights=1.0)
    assert fit.nobs == expected.nobs
    assert (abs(fit.coef - expected.coef) <= 1e-10 * np.maximum(abs(fit.coef), fit.se)).all()
    np.testing.assert_allclose(fit.se, expected.se, rtol=1e-10)


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ b + a", "y ~ 0 + b", "y ~ a * b"])
def test_a_fit_and_its_updates_are_those_of_the_rows(formula):
    fit = lr.ols("y ~ a + b", DATA)
    assert_same(fit.update(formula), DATA, formula)


def test_a_wide_table_is_summed_in_tiles():
    values = np.random.default_rng(1).normal(5, 1, (10_000, 101))
    data = pd.DataFrame(values).add_prefix("x")
    assert_same(lr.ols("x0 ~ .", data), data, "x0 ~ .")


@pytest.mark.sweep
def test_new_weights_are_not_given_the_old_sums():
    weights = 1.0 + np.arange(N) % 5
    updated = lr.ols("y ~ a + b", DATA).update(weights=weights)
    np.testing.assert_allclose(updated.se, lr.ols("y ~ a + b", DATA, weights=weights).se)


@pytest.mark.parametrize(
    "gaps", [[0], [N - 1], np.s_[::50], np.s_[:60_000], np.s_[:: N // 128 | 1]]
)
def test_missing_rows_are_left_out_of_the_sums(gaps):
    data = DATA.copy()
    data.iloc[gaps, 1] = np.nan
    with pytest.warns(lr.DataWarning, match="Dropped"):
        assert_same(lr.ols("y ~ a + b", data), data.dropna())


def test_rows_without_a_cluster_are_left_out_of_the_sums():
    clusters = np.where(np.arange(N) < 9000, np.nan, np.arange(N) % 100)
    with pytest.warns(lr.DataWarning, match="Dropped"):
        fit = lr.ols("y ~ a + b", DATA, cov=lr.Cluster(clusters))
    assert_same(fit.with_cov("classical"), DATA[9000:])


def test_gaps_are_found_among_many_separate_columns():
    data = pd.DataFrame(np.random.default_rng(2).normal(size=(60_000, 18))).add_prefix("x")
    data.iloc[[5, 59_999], 17] = np.nan
    with pytest.warns(lr.DataWarning, match="Dropped 2 "):
        assert list(lr.ols("x0 ~ 0 + .", data).dropped_rows) == [5, 59_999]


def test_an_infinity_is_named():
    with pytest.raises(lr.DataError, match="'b' is infinite at row 70001"):
        lr.ols("y ~ a + b", DATA.assign(b=DATA.b.mask(DATA.index == 70_001, np.inf)))


@pytest.mark.sweep
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_squares_out_of_range_are_no_gaps(unit):
    data = DATA.assign(b=DATA.b * unit)
    assert_same(lr.ols("y ~ a + b", data), data)


@pytest.mark.parametrize(
    "convert", [lambda table: table, lambda t: pl.from_arrow(t, rechunk=False)]
)
def test_chunks_and_nulls_are_read_as_one_array_would_be(convert):
    data = DATA.assign(b=DATA.b.mask(DATA.index % 999 == 0).astype("float32"))
    table = convert(pa.Table.from_batches(pa.Table.from_pandas(data).to_batches(7001)))
    with pytest.warns(lr.DataWarning, match="Dropped 341 "):
        fit, expected = (lr.ols("y ~ a + b", each) for each in (table, data))
    assert fit.to_json() == expected.to_json()
    np.testing.assert_array_equal(fit.predict(table), fit.predict(data))
