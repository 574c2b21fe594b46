"""Estimates that take in absorbed effects have the errors of the fit with every level written."""

import numpy as np
import pytest
from scipy import sparse, stats

import linreg as lr
from linreg.inference.level_combinations import combine_levels, level_covariance, level_errors
from tests.estimators.absorbed.panels import panel, with_dummies, without_singletons

pytestmark = pytest.mark.filterwarnings(
    "ignore::linreg.ModelWarning", "ignore::linreg.PredictionWarning"
)

COVARIANCES = {
    "classical": "classical",
    "HC1": "HC1",
    "HC3": "HC3",
    "crossed clusters": lr.Cluster("m"),
    "some nested": lr.Cluster("s"),
    "two ways": lr.Cluster(["m", "s"]),
    "CR2": lr.Cluster("s", kind="CR2"),
    "CR3": lr.Cluster("m", kind="CR3"),
    "HAC": lr.HAC(2, time="row", unit="h"),
    "Driscoll-Kraay": lr.DriscollKraay("m", lags=2),
}


def sample(seed=0, shape="crossed"):
    """Clusters ``m`` cross the units, and ``s`` hold a few of them whole."""
    data = without_singletons(panel(seed, shape, n=150, units=20), "f", "t")
    row = np.arange(len(data))
    return data.assign(row=row, m=row % 13, s=np.where(data.f % 7 == 3, data.f % 2, row % 9))


def contrasts(fit):
    """Each level of the first factor less its first."""
    size, total = fit._state.absorbed.starts[[1, -1]]
    return sparse.csr_array(np.eye(size, total)[1:] - np.eye(1, total))


@pytest.mark.parametrize("cov", COVARIANCES)
@pytest.mark.parametrize("factors", ["f", "f + t"])
@pytest.mark.parametrize("options", [{}, {"weights": "w", "freq": "k"}])
def test_contrasts_of_levels_are_the_dummies_coefficients(cov, factors, options):
    data, formula = sample(), f"y ~ x + z | {factors}"
    fit = lr.ols(formula, data, cov=COVARIANCES[cov], **options)
    written = with_dummies(formula, data, cov=COVARIANCES[cov], **options)
    table = written.tidy().iloc[3:22]
    estimates, whitened = combine_levels(fit._state, contrasts(fit))
    errors, df = level_errors(fit._state, contrasts(fit), whitened)
    np.testing.assert_allclose(estimates, table.estimate, rtol=1e-10)
    np.testing.assert_allclose(errors, table.se, rtol=1e-10)
    np.testing.assert_allclose(
        p_values(estimates, errors, df), table.p_value, rtol=1e-8, atol=1e-300
    )
    assert np.isfinite(errors).sum() > 8
    some = table.index[:4]
    np.testing.assert_allclose(
        level_covariance(fit._state, contrasts(fit)[:4], whitened[:4]),
        written.vcov.loc[some, some],
        rtol=1e-9,
    )


def p_values(estimates, errors, df):
    return 2 * stats.t.sf(abs(estimates / errors), df)


@pytest.mark.parametrize("cov", ["classical", "HC0", lr.Cluster("m"), lr.Cluster("m", kind="CR2")])
@pytest.mark.parametrize("count", [2, 19])
def test_a_common_part_is_as_if_written_in_every_row(cov, count):
    fit = lr.ols("y ~ x | f + t", sample(), cov=cov)
    levels, common = sparse.csr_array(np.eye(count, 25)), np.r_[np.full(20, -1 / 20), np.zeros(5)]
    whole = sparse.csr_array(levels.toarray() + common)
    estimates, whitened = combine_levels(fit._state, levels, common=common)
    np.testing.assert_allclose(estimates, combine_levels(fit._state, whole)[0], rtol=1e-10)
    found, expected = (
        level_errors(fit._state, levels, whitened, common),
        level_errors(fit._state, whole, whitened),
    )
    assert np.isfinite(found[0]).all()
    np.testing.assert_allclose(np.hstack(found), np.hstack(expected), rtol=1e-10)
