"""Estimates that take in absorbed effects have the errors of the fit with every level written."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import linreg as lr
from linreg.inference.level_combinations import combine_levels, level_errors
from tests.estimators.absorbed.panels import SHAPES, panel, with_dummies, without_singletons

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


@pytest.mark.parametrize("cov", COVARIANCES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count", [3, 150])
def test_intervals_are_those_of_the_dummies(cov, shape, count):
    data, formula = sample(1, shape), "y ~ x + g | f + t"
    options = {"cov": COVARIANCES[cov], "weights": "w"}
    new = data.assign(x=data.z, t=np.where(data.row % 5, data.t, data.t.iloc[0]))[:count]
    found, expected = (
        fit(formula, data, **options).predict(new, interval="confidence").iloc[:, :4]
        for fit in (lr.ols, with_dummies)
    )
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("cov", ["HC0", lr.HAC(1), lr.Cluster("m"), lr.Cluster("m", kind="CR2")])
def test_what_rests_on_one_row_or_cluster_has_no_error(cov):
    data = sample().assign(event=lambda d: d.row == 7, spell=lambda d: (d.m == 2) * d.z)
    data.loc[data.row == 20, "f"] = 99
    formula = "y ~ x + event + spell | f"
    ours, written = lr.ols(formula, data, cov=cov), with_dummies(formula, data, cov=cov)
    with pytest.warns(lr.PredictionWarning, match="no standard error"):
        found = ours.predict(data, interval="confidence").se.to_numpy()
    expected = written.predict(data, interval="confidence").se.to_numpy()
    # A singleton counts in the small-sample correction only if its level is written out.
    np.testing.assert_allclose(found / found[0], expected / expected[0], rtol=1e-9)
    assert np.isnan(found[[7, 20]]).all()
    assert np.isfinite(found).sum() > 120


@pytest.mark.parametrize("cov", COVARIANCES)
def test_means_are_the_dummies_proportional_ones(cov):
    data, formula, options = sample(), "y ~ x + g | f + t", {"cov": COVARIANCES[cov]}
    expected = with_dummies(formula, data, **options).means("g", weights="proportional")
    np.testing.assert_allclose(lr.ols(formula, data, **options).means("g"), expected, rtol=1e-9)


def test_instrumented_predictions_have_the_errors_of_the_dummies():
    data = sample().assign(d=lambda d: d.x + np.cos(d.row))
    found, expected = (
        lr.iv(formula, data, cov=lr.Cluster("m")).predict(data, interval="confidence").se
        for formula in ("y ~ z | f | d ~ x", "y ~ z + C(f) | d ~ x")
    )
    np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_a_bootstrap_or_a_saved_sandwich_says_why_effects_have_no_errors():
    fit = lr.ols("y ~ x | f", sample(), cov="HC1")
    for each, why in [
        (fit.with_cov(lr.Bootstrap(draws=99)), "that of the slopes"),
        (lr.from_json(fit.to_json()), "needs the rows"),
    ]:
        with pytest.warns(lr.PredictionWarning, match=why):
            table = each.predict(sample()[:2], interval="confidence")
        assert table.se.isna().all()
        assert table.fit.notna().all()


@pytest.mark.parametrize("cov", ["classical", "HC1", lr.Cluster("m"), lr.Cluster("f")])
def test_intervals_of_a_large_written_factor_need_no_column_for_each_level(cov, monkeypatch):
    data = panel(n=3000, units=150).assign(m=np.arange(3000) % 40)
    new = data[:300].assign(x=data.z, t=data.t[0])
    fit = lr.ols("y ~ x + z + C(t) + C(f)", data, cov=cov)
    found = fit.predict(new, interval="prediction")
    assert "written_out" not in vars(fit._state.written)
    monkeypatch.setattr("linreg.design.large_factors.FEWEST_CELLS", np.inf)
    written = lr.ols("y ~ x + z + C(t) + C(f)", data, cov=cov)
    assert written._state.written is None
    pd.testing.assert_frame_equal(found, written.predict(new, interval="prediction"), rtol=1e-9)


@pytest.mark.sweep
@pytest.mark.parametrize("cov", ["classical", "HC1", lr.Cluster("m"), lr.Cluster("f")])
@pytest.mark.parametrize(
    ("factor", "options"),
    [
        ("g", {}),
        ("g", {"weights": "proportional"}),
        ("g", {"weights": "proportional", "at": {"f": [9, 3, 4], "t": [1, 2]}}),
        ("g", {"by": "f", "at": {"f": [5, 1], "x": 2}}),
        ("f", {"by": "g"}),
    ],
)
def test_means_beside_a_large_written_factor_need_no_column_for_each_level(
    cov, factor, options, monkeypatch
):
    data = panel(n=5000, units=60).assign(m=np.arange(5000) % 40, x=lambda d: d.x + 100)
    formula, keywords = "y ~ x * g + C(t) + C(f) + offset(z)", {"cov": cov, "weights": "w"}
    fit = lr.ols(formula, data, **keywords)
    found = fit.means(factor, **options)
    assert "written_out" not in vars(fit._state.written)
    monkeypatch.setattr("linreg.design.large_factors.FEWEST_CELLS", np.inf)
    expected = lr.ols(formula, data, **keywords).means(factor, **options)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)
    assert found._note == expected._note
    pd.testing.assert_frame_equal(*(x.pairs(adjust="holm") for x in (found, expected)), rtol=1e-7)


def test_the_checkup_of_a_large_written_factor_raises_no_alarm_at_short_units():
    x, y = np.random.default_rng(0).normal(size=(2, 3000))
    fit = lr.ols("y ~ x + C(f)", {"x": x, "y": y, "f": np.arange(3000) // 3})
    assert not {"equal variance", "independence"} & set(fit.diagnostics.summary().problems)
    assert "written_out" not in vars(fit._state.written)
