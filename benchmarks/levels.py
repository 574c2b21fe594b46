"""Factors with many levels. pyfixest absorbs them, so it gives the slopes alone."""

import numpy as np
import pyfixest as pf

import linreg as lr
from benchmarks.generated import as_frames, regression
from benchmarks.timing import Contender, Job

PREDICTORS = 20


def _panel(seed, n, levels, unbalanced=False):
    """A table whose predictors and response vary by ``firm`` and ``year``, and its formula."""
    X, y = regression(n, PREDICTORS, seed)
    rng = np.random.default_rng([seed, levels])
    shares = rng.lognormal(0, 2 if unbalanced else 0, levels)
    # Two rows at least, since pyfixest drops a level of one.
    more = rng.choice(levels, n - 2 * levels, p=shares / shares.sum())
    firm = rng.permutation(np.append(np.tile(np.arange(levels), 2), more))
    year = rng.integers(20, size=n)
    X += X.std(axis=0) / 2 * rng.normal(size=(levels, PREDICTORS))[firm]
    y += y.std() / 2 * (rng.normal(size=levels)[firm] + rng.normal(size=20)[year])
    frame, _, formula = as_frames(X, y)
    names = np.array([f"firm {i}" for i in range(levels)])
    return frame.assign(firm=firm, year=year, name=names[firm]), formula


def _job(name, panel, factors, cov=("classical", "iid"), targets=None, errors=True):
    frame, formula = panel

    def ours():
        fit = lr.ols(formula + "".join(f" + C({each})" for each in factors), frame, cov=cov[0])
        return fit.coef, fit.se, fit.p_values, fit.r2

    def theirs():
        fit = pf.feols(f"{formula} | {' + '.join(factors)}", frame, vcov=cov[1])
        return fit.coef(), fit.se(), fit.pvalue(), fit._r2

    def slopes(results):
        coef, se, _, r2 = results
        names = [f"x{j + 1}" for j in range(PREDICTORS)]
        return np.concatenate([coef[names], se[names], [r2]])

    compared = slice(None if errors else PREDICTORS)
    peers = {"pyfixest": Contender(theirs, lambda results: slopes(results)[compared])}
    # It iterates to a tolerance on two factors.
    return Job(name, Contender(ours, slopes), peers, targets or {}, tolerance=1e-6)


def level_jobs(seed):
    size, panel = f"200,000 x {PREDICTORS}", _panel(seed, 200_000, 500)
    yield _job(f"500 levels, {size}", panel, ["firm"], targets={"pyfixest": 2})
    yield _job(f"500 levels of text, {size}", panel, ["name"], targets={"pyfixest": 2})
    yield _job(f"500 levels, HC1, {size}", panel, ["firm"], ("HC1", "HC1"))
    by_firm = lr.Cluster("firm"), {"CRV1": "firm"}
    yield _job(f"500 levels, clustered by them, {size}", panel, ["firm"], by_firm)
    yield _job(f"500 unbalanced levels, {size}", _panel(seed, 200_000, 500, True), ["firm"])
    yield _job(f"2,000 and 20 levels, {size}", _panel(seed, 200_000, 2000), ["firm", "year"])
    frame, formula = _panel(seed, 200_000, 2000)
    nested = frame.assign(industry=frame.firm % 40), formula
    # Its degrees of freedom count the levels that nesting makes redundant, so its errors differ.
    yield _job(f"2,000 levels within 40, {size}", nested, ["industry", "firm"], errors=False)
    yield _job(f"5,000 levels, 1,000,000 x {PREDICTORS}", _panel(seed, 1_000_000, 5000), ["firm"])
