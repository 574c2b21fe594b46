"""The fit: coefficients, standard errors, p-values and R²."""

import numpy as np
import polars_ds as pds
import statsmodels.api as sm
import statsmodels.formula.api as smf

import linreg as lr
from benchmarks.generated import as_frames, regression
from benchmarks.timing import Contender, Job

# Rows, predictors, condition, and the targets by arrays and by formula.
SIZES = [
    (100, 3, None, {"polars-ds": 2}, {"statsmodels": 20}),
    (10_000, 10, None, {"polars-ds": 2}, {"polars-ds": 1.2}),
    (1_000_000, 10, None, *[{"polars-ds": 2, "statsmodels": 20}] * 2),
    (200_000, 100, None, *[{"polars-ds": 2.5}] * 2),
    (20_000, 1000, None, *[{"floor": 1 / 1.5}] * 2),
    (1_000_000, 10, 1e6, *[{"statsmodels": 2}] * 2),
]


def ours(*arguments, **keywords):
    def run():
        fit = lr.ols(*arguments, **keywords)
        return fit.coef, fit.se, fit.p_values, fit.r2

    return Contender(run, _sorted_answer)


def statsmodels(model, **keywords):
    def run():
        fit = model().fit(**keywords)
        return fit.params, fit.bse, fit.pvalues, fit.rsquared

    return Contender(run, _sorted_answer)


def polars_ds(table, **keywords):
    names = [name for name in table.columns if name.startswith("x")]
    return Contender(
        lambda: table.select(pds.lin_reg_report(*names, target="y", add_bias=True, **keywords)),
        lambda report: _polars_answer(report.to_series().struct.unnest()),
    )


def _polars_answer(report):
    """Without its R², whose total sum of squares is too large by n / (n - 1)."""
    return _sorted_answer((report["beta"], report[:, 2], None, np.nan))[:-1]


def _sorted_answer(results):
    """Peers order coefficients differently."""
    coef, se, _, r2 = results
    return np.concatenate([np.sort(np.asarray(coef)), np.sort(np.asarray(se)), [r2]])


def _plain_jobs(seed, n, p, condition, array_targets, formula_targets):
    X, y = regression(n, p, seed, condition)
    frame, table, formula = as_frames(X, y)
    with_constant = sm.add_constant(X)
    shared = {"floor": Contender(lambda: X.T @ X, None)}
    # It solves the normal equations, so it is no peer where they lose the digits.
    if condition is None:
        shared = {"polars-ds": polars_ds(table), **shared}
    name = f"{n:,} x {p:,}" + (f", condition {condition:.0e}" if condition else "")
    tolerance = 1e-6 if condition else 1e-7
    peers = {"statsmodels": statsmodels(lambda: sm.OLS(y, with_constant)), **shared}
    yield Job(f"{name}, arrays", ours(X, y), peers, array_targets, tolerance)
    # Its formula parser runs out of stack on a thousand terms.
    if p < 1000:
        peers = {"statsmodels": statsmodels(lambda: smf.ols(formula, frame)), **shared}
    yield Job(f"{name}, formula", ours(formula, frame), peers, formula_targets, tolerance)


def fit_jobs(seed):
    for size in SIZES:
        yield from _plain_jobs(seed, *size)


def _feature_jobs(seed, n):
    rng = np.random.default_rng(seed)
    frame, table, formula = as_frames(*regression(n, 6, seed))
    frame = frame.assign(g=rng.choice(list("abcdefgh"), n), w=rng.uniform(0.5, 2, n))
    gappy = frame.assign(x1=frame.x1.mask(rng.random(n) < 0.02))
    cases = {
        "factor and interaction": ("y ~ g * x1 + x2 + x3", frame),
        "cubic and log": ("y ~ x1 + I(x1**2) + I(x1**3) + np.log(w) + x2", frame),
        "missing rows": (formula, gappy),
    }
    for name, (text, data) in cases.items():
        peers = {"statsmodels": statsmodels(lambda text=text, data=data: smf.ols(text, data))}
        if name == "missing rows":
            peers["polars-ds"] = polars_ds(
                table.with_columns(x1=gappy.x1.to_numpy()).fill_nan(None), null_policy="skip"
            )
        yield Job(f"{n:,} rows, {name}", ours(text, data), peers, tolerance=1e-6)
    # The weighted report of polars-ds 0.13 does not run on polars 2.
    peers = {"statsmodels": statsmodels(lambda: smf.wls(formula, frame, weights=frame.w))}
    yield Job(f"{n:,} rows, weights", ours(formula, frame, weights="w"), peers)


def feature_jobs(seed):
    for n in (200, 500_000):
        yield from _feature_jobs(seed, n)
