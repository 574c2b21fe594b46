"""Least squares, ridge and the lasso as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg

from linreg.arrays import Floats
from linreg.covariance.choice import Cov, as_stored, covariance_type, groupings_of, with_covariance
from linreg.data.numbers import HEAVIEST, LIGHTEST
from linreg.data.tables import Table
from linreg.data.vectors import as_array
from linreg.design.preparation import from_arrays, prepare
from linreg.errors import DataError, check_option, checks_arguments, counted, missing_extra
from linreg.estimators.penalized.estimator import Lasso
from linreg.fit.fit import Fit
from linreg.formula.model import Model
from linreg.linalg.solver import SOLVERS
from linreg.model.aliasing import null_vectors
from linreg.model.solving import least_squares
from linreg.model.state import State

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError:
    raise missing_extra("linreg.sklearn", "scikit-learn", "sklearn") from None

__all__ = ["LassoRegressor", "LinearRegressor", "RidgeRegressor"]

_SPARSE_FORMATS = ("csr", "csc", "coo")
# 2 GB as float64, which the fit holds a second time.
_MOST_SPARSE_CELLS = 250_000_000


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Reads input by scikit-learn's rules, and predicts from ``coef_``."""

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Floats, Floats | None, Any]:
        """X, y and the weights as checked arrays, and the name of y."""
        check_option("fit_intercept", self.fit_intercept, (True, False))
        X, y, sample_weight = map(_unmasked, (X, y, sample_weight))
        response = getattr(y, "name", None) or None
        X, y = validate_data(
            self, X, y, accept_sparse=_SPARSE_FORMATS, dtype=[np.float64, np.float32]
        )
        X = _dense(X)
        if y.dtype != np.float64:  # converted, it may turn out to hold NaN
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        weights = None if sample_weight is None else _read_weights(sample_weight, len(y))
        return X, y, weights, response

    def _model(self, X: Any, y: Any, response: Any) -> tuple[Model, Table]:
        if hasattr(self, "feature_names_in_"):
            X = pd.DataFrame(X, columns=self.feature_names_in_, copy=False)
        if response is not None:
            y = pd.Series(y, name=response, copy=False)
        return from_arrays(X, y, bool(self.fit_intercept))

    def _with_coefficients(self, coefficients: Floats) -> Self:
        first = int(self.fit_intercept)
        self.intercept_ = float(coefficients[0]) if first else 0.0
        self.coef_ = coefficients[first:]
        return self

    @checks_arguments
    def predict(self, X: Any) -> Floats:
        """``X @ coef_ + intercept_``. For intervals, use ``fit_.predict``.

        Examples
        --------
        >>> from linreg.sklearn import LinearRegressor
        >>> LinearRegressor().fit([[1], [2], [3], [4]], [2, 3, 5, 6]).predict([[5]]).round(2)
        array([7.5])
        """
        check_is_fitted(self, "coef_")
        X = _unmasked(X)
        X = validate_data(self, X, accept_sparse=_SPARSE_FORMATS, dtype=np.float64, reset=False)
        return np.asarray(X @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegressor(_Regressor):
    """Least squares for pipelines and searches, with the whole `linreg.Fit` as ``fit_``.

    Input follows scikit-learn's rules: numbers only, no NaN, and rows matched by position.

    Parameters
    ----------
    fit_intercept
        Whether the model has an intercept.
    cov
        The covariance behind the errors and tests of ``fit_``, as `linreg.ols` takes it.
    solver
        ``"auto"``, ``"qr"`` or ``"normal"``, as for `linreg.ols`.

    Attributes
    ----------
    coef_, intercept_
        Always finite. If the features do not determine the coefficients, as with one-hot columns
        beside the intercept, ``coef_`` is the shortest of the vectors that fit best.
    fit_
        The `linreg.Fit`, in which such columns are aliased. It is None if fewer samples have a
        positive weight than there are coefficients.
    n_features_in_, feature_names_in_
        The number of features, and their names if X had them.

    Examples
    --------
    >>> from linreg.sklearn import LinearRegressor
    >>> model = LinearRegressor().fit([[1], [2], [3], [4]], [2, 3, 5, 6])
    >>> model.coef_.round(3), model.predict([[5]]).round(3)
    (array([1.4]), array([7.5]))
    >>> model.fit_.se.round(3).to_dict()
    {'Intercept': 0.387, 'x1': 0.141}
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        cov: Cov = "classical",
        solver: str = "auto",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.cov = cov
        self.solver = solver

    @checks_arguments
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model, and return the estimator.

        ``sample_weight`` is one non-negative number for each sample. A whole number gives the
        coefficients of that many repeats. To ``fit_`` they are precision weights: their scale
        changes no standard error, and each sample of positive weight is one observation.

        Examples
        --------
        >>> from linreg.sklearn import LinearRegressor
        >>> model = LinearRegressor().fit([[1], [2], [3], [4]], [2, 3, 5, 60], [1, 1, 1, 0])
        >>> model.coef_.round(2)
        array([1.5])
        """
        check_option("solver", self.solver, SOLVERS)
        cov = covariance_type(self.cov)
        if isinstance(X, pd.DataFrame):
            cov = cov.with_index(X.index)
        groupings = {  # by position, as X and y lose their labels below
            name: way.array if isinstance(way, pd.Series) else way
            for name, way in groupings_of(cov).items()
        }
        intercept = bool(self.fit_intercept)
        X, y, weights, response = self._read(X, y, sample_weight)
        self.fit_: Fit | None = None
        if (len(y) if weights is None else np.count_nonzero(weights)) < X.shape[1] + intercept:
            self.intercept_, self.coef_ = _underdetermined(X, y, weights, intercept)
            return self
        # Not by `ols`, whose warnings of NaN coefficients would be untrue of `coef_`.
        design, rows = prepare(*self._model(X, y, response), weights=weights, groupings=groupings)
        state = least_squares(design, rows, self.solver)
        self.fit_ = Fit(with_covariance(state, as_stored(cov)))
        return self._with_coefficients(_shortest_coefficients(state, intercept))


class LassoRegressor(_Regressor):
    """`linreg.lasso` for pipelines and searches, with the whole `linreg.Fit` as ``fit_``.

    The parameters are that function's. It standardises the features itself, so ``penalty`` is the
    ``alpha`` of scikit-learn's ``ElasticNet`` after a ``StandardScaler``. But ``coef_`` is in
    the features' own units.

    Examples
    --------
    >>> from linreg.sklearn import LassoRegressor
    >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0]], [2, 3, 5, 6]
    >>> LassoRegressor(penalty=0.5).fit(X, y).coef_.round(2)
    array([0.95, 0.  ])
    """

    def __init__(
        self,
        *,
        penalty: float | str = "cv",
        l1_ratio: float = 1.0,
        keep: Any = (),
        folds: Any = None,
        seed: int = 0,
        fit_intercept: bool = True,
    ) -> None:
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.keep = keep
        self.folds = folds
        self.seed = seed
        self.fit_intercept = fit_intercept

    @checks_arguments
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model, and return the estimator. ``sample_weight`` are precision weights.

        Examples
        --------
        >>> from linreg.sklearn import LassoRegressor
        >>> LassoRegressor(penalty=9).fit([[1], [2], [3], [4]], [2, 3, 5, 6]).intercept_
        4.0
        """
        X, y, weights, response = self._read(X, y, sample_weight)
        folds = self.folds.to_numpy() if isinstance(self.folds, pd.Series) else self.folds
        if isinstance(self.penalty, str) and len(y) == 1:  # in the words that scikit-learn expects
            raise DataError("A penalty cannot be chosen from 1 sample. Give a number.")
        estimator = Lasso(self.penalty, self.l1_ratio, self.keep, folds, None, False, self.seed)
        model, table = self._model(X, y, response)
        self.fit_ = Fit(estimator.fit(*prepare(model, table, weights=weights)))
        return self._with_coefficients(self.fit_.coef.to_numpy(copy=True))


class RidgeRegressor(LassoRegressor):
    """`linreg.ridge` for pipelines and searches: `LassoRegressor` with an ``l1_ratio`` of 0.

    Examples
    --------
    >>> from linreg.sklearn import RidgeRegressor
    >>> RidgeRegressor(penalty=1).fit([[1], [2], [3], [4]], [2, 3, 5, 6]).coef_.round(2)
    array([0.7])
    """

    l1_ratio = 0.0

    def __init__(
        self,
        *,
        penalty: float | str = "cv",
        keep: Any = (),
        folds: Any = None,
        seed: int = 0,
        fit_intercept: bool = True,
    ) -> None:
        self.penalty = penalty
        self.keep = keep
        self.folds = folds
        self.seed = seed
        self.fit_intercept = fit_intercept


def _unmasked(values: Any) -> Any:
    """scikit-learn would use whatever lies under a mask. As NaN, it is refused."""
    return as_array(values, "the data") if isinstance(values, np.ma.MaskedArray) else values


def _dense(X: Any) -> Any:
    if isinstance(X, np.ndarray):
        return X
    if X.shape[0] * X.shape[1] > _MOST_SPARSE_CELLS:
        raise DataError(
            f"A sparse X is fitted as a dense one, and {X.shape[0]:,} by {X.shape[1]:,} is over "
            f"the limit of {_MOST_SPARSE_CELLS:,} cells. Use one of scikit-learn's own estimators."
        )
    return X.toarray()


def _read_weights(given: Any, count: int) -> Floats:
    """The weights, brought into the range that a fit takes if they are outside it."""
    given = np.full(count, given) if pd.api.types.is_number(given) else given
    weights: Floats = check_array(
        given, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (count,):
        raise DataError(
            f"sample_weight has shape {weights.shape}, but X has {counted(count, 'sample')}. "
            "Give one weight for each."
        )
    if weights.min() < 0:
        raise DataError(f"sample_weight is negative at row {weights.argmin()}. Give 0 or more.")
    if not weights.any():
        raise DataError("Every sample weight is zero. At least one must be positive.")
    if weights.max() > HEAVIEST or weights[weights > 0].min() < LIGHTEST:
        return np.where(weights > 0, np.maximum(weights / weights.max(), LIGHTEST), 0.0)
    return weights


def _shortest_coefficients(state: State, intercept: bool) -> Floats:
    """The solution, moved along its dependencies until all but the intercept are shortest."""
    coefficients = state.estimate.coefficients.copy()
    if state.solution.factor.aliased:
        null = state.remember(null_vectors)
        involved = np.asarray(null.any(axis=1))
        involved[0] &= not intercept
        q, r = np.linalg.qr(null[involved])
        coefficients -= null @ linalg.solve_triangular(r, q.T @ coefficients[involved])
    return coefficients


def _underdetermined(
    X: Floats, y: Floats, weights: Floats | None, intercept: bool
) -> tuple[float, Floats]:
    """The intercept and the shortest coefficients that fit best, for fewer rows than columns."""
    weights = np.ones(len(y)) if weights is None else weights / weights.max()
    rows = np.argsort(-weights)[: np.count_nonzero(weights)]  # large first keeps a QR accurate
    columns = np.column_stack([X, y])[rows]
    # Unlike a mean, a row leaves no rounding behind that could pass for one more direction.
    origin = columns[0] * intercept
    columns -= origin
    # The rank is judged on unweighted columns of one size, so units and weights have no say in it.
    sizes = np.abs(columns[:, :-1]).max(axis=0)
    used = np.argsort(-sizes)[: np.count_nonzero(sizes)]
    left, values, right = np.linalg.svd(columns[:, used] / sizes[used], full_matrices=False)
    real = values > values.max(initial=0) * max(columns.shape) * np.finfo(float).eps
    span = np.hstack([np.ones((len(rows), int(intercept))), left[:, real]])
    roots, parts = np.sqrt(weights[rows]), np.zeros(span.shape[1])
    if len(parts):
        q, r, order = linalg.qr(span * roots[:, None], mode="economic", pivoting=True)
        parts[order] = linalg.solve_triangular(r, q.T @ (columns[:, -1] * roots))
    coefficients = np.zeros(len(sizes))
    if len(used):
        target = parts[intercept:] / values[real]
        q, r, order = linalg.qr((right[real] * sizes[used]).T, mode="economic", pivoting=True)
        coefficients[used] = q @ linalg.solve_triangular(r, target[order], trans="T")
    level = parts[0] + origin[-1] - origin[:-1] @ coefficients if intercept else 0.0
    return float(level), coefficients
