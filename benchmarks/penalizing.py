"""The lasso and ridge, with the penalty chosen from 100 by validation."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import scale

import linreg as lr
from benchmarks.absorbing import RSCRIPT
from benchmarks.generated import regression
from benchmarks.timing import Contender, Job


def _glmnet(X, y, folds, penalties):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "values"
            np.vstack([folds, y, X.T]).tofile(path)
            command = [RSCRIPT, Path(__file__).with_suffix(".R"), path, str(len(y))]
            output = subprocess.check_output([*command, *map(str, penalties())])
            return np.array(output.split(), dtype=float)

    command = [RSCRIPT, "-e", "library(glmnet)"]
    if not shutil.which(RSCRIPT) or subprocess.run(command, capture_output=True).returncode:
        return {}
    return {"glmnet": Contender(run, lambda out: out[1:], lambda out: out[0])}


def _lasso(n, p, seed, targets):
    X, y = regression(n, p, seed)
    folds = np.random.default_rng(seed).permutation(n) % 10
    ours = Contender(lambda: lr.lasso(X, y, folds=folds).details.curve["mse"])
    peers = _glmnet(X, y, folds, lambda: ours.run().index) if targets else {}
    if "scikit-learn" in targets:
        # It cannot standardise within each fold, so its errors are not the same ones.
        model = LassoCV(eps=1e-4, cv=PredefinedSplit(folds))
        scaled = scale(X)
        peers["scikit-learn"] = Contender(lambda: model.fit(scaled, y), None)
    # glmnet stops iterating at two or three digits.
    return Job(f"lasso by 10 folds, {n:,} x {p:,}", ours, peers, targets, tolerance=0.02)


def _ridge(n, p, seed, targets):
    X, y = regression(n, p, seed)
    ours = Contender(lambda: lr.ridge(X, y).details.curve["mse"], np.min)
    peers = {}
    if targets:
        model, scaled = RidgeCV(n * ours.run().index.to_numpy()), scale(X)
        peers["scikit-learn"] = Contender(lambda: -model.fit(scaled, y).best_score_)
    return Job(f"ridge by leave-one-out, {n:,} x {p:,}", ours, peers, targets)


def penalizing_jobs(seed):
    yield _lasso(100_000, 100, seed, {"scikit-learn": 20})
    yield _lasso(5_000, 300, seed, {"glmnet": 2})
    yield _lasso(200, 5_000, seed, {"glmnet": 1})
    yield _ridge(100_000, 100, seed, {"scikit-learn": 15})
    for n, p in (1_000_000, 100), (50_000, 300), (1_100, 9_000):
        yield _lasso(n, p, seed, {})
    yield _ridge(1_000_000, 100, seed, {})
