"""CR2 errors with each coefficient's degrees of freedom. All times include the fit."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import linreg as lr
from benchmarks.choosing import _r_has
from benchmarks.generated import regression
from benchmarks.timing import Contender, Job


def _estimatr(X, y, clusters):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "values"
            np.vstack([clusters, y, X.T]).tofile(path)
            command = ["Rscript", Path(__file__).with_suffix(".R"), path, str(len(y))]
            return np.array(subprocess.check_output(command).split(), dtype=float)

    return Contender(run, lambda out: out[1:], lambda out: out[0])


def few_cluster_jobs(seed):
    X, y = regression(100_000, 10, seed)
    clusters = np.random.default_rng(seed).integers(500, size=len(y))
    ours = Contender(
        lambda: lr.ols(X, y, cov=lr.Cluster(clusters, "CR2")).tidy(),
        lambda table: np.r_[table["se"], table["upper"]],
    )
    peers = {"estimatr": _estimatr(X, y, clusters)} if _r_has("estimatr") else {}
    yield Job("CR2 with df, 500 clusters, 100,000 x 10", ours, peers, {"estimatr": 20})
