"""Linear combinations of the coefficients, under whichever covariance the fit has.

They are handled in whitened coordinates, those of the factor's Q, in which the classical
covariance is sigma² times the identity, however the predictors are scaled or correlated.
"""

from typing import Any

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.errors import PredictionWarning, warn
from linreg.linalg.blocks import combine
from linreg.linalg.solver import row_lengths
from linreg.model.estimator import Capability
from linreg.model.goodness import sigma
from linreg.model.state import State
from linreg.stats.student import t_table

# A cosine with the nested effects that is under this is rounding.
_LEAST_LEANING = 1e-8


def errors_of(state: State, whitened: Floats) -> Floats:
    """The standard errors (m,) of the rows of ``whitened`` (m, r), with a warning for a NaN."""
    errors = quiet_errors_of(state, whitened)
    if state.covariance.meat is not None:
        warn_of_lost_errors(state, np.isnan(errors) & np.isfinite(whitened).all(axis=1))
    return errors


def quiet_errors_of(state: State, whitened: Floats, lengths: Floats | None = None) -> Floats:
    """The standard errors (m,) of the rows of ``whitened`` (m, r), whose lengths may be given."""
    lengths = row_lengths(whitened) if lengths is None else lengths
    if state.covariance.meat is None:
        return lengths * sigma(state)
    directions = whitened / np.where(lengths, lengths, 1.0)[:, None]
    errors: Floats = lengths * sigma(state) * np.sqrt(unit_variances(state, directions.T))
    return errors


def unit_variances(state: State, whitened: Floats) -> Floats:
    """The variances (m,) of the columns of ``whitened`` (r, m), were sigma 1.

    It is NaN where a sandwich has only rounding; where it is negative, as two-way clusters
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


def df_of(state: State, whitened: Floats) -> Any:
    """The df of t for the rows of ``whitened`` (m, r): one number, or shape (m,) if they vary."""
    covariance = state.covariance
    if not covariance.choice.df_vary:
        return state.df_tests
    df, lengths = np.full(len(whitened), float(state.df_tests)), row_lengths(whitened)
    if covariance.meat is not None and (known := np.isfinite(lengths) & (lengths > 0)).any():
        df[known] = covariance.tests.contrast_df(state, whitened[known] / lengths[known, None])
    return df


def t_table_of(
    state: State, estimates: Floats, errors: Floats, whitened: Floats, level: float
) -> dict[str, Floats]:
    """The `t_table` of the rows of ``whitened`` (m, r), as the fit's covariance tests them."""
    table = t_table(estimates, errors, df_of(state, whitened), level)
    return with_own_tests(state, table, whitened, level)


def with_own_tests(
    state: State, table: dict[str, Floats], whitened: Floats, level: float | Floats | None
) -> dict[str, Floats]:
    """The `t_table` of the rows of ``whitened`` (m, r), with any tests of the covariance's own.

    ``level`` may be one for each row. Without any, they are only the p-values.
    """
    if not state.covariance.choice.has_own_tests:
        return table
    found, lengths = np.full((3, len(whitened)), np.nan), row_lengths(whitened)
    levels, tests = np.full(len(whitened), level).tolist(), state.covariance.tests
    for i in np.flatnonzero(np.isfinite(table["t"])):
        found[:, i] = tests.t_test(state, whitened[i] / lengths[i], table["t"][i], levels[i])
    below, above = np.where(table["se"] == 0, 0, found[1:]) * table["se"]
    limits = {"lower": table["estimate"] - below, "upper": table["estimate"] + above}
    return table | {"p_value": found[0]} | ({} if level is None else limits)


def why_no_variance(state: State) -> str:
    """Sentences on why this fit's covariance gives some estimate no error."""
    choice = state.covariance.choice
    if state.covariance.nested is not None:
        return choice.why_nested
    # `nested` is about the slopes alone, and an estimate may take in absorbed effects too.
    return f"{choice.why_nested if state.absorbed else ''} {choice.why_no_variance()}".lstrip()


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
    """The covariance (m, m) of the rows of ``whitened`` (m, r); NaN for a nested effect."""
    root, meat = whitened * sigma(state), state.covariance.meat
    if (nested := state.covariance.nested) is not None:
        root[leans(nested @ whitened.T, row_lengths(whitened))] = np.nan
    with np.errstate(over="ignore"):
        if meat is None:
            return root @ root.T
        covariance = root @ meat @ root.T
        return (covariance + covariance.T) / 2
