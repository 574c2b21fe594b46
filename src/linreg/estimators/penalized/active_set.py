"""The lasso and the elastic net, exactly: minimise |y - b @ x|² / 2 + l1 Σ|b| + l2 Σb² / 2.

Once it is known which coefficients are not zero (the active set) and what their signs are, they
solve a linear system. So the search is for that set, as in Osborne, Presnell and Turlach (2000):
step towards the solution of the system, drop a coefficient that reaches zero on the way, and on
arriving add columns whose gradient exceeds l1. Every step lowers the objective, and the search ends
only when the optimality conditions, computed afresh from the residuals, hold to rounding.
"""

import math

import numpy as np
from scipy.linalg import blas, lapack

from linreg.arrays import Floats, Integers, Mask
from linreg.errors import DataError
from linreg.estimators.penalized.active_factor import ActiveFactor
from linreg.estimators.penalized.sample import packed_cholesky, reduced, squares
from linreg.linalg.blocks import combine

# The rounding in a gradient, relative to the terms that it is summed from.
_ROUNDING = 4e-15
# A squared pivot below this share of its column's has lost half its digits to cancellation.
_SMALL_PIVOT = 1e-8
# A column that depends on the active ones gets this pivot, so the step is long enough to oust one.
_LEAST_PIVOT = 1e-28
# Terms this much larger than y cancel, and a slack within rounding may still hide wrong digits.
_MOST_CANCELLED = 30.0
# Screening: the penalties between checks of all columns, and the inactive ones that are searched.
_STRETCH = 8
_SPARE_COLUMNS = 300


def elastic_net(x: Floats, y: Floats, l1: Floats, l2: Floats) -> Floats:
    """The coefficients (k, q) of columns ``x`` (q, m) at k pairs of decreasing penalties.

    Of very many columns, only those nearest to entering are searched for a stretch of penalties.
    One product then checks the others, and the path goes on from the last solution that held.
    """
    path = np.zeros((len(l1), len(x)))
    if not len(x):
        return path
    search = _Search(x, y)
    nearness, done = np.abs(combine(y[None], x.T, unthreaded=True)[0]), 0
    failures = 0
    while done < len(l1):
        spare = max(_SPARE_COLUMNS, len(search.active) // 2) << failures
        nearness[search.columns[search.active]] = np.inf
        left_out = max(len(x) - len(search.active) - spare, 0)
        # A little lower, so that rounding does not part duplicates.
        cut = np.partition(nearness, left_out)[left_out] * (1 - 1e-9) if left_out else 0.0
        is_searched = nearness >= cut
        columns = np.flatnonzero(is_searched)
        search.restrict(x, columns)
        stretch = range(done, min(done + _STRETCH, len(l1)) if left_out else len(l1))
        residuals = np.empty((len(stretch), len(y)))
        for k in stretch:
            search.settle(l1[k], l2[k])
            path[k, columns], residuals[k - done] = search.coefficients, search.residuals
        if not left_out:
            break
        gradients = np.abs(combine(residuals, x.T, unthreaded=True)) / l1[stretch, None]
        missed = ((gradients > 1) & ~is_searched).any(axis=1)
        held = int(missed.argmax()) if missed.any() else len(stretch)
        done += held
        path[done : stretch.stop] = 0.0
        nearness = gradients[min(held, len(stretch) - 1) :].max(axis=0)
        failures = 0 if held else failures + 1
    return path


def hat_trace(x: Floats, l2: float) -> float:
    """The trace of x'(x x' + l2)⁻¹x, for columns ``x`` (q, m)."""
    if not len(x):
        return 0.0
    inverse = lapack.dtrtri(_cholesky(x if len(x) <= x.shape[1] else x.T, l2))[0]
    return float(len(inverse) - l2 * squares(inverse).sum())


class _Search:
    """An active set, with its signs and coefficients, that moves from one penalty to the next."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self.x, self.y, self.residuals = x, y, y
        self.columns = np.arange(len(x))
        self.all_lengths = np.sqrt(squares(x))
        self.y_length = math.sqrt(y @ y)
        self.coefficients = np.zeros(len(x))
        self.active: Integers = np.empty(0, np.intp)
        self.signs = np.empty(0)
        self.l2 = 0.0
        self.upper: ActiveFactor | None = ActiveFactor(np.empty((0, 0)))
        """The Cholesky factor of the active columns' products plus l2; None if out of date."""
        self.row_products: Floats | None = None
        """x'x, (m, m), of the active columns, kept while Woodbury's identity is in use."""

    def restrict(self, x: Floats, columns: Integers) -> None:
        """Search these ``columns`` of all ``x``, among which are the active ones."""
        values = self.coefficients[self.active]
        self.active = np.searchsorted(columns, self.columns[self.active])
        self.x, self.columns, self.lengths = x[columns], columns, self.all_lengths[columns]
        self.coefficients = np.zeros(len(columns))
        self.coefficients[self.active] = values
        self.gradient = self.x @ self.residuals

    def settle(self, l1: float, l2: float) -> None:
        """Move to the solution at these penalties."""
        if l2 != self.l2:
            self.l2, self.upper = l2, None
        slack, refinements, misses = self._slack(l1), 2, 0
        for _ in range(100 + 20 * len(self.x)):
            self._descend(slack)
            self.residuals = self.y - self.coefficients.dot(self.x)
            self.gradient = self.x.dot(self.residuals)
            terms = self.y_length + np.abs(self.coefficients).dot(self.lengths)
            # Each residual is a sum over the active columns, whose roundings add up at random.
            rounding = _ROUNDING * math.sqrt(1 + len(self.active) / 100) * terms * self.lengths
            slack = self._slack(l1)
            misses = misses + 1 if np.count_nonzero(np.abs(slack) > rounding[self.active]) else 0
            if misses > 1:  # beside nearly collinear columns, updates can lose a whole pivot
                self.upper = self.row_products = None
            if misses:
                continue
            excess = np.abs(self.gradient) - 4 * rounding
            excess[self.active] = 0.0
            worst = excess.max() - l1
            if worst > 0:
                # In their own order, so that the first of several duplicates is the one to enter.
                entering = (excess > l1).nonzero()[0]
                # Many beside the active ones, or beside the room left, are alike or cannot all
                # enter. Where a factor is updated for each, the doubtful ones then wait.
                room = min(len(self.active), len(self.y) - len(self.active))
                if self.upper is not None and 4 * len(entering) > room:
                    entering = entering[excess[entering] > l1 + 0.5 * worst]
                self._add(entering)
                slack = self._slack(l1)
            elif refinements and terms > _MOST_CANCELLED * self.y_length:
                refinements -= 1
            else:
                return
        raise DataError(
            f"The columns are too nearly collinear for a penalty as small as {l1 + l2:.3g}. "
            "Use a larger penalty, or center the columns."
        )

    def _slack(self, l1: float) -> Floats:
        """By how much each active column misses its optimality condition."""
        slack = self.gradient[self.active] - l1 * self.signs
        return slack - self.l2 * self.coefficients[self.active] if self.l2 else slack

    def _descend(self, slack: Floats) -> None:
        """Take up the ``slack``, dropping each coefficient that would change sign."""
        while len(slack):
            values, step = self.coefficients[self.active], self._solve(slack)
            target = values + step
            crossing = (target * self.signs < 0).nonzero()[0]
            if not len(crossing):
                self.coefficients[self.active] = target
                return
            shares = -values[crossing] / step[crossing]
            share = shares.min()
            if self.upper is None and len(crossing) > 1:
                # Of thousands of columns many leave together, if that gains more than one would.
                target[crossing] = 0.0
                move = target - values
                left = slack - self._times_products(move)
                if move @ (slack + left) > share * (2 - share) * (step @ slack):
                    self.coefficients[self.active] = target
                    slack = left[self._drop(crossing)]
                    continue
            values += share * step
            leaving = crossing[shares <= share]
            values[leaving] = 0.0
            self.coefficients[self.active] = values
            slack = (1 - share) * slack[self._drop(leaving)]

    def _solve(self, slack: Floats) -> Floats:
        """(x x' + l2)⁻¹ slack, for the active columns x."""
        if self.upper is None and self._is_woodbury(len(slack)):
            if self.row_products is None:
                self.row_products = _row_products(self.x[self.active])
            upper = packed_cholesky(self.row_products + self.l2 * np.eye(len(self.y), order="F"))
            explained = self.x @ ActiveFactor(upper).solved(self._combined(slack))
            return (slack - explained[self.active]) / self.l2
        if self.upper is None:
            self.upper = ActiveFactor(_cholesky(self.x[self.active], self.l2))
            self.row_products = None
        return self.upper.solved(slack)

    def _combined(self, values: Floats) -> Floats:
        """values @ x, for the active columns x, which are not worth copying."""
        return np.bincount(self.active, values, len(self.x)) @ self.x

    def _times_products(self, values: Floats) -> Floats:
        """(x x' + l2) values, for the active columns x."""
        return (self.x @ self._combined(values))[self.active] + self.l2 * values

    def _is_woodbury(self, size: int) -> bool:
        """Whether Woodbury's identity gives a much smaller system, and l2 is safe to divide by."""
        return size > 2 * len(self.y) and self.l2 > 1e-11 * (self.lengths @ self.lengths)

    def _add(self, entering: Integers) -> None:
        """Make columns active. Only the first may depend on the active ones: it will oust one."""
        if self._is_woodbury(len(self.active) + len(entering)):
            self.upper = None
        if self.upper is None:
            self.active = np.concatenate([self.active, entering])
            if self.row_products is not None:
                self.row_products += _row_products(self.x[entering])
        else:
            self._extend(self.upper, entering)
        added = self.active[len(self.signs) :]
        self.signs = np.concatenate([self.signs, np.sign(self.gradient[added])])

    def _extend(self, upper: ActiveFactor, entering: Integers) -> None:
        """Give the factor a column for each that enters."""
        active = np.concatenate([self.active, entering])
        with_active = combine(self.x[entering], self.x.T, unthreaded=True)[:, active]
        for column, with_column in zip(entering, with_active, strict=True):
            above = upper.divided(with_column[: upper.size], transposed=True)
            square = self.lengths[column] ** 2 + self.l2
            pivot = square - above.dot(above)
            if is_dependent := pivot < _SMALL_PIVOT * square:
                if column != entering[0]:
                    break
                on_active = upper.divided(above)
                rest = self.x[column] - self._combined(on_active)
                pivot = rest @ rest + self.l2 * (1 + on_active @ on_active)
                pivot += _LEAST_PIVOT * square
            upper.append(above, math.sqrt(pivot))
            if is_dependent:
                break
        self.active = active[: upper.size]

    def _drop(self, leaving: Integers) -> Mask:
        """Remove these positions from the active set, and say which were kept."""
        kept = np.ones(len(self.active), bool)
        kept[leaving] = False
        if self.row_products is not None:
            self.row_products -= _row_products(self.x[self.active[leaving]])
        self.active, self.signs = self.active[kept], self.signs[kept]
        if self.upper is not None:
            for position in leaving[::-1]:
                self.upper.remove(position)
        return kept


def _row_products(x: Floats) -> Floats:
    """The upper triangle of x'x."""
    return blas.dsyrk(1.0, x.T)


def _cholesky(x: Floats, l2: float) -> Floats:
    """The upper triangular factor of x x' + l2."""
    gram = blas.dsyrk(1.0, x.T, trans=1)
    if l2 < _SMALL_PIVOT * gram.trace():
        ridge = np.diag(np.sqrt(l2 + _LEAST_PIVOT * gram.diagonal()))
        return np.asfortranarray(reduced(np.hstack([x, ridge])).T)
    np.fill_diagonal(gram, gram.diagonal() + l2)
    return np.asfortranarray(packed_cholesky(gram))
