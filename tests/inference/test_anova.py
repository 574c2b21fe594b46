"""`Fit.anova`: each type against its definition, and what it must not depend on."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

import linreg as lr
from tests import exact
from tests.inference.samples import every_covariance, sample, with_aliasing

EMPTY = [["au"], ["cw"], ["bv"], ["au", "bv"], ["au", "bv", "cw"], ["av", "aw"]]


@pytest.fixture
def data():
    return sample()


def without(data, cells):
    return data[~(data.g + data.h).isin(cells)]


def type_three_by_definition(data, terms):
    """Goodnight's hypotheses, from the dense design that has an indicator for every cell."""

    def block(term):
        factors = [name for name in term.split(":") if name != "x"]
        cells = pd.get_dummies(data[factors].sum(axis=1)) if factors else np.ones((len(data), 1))
        return np.asarray(cells, float) * (data[["x"]].to_numpy() if "x" in term else 1)

    blocks = [np.ones((len(data), 1)), *map(block, terms)]
    owners = np.repeat(["", *terms], [each.shape[1] for each in blocks])
    X = np.hstack(blocks)
    inverse, null = np.linalg.pinv(X, 1e-10), linalg.null_space(X, 1e-10)

    def estimable_within(allowed, *orthogonal_to):
        rows = [null.T, np.eye(len(owners))[~np.isin(owners, allowed)], *orthogonal_to]
        return linalg.null_space(np.vstack(rows), 1e-10).T

    for term in terms:
        parts = set(term.split(":"))
        higher = [t for t in terms if set(t.split(":")) > parts and ("x" in t) == ("x" in term)]
        L = estimable_within([term, *higher], estimable_within(higher)) @ inverse
        yield len(L), (L @ data.y) @ np.linalg.solve(L @ L.T, L @ data.y)


@pytest.mark.parametrize("cells", EMPTY, ids=str)
@pytest.mark.parametrize("formula", ["g * h", "x + g * h", "g * h * x", "g * h * k", "g / h + x"])
def test_type_three_with_empty_cells_follows_its_definition(data, formula, cells):
    data = without(data.assign(k=np.where(data.firm % 2, "p", "q")), cells)
    table = with_aliasing(f"y ~ {formula}", data).anova(3).drop("Residuals")
    expected = list(type_three_by_definition(data, list(table.index)))
    assert_allclose(table[["df", "sum_sq"]], expected, rtol=1e-9)


def test_type_three_of_a_two_by_three_table_with_an_empty_cell_is_as_derived_by_hand(data):
    # Only the columns that both rows have can compare the rows, and they count equally.
    data = without(data.query("g != 'c'"), ["aw"])
    cells = data.query("h != 'w'").groupby(["g", "h"]).y
    expected = (cells.mean() @ [1, 1, -1, -1]) ** 2 / (1 / cells.size()).sum()
    assert with_aliasing("y ~ g * h", data).anova(3).sum_sq["g"] == pytest.approx(expected, 1e-10)


@pytest.mark.filterwarnings("ignore:.*[Aa]liased:linreg.ModelWarning")
@pytest.mark.parametrize("cells", [[], *EMPTY], ids=str)
@pytest.mark.parametrize("cov", ["classical", "HC3"])
@pytest.mark.parametrize("kind", [1, 2, 3])
def test_no_table_depends_on_contrasts_references_or_the_names_of_levels(data, kind, cov, cells):
    data = without(data, cells)
    expected = lr.ols("y ~ x * g + g * h", data, weights="w", cov=cov).anova(kind)
    data = data.assign(renamed=data.g.map({"a": "z", "b": "m", "c": "d"}))
    for g, h in (
        ("renamed", "C(h, ref='w')"),
        ("C(g, ref='b')", "C(h, contrast='poly')"),
        ("C(g, contrast='sum')", "C(h, contrast='helmert')"),
    ):
        fit = lr.ols(f"y ~ x * {g} + {g} * {h}", data, weights="w", cov=cov)
        assert_allclose(fit.anova(kind), expected, rtol=1e-9)


@pytest.mark.filterwarnings("ignore:.*[Aa]liased:linreg.ModelWarning")
@pytest.mark.parametrize("cells", [[], *EMPTY], ids=str)
def test_types_one_and_two_are_differences_between_refits(data, cells):
    def added(term, others):
        small, large = (
            lr.ols("y ~ " + " + ".join(["1", *terms]), without(data, cells), weights="w")
            for terms in (others, [*others, term])
        )
        return small.df_resid - large.df_resid, small.rss - large.rss

    fit = lr.ols("y ~ x * g + g * h", without(data, cells), weights="w")
    for i, term in enumerate(fit.terms):
        others = [t for t in fit.terms if not set(t.split(":")) >= set(term.split(":"))]
        assert_allclose(fit.anova(1).iloc[i, :2], added(term, fit.terms[:i]), rtol=1e-9)
        assert_allclose(fit.anova(2).iloc[i, :2], added(term, others), rtol=1e-9)


def test_all_types_agree_in_a_balanced_design():
    data = pd.DataFrame(list(itertools.product("abc", "uv", "pq")) * 2, columns=["g", "h", "k"])
    fit = lr.ols("y ~ g * h * k", data.assign(y=np.random.default_rng(0).normal(size=24)))
    assert_allclose(fit.anova(2), fit.anova(1), rtol=1e-9)
    assert_allclose(fit.anova(3), fit.anova(1), rtol=1e-9)


@every_covariance
def test_the_covariance_drives_f_and_leaves_the_sums_of_squares(data, cov):
    fit = lr.ols("y ~ x + h + g", data, cov=cov)
    for kind in (1, 2, 3):
        assert fit.anova(kind).f["g"] == pytest.approx(fit.test("g").statistic, rel=1e-10)
        assert_allclose(fit.anova(kind).sum_sq, fit.with_cov("classical").anova(kind).sum_sq)


@every_covariance
def test_robust_type_one_equals_type_two_where_they_test_the_same(data, cov):
    fit = lr.ols("y ~ g * h", data, cov=cov)
    assert_allclose(fit.anova(1).loc["h"], fit.anova(2).loc["h"], rtol=1e-9)


def test_a_term_that_others_determine_has_no_degrees_of_freedom(data):
    fit = with_aliasing("y ~ x + copy + z", data.assign(copy=3 * data.x + 1))
    assert list(fit.anova(1).df) == [1, 0, 1, 297]
    for kind in (2, 3):
        assert list(fit.anova(kind).df) == [0, 0, 1, 297]
        assert list(fit.anova(kind).f.notna()) == [False, False, True, False]


def test_without_an_intercept_type_three_compares_levels_and_the_others_test_for_zero(data):
    fit = lr.ols("y ~ 0 + g * h", data)
    assert_allclose(fit.anova(3), lr.ols("y ~ g * h", data).anova(3), rtol=1e-9)
    assert fit.anova(1).df["g"] == fit.anova(2).df["g"] == 3
    assert fit.anova(1).sum_sq.sum() == pytest.approx(data.y @ data.y, rel=1e-12)


def test_a_constant_of_the_callers_own_is_a_term(data):
    fit = lr.ols(data[["x", "z"]].assign(own=2.0), data.y, intercept=False)
    expected = lr.ols("y ~ x + z", data)
    for kind in (2, 3):
        table = fit.anova(kind, effect_sizes=True)
        assert_allclose(table.drop("own"), expected.anova(kind, effect_sizes=True), rtol=1e-9)
        assert table.f["own"] == pytest.approx(expected.t_values["Intercept"] ** 2, rel=1e-9)
    assert_allclose(fit.anova("overall"), expected.anova("overall"), rtol=1e-9)


def test_effect_sizes_follow_their_formulas(data):
    fit = lr.ols("y ~ x + g", data, weights="w")
    table = fit.anova(effect_sizes=True)
    ss, mse = table.sum_sq["g"], fit.sigma**2
    expected = [ss / fit.tss, ss / (ss + fit.rss), (ss - 2 * mse) / (fit.tss + mse)]
    assert_allclose(table.loc["g", ["eta_sq", "partial_eta_sq", "omega_sq"]], expected, rtol=1e-12)


@pytest.mark.parametrize("kind", [1, 2])
def test_a_sum_of_squares_that_holds_the_mean_is_no_share_of_the_centred_total(data, kind):
    table = lr.ols("y ~ 0 + g + x", data).anova(kind, effect_sizes=True)
    expected = lr.ols("y ~ g + x", data).anova(kind, effect_sizes=True)
    assert table.loc["g", ["eta_sq", "omega_sq"]].isna().all()
    assert_allclose(table.loc["x"], expected.loc["x"], rtol=1e-9)


@pytest.mark.parametrize("kind", [1, 2, 3, "overall"])
def test_an_offset_equals_subtracting_it(data, kind):
    expected = lr.ols("I(y - z) ~ x * g", data).anova(kind)
    assert_allclose(lr.ols("y ~ x * g + offset(z)", data).anova(kind), expected, rtol=1e-9)


@pytest.mark.parametrize("cov", ["classical", "HC3", lr.Cluster("firm"), lr.HAC()], ids=str)
@pytest.mark.parametrize("origin", [1990, 1_700_000_000])
def test_origins_change_no_test_that_respects_the_hierarchy(data, cov, origin):
    data["y"] = np.round(data.y * 64)
    far = data.assign(t=data.period + origin, y=data.y + 1e12)
    for formula, kind in (("y ~ t * g * h", 2), ("y ~ (t + I(t^2) + I(t^3)) * g", 1)):
        expected = lr.ols(formula, data.assign(t=data.period), center=True, cov=cov)
        fit = lr.ols(formula, far, cov=cov)
        assert_allclose(fit.anova(kind), expected.anova(kind), rtol=1e-9)


@pytest.mark.parametrize("origin", [1990, 1_700_000_000])
@pytest.mark.parametrize("cells", [[], ["au"]], ids=str)
@pytest.mark.filterwarnings("ignore:.*[Aa]liased:linreg.ModelWarning")
def test_a_covariates_origin_and_unit_change_no_type_three_test(data, origin, cells):
    data = without(data, cells)
    expected = lr.ols("y ~ period + g * h", data).anova(3)
    for t in (data.period + origin, (data.period + origin) * 2.0**-70):
        assert_allclose(lr.ols("y ~ t + g * h", data.assign(t=t)).anova(3), expected, rtol=1e-9)
    slopes = ["period", "period:g", "period:h", "period:g:h"]
    near = lr.ols("y ~ period * g * h", data).anova(3)
    far = lr.ols("y ~ period * g * h", data.assign(period=data.period + origin)).anova(3)
    assert_allclose(far.loc[slopes], near.loc[slopes], rtol=1e-9)
    assert list(far.df) == list(near.df)


@pytest.mark.parametrize("origin", [1990, 1_700_000_000])
def test_each_raw_power_after_the_others_is_exact(origin):
    t, y = origin + np.arange(30), np.random.default_rng(2).normal(size=30)
    fit = lr.ols("y ~ t + I(t^2) + I(t^3)", {"t": t, "y": y})
    columns = [exact.rationals(t) ** power for power in range(4)]
    rss = exact.least_squares(columns, y).rss
    added = [exact.least_squares(columns[:i] + columns[i + 1 :], y).rss - rss for i in (1, 2, 3)]
    for kind in (2, 3):
        assert_allclose(fit.anova(kind).sum_sq, list(map(float, [*added, rss])), rtol=1e-10)


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_an_intercept_alone_leaves_only_residuals(data, kind):
    assert list(lr.ols("y ~ 1", data).anova(kind).index) == ["Residuals"]


@pytest.mark.parametrize("kind", [0, 4, "II", "2", None, [2]])
def test_an_unknown_type_lists_the_valid_ones(data, kind):
    with pytest.raises(lr.OptionError, match="1, 2, 3, 'overall'"):
        lr.ols("y ~ x", data).anova(kind)
