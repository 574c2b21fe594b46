"""What all three searches have in common."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import linreg as lr
from tests.selection.samples import MIXED, fit, sample

SEARCHES = {
    "stepwise": lr.stepwise,
    "best_subsets": lr.best_subsets,
    "select_degree": functools.partial(lr.select_degree, on="a"),
}
each_search = pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)


@each_search
@pytest.mark.filterwarnings("ignore:The clustered errors of .* rest in effect")
def test_the_best_is_its_formula_fitted_with_the_same_rows_and_options(search):
    data = sample(1)
    data.loc[:4, "d"] = np.nan
    options = {"weights": "w", "freq": "f", "center": True, "cov": lr.Cluster("unit")}
    with pytest.warns(lr.DataWarning):
        full = fit([*MIXED, "d", "offset(log(w))"], data, **options)
    best = search(full).best
    again = lr.ols(best.design.formula, data.dropna(), **options)
    pd.testing.assert_frame_equal(best.tidy(), again.tidy(), rtol=1e-10)
    assert best.dropped_rows.tolist() == [0, 1, 2, 3, 4]
    assert "ignore the selection" in " ".join(str(best.summary()).split())


@pytest.mark.parametrize("search", [lr.stepwise, lr.best_subsets])
def test_the_best_needs_and_holds_only_its_own_columns(search):
    data = sample(0).assign(y=lambda d: 9 * np.tanh(d["a"]) + 3 * d["f"] + (-1.0) ** d.index)
    data = data.rename(columns={"d": "unwanted"})
    functions = {"tanh": np.tanh, "unpicklable": lambda x: x}
    full = fit(["unpicklable(unwanted)", "C(f)", "tanh(a)"], data, functions=functions)
    stored = pickle.dumps(search(full, criterion="bic").best)
    assert b"unwanted" not in stored
    assert data["unwanted"].to_numpy().tobytes() not in stored
    best = pickle.loads(stored)
    assert_allclose(best.predict(data[["a", "f"]]), best.fitted, rtol=1e-12)


def test_a_model_chosen_from_arrays_keeps_the_names_of_its_columns():
    X = sample(0)[list("abcd")].to_numpy()
    best = lr.best_subsets(lr.ols(X, 5 * X[:, 2] + (-1.0) ** np.arange(80))).best
    assert best.coef.index.tolist() == ["Intercept", "x3"]
    assert_allclose(best.predict(X[:, [2]]), best.fitted, rtol=1e-12)


@each_search
@pytest.mark.parametrize("unit", [2.0**-200, 2.0**200])
def test_neither_origins_nor_units_change_the_choice(search, unit):
    data = sample(1).assign(**{name: (sample(1)[name] * 64).round() for name in "aby"})
    moved = data.assign(a=data["a"] + 1.7e9, c=data["c"] / unit, y=(data["y"] + 1e12) * unit)
    plain, far = (search(fit(MIXED, each)) for each in (data, moved))
    assert far.best.design.formula == plain.best.design.formula
    assert_allclose(far.table["adj_r2"], plain.table["adj_r2"], rtol=1e-10, atol=1e-13)


@each_search
def test_a_selection_prints_and_draws_itself(search):
    found, ax = search(fit("abc", sample(1))), Figure().subplots()
    assert found.best.design.formula in repr(found).splitlines()[0]
    found.plot(ax)
    assert ax.lines


@each_search
def test_what_cannot_be_searched_is_refused(search):
    data = sample(1)
    with pytest.raises(lr.ModelError, match="robust fit"):
        search(lr.rlm("y ~ a", data))
    with pytest.raises(lr.ModelError, match="breakpoints"):
        search(lr.segmented("y ~ a", data.assign(y=data["y"] + 5 * abs(data["a"] - 2)), on="a"))
    with pytest.raises(lr.ModelError, match="as many coefficients"):
        search(fit("ab", data[:3]))
    with pytest.raises(lr.ArgumentError, match=r"takes a Fit|needs data"):
        search("y ~ a")
    with pytest.raises(lr.OptionError, match="'bic'"):
        search(fit("a", data), criterion="BIC")
    with pytest.raises(lr.ArgumentError, match="Valid keywords"):
        search(fit("a", data), criteria="bic")


def test_an_unknown_kept_term_gets_the_nearest_names():
    with pytest.raises(lr.OptionError, match=r"Did you mean 'I\(a\^2\)'"):
        lr.stepwise(fit(MIXED, sample(0)), keep=["a^2"])


def test_a_model_chosen_from_arrays_predicts_from_all_the_columns_that_were_offered():
    X = sample(0)[list("abcd")].to_numpy()
    y = 5 * X[:, 2] + (-1.0) ** np.arange(80)
    one = lr.best_subsets(lr.ols(X, y)).best
    for new in (X, X.tolist(), pd.DataFrame(X)):
        assert_allclose(one.predict(new), one.fitted, rtol=1e-12)
    assert_allclose(one.metrics((X, y)), one.metrics(), rtol=1e-12)
    with pytest.raises(lr.DataError, match="could be one row of X"):
        one.predict(X[0])
    two = lr.best_subsets(lr.ols(X, y), keep="x1").best
    assert_allclose(two.predict(X[0]), two.fitted[:1], rtol=1e-12)
