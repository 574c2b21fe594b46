"""Stepwise selection and best subsets. All times include the fit."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import linreg as lr
from benchmarks.generated import regression
from benchmarks.timing import Contender, Job


@functools.cache
def _r_has(package):
    command = ["Rscript", "-e", f"library({package})"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


def in_r(script, X, y, *options):
    """An R script in this folder as a peer. It prints its seconds, and then its answer."""

    def run():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "values"
            np.vstack([y, X.T]).tofile(path)
            command = ["Rscript", Path(__file__).with_name(script), path, str(len(y)), *options]
            return np.array(subprocess.check_output(command).split(), dtype=float)

    return Contender(run, lambda out: out[1:], lambda out: out[0])


def _stepwise(X, y, targets):
    ours = Contender(
        lambda: lr.stepwise(lr.ols(X, y)).table, lambda table: table["sigma"] ** 2 * table["df"]
    )
    peers = {"R step": in_r("choosing.R", X, y, "step")} if _r_has("stats") else {}
    return Job(f"stepwise by AIC, {len(X):,} x {X.shape[1]}", ours, peers, targets)


def _subsets(name, X, y, targets):
    ours = Contender(lambda: lr.best_subsets(lr.ols(X, y)).table, lambda t: t.loc[1:, "rss"])
    peers = {"R leaps": in_r("choosing.R", X, y, "leaps")} if _r_has("leaps") else {}
    return Job(f"{name}, {len(X):,} x {X.shape[1]}", ours, peers, targets)


def choosing_jobs(seed):
    yield _stepwise(*regression(100, 6, seed), {})
    yield _stepwise(*regression(5_000, 40, seed), {"R step": 50})
    yield _subsets("best subsets", *regression(100, 6, seed), {})
    X, y = regression(1_000, 40, seed)
    yield _subsets("best subsets", X, y, {"R leaps": 2})
    noise = np.random.default_rng(seed).normal(size=len(y))
    yield _subsets("best subsets of pure noise", X, noise, {"R leaps": 2})
