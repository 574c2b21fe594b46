"""Robust errors, diagnostics and robust regression. Our times include the fit."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from statsmodels.stats.outliers_influence import variance_inflation_factor

import linreg as lr
from benchmarks import fitting
from benchmarks.generated import as_frames, regression
from benchmarks.timing import Contender, Job


def _robust_errors(size, X, y, targets):
    with_constant, table = sm.add_constant(X), as_frames(X, y)[1]
    theirs = fitting.statsmodels(lambda: sm.OLS(y, with_constant), cov_type="HC3")
    peers = {"statsmodels": theirs, "polars-ds": fitting.polars_ds(table, std_err="hc3")}
    yield Job(f"HC3, {size}", fitting.ours(X, y, cov="HC3"), peers, targets.get("HC3", {}))

    groups = np.random.default_rng(0).integers(0, min(500, len(y) // 10), len(y))
    keywords = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    peers = {"statsmodels": fitting.statsmodels(lambda: sm.OLS(y, with_constant), **keywords)}
    ours = fitting.ours(X, y, cov=lr.Cluster(groups))
    yield Job(f"clustered errors, {size}", ours, peers, targets.get("cluster", {}))


def _influence_in_r(X, y):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "values"
        np.vstack([y, X.T]).tofile(path)
        command = ["Rscript", Path(__file__).with_name("influence.R"), path, str(len(y))]
        return np.array(subprocess.check_output(command).split(), dtype=float)


def _diagnostics(size, X, y, targets):
    with_constant = sm.add_constant(X)
    columns = range(1, with_constant.shape[1])
    theirs = Contender(lambda: [variance_inflation_factor(with_constant, j) for j in columns])
    ours = Contender(lambda: lr.ols(X, y).diagnostics.vif()["vif"])
    yield Job(f"all VIFs, {size}", ours, {"statsmodels": theirs}, targets.get("VIF", {}))

    def influence():
        diagnostics = lr.ols(X, y).diagnostics
        return diagnostics.influence(), diagnostics.dfbetas()

    ours = Contender(influence, lambda tables: tables[0]["cooks_distance"])
    in_r = Contender(lambda: _influence_in_r(X, y), lambda out: out[1:], lambda out: out[0])
    peers = {"R": in_r} if shutil.which("Rscript") else {}
    yield Job(f"influence with DFBETAS, {size}", ours, peers, targets.get("influence", {}))


def _huber(seed, n, targets):
    X, y = regression(n, 3, seed)
    y = y + y.std() / 3 * np.random.default_rng(seed).standard_t(2, n)
    with_constant = sm.add_constant(X)
    ours = Contender(lambda: lr.rlm(X, y).tidy(), lambda table: table["estimate"])
    theirs = Contender(lambda: sm.RLM(y, with_constant).fit(), lambda fit: fit.params)
    # It takes the normal median as 0.67449 where R and linreg take 0.6745.
    return Job(f"Huber fit, {n:,} x 3", ours, {"statsmodels": theirs}, targets, tolerance=1e-4)


def checking_jobs(seed):
    large = {
        "HC3": {"polars-ds": 2},
        "cluster": {"statsmodels": 5},
        "VIF": {"statsmodels": 200},
        "influence": {"R": 4},
    }
    for n, p, targets in ((100, 3, {}), (200_000, 20, large)):
        X, y = regression(n, p, seed)
        yield from _robust_errors(f"{n:,} x {p}", X, y, targets)
        yield from _diagnostics(f"{n:,} x {p}", X, y, targets)
    yield _huber(seed, 100, {})
    yield _huber(seed, 100_000, {"statsmodels": 3})
