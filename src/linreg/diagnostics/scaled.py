"""The residuals as plots show them, and what they can be set against."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.added_columns import read_added
from linreg.data.variables import Variable, encode, learn
from linreg.data.vectors import named_vector
from linreg.design.points import predictor_names
from linreg.diagnostics import influence
from linreg.errors import OptionError, suggestion
from linreg.model.estimator import Capability
from linreg.model.goodness import sigma
from linreg.model.leverage import with_leverages
from linreg.model.state import State, residuals, weighted_residuals
from linreg.prediction.predict import expected
from linreg.prediction.profiles import Observed, predictor
from linreg.stats.moments import mean_of


def _is_exact(state: State) -> bool:
    """Whether the residuals are only rounding, which a plot would blow up into a pattern."""
    weights = state.estimator.row_weights(state)
    return (state.scale == 0 or not state.df_resid) and (weights is None or bool(weights.all()))


def plain_residuals(state: State) -> Floats:
    """The n raw residuals; zeros if they are only rounding."""
    return np.zeros(state.rows.length) if _is_exact(state) else state.remember(residuals)


def equalized_residuals(state: State) -> Floats:
    """The n residuals times the roots of the precision weights; zeros if they are rounding."""
    return np.zeros(state.rows.length) if _is_exact(state) else weighted_residuals(state)


def residual_scale(state: State) -> float:
    """Sigma, or the root mean square of the weighted residuals if the estimator gives none."""
    if not math.isnan(sigma(state)) or not state.df_resid:
        return sigma(state)
    return math.sqrt(mean_of(weighted_residuals(state) ** 2, state.rows.frequency))


def standardized_residuals(state: State) -> Floats:
    """For a fit that has no hat matrix, the weighted residuals over its scale."""
    if state.supports(Capability.DELETION):
        return state.remember(influence.std_residuals)
    return weighted_residuals(state) / (residual_scale(state) or math.nan)


def fitted_values(state: State) -> Observed:
    """The n fitted values, as a variable to plot against."""
    return Observed(Variable("Fitted value"), expected(state, state.rows)[0])


def variable_of(state: State, given: Any, option: str) -> Observed:
    """A predictor by its name, or any other column by its values."""
    rows = state.rows
    if isinstance(given, str):
        if given not in (known := predictor_names(state.design)):
            raise OptionError(
                f"{option}={given!r} is not a predictor, and a fit keeps no other columns. "
                f"{suggestion(given, known)} For another column, pass its values."
            )
        return predictor(state, given, option)
    name, given = named_vector(given, option)
    reading, used = read_added(rows, given, option)
    variable = Variable("the given values" if name is None else str(name))
    if isinstance(reading, np.ndarray):
        return Observed(variable, reading[used])
    (variable,) = learn((variable,), {0: reading}, used)
    return Observed(variable, encode(variable, reading, used))


class Suspects(NamedTuple):
    """The positions of the rows that `influence.outliers` lists, the most influential first."""

    influential: Integers
    harmless: Integers


def suspects(state: State) -> Suspects:
    """The rows that a plot of influence marks."""
    # Labels may repeat, so the rows are asked for by position.
    rows = replace(state.rows, source_index=None, positions=None, source_length=state.rows.length)
    table = influence.outliers(replace(with_leverages(state), kept_rows=rows), 0.05)
    positions, flags = table.index.to_numpy(), table["influential"].to_numpy()
    return Suspects(positions[flags], positions[~flags])
