"""A streamed or merged fit is the fit of all the rows at once."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import linreg as lr
from linreg.design import large_factors, sparse_basis
from linreg.estimators.streaming import accumulation, learning
from linreg.linalg import condensing
from tests.estimators.streaming.cutting import cut, every, hard_problem, merged
from tests.estimators.streaming.tables import assert_same_fit, messy, quietly
from tests.exact import least_squares, promise_error

ONE_PASS = [
    "y ~ 1",
    "y ~ x + z",
    "y ~ 0 + z",
    "y ~ g",
    "y ~ x * g + h",
    "y ~ 0 + g + x",
    "y ~ 0 + g:h + z",
    "y ~ g / z",
    "y ~ x + x:z",
    "y ~ z + I(z^3)",
    "y ~ quadratic(x, z) + C(k)",
    "y ~ C(g, ref='b') * z",
    "y ~ C(g, contrast='sum') * x + C(k, contrast='poly') + C(h, contrast='helmert')",
    "y ~ k + C(k > 2):z + I(g == 'b')",
    "log(y) ~ log(z) + offset(k / 10) + g",
    "y ~ day * h + I(day^2)",
    "y ~ hinge(k, 2) + bs(firm, knots=[10], boundary=[0, 24])",
    "y ~ z + I(2 * z) + g + k",
    "y ~ x + z + k - 1 + I(5 - k)",
    "y ~ z * g + C(g, contrast='sum') * k",
    "y ~ g:C(g, ref='q') + z",
]
LEARNED = [
    "y ~ poly(x, 3) * h",
    "y ~ poly(z, k, degree=2) + g",
    "y ~ scale(x) + I((z - mean(z))^2)",
    "scale(y) ~ poly(scale(log(z)), 4)",
    "y ~ bs(z, df=6) + ns(x, df=3)",
    "y ~ ns(z, df=3, boundary=[0, 1e9]) + g",
    "y ~ sqrt(day) + hinge(day, '2022-01-01')",
    "y ~ bs(day, knots=['2022-01-01'])",
]
LARGE = [
    "y ~ x + z + C(id)",
    "y ~ name + x * g + day",
    "y ~ 0 + C(id) + z + h",
    "log(y) ~ C(id, contrast='sum') + I(x^2) + x + offset(k / 10)",
    "y ~ C(name, ref='unit 44') + z + I(name == 'unit 3'):z",
    "y ~ sqrt(id) + C(id) + z",
    "y ~ C(id) + z + I(z + id)",
    "y ~ C(id)",
]
WEIGHTS = [{}, {"weights": "w"}, {"freq": "f"}, {"weights": "w", "freq": "f"}]
COVARIANCES = ["HC0", "HC1", "HC2", "HC3", lr.Cluster("firm"), lr.Cluster(["firm", "g"]), lr.HAC()]


def once(formula, chunks, **options):
    return lr.ols_stream(formula, iter(chunks), **options)


def again(formula, chunks, **options):
    return lr.ols_stream(formula, lambda: iter(chunks), **options)


def check(route, formula, data, chunks, **options):
    expected, warned = quietly(lr.ols, formula, data, **options)
    actual, also_warned = quietly(route, formula, chunks, **options)
    assert_same_fit(actual, expected, data.tail(40))
    assert also_warned == warned
    return actual, expected


@pytest.mark.parametrize("route", [once, merged])
@pytest.mark.parametrize("seed", range(120))
def test_hard_problems_keep_the_promise(route, seed):
    formula, data, options, exact = hard_problem(seed)
    assert promise_error(route(formula, cut(data, seed), **options), exact) <= 1e-10


@pytest.mark.parametrize("seed", range(120))
def test_so_does_a_run_that_starts_from_a_sample_however_poor(seed, monkeypatch):
    monkeypatch.setattr(accumulation, "_SAMPLED", 3 + seed % 20)
    monkeypatch.setattr(accumulation, "_SAMPLED_EACH", 0)
    formula, data, options, exact = hard_problem(seed)
    assert promise_error(once(formula, cut(data, seed, 2)[::-1], **options), exact) <= 1e-10


@pytest.mark.parametrize("route", [once, merged])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(("seed", "formula"), list(enumerate(ONE_PASS)))
def test_one_pass_gives_the_fit_in_memory(route, center, seed, formula):
    data = messy(seed)
    check(route, formula, data, cut(data, seed, 6), center=center, **WEIGHTS[(seed + center) % 4])


@pytest.mark.parametrize("route", [again, merged])
@pytest.mark.parametrize("weights", [0, 3])
@pytest.mark.parametrize(("seed", "formula"), list(enumerate(LEARNED)))
def test_further_passes_learn_what_a_fit_in_memory_learns(route, weights, seed, formula):
    data = messy(seed + weights)
    check(route, formula, data, cut(data, seed, 6), **WEIGHTS[weights])


@pytest.mark.parametrize("route", [again, merged])
@pytest.mark.parametrize("weights", [0, 3])
@pytest.mark.parametrize("cov", COVARIANCES, ids=str)
def test_a_second_pass_gives_robust_errors(route, weights, cov):
    data = messy(weights)
    check(route, "y ~ x + z * h + g", data, cut(data, 1, 14), cov=cov, **WEIGHTS[weights])


@pytest.mark.parametrize("lags", [0, 1, 9])
def test_lags_reach_across_chunks_shorter_than_they_are(lags):
    data = messy(2, 90)
    check(again, "y ~ x", data, every(data, 4), cov=lr.HAC(lags))


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("key", ["g", "x", "day", "w"])
def test_the_chunking_and_the_order_do_not_matter(size, key):
    data = messy(5, 120).sort_values(key, ascending=False)
    check(once, "y ~ x * g + I(x^2) + day", data, every(data, size), center=True, weights="w")


def test_a_chunk_longer_than_a_piece_is_cut(monkeypatch, small_blocks):
    monkeypatch.setattr(condensing, "LONGEST_PIECE", 50)
    data = messy(3)
    own = {"functions": {"tanh": np.tanh}, "weights": "w"}
    check(once, "y ~ x + tanh(k) + C(firm > 20)", data, [data], **own)


@pytest.mark.parametrize("route", [again, merged])
@pytest.mark.parametrize("freq", [None, "f"])
def test_knots_are_exact_quantiles_when_the_values_are_too_many_to_keep(route, freq, monkeypatch):
    monkeypatch.setattr(learning, "_MOST_BINS", 40)
    data = messy(4, 3000).assign(z=lambda d: d.z - d.z.median())
    actual, expected = check(route, "y ~ bs(z, df=7)", data, cut(data, 0, 5), freq=freq)
    assert_frame_equal(
        *(fit.design.transform(data) for fit in (actual, expected)), check_exact=True
    )


@pytest.mark.parametrize("route", [once, merged])
@pytest.mark.parametrize("formula", ["y ~ a + b", "one ~ a", "y ~ a + b + c", "y ~ one + a + b"])
def test_perfect_and_aliased_fits_are_recognised(route, formula):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=300) + 1e6, "b": rng.normal(size=300), "one": 0.1})
    data = data.assign(y=3 * data.a - data.b / 7, c=0.1 * data.a + 0.7 * data.b)
    expected, warned = quietly(lr.ols, formula, data)
    actual, also_warned = quietly(route, formula, every(data, 37))
    assert (also_warned, actual.aliased, actual.sigma) == (warned, expected.aliased, 0)
    np.testing.assert_allclose(actual.coef, expected.coef, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("route", [once, merged])
@pytest.mark.parametrize("formula", ["y ~ 0 + g:h", "y ~ g * h", "y ~ 0 + g:h:x"])
@pytest.mark.parametrize("seed", range(3))
def test_an_empty_cell_is_aliased_whichever_level_a_chunk_starts_with(route, formula, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"g": rng.choice(list("abc"), 90), "h": rng.choice(list("uvw"), 90)})
    data = data.assign(x=rng.normal(size=90), y=rng.normal(size=90))
    data = data[(data.g != "b") | (data.h != "u")]
    is_early = (data.g == "c") & (data.h == "w")
    assert check(route, formula, data, [data[is_early], data[~is_early]])[0].aliased


@pytest.mark.parametrize("route", [once, merged])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_column_of_zeros_may_later_take_any_size(route, unit):
    data = messy(1).dropna().assign(z=lambda d: d.k * unit * (d.index > 200))
    check(route, "y ~ x + z", data, every(data, 60))


def test_a_huge_frequency_keeps_the_promise():
    rng = np.random.default_rng(0)
    x, counts = rng.choice([-1.1, 0.7], (2, 5000)), np.full(5000, 1e12)
    data = pd.DataFrame({"x": x[0], "y": x[1], "f": counts}).sort_values(["x", "y"])
    exact = least_squares([np.ones(5000), x[0]], x[1], counts, int(counts.sum()))
    assert promise_error(once("y ~ x", every(data, 2000), freq="f"), exact) <= 1e-10


def test_errors_do_not_add_up_over_many_equal_chunks():
    rng = np.random.default_rng(1)
    x, z, noise = rng.choice([-1.1, 0.7], (3, 20_000))
    chunk = pd.DataFrame({"x": x, "z": x + z / 9, "y": 3 * x + noise}).sort_values(["y", "z"])
    exact = least_squares([np.ones(len(x)), chunk.x, chunk.z], chunk.y, None, 200 * len(x))
    assert promise_error(once("y ~ x + z", [chunk] * 200), exact) <= 1e-10


@pytest.mark.parametrize("formula", ["y ~ x * g + z + k + h", "y ~ 0 + g + h + z + poly(x, 3)"])
def test_the_model_is_read_as_one_in_memory_is(formula):
    data = messy(7)
    actual, expected = check(again, formula, data, cut(data, 0, 5), weights="w")
    for ask in (
        lambda fit: fit.anova(1),
        lambda fit: fit.anova(3),
        lambda fit: pd.DataFrame(fit.means("g")),
        lambda fit: fit.effect("z"),
        lambda fit: fit.diagnostics.vif(),
    ):
        assert_frame_equal(quietly(ask, actual)[0], quietly(ask, expected)[0], rtol=1e-6)


@pytest.mark.parametrize("route", [once, merged])
@pytest.mark.parametrize("weights", [0, 3])
@pytest.mark.parametrize(
    "formula", ["y ~ x + z + C(id)", "y ~ 0 + C(id) + k:C(id)", "y ~ I(id / 7) + C(id) + g"]
)
def test_a_large_factor_is_summed_by_its_codes(route, weights, formula, monkeypatch):
    monkeypatch.setattr(sparse_basis, "FEWEST_CELLS", 0)
    data = messy(weights, 1500).assign(id=lambda d: d.index % (40 + 5 * (d.index > 900)))
    check(route, formula, data, every(data, 400), **WEIGHTS[weights])


@pytest.mark.parametrize("route", [once, merged])
@pytest.mark.parametrize(("seed", "formula"), list(enumerate(LARGE)))
def test_a_large_factor_in_no_interaction_is_absorbed(route, seed, formula, monkeypatch):
    monkeypatch.setattr(large_factors, "FEWEST_CELLS", 0)
    data = messy(seed, 905).assign(id=lambda d: d.index % (40 + 5 * (d.index > 500)))
    data["name"] = "unit " + data.id.astype(str)
    options = {"center": bool(seed % 3), **WEIGHTS[seed % 4]}
    # The last chunk has too few levels to choose by itself.
    actual, expected = check(route, formula, data, every(data, 300), **options)
    assert actual._state.written or "I(z + id)" in formula
    for ask in (lambda fit: fit.anova(1), lambda fit: lr.from_json(fit.to_json()).tidy()):
        assert_frame_equal(quietly(ask, actual)[0], quietly(ask, expected)[0], rtol=1e-6)
