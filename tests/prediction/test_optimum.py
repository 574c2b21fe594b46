"""Stationary points on generated data. Agreement with R is in `reference/test_surfaces.py`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr
from linreg.errors import ModelError
from tests.inference.test_flags import in_format_1, routes

SURFACE = "y ~ quadratic(a, b)"


@pytest.fixture
def data():
    random = np.random.default_rng(3)
    a, b, z, e = (random.uniform(-2, 2, (4, 80)) * 1024).round() / 1024
    y = 5 - (a - 0.5) ** 2 - 2 * (b + 0.25) ** 2 + a * b / 2 + e / 4
    g, count = np.resize(list("pq"), 80), random.integers(1, 4, 80)
    return pd.DataFrame({"a": a, "b": b, "z": z + 3, "e": e, "g": g, "y": y, "count": count})


def figures(best):
    return [*best.point, *best.se, best.value, best.lower, best.upper, *best.eigenvalues]


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(
    "terms",
    [
        "a * b + I(a^2) + I(b^2)",
        "poly(a, 2) + poly(b, 2) + a:b",
        "poly(a, 2, raw=True) + poly(b, 2, raw=True) + I(3 * a * b)",
        "scale(a) + b + I(scale(a)^2) + I((b - 1)^2) + I((a + b)^2 / 2)",
    ],
)
@pytest.mark.filterwarnings("ignore:Centering changes:linreg.ModelWarning")
def test_it_does_not_matter_how_the_model_is_written(data, terms, center):
    best = lr.ols(f"y ~ {terms}", data, center=center and "poly(a, 2)" not in terms).optimum()
    assert_allclose(figures(best), figures(lr.ols(SURFACE, data).optimum()), rtol=1e-9)


@pytest.mark.parametrize("cov", ["classical", "HC3", lr.Cluster(np.arange(80) // 8)])
@pytest.mark.parametrize("at", [{"g": "q", "z": 2}, {"g": "p", "z": 2, "b": 1}])
def test_the_slopes_vanish_there_and_the_interval_is_that_of_predict(data, cov, at):
    fit = lr.ols(f"{SURFACE} + g + a:g + log(z) + offset(a)", data, cov=cov)
    best = fit.optimum(at=at, level=0.9)
    there = {**at, **best.point}
    assert_allclose(
        [fit.effect(name, 0, there).estimate for name in best.point.index], 0, atol=1e-12
    )
    expected = fit.predict(there, "confidence", 0.9)[["fit", "lower", "upper"]]
    assert_allclose([[best.value, best.lower, best.upper]], expected, rtol=1e-10)
    if "b" in at:
        error = fit.effect("a", 0, there).se.item() / abs(2 * best.eigenvalues.item())
        assert best.se.to_dict() == pytest.approx({"a": error}, rel=1e-10)


def test_covariates_and_factors_are_held_as_means_holds_them(data):
    fit = lr.ols(f"{SURFACE} + g + z", data)
    best = fit.optimum()
    assert best.value == pytest.approx(fit.means("g", at=dict(best.point)).estimate.mean())


def test_a_step_along_an_axis_adds_its_eigenvalue(data):
    fit = lr.ols(SURFACE, data.assign(b=data.b * 3))
    best = fit.optimum()
    assert_allclose(fit.predict(best.axes.T + best.point) - best.value, best.eigenvalues)


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1.7e9, 1), (0, 2.0**-60), (0, 2.0**60)])
@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        ("-a**2 - b**2", "maximum"),
        ("a**2 + b**2 / 20", "minimum"),
        ("a * b", "saddle"),
        ("-(a - b)**2", "ridge"),
    ],
)
def test_no_origin_or_unit_changes_the_kind_or_the_point(data, shape, kind, shift, unit):
    data["y"] = data.eval(shape) + data.e / 16
    plain = lr.ols(SURFACE, data).optimum()
    moved = lr.ols(SURFACE, data.assign(b=data.b * unit + shift)).optimum()
    assert moved.kind == kind
    assert_allclose(
        moved.point,
        plain.point * [1, unit] + [0, shift],
        rtol=1e-9 / max(shift / 1e3, 1),
        atol=1e-11 * unit,
    )
    assert_allclose(moved.se, plain.se * [1, unit], rtol=1e-9)
    assert_allclose([moved.lower, moved.upper], [plain.lower, plain.upper], rtol=1e-9)
    assert moved.eigenvalues.prod() * unit**2 == pytest.approx(plain.eigenvalues.prod(), rel=1e-9)


def test_a_level_ridge_gives_one_of_its_points_and_a_rising_ridge_none(data):
    with pytest.warns(lr.ModelWarning, match="perfect"):
        level = lr.ols(SURFACE, data.assign(y=3 - (data.a - data.b - 1) ** 2)).optimum()
    assert (level.kind, level.se.isna().all()) == ("ridge", True)
    assert_allclose([level.point.a - level.point.b, level.value], [1, 3])
    with pytest.warns(lr.PredictionWarning, match="no stationary point"):
        rising = lr.ols("y ~ a + b + I((a - b)^2)", data).optimum()
    assert (rising.kind, rising.inside) == ("ridge", False)
    assert "no stationary point" in repr(rising)


def test_a_point_beyond_the_data_is_marked(data):
    best = lr.ols("y ~ poly(a, 2)", data.assign(y=(data.a - 5) ** 2 + data.e / 9)).optimum()
    assert not best.inside
    assert "Minimum, OUTSIDE" in repr(best)


def test_frequency_weights_equal_repeated_rows(data):
    formula, repeated = f"{SURFACE} + z", data.loc[data.index.repeat(data["count"])]
    expected = figures(lr.ols(formula, repeated).optimum())
    assert_allclose(figures(lr.ols(formula, data, freq="count").optimum()), expected, rtol=1e-9)


def test_aliasing_matters_only_if_it_hides_the_surface(data):
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        harmless = lr.ols(f"{SURFACE} + I(2 * a)", data)
    assert_allclose(figures(harmless.optimum()), figures(lr.ols(SURFACE, data).optimum()))
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        two_levels = lr.ols(SURFACE, data.assign(b=np.sign(data.b)))
    with pytest.raises(lr.ModelError, match="cannot estimate the shape"):
        two_levels.optimum()


@pytest.mark.parametrize(
    "terms",
    [
        "a + b",
        "a * g",
        "poly(a, 3)",
        "poly(log(z), 2)",
        "poly(z, 2) + log(z)",
        "poly(a, 2) * b",
        "poly(a, 2) + C(a > 0)",
        "poly(a, 2) + hinge(a, 0)",
        "poly(a, 2) + offset(a^3)",
        "ns(a, df=2)",
    ],
)
def test_a_model_that_is_not_second_order_is_refused(data, terms):
    with pytest.raises(lr.ModelError, match="needs a second-order model"):
        lr.ols(f"y ~ {terms}", data).optimum()


def test_a_predictor_is_held_at_one_value(data):
    with pytest.raises(lr.OptionError, match="one value"):
        lr.ols(SURFACE, data).optimum(at={"b": [0, 1]})


def test_intervals_cover(data):
    random, runs, covered = np.random.default_rng(4), 150, np.zeros(2)
    for errors in random.normal(0, 0.3, (runs, 80)):
        fit = lr.ols("y ~ poly(a, 2)", {"a": data.a, "y": errors - (data.a - 0.5) ** 2})
        best = fit.optimum(level=0.8)
        near = abs(best.point.a - 0.5) < stats.t.ppf(0.9, 77) * best.se.a
        covered += [near, best.lower < 0 < best.upper]
    low, high = stats.binom.interval(0.999, runs, 0.8)
    assert low <= covered.min() <= covered.max() <= high


def mixture(n=60, total=1.0):
    random = np.random.default_rng(7)
    a, b, c = random.dirichlet([2, 2, 2], n).T
    y = 3 * a + 2 * b + c + 9 * a * b + 7 * a * c + 8 * b * c + random.normal(0, 0.05, n)
    parts = {"a": a * total, "b": b * total, "c": c * total}
    return pd.DataFrame({"y": y, **parts, "t": random.uniform(-1, 1, n)})


@pytest.mark.filterwarnings("ignore::linreg.errors.ModelWarning")
@pytest.mark.parametrize("total", [1, 100])
@pytest.mark.parametrize(
    "terms", ["0 + (a + b + c)^2", "(a + b + c)^2", "quadratic(a, b, c)", "a * b + a:c + b:c"]
)
def test_a_mixture_has_the_optimum_of_the_model_without_its_last_part(terms, total):
    frame = mixture(total=total)
    slack = lr.ols("y ~ quadratic(a, b)", frame, cov="HC1").optimum()
    other = lr.ols("y ~ quadratic(a, c)", frame, cov="HC1").optimum()
    fits = routes(f"y ~ {terms}", frame, cov="HC1")
    for fit in fits if terms.startswith("a *") else [*fits, in_format_1(fits[0])]:
        best = fit.optimum()
        assert_allclose(best.point, [*slack.point, other.point["c"]], rtol=1e-9)
        assert_allclose(best.se, [*slack.se, other.se["c"]], rtol=1e-8)
        assert_allclose([best.value, best.lower], [slack.value, slack.lower], rtol=1e-9)
        assert (best.kind, best.inside) == ("maximum", True)
        assert f"Subject to a + b + c = {total}\n" in repr(best)


def test_a_mixture_s_optimum_solves_lagrange_s_equations_and_its_axes_lie_in_the_plane():
    fit = lr.ols("y ~ 0 + (a + b + c)^2", mixture())
    (ab, ac, bc), best = fit.coef.iloc[3:], fit.optimum()
    system = [[0, ab, ac, 1], [ab, 0, bc, 1], [ac, bc, 0, 1], [1, 1, 1, 0]]
    assert_allclose(best.point, np.linalg.solve(system, [*-fit.coef.iloc[:3], 1])[:3])
    assert_allclose(best.axes.sum(), [0, 0], atol=1e-12)
    assert_allclose(best.axes.T @ best.axes, np.eye(2), atol=1e-12)
    moved = fit.predict(best.point + 0.1 * best.axes.T)
    assert_allclose(moved, best.value + 0.01 * best.eigenvalues)


def test_the_free_parts_make_up_what_a_held_one_leaves():
    fit = lr.ols("y ~ 0 + (a + b + c)^2", mixture())
    best, a = fit.optimum(at={"c": 0.1}), np.linspace(0, 0.9, 9001)
    along = fit.predict({"a": a, "b": 0.9 - a, "c": 0.1})
    assert_allclose(best.point, [a[along.argmax()], 0.9 - a[along.argmax()]], atol=1e-4)
    assert_allclose(best.point.sum(), 0.9)
    with pytest.raises(ModelError, match=r"Nothing is left to choose for a, since .* c = 1"):
        lr.ols("y ~ 0 + a + b + c + I(a^2)", mixture()).optimum(at={"b": 0.2, "c": 0.1})


def test_a_part_that_enters_no_product_still_moves_with_the_others():
    frame = mixture()
    best = lr.ols("y ~ 0 + a * b + c + I(a^2) + I(b^2)", frame).optimum()
    assert_allclose(best.point[["a", "b"]], lr.ols("y ~ quadratic(a, b)", frame).optimum().point)
    assert_allclose(best.point.sum(), 1)


def test_any_exact_constraint_is_kept_and_other_predictors_are_free():
    frame = mixture().assign(c=lambda d: 500 - 20 * d.a + 0.5 * d.b, y=lambda d: d.y - d.t**2)
    best = lr.ols("y ~ 0 + (a + b + c)^2 + t + I(t^2) + a:t", frame).optimum()
    slack = lr.ols("y ~ quadratic(a, b) + t + I(t^2) + a:t", frame).optimum()
    assert_allclose(best.point[["a", "b", "t"]], slack.point, rtol=1e-7)
    assert best.constraints == ("a - 0.025*b + 0.05*c = 25",)


@pytest.mark.parametrize("digits", [2, 3, 5])
def test_parts_that_were_rounded_are_still_a_mixture(digits):
    lattice = pd.DataFrame([(i, j, 3 - i - j) for i in range(4) for j in range(4 - i)] * 2) / 3
    frame = lattice.set_axis(list("abc"), axis=1).eval("y = a + 9 * a * b + 7 * a * c + 8 * b * c")
    frame["y"] += np.random.default_rng(0).normal(0, 0.05, len(frame))
    exact = lr.ols("y ~ 0 + (a + b + c)^2", frame).optimum()
    frame[list("abc")] = frame[list("abc")].round(digits)
    best = lr.ols("y ~ 0 + (a + b + c)^2", frame).optimum()
    assert_allclose(best.point, exact.point, atol=10.0**-digits)


@pytest.mark.parametrize("total", [1, 100])
@pytest.mark.parametrize(("parts", "evenness"), [("abc", 2), ("abcd", 2), ("abc", 40)])
@pytest.mark.parametrize("seed", range(4))
def test_shares_in_whole_percents_are_a_mixture(seed, parts, evenness, total):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.dirichlet([evenness] * len(parts), 40), columns=list(parts))
    y = frame.eval("3 * a + 2 * b + c + 9 * a * b + 7 * a * c + 8 * b * c")
    frame = (frame.round(2) * total).assign(y=y, t=random.normal(size=40))
    frame["near_t"] = frame.t + random.normal(0, 0.05, 40)
    for fit in routes(f"y ~ 0 + ({' + '.join(parts)})^2 + t + near_t", frame):
        best = fit.optimum()
        assert [each.split(" = ")[0] for each in best.constraints] == [" + ".join(parts)]
        assert_allclose(best.point.sum(), frame[list(parts)].sum(axis=1).mean())


def test_predictors_that_are_only_correlated_are_no_mixture():
    frame = mixture().assign(b=lambda d: 1 - d.a + 0.04 * d.t / d.t.std())
    assert lr.ols("y ~ quadratic(a, b)", frame).optimum().constraints == ()


@pytest.mark.parametrize("terms", ["0 + (a + b + c)^2", "0 + a + b + c"])
@pytest.mark.parametrize("digits", [2, 16])
def test_a_part_of_a_mixture_has_no_effect_of_its_own(terms, digits):
    for fit in routes(f"y ~ {terms} + t", mixture().round(digits)):
        with pytest.warns(lr.errors.PredictionWarning, match=r"a cannot move alone.*a \+ b \+ c ="):
            assert fit.effect("a", 0.1).isna().all(axis=None)
        assert_allclose(fit.effect("t").estimate, fit.coef["t"])


@pytest.mark.parametrize("dtype", [bool, int])
def test_a_flag_is_held_at_its_share_and_is_no_axis_of_the_surface(dtype):
    frame = mixture().assign(flag=lambda d: (d.t > 0.3).astype(dtype))
    fit = lr.ols("y ~ a * flag + I(a^2)", frame)
    assert repr(fit.optimum()) == repr(fit.optimum(at={"flag": frame.flag.mean()}))
