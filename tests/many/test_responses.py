"""`ols_each` is a loop of `ols` over the responses."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

import linreg as lr
from tests import exact
from tests.many.samples import panel, quietly
from tests.many.test_accuracy import FORMULAS, hard_problem

NAMES = ["a", "b b", "c", "d", "e"]


def with_responses(seed, gaps=True, offset=0.0, noise=1.0):
    data, rng = panel(seed, n=90, groups=1, offset=offset, gaps=gaps), np.random.default_rng(seed)
    for i, name in enumerate(NAMES):
        y = offset * i + (data.p + i * data.x.fillna(0)) + noise * rng.normal(size=len(data))
        data[name] = y.mask(rng.random(len(data)) < 0.1 * i * gaps) * 100.0 ** (i - 2)
    if gaps:
        data.loc[data.f == "c", "d"] = np.nan
    return data


@pytest.mark.parametrize(
    ("terms", "options"),
    [
        ("~ x + p + f", {}),
        ("~ x * h + p", {"weights": "w", "freq": "k", "center": True}),
        ("~ poly(x, 2) + p + day", {}),
        ("~ 0 + f + x + p", {}),
        ("~ 0 + x + p", {"weights": "w"}),
        ("~ x + p", {"cov": "HC3"}),
        ("~ bs(p, df=4) + offset(x)", {}),
        ("~ ns(p, df=3) * h + scale(x)", {}),
        ("~ x + p + I(2 * p)", {}),
    ],
)
@pytest.mark.parametrize(
    ("gaps", "offset", "noise"),
    [
        (True, 1e6, 1e-3),
        (False, 1e3, 1),
        pytest.param(True, 0, 1e-8, marks=pytest.mark.sweep),
    ],
)
def test_each_response_has_the_fit_of_its_own_rows(terms, options, gaps, offset, noise):
    data = with_responses(1, gaps, offset, noise)
    fits = quietly(lr.ols_each, terms, data, NAMES, **options)
    coef, se, glance, residuals = fits.coef, fits.se, fits.glance(), fits.residuals
    new = data[data.f != "c"].head()
    predicted = quietly(fits.predict, new)
    for name in NAMES:
        fit = quietly(lr.ols, f"`{name}` {terms}", data, **options)
        known = fit.coef.dropna().index
        assert coef.loc[name].dropna().index.equals(known)
        gap = (coef.loc[name] - fit.coef).abs()[known]
        assert (gap <= 1e-10 * np.fmax(fit.coef.abs(), fit.se)[known]).all()
        assert_allclose(se.loc[name, known], fit.se[known], 1e-10)
        assert_allclose(glance.loc[name].iloc[:-1].astype(float), fit.glance(), 1e-7, 1e-12)
        assert_allclose(residuals[name], fit.residuals.reindex(data.index), 1e-10, 1e-9 * fit.sigma)
        assert_allclose(predicted[name], quietly(fit.predict, new), 1e-10, 1e-9 * fit.sigma)
    own = quietly(fits.__getitem__, "e")
    assert own.design.formula == f"e {terms}"
    assert own.dropped_rows.equals(fit.dropped_rows)


@pytest.mark.parametrize(
    "options", [{"weights": "n"}, {"weights": "1 / n"}, {"freq": "n"}, {"cov": lr.Cluster("n")}]
)
def test_an_option_that_names_a_response_sees_its_gaps(options):
    data = with_responses(1).assign(n=lambda d: (d.index % 7 + 1.0).where(d.c.notna()))
    fits = quietly(lr.ols_each, "~ x", data, ["n", "a"], **options)
    assert_allclose(fits.tidy().loc["a"], quietly(lr.ols, "a ~ x", data, **options).tidy(), 1e-8)


def test_rows_without_any_response_set_no_levels_and_are_not_checked(solved_alone):
    data = with_responses(1, gaps=False)
    data.loc[data.f == "a", [*NAMES, "p"]] = [np.nan] * len(NAMES) + [-1]
    with pytest.warns(lr.DataWarning, match="missing values in every response"):
        fits = lr.ols_each("~ f + log(p)", data, NAMES)
    assert not solved_alone
    fit = quietly(lr.ols, "c ~ f + log(p)", data)
    assert_allclose(fits.tidy().loc["c"], fit.tidy(), 1e-8)
    assert_allclose(fits.fitted.c, fit.fitted.reindex(data.index))
    assert quietly(fits.__getitem__, "c").dropped_rows.equals(fit.dropped_rows)


def test_a_row_of_totals_is_refused_though_the_responses_have_gaps():
    data = with_responses(1)[["p", "c", "a"]].abs()
    data.loc["Total"] = data.sum()
    with pytest.raises(lr.DataError, match="looks like a total"):
        quietly(lr.ols_each, "~ p", data, ["c", "a"])


@pytest.mark.parametrize("first", ["unsummed", "blank", "zeros"])
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("has_footnote", [False, True])
def test_a_row_of_totals_is_refused_in_any_response(first, gaps, has_footnote):
    data = with_responses(1, gaps)[["p", "c", "a"]].abs().assign(zeros=0.0)
    data.loc["Total"] = data.sum()
    data = data.assign(unsummed=np.sqrt(data.a), blank=data.a.drop("Total"))
    if has_footnote:
        data.loc["Note"] = data.mean().drop("p")
    with pytest.raises(lr.DataError, match="'Total' is the sum of the 90 rows"):
        quietly(lr.ols_each, "~ p", data, [first, "c"])


def test_a_response_that_alone_ends_in_its_sum_is_fitted():
    data = with_responses(1, gaps=False)[["p", "c", "a"]].abs()
    data.loc["last"] = [1.0, data.c.sum(), 2.0]
    fits = lr.ols_each("~ p", data, ["a", "c"])
    assert_allclose(fits.coef.loc["c"], lr.ols("c ~ p", data).coef, rtol=1e-9)


def test_gaps_offsets_and_close_fits_are_solved_together(solved_alone, monkeypatch):
    monkeypatch.delattr("linreg.many.sums.padded")
    fits = quietly(lr.ols_each, "~ x + p + f", with_responses(2, True, 1e6, 1e-3), NAMES)
    assert fits.se.x.notna().all()
    assert not solved_alone


@pytest.mark.parametrize(
    "terms", ["~ ns(p, df=3) * h + scale(x)", "~ bs(x, df=5) + I(p > mean(p))", "~ ns(day, df=2)"]
)
def test_responses_without_gaps_share_what_is_learned(terms, solved_alone):
    data = with_responses(4, False, 1e6)
    data["e"] = data.e.mask(data.p > 2.5)
    fits = quietly(lr.ols_each, terms, data, NAMES)
    residuals, predicted = fits.residuals, quietly(fits.predict, data.head())
    assert set(solved_alone) == {4}
    for name in NAMES:
        fit = quietly(lr.ols, f"`{name}` {terms}", data)
        assert_allclose(fits.tidy().loc[name], fit.tidy(), 1e-7)
        assert_allclose(residuals[name].dropna(), fit.residuals, 1e-10, 1e-9 * fit.sigma)
        assert_allclose(predicted[name], quietly(fit.predict, data.head()), 1e-10, 1e-9 * fit.sigma)


@pytest.mark.parametrize("terms", ["~ x + I(2 * x) + p", "~ u * h + x", "~ I(f == 'a') + f + x"])
def test_responses_without_gaps_share_what_is_aliased(terms, solved_alone):
    data = with_responses(5, False, 1e3).assign(u=lambda d: d.f.mask(d.h == "v", "a"), c=1.0)
    data["e"] = data.e.mask(data.p > 2.5)
    fits = quietly(lr.ols_each, terms, data, NAMES)
    residuals, new = fits.residuals, data.head(9).assign(h="v")
    assert not {1, 3} & set(solved_alone)
    for name in NAMES:
        fit = quietly(lr.ols, f"`{name}` {terms}", data)
        assert fit.aliased
        assert_allclose(fits.tidy().loc[name], fit.tidy(), 1e-7, 1e-14)
        assert_allclose(fits.glance().loc[name].iloc[:-1].astype(float), fit.glance(), 1e-7)
        assert_allclose(residuals[name].dropna(), fit.residuals, 1e-10, 1e-9 * fit.sigma)
        assert_allclose(quietly(fits.predict, new)[name], quietly(fit.predict, new))
    assert fits.glance().reason["d"].startswith("Aliased")


@pytest.mark.parametrize("repeats", [2, 12])
def test_a_paired_design_is_factored_once(repeats, solved_alone):
    rng, subjects = np.random.default_rng(6), np.arange(200).repeat(repeats)
    data = pd.DataFrame(rng.normal(size=(len(subjects), 4)), columns=[*"xabc"])
    data = data.assign(subject=subjects, male=subjects % 2)
    fits = quietly(lr.ols_each, "~ male + x + C(subject)", data, [*"abc"])
    fitted, predicted = fits.fitted, fits.predict(data.head())
    assert not solved_alone
    fit = quietly(lr.ols, "c ~ male + x + C(subject)", data)
    assert_allclose(fits.tidy().loc["c"], fit.tidy(), 1e-8, 1e-12)
    assert_allclose(fitted.c, fit.fitted)
    assert_allclose(predicted.c, fit.fitted.head())


@pytest.mark.parametrize("seed", range(100))
def test_each_response_keeps_ten_digits_on_hard_data(seed):
    formula, data, _ = hard_problem(seed)
    rng, size = np.random.default_rng(seed), len(data)
    data["u"] = data.y.mask(rng.random(size) < 0.3)
    data["v"] = (data.y.std() * rng.normal(size=size) + data.y).mask(data.a > data.a.median())
    data["s"] = data.y + data.y.std() * rng.normal(size=size) * 10 ** -rng.uniform(0, 4)
    fits = quietly(lr.ols_each, formula[1:], data, [*"ysuv"], weights="w", freq="k")
    for name, residuals in fits.residuals.items():
        rows, coef, se = data[data[name].notna()], fits.coef.loc[name], fits.se.loc[name]
        if not (se > 0).all():
            with contextlib.suppress(lr.DataError):
                assert not (quietly(lr.ols, name + formula[1:], rows, weights="w").se > 0).all()
            continue
        columns = FORMULAS[formula](*map(exact.rationals, (rows.k * 0 + 1, rows.a, rows.b, rows.c)))
        weights = exact.rationals(rows.w) * exact.rationals(rows.k)
        truth = exact.least_squares(columns, rows[name], weights, int(rows.k.sum()))
        true_coef = np.array(truth.coef, float)
        assert (abs(coef - true_coef) <= 1e-10 * np.fmax(abs(true_coef), truth.se)).all()
        assert_allclose(se, truth.se, 1e-10)
        errors = exact.rationals(rows[name]) - np.array(truth.coef) @ np.array(columns)
        noise = exact.root(truth.rss / weights.sum())
        assert_allclose(residuals.dropna(), errors.astype(float), 1e-9, 1e-9 * noise)


@pytest.mark.parametrize(("adjust", "method"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_p_values_are_adjusted_within_each_term_among_those_that_exist(adjust, method):
    fits = quietly(lr.ols_each, "~ z + f", with_responses(3), NAMES)
    for _, family in fits.tidy(adjust=adjust).dropna().groupby("term"):
        assert_allclose(family.p_adjusted, multipletests(family.p_value, method=method)[1])


def test_a_response_that_fails_spoils_no_other():
    data = pd.DataFrame({"x": [1, 2, 3, 5], 0: np.nan, 1: 7.0, 2: [1, 2, 4, 3]})
    with (
        pytest.warns(lr.DataWarning, match="4 missing values in 1 response"),
        pytest.warns(lr.ModelWarning, match="1 with no fit.*1 with no tests"),
    ):
        fits = lr.ols_each("~ .", data, [0, 1, 2])
    assert_allclose(fits.coef.x, [np.nan, 0, 18 / 35])
    assert_allclose(fits.fitted[1], 7)


@pytest.mark.parametrize(
    ("formula", "responses", "options", "words"),
    [
        ("a ~ x", ["b"], {}, "has a response"),
        ("~ x", ["a", "x"], {}, "both a response and a predictor"),
        ("~ x", ["a", "a"], {}, "more than once"),
        ("~ x", [], {}, "one or more columns"),
        ("~ x", ["a", "aa"], {}, "no column 'aa'"),
        ("~ x", ["a", "g"], {}, "'g' must hold numbers"),
        ("~ x", ["a", "c"], {}, "'c' is infinite at row 2"),
        ("~ x", ["a", "b"], {"missing": "raise"}, "'b' is missing at row 1"),
        ("~ x | g", ["a"], {}, "does not absorb"),
    ],
)
def test_mistakes_are_named(formula, responses, options, words):
    data = {"x": [1, 2, 4], "a": [1, 3, 4], "b": [1, None, 2], "c": [1, 2, np.inf], "g": [*"uvu"]}
    with pytest.raises(lr.LinregError, match=words):
        lr.ols_each(formula, data, responses, **options)


def test_the_error_for_cbind_points_here():
    with pytest.raises(lr.FormulaError, match="ols_each"):
        lr.ols("cbind(x, y) ~ z", panel(0))
