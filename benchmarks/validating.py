"""Cross-validation. Our times include the fit."""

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


def validating_jobs(seed):
    yield _ten_folds(seed, 100, 3, {})
    yield _ten_folds(seed, 200_000, 20, {"scikit-learn": 15})
