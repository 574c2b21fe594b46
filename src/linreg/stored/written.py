"""The ``absorbed_terms`` section: the large factors that a formula has as terms."""

from dataclasses import replace

import numpy as np

from linreg.covariance.nested_effects import takes_in_nested
from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.design.large_factors import absorbable
from linreg.inference.coefficients import degrees_of_freedom, standard_errors
from linreg.inference.hypotheses import regression_f
from linreg.model.solving import LeastSquares, as_written
from linreg.model.state import State
from linreg.model.written import SavedErrors
from linreg.stored.fields import Field, Json, write_numbers

# The matrices of this many columns take some seconds and 20 MB, and grow as their square.
MOST_SAVED_WHOLE = 1000


def as_saved(state: State) -> State:
    """The state, with a column for each level if its errors need them and that costs little."""
    if state.written and state.written.saved:
        return state
    is_small = len(state.design.columns) <= MOST_SAVED_WHOLE
    return replace(state) if is_small and _errors_need_rows(state) else state


def _errors_need_rows(state: State) -> bool:
    return state.written is not None and (state.has_sandwich or len(state.written.factors) > 1)


def write_terms(state: State) -> Json:
    """The factors' positions among the terms, and the errors if the effects do not give them."""
    assert state.written is not None
    positions = [state.design.terms.index(term) for term in state.written.factors]
    if not _errors_need_rows(state):
        return {"positions": positions}
    errors = standard_errors(state)
    return {
        "positions": positions,
        "errors": write_numbers(errors),
        "df": write_numbers(np.broadcast_to(degrees_of_freedom(state), len(errors))),
        "nested": np.flatnonzero(state.remember(takes_in_nested)).tolist(),
        "overall": write_numbers(regression_f(state)),
    }


def read_factors(field: Field, design: Design) -> list[Term]:
    """The terms that were absorbed."""
    positions = [each.whole(0, len(design.terms) - 1) for each in field.get("positions").items()]
    found = absorbable(design, [design.terms[i] for i in sorted({*positions})])
    field.require(0 < len(found) == len(positions), "of factors that can be absorbed")
    return found


def read_written(field: Field, design: Design, factors: list[Term], within: State) -> State:
    """The design's state, given the saved fit ``within`` its ``factors``."""
    absorbed, count, saved = within.absorbed, len(design.columns), None
    field.require(isinstance(within.estimator, LeastSquares), "that of least squares")
    field.require(absorbed and absorbed.totals.all() and not absorbed.withheld, "of every level")
    if within.has_sandwich or len(factors) > 1:
        nested = [each.whole(0, count - 1) for each in field.get("nested").items()]
        errors, df = (field.get(key).numbers(count, finite=False) for key in ("errors", "df"))
        f, _, denominator_df, p_value = field.get("overall").numbers(4, finite=False).tolist()
        df_of_f = int(denominator_df) if denominator_df.is_integer() else denominator_df
        overall = f, within.hat_rank - 1, df_of_f, p_value
        saved = SavedErrors(errors, df, np.isin(np.arange(count), nested), overall)
    state = as_written(design, factors, within, saved=saved)
    state.note = within.note
    return state
