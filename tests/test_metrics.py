"""Measures of prediction error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg import metrics

TRUE, PREDICTED = np.array([1.0, 2, 4, 5]), np.array([1.0, 3, 2, 5])
EXPECTED = {
    "mae": 3 / 4,
    "mse": 5 / 4,
    "rmse": 5**0.5 / 2,
    "mape": 1 / 4,
    "smape": (2 / 5 + 4 / 6) / 4,
    "r2": 1 / 2,
}
each_measure = pytest.mark.parametrize("name", EXPECTED)


@each_measure
@pytest.mark.parametrize(
    "pair",
    [
        (TRUE.tolist(), PREDICTED.tolist()),
        (TRUE[:, None], PREDICTED),
        (TRUE, pd.DataFrame(PREDICTED)),
        (TRUE.astype("uint8"), PREDICTED.astype("uint8")),
        (pd.Series(TRUE), pd.Series(PREDICTED).iloc[::-1]),
    ],
)
def test_each_measure_is_its_definition_whatever_the_shape_and_order(name, pair):
    value = getattr(metrics, name)(*pair)
    assert type(value) is float
    assert_allclose(value, EXPECTED[name], rtol=1e-14)


@each_measure
@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ((TRUE, PREDICTED[:3]), "3 values in y_pred but 4 rows"),
        ((TRUE, PREDICTED[:1]), "1 value in y_pred but 4 rows"),
        (([], []), "no complete pair"),
        (([1, 2], [1, np.inf]), "'y_pred' is infinite at row 1"),
        ((["a", "b"], [1, 2]), "must hold numbers"),
        ((np.eye(2), np.eye(2)), "one column"),
        ((pd.Series(TRUE), pd.Series(PREDICTED, range(1, 5))), "labels"),
    ],
)
def test_what_cannot_be_scored_is_an_error(name, pair, message):
    with pytest.raises(lr.DataError, match=message):
        getattr(metrics, name)(*pair)


@each_measure
def test_an_incomplete_pair_is_dropped_with_a_warning(name):
    with pytest.warns(lr.DataWarning, match="Dropped 1 of 5"):
        assert_allclose(getattr(metrics, name)([*TRUE, None], [*PREDICTED, 9]), EXPECTED[name])


@pytest.mark.parametrize("predicted", [0, 1])
def test_mape_of_a_zero_is_not_finite_with_a_warning(predicted):
    with pytest.warns(lr.DataWarning, match="y is 0 in 1 row"):
        assert not np.isfinite(metrics.mape([0, 2], [predicted, 2]))


def test_smape_counts_zero_over_zero_as_zero_and_reaches_two():
    assert metrics.smape([0, 1], [0, 1]) == 0
    assert metrics.smape([0, 1], [5, -1]) == 2


def test_r2_of_a_constant_is_nan_with_a_warning():
    with pytest.warns(lr.DataWarning, match="does not vary"):
        assert np.isnan(metrics.r2([0.1] * 3, [1, 2, 3]))


@pytest.mark.parametrize(("origin", "unit"), [(1e15, 1), (0, 1e-200), (0, 1e200)])
def test_r2_does_not_depend_on_origin_or_unit(origin, unit):
    assert_allclose(metrics.r2(origin + unit * TRUE, origin + unit * PREDICTED), 0.5, rtol=1e-14)


def test_a_fits_metrics_are_those_of_its_predictions():
    data = pd.DataFrame(np.random.default_rng(17).uniform(1, 2, (30, 2)), columns=["x", "y"])
    train, test = data.iloc[:20], data.iloc[20:]
    fit = lr.ols("y ~ x", train)
    for rows, result in ((train, fit.metrics()), (test, fit.metrics(test))):
        assert result.index.tolist() == list(EXPECTED)
        by_hand = [getattr(metrics, name)(rows["y"], fit.predict(rows)) for name in EXPECTED]
        assert_allclose(result, by_hand, rtol=1e-12)
