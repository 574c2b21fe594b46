"""Variances under a sandwich covariance, in the `LevelCoordinates` of a large factor."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.design.rebase import rebase_of
from linreg.inference.combinations import leans, quiet_errors_of, rounding_in, unit_variances
from linreg.linalg.blocks import combine
from linreg.model.goodness import sigma
from linreg.model.level_coordinates import LevelCoordinates, Points, level_coordinates
from linreg.model.state import State


class _Meat(NamedTuple):
    """The parts of the meat, in level coordinates, that a single point meets."""

    diagonal: Floats
    last_rows: Floats
    rounding: float
    nested: Floats | None


def _turned_meat(state: State) -> _Meat:
    by_level, meat = state.remember(level_coordinates), state.covariance.meat
    assert by_level is not None
    assert meat is not None
    turned = by_level.from_whitened(by_level.from_whitened(meat).T)
    if (nested := state.covariance.nested) is not None:
        nested = by_level.from_whitened(nested.T).T
    last_rows = turned[len(by_level.family) :].copy()
    return _Meat(turned.diagonal().copy(), last_rows, rounding_in(meat), nested)


def point_variances(state: State, points: Points) -> Floats:
    """The variance of each point's combination were sigma 1, as `unit_variances` gives it."""
    rest, levels, codes, own = points
    if not levels:
        return unit_variances(state, rest)
    if state.covariance.meat is None:
        return points.squares()
    diagonal, last_rows, rounding, nested = state.remember(_turned_meat)
    pulled = combine(last_rows[:, levels:], rest) + 2 * own * last_rows[:, codes]
    variances: Floats = np.einsum("ij,ij->j", pulled, rest) + own**2 * diagonal[codes]
    classical = points.squares()
    variances[variances < rounding * classical] = np.nan
    if nested is not None:
        variances[leans(np.array([*map(points.along, nested)]), np.sqrt(classical))] = np.nan
    return variances


def coefficient_errors(state: State, by_level: LevelCoordinates) -> Floats:
    """The standard errors (p,). A coefficient is a point unless it takes in several levels."""
    solution, width = state.solution, len(state.design.columns) + 1
    codes, own = np.zeros(width, dtype=np.intp), np.zeros(width)
    codes[by_level.family], own[by_level.family] = np.arange(len(by_level.family)), by_level.scales
    rows, matrix = rebase_of(state.basis)
    on_levels = matrix.high[:, by_level.family] * by_level.scales
    codes[rows], own[rows] = (on_levels != 0).argmax(axis=1), on_levels.sum(axis=1)
    mixed = np.arange(width)[rows][np.count_nonzero(on_levels, axis=1) > 1]

    padded = np.zeros((width, by_level.rest.shape[1]))
    padded[by_level.kept] = by_level.rest
    lengths = solution.unit_errors
    sizes = np.where(lengths, lengths, 1.0)
    rest = solution.mapped_by(lambda rows: rows @ padded)[:-1].T / sizes
    points = Points(rest, len(by_level.family), codes[:-1], own[:-1] / sizes)
    errors: Floats = lengths * sigma(state) * np.sqrt(point_variances(state, points))
    if len(mixed):
        whitened = solution.mapped[np.ix_(mixed, by_level.kept)]
        errors[mixed] = quiet_errors_of(state, whitened, lengths[mixed])
    return errors
