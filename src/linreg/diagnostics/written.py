"""Collinearity in a fit that absorbs its large factors, without writing those out."""

from collections.abc import Callable

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats
from linreg.design.design import unchecked_matrix
from linreg.design.large_factors import category_of
from linreg.linalg.solver import largest_eigenvalue
from linreg.model.effects import weighted_effects
from linreg.model.reported import reported_inverse, reported_solution
from linreg.model.written import Written


def between_levels(written: Written) -> Floats:
    """How one factor's level means differ, (L, r), in the whitened coordinates within them.

    With these rows B, the slopes' centred cross products are I + B'B.
    """
    within = written.within
    assert within.absorbed is not None
    totals, whitening = within.absorbed.totals, reported_inverse(within).take(np.s_[:, :-1])
    identity = scipy.sparse.eye_array(len(totals), format="csr")
    # Measured from one level, the means lose the constant that would cost their digits.
    heaviest = identity[np.full(len(totals), totals.argmax())]
    means = weighted_effects(within, identity - heaviest, whitening)
    return np.asarray((means - totals @ means / totals.sum()) * np.sqrt(totals)[:, None])


def has_sparse_columns(written: Written) -> bool:
    """Whether the fit has its rows, and each of its large factors' columns is an indicator."""
    codings = {category_of(written.design, term).contrast for term in written.factors}
    return written.within.kept_rows is not None and codings == {"treatment"}


def sparse_condition_number(written: Written) -> float:
    """The root of the largest eigenvalue of X'WX times that of its inverse."""
    is_solved = written.aliases.is_solved
    (gram, size), (inverse, inverse_size) = _gram(written), _inverse(written)

    def largest(times: Callable[[Floats], Floats]) -> float:
        return largest_eigenvalue(lambda v: times(v * is_solved) * is_solved, len(is_solved))

    return float(np.sqrt(largest(gram)) * size * np.sqrt(largest(inverse)) * inverse_size)


def _gram(written: Written) -> tuple[Callable[[Floats], Floats], float]:
    """What multiplies a vector by X'WX / size², and that size, which keeps squares in range."""
    design, within, rows = written.design, written.within, written.within.rows
    factors, columns = within.absorbed_factors, written.slopes
    dense = unchecked_matrix(within.design, rows)
    if design.model.intercept:
        dense, columns = np.column_stack([dense, np.ones(rows.length)]), np.append(columns, 0)
    indicated = np.concatenate([np.array(term.columns) for term in written.factors])
    levels = [
        start + code.number
        for start, term in zip(factors.starts, written.factors, strict=False)
        for column in design.columns[term.columns.start : term.columns.stop]
        for code in column.codes
    ]
    roots = rows.root_weights
    size = max(np.abs(dense).max(initial=0), 1.0) * roots.max()
    dense *= roots[:, None] / size
    sparse = scipy.sparse.diags_array(roots / size) @ factors.indicators(factors.codes)[:, levels]
    among, across, own = sparse.T @ sparse, sparse.T @ dense, dense.T @ dense

    def times(vector: Floats) -> Floats:
        product, on_levels, on_dense = np.empty_like(vector), vector[indicated], vector[columns]
        product[indicated] = among @ on_levels + across @ on_dense
        product[columns] = on_levels @ across + own @ on_dense
        return product

    return times, size


def _inverse(written: Written) -> tuple[Callable[[Floats], Floats], float]:
    """As `_gram`, for the inverse A (D'WD)⁻A' + CC', with level weights A and whitened rows C."""
    within, factors = written.within, written.within.absorbed_factors
    ((positions, weights),) = written.runs()
    whitened = np.empty((len(written.design.columns), within.rank))
    whitened[written.slopes] = reported_solution(within).mapped[:-1, within.is_kept]
    whitening = reported_inverse(within).take(np.s_[:, :-1])
    whitened[positions] = -weighted_effects(within, weights, whitening)
    size = max(np.abs(whitened).max(initial=0), factors.totals.min() ** -0.5)
    whitened, weights = whitened / size, weights / size

    def times(vector: Floats) -> Floats:
        product: Floats = whitened @ (vector @ whitened)
        product[positions] += weights @ factors.solve((vector[positions] @ weights)[None])[0]
        return product

    return times, size
