"""Cross-validation. Our times include the fit."""

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import linreg as lr
from benchmarks.generated import regression
from benchmarks.timing import Contender, Job


def _ten_folds(seed, n, p, targets):
    X, y = regression(n, p, seed)

    def validate():
        return lr.cross_validate(lr.ols(X, y), 10, seed=seed)

    # It is handed our folds so that the answers can be compared. We draw them in every run.
    split = PredefinedSplit(validate().folds)
    theirs = Contender(lambda: cross_val_predict(LinearRegression(), X, y, cv=split))
    ours = Contender(lambda: validate().predictions)
    return Job(f"10-fold validation, {n:,} x {p}", ours, {"scikit-learn": theirs}, targets)


def _two_scales(seed, n, p):
    X, y = regression(n, p, seed)
    y = np.exp(y / y.std() / 2)

    def validate():
        line = lr.ols(X, y)
        return lr.cross_validate([line, line.update("log(.) ~ .")], seed=seed, scale="original")

    split = PredefinedSplit(next(iter(validate().values())).folds)
    logged = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)

    def loop():
        models = LinearRegression(), logged
        return [np.mean((y - cross_val_predict(each, X, y, cv=split)) ** 2) for each in models]

    ours = Contender(lambda: validate().table["mse"])
    peers = {"scikit-learn": Contender(loop)}
    return Job(f"10-fold validation of y and log(y), {n:,} x {p}", ours, peers, {})


def validating_jobs(seed):
    yield _ten_folds(seed, 100, 3, {})
    yield _ten_folds(seed, 200_000, 20, {"scikit-learn": 15})
    yield _two_scales(seed, 200_000, 20)
