"""Which predictor is behind a failed test: the same test, on one predictor at a time."""

import numpy as np

from linreg.arrays import Floats
from linreg.diagnostics.auxiliary import NEGLIGIBLE, Explained, RowBlock, factor_of, less_absorbed
from linreg.diagnostics.variance import on_design
from linreg.formula.syntax import Node, label
from linreg.inference.reported_columns import reported_columns
from linreg.inference.result import HypothesisTest
from linreg.linalg.solver import row_lengths
from linreg.model.aliasing import aliases
from linreg.model.state import State
from linreg.stats.moments import mean_and_sd
from linreg.terms.expressions import Frame

# Past this many variables the pass costs more than the fit, for a list that nobody would read.
_MOST_VARIABLES = 60


def curvature_by_variable(state: State) -> dict[Node, HypothesisTest]:
    """The F test for adding each predictor's next power, all from one pass."""
    powers, scope, rows = state.design.degrees(), state.design.sources.scope, state.rows
    if not 0 < len(powers) <= _MOST_VARIABLES or state.df_resid < 2:
        return {}
    moments = [mean_and_sd(Frame(scope, rows).column(node), rows.frequency) for node in powers]

    def next_powers(block: RowBlock) -> Floats:
        assert isinstance(block.rows, slice)
        frame = Frame(scope, rows, block.rows)
        added = [
            ((frame.column(node) - mean) / (sd or 1.0)) ** (power + 1)
            for (node, power), (mean, sd) in zip(powers.items(), moments, strict=True)
        ]
        return np.array(added)

    added = less_absorbed(state, next_powers)
    factor = factor_of(state, lambda b: np.vstack([b.predictors, added(b), b.residuals]) * b.roots)
    beyond = factor.triangle[state.rank :, state.rank :]
    tests = {}
    for i, node in enumerate(powers):
        own = beyond[:, [i]] / (factor.norms[state.rank + i] or 1.0)
        if (found := _explained(own, beyond[:, -1], state.df_resid)).df:
            tests[node] = found.f_test("Curvature test", f"{label(node)} needs no higher power")
    return tests


def variance_by_term(state: State) -> dict[str, HypothesisTest]:
    """The Breusch-Pagan test on each term alone."""
    triangle = state.remember(on_design).triangle[1:, 1:]
    columns = reported_columns(state)
    columns = columns[int(state.basis.layout.has_ones) :]
    columns = triangle[:, len(triangle) - 1 - len(columns) : -1] @ columns
    kept, n = state.remember(aliases).is_solved, state.observations
    place, lengths = np.cumsum(kept) - 1, row_lengths(columns.T)
    columns /= np.where(lengths, lengths, 1.0)
    tests = {}
    for term in state.design.terms:
        own = columns[:, [place[column] for column in term.columns if kept[column]]]
        if (found := _explained(own, triangle[:, -1], n - 1)).df:
            tests[term.label] = found.score_test("Breusch-Pagan test", "equal variance", n)
    return tests


def _explained(columns: Floats, response: Floats, df: int) -> Explained:
    """Regress within a triangle, on columns whose length was 1 before anything was taken out."""
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    axes = axes[:, sizes > 1e3 * NEGLIGIBLE]
    share = min(float(np.square(response @ axes).sum() / (response @ response)), 1.0)
    return Explained(share, 1 - share, axes.shape[1], df - axes.shape[1])
