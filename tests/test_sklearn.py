"""The regressors behave as scikit-learn's own do."""

import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import DataConversionWarning
from sklearn.linear_model import ElasticNet, LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.utils import estimator_checks

import linreg as lr
from linreg.sklearn import LassoRegressor, LinearRegressor, RidgeRegressor


def sample(n, p, seed=0):
    rng = np.random.default_rng([seed, n, p])
    X = rng.normal(size=(n, p)) + rng.normal(size=p)
    return X, X @ rng.normal(size=p) + rng.normal(size=n), rng.uniform(0.1, 3, n)


CHECKS = estimator_checks.parametrize_with_checks(
    [
        LinearRegressor(),
        LinearRegressor(fit_intercept=False),
        LassoRegressor(penalty=0.01, l1_ratio=0.9),
        RidgeRegressor(penalty=0.01),
    ]
)


# scikit-learn 1.6 gives them as a generator, which pytest does not accept.
@pytest.mark.parametrize(CHECKS.args[0], list(CHECKS.args[1]), **CHECKS.kwargs)
def test_it_passes_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_it_checks_feature_names():
    estimator_checks.check_dataframe_column_names_consistency("LinearRegressor", LinearRegressor())


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("shape", [(40, 5), (6, 5), (5, 5), (8, 30), (2, 3), (1, 4), (1, 1)])
def test_the_coefficients_are_the_shortest_that_fit_best(shape, repeated, intercept):
    X, y, weights = sample(*shape)
    if repeated:
        X = np.column_stack([X, 2 * X[:, 0] - X[:, -1] + 1, np.full(len(X), 3.0)])
        X[-1] = X[0]
    model = LinearRegressor(fit_intercept=intercept).fit(X, y, weights)
    shift = intercept * np.average(X - X[0], axis=0, weights=weights)
    roots, centred = np.sqrt(weights), X - intercept * X[0] - shift
    expected = np.linalg.pinv(centred * roots[:, None], 1e-12) @ (y * roots)
    assert_allclose(model.coef_, expected, rtol=1e-9, atol=1e-11)
    level = intercept * np.average(y - X @ expected, weights=weights)
    assert_allclose(model.intercept_, level, atol=1e-10)
    assert_array_equal(model.predict(X), X @ model.coef_ + model.intercept_)
    assert (model.fit_ is None) == (len(X) < X.shape[1] + intercept)


def test_more_features_than_samples_are_interpolated_whatever_the_units_and_weights():
    X, y, _ = sample(8, 9)
    X *= np.geomspace(1e-12, 1e12, 9)
    model = LinearRegressor().fit(X, y, np.geomspace(1e-20, 1e20, 8))
    assert_allclose(model.predict(X), y, rtol=1e-9)


def test_an_offset_does_not_move_the_coefficients_of_few_samples():
    X, y, _ = sample(7, 12)
    X = np.round(X * 64)
    assert_allclose(LinearRegressor().fit(X + 1e12, y).coef_, LinearRegressor().fit(X, y).coef_)


def test_a_slope_is_exact_at_a_large_offset():
    x, y = 1.7e9 + np.arange(40), sample(40, 1)[1]
    deviations = [Fraction(2 * k - 39, 2) for k in range(40)]
    exact = sum(d * Fraction(v) for d, v in zip(deviations, y, strict=True)) / 5330
    assert_allclose(LinearRegressor().fit(x[:, None], y).coef_, float(exact), rtol=1e-12)


@pytest.mark.parametrize("shape", [(30, 4), (9, 20)])
def test_whole_weights_are_repeats_and_their_scale_does_not_matter(shape):
    X, y, _ = sample(*shape)
    counts = np.arange(len(y)) % 4
    expected = LinearRegressor().fit(X.repeat(counts, axis=0), y.repeat(counts)).predict(X)
    for scale in (1, 0.37, 1e-200, 1e300):
        assert_allclose(LinearRegressor().fit(X, y, counts * scale).predict(X), expected, rtol=1e-9)


@pytest.mark.parametrize("cov", ["classical", "HC3", lr.HAC(2), lr.Cluster(np.arange(30) % 6)])
def test_the_fit_is_that_of_ols_with_precision_weights(cov):
    X, y, weights = sample(30, 2)
    X, y, weights[3] = pd.DataFrame(X, columns=["a b", "c"]), pd.Series(y, name="price"), 0
    model = pickle.loads(pickle.dumps(clone(LinearRegressor(cov=cov)).fit(X, y, weights)))
    expected = lr.ols(X, y, weights=weights, cov=cov)
    assert_frame_equal(model.fit_.tidy(), expected.tidy())
    assert repr(model.fit_) == repr(expected)
    assert_array_equal([model.intercept_, *model.coef_], expected.coef)
    assert (list(model.feature_names_in_), model.n_features_in_) == (["a b", "c"], 2)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_one_hot_columns_predict_as_in_scikit_learn_also_for_an_unseen_level(output):
    X, y, _ = sample(40, 1)
    data = pd.DataFrame({"x": X[:, 0], "g": list("abcd") * 10, "h": list("uvwuv") * 8})
    new = data.assign(g="unseen")
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, ["g", "h"]), (StandardScaler(), ["x"]))
    ours = make_pipeline(clone(columns), LinearRegressor()).set_output(transform=output)
    theirs = make_pipeline(columns, LinearRegression())
    assert_allclose(ours.fit(data, y).predict(new), theirs.fit(data, y).predict(new))
    assert len(ours[-1].fit_.aliased) == 2
    assert output == "default" or "onehotencoder__g_d" in ours[-1].fit_.aliased


def test_a_search_over_a_pipeline_scores_as_scikit_learn_does():
    X, y, weights = sample(60, 2)

    def scores(model):
        pipeline = Pipeline([("powers", PolynomialFeatures()), ("model", model)])
        search = GridSearchCV(pipeline, {"powers__degree": [1, 2, 3]}, error_score="raise")
        return search.fit(X, y, model__sample_weight=weights).cv_results_["mean_test_score"]

    assert_allclose(scores(LinearRegressor()), scores(LinearRegression()))


def test_a_search_with_routed_weights_scores_as_scikit_learn_does():
    X, y, weights = sample(60, 2)

    def scores(model):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"fit_intercept": [True, False]}, error_score="raise")
        searched = search.fit(X, y, sample_weight=weights).cv_results_["mean_test_score"]
        return [*searched, *cross_val_score(model, X, y, params={"sample_weight": weights})]

    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(scores(LinearRegressor()), scores(LinearRegression()))


@pytest.mark.parametrize("convert", [sparse.csr_array, sparse.coo_matrix, np.float32, pl.DataFrame])
def test_other_forms_of_x_give_the_same_float64_answer(convert):
    X, y, _ = sample(20, 3)
    X = np.round(X * 4)
    predicted = LinearRegressor().fit(convert(X), y).predict(convert(X))
    assert_allclose(predicted, LinearRegressor().fit(X, y).predict(X), rtol=1e-12)


def test_a_column_of_y_is_flattened_with_the_usual_warning():
    X, y, _ = sample(20, 3)
    with pytest.warns(DataConversionWarning):
        assert LinearRegressor().fit(X, y[:, None]).predict(X).shape == (20,)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1, 1], "negative at row 1"), ([0, 0, 0], "is zero"), ([1, 1], "has 3 samples")],
)
def test_bad_weights_are_errors(weights, message):
    with pytest.raises(lr.DataError, match=message):
        LinearRegressor().fit([[1], [2], [4]], [1, 2, 3], weights)


@pytest.mark.parametrize("options", [{"cov": "HC9"}, {"solver": "svd"}, {"fit_intercept": "no"}])
def test_bad_options_are_errors_at_fit_even_with_few_samples(options):
    with pytest.raises(lr.OptionError, match="is not valid"):
        LinearRegressor(**options).fit([[1, 2]], [1])


def test_a_huge_sparse_matrix_is_refused():
    with pytest.raises(lr.DataError, match="over the limit"):
        LinearRegressor().fit(sparse.eye(100_000, format="csr"), np.ones(100_000))


def test_scikit_learn_is_needed_only_by_this_module():
    script = """
import sys
import linreg
print("sklearn" in sys.modules)
sys.modules["sklearn"] = None
try:
    import linreg.sklearn
except linreg.MissingExtraError as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("False\n")
    assert "linreg[sklearn]: pip install scikit-learn" in printed


@pytest.mark.parametrize("l1_ratio", [1, 0.3, 0.01])
@pytest.mark.parametrize("shape", [(50, 6), (20, 60)])
def test_the_penalty_is_the_alpha_of_an_elastic_net_on_scaled_features(shape, l1_ratio):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=shape) * rng.uniform(1, 9, shape[1]), rng.uniform(1, 3, shape[0])
    y = X[:, :3].sum(axis=1) + rng.normal(size=len(X))
    scaled = StandardScaler().fit_transform(X, sample_weight=weights)
    theirs = ElasticNet(0.5, l1_ratio=l1_ratio, tol=1e-14, max_iter=10**5).fit(scaled, y, weights)
    ours = LassoRegressor(penalty=0.5, l1_ratio=l1_ratio).fit(X, y, weights)
    assert_allclose(ours.predict(X), theirs.predict(scaled), atol=1e-8)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
