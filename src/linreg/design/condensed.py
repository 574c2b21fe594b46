"""A few rows that stand in for all of them, in any design whose columns they span."""

import functools

import numpy as np

from linreg.arrays import Floats
from linreg.design.basis import Basis
from linreg.design.conversion import Converter, Span
from linreg.design.design import Design
from linreg.design.layout import Layout
from linreg.design.rebase import rebase_of
from linreg.linalg.condensing import RIDGE, solve_on_right
from linreg.linalg.extended import FULL_SLICES, Pair, product
from linreg.linalg.factor import Factor
from linreg.linalg.problem import Problem
from linreg.linalg.solver import row_lengths


class Condensed:
    """A block whose plain cross products are the weighted ones of the ``span`` over the rows."""

    def __init__(self, span: Span, rows: Pair, magnitudes: Floats, spans_constant: bool) -> None:
        self.span, self.rows, self.magnitudes = span, rows, magnitudes
        self._spans_constant = spans_constant

    @classmethod
    def of_factor(cls, span: Span, factor: Factor, spans_constant: bool) -> "Condensed":
        """The rows of a factor's triangle, taken from its inverse, which has more digits."""
        lengths = np.ones(len(factor.norms))
        lengths[list(factor.aliased)], lengths[-1] = 0.0, factor.residual
        triangle = solve_on_right(Pair(np.diag(lengths)), factor.inverse, factor.norms, FULL_SLICES)
        return cls(span, triangle.transposed(), factor.magnitudes, spans_constant)

    @functools.cached_property
    def _converter(self) -> Converter:
        return Converter(self.span)

    def in_terms_of(self, span: Span) -> tuple[Pair, Floats]:
        """These rows as a block of another span's columns, and those columns' magnitudes."""
        weights = self._converter.matrix(span)
        return restated(self.rows, weights), np.abs(weights.high) @ self.magnitudes

    def ones(self) -> Pair | None:
        """What became of a column of ones, or None if the span is known to have none."""
        if not self._spans_constant:
            return None
        return restated(self.rows, self._converter.constant()).take(0)

    def problem_for(
        self, design: Design, observations: int, layout: Layout
    ) -> tuple[Basis, Problem]:
        """A design's basis, and its least-squares problem on these rows."""
        basis = self._converter.basis_for(design.sources, layout)
        rows, magnitudes = self.in_terms_of(Span((*design.columns, design.response), basis))
        problem = Problem.of_condensed(rows, observations, magnitudes)
        # Selection may refit from the result, so it has hidden coefficients.
        return basis, problem._replace(rebase=rebase_of(basis), has_hidden_coefficients=True)


def restated(rows: Pair, weights: Pair) -> Pair:
    """Condensed rows in the columns that a `Converter` has found weights for."""
    norms = row_lengths(rows.high)
    # The weight of a column of zeros could drown the others in the product's slices.
    used = weights.scaled(norms > 0)
    result = product(used, rows, FULL_SLICES, norms)
    # An empty cell comes out as a difference. Left as it is, its rounding would pass for data.
    is_real = ~(row_lengths(result.high) < np.abs(used.high) @ (norms * RIDGE))
    return result.scaled(is_real[:, None])
