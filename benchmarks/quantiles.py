"""Median regression. Neither side works out standard errors."""

import linreg as lr
from benchmarks.choosing import _r_has, in_r
from benchmarks.generated import regression
from benchmarks.timing import Contender, Job


def _median(rows, seed, targets):
    X, y = regression(rows, 10, seed)
    ours = Contender(lambda: lr.quantreg(X, y).coef)
    peers = {"R quantreg": in_r("quantiles.R", X, y)} if targets and _r_has("quantreg") else {}
    # The interior point stops at about six digits.
    return Job(f"median, {rows:,} x 10", ours, peers, targets, tolerance=1e-5)


def quantile_jobs(seed):
    for rows, target in ((5_000, 1), (100_000, 2), (1_000_000, 4)):
        yield _median(rows, seed, {"R quantreg": target})
    yield _median(10_000_000, seed, {})
