"""Reading a fit: its summary and its predictions."""

import statsmodels.api as sm

import linreg as lr
from benchmarks.generated import regression
from benchmarks.timing import Contender, Job


def _jobs(seed, n, p, summary_targets, prediction_targets):
    X, y = regression(n, p, seed)
    with_constant = sm.add_constant(X)

    def our_summary():
        fit = lr.ols(X, y)
        return str(fit.summary()), fit.aic

    def their_summary():
        fit = sm.OLS(y, with_constant).fit()
        return str(fit.summary()), fit.aic

    yield Job(
        f"summary text, {n:,} x {p}",
        Contender(our_summary, lambda result: result[1]),
        {"statsmodels": Contender(their_summary, lambda result: result[1])},
        summary_targets,
    )
    ours, theirs = lr.ols(X, y), sm.OLS(y, with_constant).fit()
    new = X[::-1] * 1.01
    new_with_constant = sm.add_constant(new)
    yield Job(
        f"prediction intervals, {n:,} x {p}",
        Contender(lambda: ours.predict(new, "prediction"), lambda table: table[["lower", "upper"]]),
        {"statsmodels": Contender(lambda: theirs.get_prediction(new_with_constant).conf_int(True))},
        prediction_targets,
    )


def reading_jobs(seed):
    yield from _jobs(seed, 100, 3, {}, {})
    yield from _jobs(seed, 200_000, 20, {"statsmodels": 5}, {"statsmodels": 2})
