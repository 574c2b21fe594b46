import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.exact import Exact, cross_products, promise_error, rationals, root

FORMULA = "y ~ x | d ~ z + v"


def sample(seed=0, n=120, strength=1.0, noise=1.0):
    random = np.random.default_rng(seed)
    x, z, v, u, e = random.normal(size=(5, n))
    d = x + strength * (z + v / 2) + u + e
    columns = {"x": x, "z": z, "v": v, "d": d, "y": 1 + x + 2 * d + noise * u}
    return pd.DataFrame(columns).assign(
        w=random.uniform(0.2, 5, n),
        f=random.integers(1, 4, n),
        g=random.choice(list("abc"), n),
        firm=np.arange(n) % 12,
        year=np.arange(n) // 12,
    )


def solved(matrix, right):
    rows = np.hstack([matrix, right])
    for i in range(len(rows)):
        rows[i] /= rows[i, i]
        others = np.arange(len(rows)) != i
        rows[others] -= np.outer(rows[others, i], rows[i])
    return rows[:, len(rows) :]


def exact_iv(X, W, y, weights=None):
    gram, w, p = np.array(cross_products([*W, *X, y], weights)), len(W), len(X)
    explained = gram[w:, :w] @ solved(gram[:w, :w], gram[:w, w:])
    both = solved(explained[:p, :p], np.c_[explained[:p, p], np.eye(p, dtype=int).astype(object)])
    combination = np.append(-both[:, 0], Fraction(1))
    rss = combination @ gram[w:, w:] @ combination
    se = [root(rss / (len(y) - p) * both[i, i + 1]) for i in range(p)]
    return Exact(list(both[:, 0]), se, rss, both[:, 1:])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize(("strength", "noise"), [(1, 1), (0, 1), (1, 1e-5), (1e4, 1)])
@pytest.mark.parametrize("weights", [None, "w"])
def test_ten_digits_are_those_of_exact_arithmetic(seed, offset, strength, noise, weights):
    data = sample(seed, strength=strength, noise=noise)
    data[[*"xzvdy"]] += offset
    x, z, v, d = (rationals(data[name]) for name in "xzvd")
    one, w = np.ones(len(x)), weights and data.w
    fit = lr.iv(FORMULA, data, weights=weights)
    assert promise_error(fit, exact_iv([one, x, d], [one, x, z, v], data.y, w)) < 1e-10
    fit = lr.iv("y ~ x | d + d:x ~ z + z:x + v", data, weights=weights)
    exact = exact_iv([one, x, d, d * x], [one, x, z, z * x, v], data.y, w)
    assert promise_error(fit, exact) < 1e-10
    firms = [1.0 * (data.firm == i) for i in range(12)]
    exact = exact_iv([*firms, x, d], [*firms, x, z, v], data.y, w)
    fit = lr.iv("y ~ x | firm | d ~ z + v", data, weights=weights)
    assert promise_error(fit, exact._replace(coef=exact.coef[12:], se=exact.se[12:])) < 1e-10


@pytest.mark.parametrize("case", ["barely relevant", "alike instruments", "tiny noise", "units"])
def test_ten_digits_are_kept_where_float64_has_few(case):
    data = sample(noise=1e-11 if case == "tiny noise" else 1)
    if case == "barely relevant":
        data["d"] = lr.ols("d ~ x + z + v", data).residuals + data.x + 1e-9 * data.z
    elif case == "alike instruments":
        data["v"] = data.z + 1e-10 * data.v
    elif case == "units":
        data[[*"xzdy"]] *= [1e-100, 1e180, 1e170, 1e100]
    one = np.ones(len(data))
    exact = exact_iv([one, data.x, data.d], [one, data.x, data.z, data.v], data.y)
    assert promise_error(lr.iv(FORMULA, data), exact) < 1e-10


def test_many_rows_keep_ten_digits():
    data = sample(n=20_000, strength=0.01).round(3)
    one = np.ones(len(data))
    exact = exact_iv([one, data.x, data.d], [one, data.x, data.z, data.v], data.y)
    assert promise_error(lr.iv(FORMULA, data), exact) < 1e-10


def figures(fit, names=("x", "d")):
    details = fit.details
    tests = details.weak_instruments["d"], details.endogeneity, details.overidentification
    ends = np.ravel(details.anderson_rubin().intervals)
    return [*fit.coef[[*names]], *fit.se[[*names]], *ends, *(each.statistic for each in tests)]


@pytest.mark.parametrize("cov", ["classical", "HC1", "HC3", lr.Cluster("firm", "CR2")])
def test_frequency_weights_equal_repeated_rows(cov):
    data = sample()
    repeated = data.loc[data.index.repeat(data.f)].reset_index(drop=True)
    counted = lr.iv(FORMULA, data, freq="f", weights="w", cov=cov)
    assert_allclose(figures(counted), figures(lr.iv(FORMULA, repeated, weights="w", cov=cov)))


@pytest.mark.parametrize("cov", ["classical", "HC1", "HC3", lr.Cluster("firm"), lr.HAC(2)])
def test_absorbed_effects_equal_factors(cov):
    data = sample()
    data[[*"dy"]] += 1e6
    absorbed = lr.iv("y ~ x | firm + year | d ~ z + v", data, weights="w", cov=cov)
    written = lr.iv("y ~ x + C(firm) + C(year) | d ~ z + v", data, weights="w", cov=cov)
    # The last, of overidentification, allows for the absorbed effects' df.
    assert_allclose(figures(absorbed)[:-1], figures(written)[:-1], rtol=1e-6)
    new = data[["x", "d", "firm", "year"]][:9]
    for fit in (absorbed, lr.from_json(absorbed.to_json())):
        assert_allclose(fit.predict(new), written.predict(new), rtol=1e-12)
    effects = absorbed.details.effects
    by_hand = new[["x", "d"]] @ absorbed.coef + sum(new[k].map(effects[k]) for k in effects)
    assert_allclose(by_hand, absorbed.fitted[:9], rtol=1e-12)


def test_a_large_factor_may_be_exogenous_or_endogenous():
    data = sample(n=8000).assign(k=np.arange(8000) % 40)
    data["m"] = np.where(data.z > 1, (data.k + 1) % 40, data.k)
    K, M = (pd.get_dummies(data[name], drop_first=True).to_numpy(float) for name in "km")
    one = np.ones(len(data))
    for formula, X, W in (
        ("y ~ C(k) | d ~ z", np.c_[one, K, data.d], np.c_[one, K, data.z]),
        ("y ~ 1 | C(m) ~ C(k)", np.c_[one, M], np.c_[one, K]),
    ):
        fit, weights = lr.iv(formula, data, cov="HC0"), np.linalg.solve(W.T @ X, W.T)
        b = weights @ data.y
        se = np.linalg.norm(weights * (data.y - X @ b).to_numpy(), axis=1)
        assert_allclose([fit.coef, fit.se], [b, se], rtol=1e-8)


def test_predictions_and_their_scores_need_no_instrument():
    data = sample()
    fit, new = lr.iv(FORMULA, data), data[["x", "d", "y"]]
    assert_allclose(fit.predict(new), fit.coef @ [np.ones(120), data.x, data.d])
    assert_allclose(fit.metrics(new), fit.metrics())
    assert_allclose(fit.predict(interval="confidence").se, fit.predict(new, "confidence").se)
    assert not fit.predict(new, "confidence").extrapolated.any()


def test_a_row_that_lacks_an_instrument_is_dropped():
    data = sample()
    data.loc[3, "z"] = np.nan
    with pytest.warns(lr.DataWarning, match="z"):
        fit = lr.iv(FORMULA, data)
    assert_allclose(figures(fit), figures(lr.iv(FORMULA, data.dropna())))


def test_offsets_centres_and_own_functions_change_only_what_they_should():
    data = sample()
    plain = lr.iv("y ~ x | d ~ z + t", data.assign(t=np.tanh(data.v), y=data.y - data.w))
    formula = "y ~ x + offset(w) | d ~ scale(z) + bend(v)"
    fit = lr.iv(formula, data, functions={"bend": np.tanh}, center=True, cov="HC1")
    assert_allclose(figures(fit), figures(plain.with_cov("HC1")))
    assert_allclose(fit.uncentered().coef, plain.coef)
    assert_allclose(lr.cross_validate(fit).metrics.rmse, lr.cross_validate(plain).metrics.rmse)
    saved = lr.from_json(fit.to_json(), functions={"bend": np.tanh})
    assert_allclose(saved.predict(data), fit.fitted)
    assert_allclose(saved.update(data=data).tidy(), fit.tidy())


def test_a_fit_is_made_from_another_and_updated():
    data = sample()
    fit, plain = lr.iv(FORMULA, data, weights="w"), lr.ols("y ~ x + d", data, weights="w")
    for other in (
        lr.iv(plain, formula=". ~ . | d ~ z + v", data=data),
        lr.iv(fit),
        lr.iv("y ~ 1 | d ~ z", data, weights="w").update(". ~ . + x | . ~ . + v", data),
        lr.from_json(fit.to_json()).update(data=data, weights="w"),
        pickle.loads(pickle.dumps(fit)),
    ):
        assert_allclose(figures(other), figures(fit))
    assert_allclose(lr.ols(fit).tidy(), plain.tidy())
    assert lr.ols(fit).design.formula == "y ~ x + d"
    with pytest.raises(lr.FormulaError, match="d is endogenous"):
        fit.update(". ~ . - d")


def test_a_saved_fit_keeps_its_tests_and_refuses_what_needs_rows():
    fit = lr.iv(FORMULA, sample(), cov=lr.Cluster("firm", "CR2"))
    saved = lr.from_json(fit.to_json())
    for name in ("weak_instruments", "endogeneity", "overidentification"):
        assert getattr(saved.details, name) == getattr(fit.details, name)
    assert saved.to_json() == fit.to_json()
    for call in (lambda: saved.details.first_stage, saved.details.anderson_rubin):
        with pytest.raises(lr.ModelError, match="needs the rows"):
            call()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + d", "needs a formula with instruments"),
        ("y ~ x | d + w ~ z", r"2 endogenous columns \(d, w\) and 1 instrument "),
        ("y ~ x | g ~ z", r"2 endogenous columns \(g\[b\], g\[c\]\)"),
        ("y ~ x | d ~ x", "and 0 instruments"),
        ("y ~ x | d ~ I(2 * x + 1)", r"I\(2 \* x \+ 1\) cannot count"),
        ("y ~ x | firm | d ~ I(firm^2)", r"I\(firm\^2\) cannot count"),
        ("y ~ x | left ~ z", "do not identify left"),
        ("y ~ 0 + x | g ~ z + v + w", "Keep the intercept"),
    ],
)
def test_a_model_that_is_not_identified_is_an_error(formula, message):
    data = sample()
    data["left"] = lr.ols("d ~ x + z", data).residuals
    with pytest.raises(lr.LinregError, match=message):
        lr.iv(formula, data)


def test_redundant_columns_are_named_and_change_nothing():
    data = sample()
    expected = figures(lr.iv(FORMULA, data))
    with pytest.warns(lr.ModelWarning, match=r"Left out.*I\(z - v\)"):
        assert_allclose(figures(lr.iv(f"{FORMULA} + I(z - v)", data)), expected)
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        fit = lr.iv("y ~ x + I(2 * x) | d + I(3 * d) ~ z + v", data)
    assert fit.aliased == ["I(2 * x)", "I(3 * d)"]
    assert_allclose(figures(fit), expected)


def test_a_perfect_fit_has_exact_coefficients_and_no_tests():
    data = (8 * sample()[[*"xzvd"]]).round().eval("y = 1 + x + 2 * d")
    with pytest.warns(lr.ModelWarning, match="perfect"):
        fit = lr.iv(FORMULA, data)
    assert (fit.coef.tolist(), fit.sigma) == ([1, 1, 2], 0)
    assert np.isnan(fit.details.endogeneity.p_value)
    assert "perfect" in str(fit.summary())
