"""Two-stage least squares with robust errors."""

import numpy as np
import pandas as pd

import linreg as lr
from benchmarks.absorbing import fixest_peers
from benchmarks.timing import Contender, Job

EXOGENOUS = [f"x{j}" for j in range(1, 10)]
FORMULA = f"y ~ {' + '.join(EXOGENOUS)} | d ~ z1 + z2"


def _fit(data):
    fit = lr.iv(FORMULA, data, cov="HC1")
    return fit.coef["d"], fit.se["d"]


def instrumenting_jobs(seed):
    *columns, errors, noise = np.random.default_rng(seed).normal(size=(13, 1_000_000))
    data = pd.DataFrame(dict(zip([*EXOGENOUS, "z1", "z2"], columns, strict=True)))
    data["d"] = data.x1 + (data.z1 + data.z2) / 2 + errors + noise
    data["y"] = data[EXOGENOUS].sum(axis=1) + data.d + errors
    ours, peers = Contender(lambda: _fit(data)), fixest_peers("instrumenting.R", FORMULA, data)
    yield Job("2SLS with HC1 errors, 1,000,000 x 10", ours, peers, {"fixest": 15})
