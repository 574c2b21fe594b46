"""Input at or past a stated limit is served or refused within a small amount of memory."""

import os
import subprocess
import sys

import numpy as np
import pytest

import linreg as lr

MEMORY, SECONDS = 2 << 30, 120


def cases():
    """Each call, and what its refusal says; None if it is within the limits."""
    random, n = np.random.default_rng(0), 20_000
    data = {name: random.normal(size=n) for name in "xzy"} | {"id": np.arange(n)}
    data |= {"g": np.arange(n) % 200, "h": np.arange(n) // 100, "k": np.full(n, 10**9)}
    names = [f"v{i}" for i in range(5000)]
    wide = dict(zip(["y", *names], random.normal(size=(5001, 80)), strict=True))
    fit, many = lr.ols("y ~ x + z", data), lr.ols(f"y ~ {'+'.join(names[:70])}", wide)
    counted = lr.ols("y ~ x", data, freq="k")

    def matrix(terms, table=data):
        return lambda: lr.design_matrix(f"~ {terms}", table)

    yield matrix(" + ".join(names), wide), None
    yield matrix(f"I({' + '.join(names)})", wide), None
    yield matrix("x" + " + x" * 24_000), None
    yield matrix("x" + " + x" * 25_000), "100,000"
    for opening, closing in [("(", ")"), ("abs(", ")"), ("I(-", ")"), ("scale(", ")")]:
        yield matrix(opening * 45 + "x" + closing * 45), None
        yield matrix(opening * 101 + "x" + closing * 101), "100"
    for deep in ["-" * 50_000 + "x", "!" * 50_000 + "x", "x^" * 20_000 + "x", "[" * 50_000]:
        yield matrix(f"I({deep})"), "100"
        yield lambda deep=deep: fit.test(deep), ""
    yield lambda: fit.test("x" + " + x" * 24_000), None
    yield lambda: fit.test("x" + " + x" * 25_000), "100,000"
    yield lambda: fit.test("x = 0" + ", x = 0" * 14_000), None
    yield lambda: lr.from_json("[" * 1_000_000), "damaged"
    yield matrix("C(id)"), "identifier"
    yield matrix("C(g):C(h)"), "10,000"
    yield matrix("*".join(names[:60]), wide), "10,000"
    yield matrix(f"({'+'.join(names)})^1000", wide), "10,000"
    yield matrix(f"({'+'.join(names)}):({'+'.join(names)})", wide), "10,000"
    yield matrix(f"quadratic({','.join(names)})", wide), "10,000"
    yield matrix(f"poly({','.join(names)}, degree=100)", wide), "10,000"
    yield matrix("(x + z)^1000000000"), None
    yield matrix("I(((x^100)^100)^100)"), "finite|large"
    yield matrix("poly(x, 1e9)"), "100"
    yield matrix("hinge(x, 0, degree=1e9)"), "100"
    yield matrix("bs(x, df=1e9)"), "1,?000"
    yield matrix("bs(x, degree=1e9)"), "20"
    yield lambda: lr.polynomial(wide, 100), "10,000"
    yield lambda: lr.polynomial(wide, 100, interactions=False), "10,000"
    yield lambda: lr.piecewise(data["x"], np.arange(50_000)), "10,000"
    yield lambda: lr.cross_validate(fit, 10**9), "folds"
    yield lambda: lr.cross_validate(fit, repeats=10**9), "repeats"
    yield lambda: lr.cross_validate(lr.rlm("y ~ x", data), "loo"), "20,000 times"
    yield lambda: lr.cross_validate(counted), None
    yield lambda: fit.with_cov(lr.HAC(10**9)), "lags"
    yield lambda: counted.with_cov(lr.HAC(2)), "freq"
    yield lambda: fit.diagnostics.acf(10**9), "lags"
    yield lambda: fit.diagnostics.breusch_godfrey(10**9), "lags"
    yield lambda: fit.diagnostics.reset(10**9), "degree"
    yield counted.diagnostics.durbin_watson, "10,000,000"
    yield counted.diagnostics.summary, None
    yield counted.summary, None
    yield many.diagnostics.white, "25"
    yield lambda: lr.best_subsets(many, max_size=10**9), "max_size"
    yield lambda: lr.select_degree(fit, "x", 10**9), "max_degree"
    yield lambda: lr.segmented("y ~ x", data, breaks=10**9), "breaks"
    yield lambda: lr.table(fit, digits=10**9), "digits"
    yield lambda: fit.effect("x", at={"x": data["x"], "z": data["z"]}), "combinations"
    yield from cases_of_other_models(data, wide, many)


def cases_of_other_models(data, wide, many):
    random, n = np.random.default_rng(1), len(data["y"])
    data = data | {"a": random.integers(6000, size=n), "sparse": random.integers(1, 4, n).cumsum()}
    levels = {name: random.integers(30_000, size=200_000) for name in "xyab"}
    names = [name for name in wide if name != "y"]
    runs = dict(zip(names, np.indices([2] * 11).reshape(11, -1), strict=False))
    surface = {name: random.normal(size=300) for name in ["y", *names[:13]]}

    def call(fitter, formula, table=data, **options):
        return lambda: fitter(formula, table, **options)

    flags = {name: values > 0 for name, values in wide.items()} | {"x": wide["y"], "y": wide["v0"]}
    yield call(lr.ols, f"y ~ x | {'+'.join(names[:50])}", flags), None
    yield call(lr.ols, f"y ~ x | {'+'.join(names)}", flags), "50"
    yield call(lr.ols, "y ~ x | a + b", levels, cov="HC3"), "out of reach"
    yield call(lr.iv, "y ~ x | z ~ C(g):C(h)"), "10,000"
    yield call(lr.ols, "y ~ x | a", cov=lr.Cluster("g", kind="CR2")), "memory"
    yield call(lr.ols, "y ~ x | a", cov=lr.Cluster("g", kind="CR3")), "memory"
    yield call(lr.ols, "y ~ x | a", cov=lr.Bootstrap("wild", "g")), "memory"
    yield call(lr.ols, "y ~ x", freq="k", cov=lr.Bootstrap("wild")), "memory"
    yield call(lr.ols, "y ~ x", freq="k", cov=lr.Bootstrap(draws=19)), None
    yield lambda: lr.Bootstrap(draws=10**9), "1,?000,?000"
    yield call(lr.ols, "y ~ x", cov=lr.DriscollKraay("id", 10**9)), "lags"
    yield call(lr.ols, "y ~ x", weights="abs(x)" + " + 1" * 25_000), "100,000"
    yield call(lr.gls, "y ~ x", ar=61), "60"
    yield call(lr.gls, "y ~ x", ar=30, time="sparse"), "gaps"
    yield call(lr.quantreg, "y ~ x", q=1e-300), "1e-6"
    yield call(lr.quantreg, "y ~ x", freq="k"), None
    yield call(lr.rlm, "y ~ x", freq="k", method="mm"), None
    yield call(lr.lasso, "y ~ x", folds="loo"), "2,000"
    yield call(lr.ridge, "y ~ x", freq="k"), None
    yield call(lr.rolling, "y ~ x", by="g", halflife=1e300), None
    yield call(lr.ols_each, "~ y", wide, responses=names), None
    yield lambda: many.update(". ~ ." + " + ." * 20_000), "20 dots"
    yield lambda: lr.ols(f"y ~ quadratic({','.join(names[:13])})", surface).optimum("max"), "12"
    yield lambda: lr.ols("y ~ .", runs | {"y": data["y"][:2048]}).diagnostics.lenth(), "1,024"


def try_cases():
    for call, refusal in cases():
        if refusal is None:
            call()
            continue
        with pytest.raises(lr.LinregError, match=refusal):
            call()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
@pytest.mark.sweep
def test_each_limit_holds_under_a_cap_on_memory_and_processor_time():
    code = (
        f"import resource as r, runpy; r.setrlimit(r.RLIMIT_AS, ({MEMORY},) * 2); "
        f"r.setrlimit(r.RLIMIT_CPU, ({SECONDS},) * 2); runpy.run_path({__file__!r})['try_cases']()"
    )
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves address space
    done = subprocess.run(
        [sys.executable, "-c", code], env=one_thread, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr[-2000:]
