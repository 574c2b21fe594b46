"""Each kind of awkward input, through the calls that make many fits, and scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linreg as lr
from linreg.sklearn import LassoRegressor, RidgeRegressor
from tests.test_awkward_input import SAME_DATA, X_AS
from tests.test_awkward_models import (
    BAD,
    DEGENERATE,
    WRONG,
    WRONG_TERMS,
    quietly,
    said,
    sample,
    with_value,
)


def each(data, terms="x + z", response="y", **options):
    return lr.ols_each(f"~ {terms}", data, ["d", response], **options)


def rolled(**usual):
    def call(data, terms="x + z", response="y", **options):
        quoted = response.replace("`", "``")
        return lr.rolling(f"`{quoted}` ~ {terms}", data, **usual | options)

    return call


CALLS = {
    "each": each,
    "within groups": rolled(window=15, by="g"),
    "half-life": rolled(halflife=9, min_nobs=8),
    "half-life within groups": rolled(halflife=5, by="g", min_nobs=8),
}
each_call = pytest.mark.parametrize("fit_to", CALLS.values(), ids=CALLS)


def figures(fits):
    """Numbers that depend on neither the units nor the origin of x."""
    found = np.concatenate([np.ravel(fits.fitted), fits.coef["z"], fits.p_values["z"]])
    assert np.isfinite(found).mean() > 0.2
    return found


@pytest.mark.parametrize("form", SAME_DATA)
@each_call
def test_the_form_of_the_data_changes_nothing(fit_to, form):
    found, plain = (fit_to(data, "x * z") for data in (SAME_DATA[form](sample()), sample()))
    assert_allclose(figures(found), figures(plain), 1e-9)


@pytest.mark.parametrize("change", X_AS)
@each_call
def test_units_and_origins_change_no_conclusion(fit_to, change):
    found = fit_to(sample().assign(x=X_AS[change](sample().x)))
    assert_allclose(figures(found), figures(fit_to(sample())), 1e-7)


@pytest.mark.parametrize("name", "xyw")
@pytest.mark.parametrize("fault", WRONG)
@each_call
def test_a_column_that_is_no_numbers_is_shown(fit_to, fault, name):
    make, shown = WRONG[fault]
    with pytest.raises(lr.LinregError, match=shown):
        fit_to(make(name), weights="1 / w")


@pytest.mark.parametrize("name", "xyw")
@pytest.mark.parametrize(("gap", "dtype"), [(np.nan, float), (None, object), (pd.NA, "Float64")])
@each_call
def test_a_gap_is_told_of_and_counts_as_a_weight_of_zero(fit_to, gap, dtype, name):
    fits, warned = said(fit_to, with_value(name, gap, dtype), weights="w")
    assert "missing" in warned
    expected = quietly(fit_to, sample(), weights=with_value("w", 0).w[::-1])
    assert_allclose(fits.tidy()[-3:], expected.tidy()[-3:], 1e-9)


@pytest.mark.parametrize("role", ["weights", "freq"])
@each_call
def test_wrong_weights_are_errors(fit_to, role):
    for weights, word in ((sample().w - 2, "negative"), (pd.Series(np.ones(60)), "labels")):
        with pytest.raises(lr.LinregError, match=f"{word}|freq"):
            fit_to(sample(), **{role: weights})


@pytest.mark.parametrize("name", "xy")
@pytest.mark.parametrize("term", ["x", "scale(x)", "poly(x, 2)"])
@each_call
def test_a_fill_value_gives_each_fit_as_alone_or_none(fit_to, term, name):
    try:
        fits = quietly(fit_to, with_value(name, 9.97e36), f"{term} + z")
    except lr.DataError as error:
        assert BAD in str(error)  # noqa: PT017
        return
    slopes = fits.coef["z"].dropna()
    assert_allclose(
        slopes, [quietly(fits.__getitem__, key).coef["z"] for key in slopes.index], 1e-9
    )


@each_call
def test_a_total_row_and_no_rows_are_errors(fit_to):
    data = sample()
    data.loc["all"] = data.sum(numeric_only=True).to_dict() | {"g": "a"}
    with pytest.raises(lr.DataError, match="total"):
        fit_to(data)
    with pytest.raises(lr.LinregError, match="rows"):
        fit_to(data[:0])


@pytest.mark.parametrize("kind", DEGENERATE)
@each_call
def test_degenerate_data_give_our_error_or_explain_each_nan(fit_to, kind):
    try:
        fits, warned = said(fit_to, DEGENERATE[kind](sample()))
    except lr.LinregError:
        return
    assert warned or fits.p_values[-1:].notna().all(axis=None) or fits.glance().nobs.max() < 8
    if kind in ("a perfect fit", "a constant response"):
        assert fits.p_values[-1:].isna().all(axis=None)


@each_call
def test_fits_keep_no_unused_column_and_change_with_nothing(fit_to):
    data = {name: np.array(column) for name, column in sample().items()}
    fits, unused = fit_to(data), data["q"][7].tobytes()
    for column in data.values():
        column[:] = column[0]
    for result in (fits.coef, fits.fitted, fits.p_values):
        result.iloc[:] = 0
    pickled = pickle.dumps(fits)
    assert unused not in pickled
    for again in (fits, pickle.loads(pickled)):
        assert_array_equal(figures(again), figures(fit_to(sample())))


@pytest.mark.parametrize("terms", WRONG_TERMS)
@each_call
def test_a_wrong_term_is_shown(fit_to, terms):
    with pytest.raises(lr.LinregError, match=WRONG_TERMS[terms]):
        fit_to(sample(), terms)


@pytest.mark.parametrize("name", ["a b", "año", "class", "C", "<b>$x_%", "a|b ~ c", "a`b", "."])
@each_call
def test_any_name_works_as_a_response(fit_to, name):
    fits = fit_to(sample().rename(columns={"y": name}), response=name)
    assert_array_equal(figures(fits), figures(fit_to(sample())))
    assert lr.from_json(fits[fits.keys()[-1]].to_json()).coef.notna().all()


@each_call
def test_new_data_are_matched_by_name_or_refused_by_name(fit_to):
    data = sample().assign(h=np.resize(list("uv"), 60))
    fits = quietly(fit_to, data, "x + I(z - mean(z)) + h")
    expected = fits.predict(data)
    found = quietly(fits.predict, data.assign(z=data.z.drop(BAD)).iloc[::-1, ::-1])
    assert np.isnan(found.loc[BAD]).all()
    assert_allclose(found.drop(BAD)[::-1], expected.drop(BAD), 1e-10)
    assert_allclose(fits.predict(data.iloc[7].to_dict()), expected[7:8], 1e-10)
    assert not len(fits.predict(data[:0]))
    with pytest.raises(lr.DataError, match=r"'x'.*dates"):
        fits.predict(data.assign(x=pd.Timestamp("2020-01-01")))
    with pytest.raises(lr.DataError, match=r"'h'.*'d'"):
        fits.predict(data.replace({"h": {"u": "d"}}))


@pytest.mark.parametrize("options", [{"window": 15}, {"halflife": 5}, {"halflife": "9D"}])
def test_a_date_index_out_of_order_gives_the_sorted_result(options):
    data = sample().set_axis(pd.date_range("2020-01-01", periods=60))
    fit_to = rolled(by="g", min_nobs=8, **options)
    found, expected = fit_to(data.sample(frac=1, random_state=0)), fit_to(data)
    assert_allclose(found.forecast.sort_index(), expected.forecast, 1e-9)


def test_groups_are_told_apart_as_they_are_written():
    fit_to, data = CALLS["within groups"], sample()
    assert "'A '" in said(fit_to, data.replace({"g": {"b": "A "}}))[1]
    assert_array_equal(fit_to(data.assign(g=2**60 + np.arange(60) % 3)).coef, fit_to(data).coef)


@pytest.mark.parametrize("model", [RidgeRegressor(), LassoRegressor(folds=3)], ids=str)
def test_a_penalised_regressor_reads_numbers_in_any_form_and_refuses_the_rest(model):
    X, y = sample()[["x", "z"]], sample().y
    expected = model.fit(X, y).predict(X)
    for same in (X.astype("int8"), X.astype("Float64"), X.astype("float32"), X + [1.7e9, 0]):  # noqa: RUF005
        assert_allclose(model.fit(same, y).predict(same), expected, 1e-7)
    masked = np.ma.masked_equal(X.to_numpy(), X.x[BAD])
    for wrong in (with_value("x", np.inf)[X.columns], X.astype(complex), X.assign(x="5,7"), masked):
        with pytest.raises(ValueError, match=r"infinity|Complex|5,7|NaN"):
            model.fit(wrong, y)
