"""Regression with AR(1) errors."""

import numpy as np
import statsmodels.api as sm
from scipy import signal

import linreg as lr
from benchmarks.timing import Contender, Job


def _ours(X, y):
    fit = lr.gls(X, y)
    return np.r_[fit.coef, fit.se]


def _glsar(X, y):
    fit = sm.GLSAR(y, sm.add_constant(X), rho=1).iterative_fit()
    return np.r_[fit.params, fit.bse]


def _job(seed, rows, targets):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 10))
    y = 1 + X.sum(axis=1) + signal.lfilter([1], [1, -0.8], random.normal(size=rows))
    ours, peers = Contender(lambda: _ours(X, y)), {"GLSAR": Contender(lambda: _glsar(X, y))}
    # GLSAR drops the first row and maximises no likelihood, so it agrees only roughly.
    return Job(f"AR(1) errors, {rows:,} x 10", ours, peers, targets, tolerance=1e-3)


def autoregressive_jobs(seed):
    yield _job(seed, 100_000, {"GLSAR": 5})
    yield _job(seed, 1_000_000, {})
