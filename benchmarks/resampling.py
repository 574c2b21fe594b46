"""The bootstraps. All times include the fit. Peers have other draws, and agree only roughly."""

import importlib.util
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import linreg as lr
from benchmarks.generated import regression
from benchmarks.timing import Contender, Job

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")


def _pairs(seed):
    X, y = regression(5_000, 10, seed)

    def in_r():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "values"
            np.vstack([y, X.T]).tofile(path)
            command = [RSCRIPT, Path(__file__).with_suffix(".R"), path, str(len(y))]
            return np.array(subprocess.check_output(command).split(), dtype=float)

    ours = Contender(lambda: lr.ols(X, y, cov=lr.Bootstrap()).se)
    peer = Contender(in_r, lambda out: out[1:], lambda out: out[0])
    peers = {"R boot": peer} if shutil.which(RSCRIPT) else {}
    return Job("pairs bootstrap, 5,000 x 10, 1,999 draws", ours, peers, {"R boot": 10}, 0.05)


def _wild(seed):
    rng, names = np.random.default_rng(seed), [f"x{i}" for i in range(10)]
    data = pd.DataFrame(rng.normal(size=(100_000, 11)), columns=["y", *names])
    data["firm"] = rng.integers(50, size=len(data))
    formula, cov = f"y ~ {' + '.join(names)}", lr.Bootstrap("wild", "firm", 9_999)

    def in_pyfixest():
        import pyfixest

        start = time.perf_counter()
        fit = pyfixest.feols(formula, data, vcov={"CRV1": "firm"})
        p_value = fit.wildboottest(param="x0", reps=9_999, seed=1)["Pr(>|t|)"]
        return float(p_value), time.perf_counter() - start

    ours = Contender(lambda: lr.ols(formula, data, cov=cov).test("x0").p_value)
    peer = Contender(in_pyfixest, lambda out: out[0], lambda out: out[1])
    has_peer = all(map(importlib.util.find_spec, ("pyfixest", "wildboottest")))
    # Its first call also compiles its code.
    targets = {"pyfixest's first call": 100, "pyfixest again": 2}
    name = "wild cluster test, 100,000 x 10, 50 clusters, 9,999 draws"
    return Job(name, ours, dict.fromkeys(targets, peer) if has_peer else {}, targets, 0.1)


def resampling_jobs(seed):
    yield _pairs(seed)
    yield _wild(seed)
