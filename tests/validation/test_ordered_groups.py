"""Ordered folds follow the groups' values, however the fit came to hold them."""

import numpy as np
import pandas as pd
import pytest

import linreg as lr


def test_a_cluster_that_selection_dropped_as_a_term_keeps_its_order():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    data = pd.DataFrame({"x": x, "k": np.arange(60)[::-1] // 10, "y": x + np.resize([1, -1], 60)})
    best = lr.best_subsets(lr.ols("y ~ x + k", data).with_cov(lr.Cluster("k"))).best
    assert best.terms == ["x"]
    with pytest.warns(lr.ModelWarning, match="selection is not repeated"):
        by_name, by_value = [
            lr.cross_validate(best, 2, groups=k, ordered=True) for k in ("k", data.k)
        ]
    pd.testing.assert_series_equal(by_name.folds, by_value.folds)


def test_a_first_fold_that_is_too_short_asks_for_fewer_folds():
    X = np.random.default_rng(0).normal(size=(44, 7))
    fit = lr.ols(X[:, 1:], X[:, 0])
    with pytest.raises(lr.DataError, match="fewer folds give it more"):
        lr.cross_validate(fit, ordered=True)
    assert lr.cross_validate(fit, 3, ordered=True).metrics["rmse"] > 0
