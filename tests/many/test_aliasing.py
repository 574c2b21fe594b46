"""Groups and windows in which a factor, or the design itself, aliases some columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.design.test_counting import crossover, half_fraction
from tests.model.test_within_factors import panel

pytestmark = pytest.mark.filterwarnings("ignore:Aliased")


def assert_like_ols(fits, key, formula, rows, **options):
    fit = lr.ols(formula, rows, **options)
    assert fit.aliased
    assert_allclose(fits.coef.loc[key], fit.coef, rtol=1e-9)
    assert_allclose(fits.se.loc[key], fit.se, rtol=1e-9)
    assert_allclose(fits.glance().loc[key, ["df_resid", "aic"]].tolist(), [fit.df_resid, fit.aic])


@pytest.mark.parametrize("cov", ["classical", "HC1"])
@pytest.mark.parametrize("formula", ["y ~ height + x + C(id)", "y ~ C(id) + height + x"])
def test_a_term_within_a_factor_is_nan_alone_in_each_group(formula, cov):
    data = pd.concat(panel(seed=site).assign(site=site) for site in range(4))
    with pytest.warns(lr.ModelWarning, match=r"4 with aliased.*height follows .* of C\(id\)"):
        fits = lr.ols_by(formula, data, by="site", cov=cov)
    for site, rows in data.groupby("site"):
        assert_like_ols(fits, site, formula, rows, cov=cov)


def test_a_term_within_a_factor_is_nan_alone_in_each_window():
    data, formula = panel().sort_values(["year", "id"], ignore_index=True), "y ~ male + x + C(id)"
    with pytest.warns(lr.ModelWarning, match="male follows"):
        fits = lr.rolling(formula, data, window=36)
    for end in range(35, len(data)):
        assert_like_ols(fits, end, formula, data[end - 35 : end + 1])


def test_a_constant_predictor_still_spoils_its_group():
    data = pd.concat(panel(seed=site).assign(site=site) for site in range(4))
    with pytest.warns(lr.ModelWarning, match="4 with no fit.*site follows"):
        assert lr.ols_by("y ~ site + x + race", data, by="site").coef.isna().all(axis=None)


@pytest.mark.parametrize(
    ("formula", "runs"),
    [
        ("y ~ seq/subj + per + trt", crossover()),
        ("y ~ seq/subj + per + trt", pd.concat([crossover()] * 2)),
        ("y ~ A * B * C * D", pd.concat([half_fraction(), half_fraction()[:3]])),
        ("y ~ A * B * C * D", pd.concat([half_fraction()] * 3)),
    ],
)
def test_interactions_that_the_design_aliases_spoil_no_group(formula, runs):
    data = pd.concat([runs.assign(site=site) for site in range(3)], ignore_index=True)
    data["y"] = np.random.default_rng(0).normal(size=len(data))
    with pytest.warns(lr.ModelWarning, match="3 with aliased"):
        fits = lr.ols_by(formula, data, by="site")
    for site, rows in data.groupby("site"):
        assert_like_ols(fits, site, formula, rows)
