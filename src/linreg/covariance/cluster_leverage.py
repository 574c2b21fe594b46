"""CR2 and CR3: clustered errors that allow for each cluster's leverage (Bell and McCaffrey, 2002).

They multiply a cluster's residuals by (I - H)^(-1/2) and by (I - H)⁻¹, for H its block of the hat
matrix. With Q its weighted, whitened rows, H = QQ', and Q'f(H) = f(P)Q' for P = Q'Q. So the same
power of I - P, which is only r by r, acts on its total score instead.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads scipy.sparse only when it is used
from scipy import linalg, special

from linreg.arrays import Floats, Integers, Mask
from linreg.covariance.blind_columns import as_mixtures, nested_columns
from linreg.covariance.cluster import CR1
from linreg.covariance.meat_variance import VarianceByCluster
from linreg.covariance.nested_effects import MIXTURES, with_nested
from linreg.covariance.scores import summing_matrix, without_gaps
from linreg.errors import ModelError, OptionError
from linreg.inference.combinations import leans
from linreg.linalg.blocks import WIDEST_NARROW, cross, in_order
from linreg.linalg.extended import Pair
from linreg.linalg.fixed_effects.factors import AbsorbedFactors, is_nested_in
from linreg.linalg.solver import row_lengths
from linreg.model.covariance import Covariance, CovarianceType, RowMeat
from linreg.model.goodness import sigma
from linreg.model.level_coordinates import LevelCoordinates, level_coordinates, level_reader
from linreg.model.state import State

_MOST_CELLS = 50_000_000
_WIDEST_POOLED = 24
# Blocks of rows stay cached, but each costs a product for every cluster.
_MOST_BY_BLOCKS = 100
# The rows are orthonormal, so a sum of this many errs by under 1e-13.
_LONGEST_SUM = 800
# Under this, 1 - leverage is worked out from the other clusters.
_HEAVY_BELOW = 0.1
# Under this, it is zero.
_NESTED_BELOW = 1e-18
_LEAST_PART = 1e-6


class CR3(CR1):
    """The jackknife: the sum of the squared changes from leaving out each cluster."""

    name = "CR3"
    power = 1.0
    require_chunks = CovarianceType.require_chunks

    def columns(self) -> dict[str, Any]:
        if len(groupings := super().columns()) > 1:
            raise OptionError(f"{self.name} takes one grouping. For two, use kind='CR1'.")
        return groupings

    def adjusted(self, state: State, plain: Covariance, totals: Floats, count: int) -> Covariance:
        axes, _, scores, _, vectors = leverages = cluster_leverages(state, self.name)
        stretched = np.einsum("gi,gij->gj", scores, vectors) * leverages.stretches(self.power)
        whitened = axes.T @ np.einsum("gij,gj->ig", vectors, stretched)
        meat, variance = cross(whitened, whitened), self._meat_variance(leverages, axes)
        nested = vectors.swapaxes(1, 2)[leverages.is_nested] @ axes
        nested = nested[row_lengths(nested) > _LEAST_PART]  # nothing is left of an absorbed effect
        return with_nested(plain, nested)._replace(meat=meat, meat_variance=variance)

    def row_meat(self, state: State) -> RowMeat:
        """Here the residuals are adjusted, as e + Q (f(P) - I) P⁻¹ Q'e."""
        (codes,), roots = state.rows.clusters.values(), state.rows.root_weights
        _, _, scores, remainders, vectors = leverages = cluster_leverages(state, self.name)
        values = weighted_rows(state, codes, self.name).whole()
        values[-1] /= sigma(state)
        codes, is_nested = without_gaps(codes), leverages.is_nested

        def on_rows(along_vectors: Floats) -> Floats:
            by_cluster = np.einsum("gij,gj->ig", vectors, along_vectors)
            return sum(
                map(np.multiply, values[:-1], (each[codes] for each in by_cluster)), 0 * roots
            )

        # (x^-p - 1) / (1 - x), in a form that holds at x = 1 too.
        logs = np.log(np.where(is_nested, 1, remainders))
        gains = self.power * special.exprel(-self.power * logs) / special.exprel(logs)
        errors = values[-1] + on_rows(np.einsum("gi,gij->gj", scores, vectors) * gains * ~is_nested)
        draws = np.random.default_rng(0).normal(size=(MIXTURES, *is_nested.shape)) * is_nested
        nested = as_mixtures(state, np.array([*map(on_rows, draws)]))
        return RowMeat(
            summing_matrix(state, codes, errors * sigma(state) / roots),
            scipy.sparse.diags_array(np.ones(len(scores))),
            np.vstack([nested, nested_columns(state, [codes])]),
            self._meat_variance(leverages, values[:-1] * roots),
        )

    def _meat_variance(self, leverages: "Leverages", axes: Floats) -> Any:
        """What the df follow from, if they vary, for ``axes`` that map to the leverages' own."""
        if not self.df_vary:
            return None
        _, shares, _, remainders, vectors = leverages
        is_nested, stretches = leverages.is_nested, leverages.stretches(self.power)
        nested = vectors.swapaxes(1, 2)[is_nested]
        links = vectors * ((1 - remainders) * stretches)[:, None] @ vectors.swapaxes(1, 2)
        if len(nested):
            free = linalg.qr(nested.T)[0][:, len(nested) :]
            axes, shares, links = free.T @ axes, free.T @ shares @ free, free.T @ links @ free
        is_heavy = ((remainders < _HEAVY_BELOW) & ~is_nested).any(axis=1)
        links = links[np.argsort(~is_heavy, kind="stable")]
        variance = VarianceByCluster(axes, shares, links, int(is_heavy.sum()))
        return variance.pooled() if len(axes) <= _WIDEST_POOLED else variance


class CR2(CR3):
    """Unbiased for independent errors of equal variance, with df for each hypothesis."""

    name = "CR2"
    power = 0.5
    df_vary = True

    def contrast_df(self, state: State, contrasts: Floats) -> Floats:
        nested, variance = state.covariance.nested, state.covariance.meat_variance
        df = np.full(len(contrasts), np.nan)
        has_error = slice(None) if nested is None else ~leans(nested @ contrasts.T, 1.0)
        df[has_error] = 2 / variance.of_contrasts(contrasts[has_error] @ variance.axes.T)
        return df

    def joint_df(self, state: State, directions: Floats) -> tuple[float, float]:
        """Hotelling's T², for a Wishart matrix with v df: clubSandwich's HTZ test."""
        variance, q = state.covariance.meat_variance, len(directions)
        v = q * (q + 1) / variance.of_directions(directions @ variance.axes.T)
        return ((v - q + 1) / v, v - q + 1) if v > q - 1 else (math.nan, math.nan)


class Leverages(NamedTuple):
    """Of G clusters, along k ``axes`` in whitened coordinates, shape (k, r)."""

    axes: Floats
    shares: Floats
    """Each cluster's share P of Q'Q, shape (G, k, k)."""
    scores: Floats
    """Each cluster's total score, shape (G, k)."""
    remainders: Floats
    """The eigenvalues of I - P, shape (G, k), with their ``vectors`` as columns, (G, k, k)."""
    vectors: Floats

    @property
    def is_nested(self) -> Mask:
        """Which eigenvectors, (G, k), are effects within their cluster: those of leverage 1."""
        return self.remainders < _NESTED_BELOW

    def stretches(self, power: float) -> Floats:
        """The eigenvalues of (I - P)^(-power), shape (G, k); zero for a nested effect."""
        return np.where(self.is_nested, np.inf, self.remainders) ** -power


def cluster_leverages(state: State, name: str) -> Leverages:
    """The `Leverages` of the fit's clusters. ``name`` is the covariance's, for a refusal."""
    (codes,) = state.rows.clusters.values()
    codes = without_gaps(codes)
    rows = weighted_rows(state, codes, name)
    axes, count = rows.axes, codes.max() + 1
    products = np.zeros((count, len(axes), len(axes) + 1))
    add_up = in_order(lambda _, found: np.add(products, found, out=products))

    def on_block(block: slice, values: Floats) -> None:
        add_up(block, _products_by_cluster(values, codes[block], count))

    if count <= _MOST_BY_BLOCKS and len(axes) <= WIDEST_NARROW:
        rows.map(on_block)
    else:
        products = _products_by_cluster(rows.whole(), codes, count)
    shares, scores = products[..., :-1], products[..., -1] / sigma(state)
    leverages, vectors = np.linalg.eigh(shares)
    remainders = 1 - leverages
    # Near 1 the subtraction loses digits, but I - P is also the sum of the other clusters' shares.
    heavy = np.flatnonzero((remainders < _HEAVY_BELOW).any(axis=1))
    values = rows.whole() if len(heavy) else np.empty(0)
    for g in heavy:
        near = remainders[g] < _HEAVY_BELOW
        outside = vectors[g][:, near].T @ values[:-1] * (codes != g)
        turn, lengths, _ = np.linalg.svd(outside, full_matrices=False)
        remainders[g, near], vectors[g][:, near] = lengths**2, vectors[g][:, near] @ turn
    return Leverages(axes, shares, scores, remainders, vectors)


def _products_by_cluster(values: Floats, codes: Integers, count: int) -> Floats:
    """``values[:-1] @ values.T`` within each of ``count`` clusters. It reorders the values."""
    # Short integers are sorted in one pass.
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")
    for row in values:  # in place, as fresh memory would cost more than the sums
        row[:] = row.take(order)
    ends = np.cumsum(np.bincount(codes, minlength=count)).tolist()
    clusters = map(slice, [0, *ends], ends)
    return np.array([cross(values[:-1, each], values[:, each], _LONGEST_SUM) for each in clusters])


class WeightedRows(NamedTuple):
    """A fit's weighted rows along k ``axes``, shape (k, r), and then its residuals."""

    state: State
    axes: Floats
    columns: Any
    """For `State.map_rows`. They come after the absorbed ``effects``, shape (m, n)."""
    effects: Floats

    def map(self, work: Callable[[slice, Floats], None]) -> None:
        """Call ``work`` on each block of them, shape (k + 1, rows)."""
        weights = self.state.rows.weights

        def on_block(block: slice, values: Floats) -> None:
            if weights is not None:
                values *= np.sqrt(weights[block])
            if self.effects.size:
                values = np.vstack([self.effects[:, block], values])
            work(block, values)

        self.state.map_rows(on_block, self.columns)

    def whole(self) -> Floats:
        """All the blocks side by side."""
        whole = self.state.room_for_rows(len(self.axes) + 1)
        self.map(lambda block, values: np.copyto(whole[:, block], values))
        return whole


def weighted_rows(state: State, codes: Integers | None, name: str) -> WeightedRows:
    """The rows that leverages come from. ``name`` is the covariance's, for an error.

    A large or absorbed factor nested in the clusters is left out: it changes nothing for the rest.
    Without the clusters' ``codes``, each row stands alone.
    """
    by_level = state.remember(level_coordinates)
    columns: Pair | list[int]
    if by_level is not None and codes is not None and _is_nested(state, by_level, codes):
        axes, columns = by_level.rest.T, by_level.combinations
    else:
        axes, columns = np.eye(state.rank), state.whitened_and_residual
    factors = state.absorbed.factors if state.absorbed else None
    is_crossed = np.ones(len(factors.sizes) if factors else 0, dtype=bool)
    if factors and codes is not None:
        is_crossed = ~np.array(factors.nested_in([codes]))
    width = len(axes) + (np.dot(factors.sizes, is_crossed) if factors else 0)
    if codes is None and state.observations * width > _MOST_CELLS:
        raise ModelError(
            f"{name} needs {width:,} numbers for each of {state.observations:,} observations, "
            "which is too much memory. Use 'HC3', which needs none."
        )
    count = 0 if codes is None else np.count_nonzero(np.bincount(codes))
    if count * width**2 > _MOST_CELLS:
        raise ModelError(
            f"{name} needs a matrix of {width:,} by {width:,} for each of {count:,} clusters, "
            "which is too much memory. Use Cluster(by, kind='CR1'), which needs none."
        )
    if factors is None or not is_crossed.any():
        return WeightedRows(state, axes, columns, np.empty(0))
    effects = _crossed_effects(state, factors, is_crossed)
    axes = np.vstack([np.zeros((len(effects), state.rank)), axes])
    return WeightedRows(state, axes, columns, effects)


def _is_nested(state: State, by_level: LevelCoordinates, codes: Integers) -> bool:
    """Whether each level of the large factor has all its rows in one cluster."""
    levels, own = level_reader(state, by_level, state.rows)(slice(0, len(codes)))
    return is_nested_in(levels[own != 0], by_level.size, codes[own != 0])


def _crossed_effects(state: State, factors: AbsorbedFactors, is_crossed: Mask) -> Floats:
    """Orthonormal weighted rows, (m, n), for what absorbed factors add to the nested ones."""
    is_used = is_crossed.repeat(factors.sizes) & (factors.totals > 0)
    indicators = state.room_for_rows(int(is_used.sum()))
    factors.indicators(factors.codes)[:, is_used].T.toarray(out=indicators)
    if len(nested := np.flatnonzero(~is_crossed)):
        codes, sizes = [factors.codes[j] for j in nested], [factors.sizes[j] for j in nested]
        indicators = AbsorbedFactors(codes, sizes, factors.weights).left_of(indicators)
    indicators /= np.sqrt(factors.totals[is_used])[:, None]
    if factors.weights is not None:
        indicators *= np.sqrt(factors.weights)
    _, lengths, directions = np.linalg.svd(indicators, full_matrices=False)
    return np.asarray(directions[lengths**2 > _NESTED_BELOW])
