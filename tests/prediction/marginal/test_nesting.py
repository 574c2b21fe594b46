"""Means with proportional weights, and under nested factors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore:(?i).*aliased:linreg.ModelWarning")


@pytest.fixture
def data():
    random = np.random.default_rng(2)
    subj = np.repeat(np.arange(9), [4, 5, 6, 4, 7, 4, 5, 4, 6])
    site = np.array(list("uvvwwxxxz"))[subj]
    columns = {"subj": [f"s{i}" for i in subj], "site": site, "seq": np.where(subj < 3, "A", "B")}
    columns |= {"trt": np.resize(list("ppq"), 45), "per": np.resize(list("ijjii"), 45)}
    return pd.DataFrame(columns).assign(y=random.normal(size=45), count=random.integers(1, 4, 45))


def mean_over(fit, cells, weights):
    return np.average(fit.predict(cells), weights=weights)


def test_each_tier_is_averaged_within_the_one_above(data):
    fit, cells = lr.ols("y ~ seq/site/subj + trt", data), data.drop_duplicates("subj")
    sites, subjects = cells.groupby("seq").site, cells.groupby("site").subj
    weights = 1 / sites.transform("nunique") / subjects.transform("size")
    means = fit.means("trt")
    assert means.estimate["q"] == pytest.approx(mean_over(fit, cells.assign(trt="q"), weights))
    assert "seq, site (within seq), subj (within site) with equal" in repr(means)
    expected = mean_over(fit, cells.assign(trt="p"), weights * (cells.seq == "B"))
    assert fit.means("trt", by="seq").estimate["B", "p"] == pytest.approx(expected)
    assert fit.means("trt", at={"seq": "B"}).estimate["p"] == pytest.approx(expected)


def test_a_nested_level_stays_in_its_own_group(data):
    fit, cells = lr.ols("y ~ seq/subj + trt", data), data.drop_duplicates("subj").assign(trt="p")
    assert_allclose(fit.means("subj", at={"trt": "p"}).estimate, fit.predict(cells))
    assert fit.means("trt", at={"subj": "s4"}).estimate["p"] == pytest.approx(
        fit.predict(cells).iloc[4]
    )


def test_proportions_are_within_the_group_for_a_nested_factor_and_common_for_others(data):
    fit, own = lr.ols("y ~ seq/subj + trt", data), data[data.seq == "A"]
    expected = np.mean([fit.predict(own.assign(trt=each)).mean() for each in data.trt])
    assert fit.means("seq", weights="proportional").estimate["A"] == pytest.approx(expected)


def test_a_factor_that_another_determines_has_no_means_unless_the_formula_nests_them(data):
    with pytest.warns(lr.PredictionWarning, match="cannot estimate"):
        assert lr.ols("y ~ seq + subj + trt", data).means("seq").estimate.isna().all()


@pytest.mark.parametrize("terms", ["trt * per * seq", "trt * site + per", "seq/subj + per + trt"])
def test_proportional_means_are_mean_predictions_and_count_frequencies(data, terms):
    fit = lr.ols(f"y ~ {terms}", data, freq="count")
    expected = [mean_over(fit, data.assign(trt=each), data["count"]) for each in "pq"]
    assert_allclose(fit.means("trt", weights="proportional").estimate, expected, rtol=1e-10)


@pytest.mark.parametrize("weights", ["equal", "proportional"])
def test_a_fit_without_rows_has_the_same_means(data, weights):
    fit = lr.ols("y ~ seq/subj + per * trt", data, freq="count")
    saved = lr.from_json(fit.to_json())
    for name in ("trt", "seq"):
        assert_allclose(*(each.means(name, weights=weights) for each in (saved, fit)), rtol=1e-9)


@pytest.mark.parametrize(("options", "at"), [({"weights": "count"}, None), ({}, {"per": "i"})])
def test_a_fit_without_rows_refuses_proportions_that_it_cannot_know(data, options, at):
    saved = lr.from_json(lr.ols("y ~ site + per + trt", data, **options).to_json())
    with pytest.raises(lr.ModelError, match="counts of the levels"):
        saved.means("trt", at=at, weights="proportional")
