"""Linear combinations of the coefficients, under whichever covariance the fit has.

They are handled in whitened coordinates, those of the factor's Q, in which the classical
covariance is sigma² times the identity, however the predictors are scaled or correlated.
"""

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.errors import PredictionWarning, warn
from linreg.linalg.blocks import combine
from linreg.linalg.solver import row_lengths
from linreg.model.estimator import Capability
from linreg.model.goodness import sigma
from linreg.model.state import State

WHY_NESTED = (
    "Effects nested within the clusters, and estimates that take them in, have no standard error: "
    "the clusters cannot measure it."
)
# A cosine with the nested effects that is under this is rounding.
_LEAST_LEANING = 1e-8


def errors_of(state: State, whitened: Floats) -> Floats:
    """The standard error of each row's combination, with a warning if the covariance has none."""
    errors = quiet_errors_of(state, whitened)
    if state.covariance.meat is not None:
        warn_of_lost_errors(state, np.isnan(errors) & np.isfinite(whitened).all(axis=1))
    return errors


def quiet_errors_of(state: State, whitened: Floats, lengths: Floats | None = None) -> Floats:
    """The standard error of each row's combination, given the rows' ``lengths`` if known."""
    lengths = row_lengths(whitened) if lengths is None else lengths
    if state.covariance.meat is None:
        return lengths * sigma(state)
    directions = whitened / np.where(lengths, lengths, 1.0)[:, None]
    errors: Floats = lengths * sigma(state) * np.sqrt(unit_variances(state, directions.T))
    return errors


def unit_variances(state: State, whitened: Floats) -> Floats:
    """The variance of each column's combination, were sigma 1.

    It is NaN where a robust covariance has only rounding; where it is negative, as two-way clusters
    can make it; and where the combination takes in an effect that is nested in the clusters.
    """
    classical: Floats = np.einsum("ij,ij->j", whitened, whitened)
    if (meat := state.covariance.meat) is None:
        return classical
    variances: Floats = np.einsum("ij,ij->j", combine(meat, whitened), whitened)
    variances[variances < rounding_in(meat) * classical] = np.nan
    if (nested := state.covariance.nested) is not None:
        variances[leans(combine(nested, whitened), np.sqrt(classical))] = np.nan
    return variances


def leans(products: Floats, lengths: Floats | float) -> Mask:
    """Which combinations take in a nested effect.

    ``products`` has a column for each: its inner products with the rows of `Covariance.nested`.
    """
    return np.asarray(np.abs(products).max(axis=0) > _LEAST_LEANING * lengths)


def why_no_variance(state: State) -> str:
    """The reasons that this fit's robust covariance can have for giving an estimate no error."""
    covariance = state.covariance
    is_two_way = covariance.name == "clustered" and len(covariance.choice.by) == 2
    if covariance.nested is not None:
        return WHY_NESTED + " Two-way clusters can also give a negative variance." * is_two_way
    if is_two_way:
        return (
            "The variance under two-way clusters is zero or negative there, as it can be with few "
            "groups. Cluster one way, or use another covariance."
        )
    return f"The {covariance.name} covariance finds no variance there. Use another covariance."


def warn_of_lost_errors(state: State, is_lost: Mask) -> None:
    """Say why some estimates have no error, unless the fit has none at all."""
    if is_lost.any() and state.scale > 0 and state.supports(Capability.WALD):
        warn(
            f"The standard error and limits are NaN for {np.count_nonzero(is_lost):,} of "
            f"{is_lost.size:,} estimates. {why_no_variance(state)}",
            PredictionWarning,
        )


def rounding_in(meat: Floats) -> float:
    """The variance that a direction with none can seem to have; the classical one is 1."""
    return 1e-14 * max(float(np.abs(meat).max(initial=0.0)), 1e-6)


def covariance_of(state: State, whitened: Floats) -> Floats:
    """The covariance matrix of the rows' combinations; NaN for one with a nested effect."""
    root, meat = whitened * sigma(state), state.covariance.meat
    if (nested := state.covariance.nested) is not None:
        root[leans(nested @ whitened.T, row_lengths(whitened))] = np.nan
    with np.errstate(over="ignore"):
        if meat is None:
            return root @ root.T
        covariance = root @ meat @ root.T
        return (covariance + covariance.T) / 2
