"""What is asked of an absorbed fit is that of the fit with dummies, or a refusal by name."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from tests.estimators.absorbed.panels import panel, with_dummies

DATA, FORMULA = panel(n=200), "y ~ x * z + g | f + t"
FIT, FULL = lr.ols(FORMULA, DATA), with_dummies(FORMULA, DATA)
SAME = {
    "anova": lambda fit: fit.anova().loc[["x", "z", "g", "x:z", "Residuals"]],
    "test": lambda fit: fit.test("x = 1", "z = -1").p_value,
    "effect": lambda fit: fit.effect("x", at={"z": [0, 2]}),
    "average effect": lambda fit: fit.effect("x", average=True, by="t"),
    "means": lambda fit: fit.means("g", weights="proportional"),
    "pairs": lambda fit: fit.means("g").pairs(),
    "standardized": lambda fit: fit.standardized().loc[["x", "x:z"]],
    "uncentered": lambda fit: fit.update(center=True).uncentered().coef[["x", "z"]],
    "metrics": lambda fit: fit.metrics(DATA.assign(y=DATA.y + DATA.w)),
    "update": lambda fit: fit.update(". ~ . - g", data=DATA[:150]).fitted,
    "pickle": lambda fit: pickle.loads(pickle.dumps(fit)).residuals,
    "folds": lambda fit: lr.cross_validate(fit).predictions,
    "leave one out": lambda fit: lr.cross_validate(fit, "loo").predictions,
    "fewer terms": lambda fit: lr.compare(fit.update(". ~ . - g"), fit),
    "no effects": lambda fit: lr.compare(lr.ols("y ~ x", DATA), fit),
    "fewer effects": lambda fit: lr.compare(lr.ols("y ~ x | c", DATA), fit),
    "other effects": lambda fit: lr.compare(lr.ols("y ~ x | k", DATA), fit),
    "reset": lambda fit: fit.diagnostics.reset().p_value,
    "durbin_watson": lambda fit: fit.update(weights=DATA.w).diagnostics.durbin_watson().p_value,
    "lack_of_fit": lambda fit: fit.update(". ~ . - x*z").diagnostics.lack_of_fit().p_value,
    "shapiro_wilk": lambda fit: fit.diagnostics.shapiro_wilk().p_value,
    "dfbetas": lambda fit: fit.diagnostics.dfbetas()["x"],
    "outliers": lambda fit: fit.diagnostics.outliers().sort_index().astype(float),
    "added variable": lambda fit: fit.plot.added_variable("x").dataLim.bounds,
}
REFUSED = {
    "optimum": lambda: FIT.optimum(),
    "inverse_predict": lambda: FIT.inverse_predict(20),
    "segments": lambda: FIT.segments(),
    "Type III": lambda: FIT.anova(3),
    "Breusch-Godfrey": lambda: FIT.diagnostics.breusch_godfrey(order="f"),
    "Davies": lambda: FIT.diagnostics.break_test("x"),
    "HAC": lambda: FIT.with_cov(lr.HAC()),
    "'t'": lambda: FIT.means("g", by="t"),
    "stepwise": lambda: lr.stepwise(FIT),
    "best_subsets": lambda: lr.best_subsets(FIT),
    "boxcox": lambda: lr.boxcox(FIT),
    "rlm": lambda: lr.rlm(FIT),
    "segmented": lambda: lr.segmented(FORMULA, DATA, on="x"),
    "ols_by": lambda: lr.ols_by(FORMULA, DATA, by="h"),
    "rolling": lambda: lr.rolling(FORMULA, DATA, 50),
    "design_matrix": lambda: lr.design_matrix(FORMULA, DATA),
    "Only one factor": lambda: lr.ols_stream(FORMULA, [DATA]),
}


@pytest.mark.filterwarnings("ignore::linreg.PredictionWarning")
@pytest.mark.parametrize("name", SAME)
def test_it_answers_as_the_fit_with_dummies(name):
    if name == "added variable":
        pytest.importorskip("matplotlib").use("Agg")
    assert_allclose(SAME[name](FIT), SAME[name](FULL), rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("name", REFUSED)
def test_the_rest_is_refused_by_name(name):
    with pytest.raises(lr.LinregError, match=f"{name}.* absorb"):
        REFUSED[name]()


def test_collinearity_is_judged_within_the_levels():
    numbers = DATA[["y", "x", "z"]]
    within = lr.ols("y ~ x + z", numbers - numbers.groupby(DATA.f).transform("mean")).diagnostics
    ours = lr.ols("y ~ x + z | f", DATA).diagnostics
    assert_allclose(ours.vif(), within.vif())
    assert_allclose(ours.principal_axes().eigenvalue, within.principal_axes().eigenvalue)


@pytest.mark.parametrize("reopen", [lambda fit: fit, lambda fit: lr.from_json(fit.to_json())])
def test_unseen_and_unconnected_levels_are_not_estimable(reopen):
    data = panel(shape="islands")
    new = {"x": 1, "f": [0, 99, 0, 0], "t": [1, 1, 11, 7], "h": [0, 0, 1, 0]}
    for factors in ("f + t", "f + h:t"):
        with pytest.warns(lr.PredictionWarning, match="3 rows .* not seen"):
            found = reopen(lr.ols(f"y ~ x | {factors}", data)).predict(new)
        assert found.isna().tolist() == [False, True, True, True]


def test_under_a_sandwich_pairs_of_means_are_the_dummies():
    means, full = FIT.with_cov("HC0").means("g"), FULL.with_cov("HC0")
    assert_allclose(means.pairs(), full.means("g").pairs(), rtol=1e-8)


@pytest.mark.parametrize("formula", ["y ~ x * g | f", "log(y) ~ poly(x, 2) | h:g", "y ~ 1 | f"])
def test_a_saved_fit_has_the_same_figures_predictions_and_effects(formula):
    fit = lr.ols(formula, DATA, weights="w")
    saved = lr.from_json(fit.to_json())
    assert saved.to_json() == fit.to_json()
    assert saved.tidy().equals(fit.tidy())
    assert_allclose(saved.glance(), fit.glance())
    assert_allclose(*(x.predict(DATA, "confidence").astype(float) for x in (saved, fit)))
    for name, effects in saved.details.effects.items():
        assert_allclose(effects, fit.details.effects[name][effects.index])


def test_a_saved_fit_of_several_factors_has_no_intervals():
    with pytest.raises(lr.ModelError, match="needs the rows"):
        lr.from_json(FIT.to_json()).predict(DATA, "confidence")


def test_a_bar_comes_and_goes_by_update():
    plain = lr.ols("y ~ x", DATA)
    absorbed = plain.update(". ~ . | f", data=DATA)
    assert_allclose(absorbed.coef, lr.ols("y ~ x | f", DATA).coef)
    assert lr.stepwise(absorbed.update(". ~ . | 0")).best.coef.equals(plain.coef)


def test_the_summary_and_the_table_name_each_factor():
    fit = lr.ols("y ~ x | f + h:t", panel(units=60))
    text = " ".join(str(fit.summary()).split())
    singles = np.count_nonzero(fit.diagnostics.influence().leverage == 1)
    assert f"Absorbed: f ({len(fit.details.effects['f'])} levels), h:t (10 levels)" in text
    assert f"{singles} singletons" in text
    lines = [line.split() for line in str(lr.table(fit, FULL, rows=["x"])).splitlines()]
    assert ["f", "fixed", "effects", "yes", "yes"] in lines
    assert ["h:t", "fixed", "effects", "yes", "no"] in lines


def test_the_summary_says_when_the_df_are_a_bound(monkeypatch):
    assert "lower bound" not in str(FIT.summary())
    monkeypatch.setattr(FIT._state.absorbed, "is_rank_exact", False)
    assert "lower bound" in str(FIT.summary())


@pytest.mark.parametrize("shape", ["crossed", "chain", "islands"])
def test_without_leverages_a_few_predictions_still_have_intervals(monkeypatch, shape):
    data = panel(shape=shape, n=600, units=90)
    new = data[:6].assign(t=data.t[1:7].array)
    monkeypatch.setattr(AbsorbedFactors, "has_variances", False)
    fit = lr.ols("y ~ x | f + t", data, weights="w")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.PredictionWarning)
        found, expected = (
            each.predict(new, "confidence").se
            for each in (fit, with_dummies("y ~ x | f + t", data, weights="w"))
        )
    assert_allclose(found, expected, rtol=1e-9)
    assert "not tested" in str(fit.diagnostics.summary())
    for call in (fit.diagnostics.influence, lambda: fit.with_cov("HC3")):
        with pytest.raises(lr.ModelError, match="out of reach"):
            call()
