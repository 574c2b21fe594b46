"""Every fit by the cheapest route that keeps the accuracy promise for it."""

import numpy as np

from linreg.arrays import Integers, Mask
from linreg.covariance.choice import cautions
from linreg.covariance.discounted import Discounted, too_light
from linreg.design.dependence import is_learned
from linreg.design.large_factors import fixed_factors
from linreg.errors import LinregError
from linreg.inference import coefficients
from linreg.inference.hypotheses import regression_f
from linreg.many.columns import Columns
from linreg.many.powers import as_powers
from linreg.many.responses import solve_responses
from linreg.many.results import Results, singular
from linreg.many.running import solve_running
from linreg.many.screening import screen_fits
from linreg.many.source import SharedRows
from linreg.many.sums import Stage, solve_directly
from linreg.many.whole import solve_whole
from linreg.model.aliasing import aliased_columns, aliases
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State

# A single fit costs less by the ordinary solver than one more stage does.
_FEWEST_FOR_A_STAGE = 2
# With more, LAPACK on one fit at a time is as quick.
_MOST_COEFFICIENTS = 150


def solve_all(
    source: SharedRows, *, overlapping: bool, least: int = 1, is_filling: Mask | None = None
) -> Results:
    """Solve each fit, but for windows not yet full and those with under ``least`` observations."""
    results = screen_fits(source, least, is_filling)
    # Dropped rows leave any number of windows with the same rows, which no batch has room for.
    repeats, originals = source.spans.repeats(results.is_open & overlapping)
    results.is_open[repeats] = False
    with np.errstate(all="ignore"):
        if source.responses and source.cov.is_classical:
            solve_whole(source, results)
        # A fit with fewer rows than columns is open only if all of them have aliased columns.
        is_short = (results.is_open & (results.observations < results.rank)).any()
        is_narrow = len(source.design.columns) <= _MOST_COEFFICIENTS
        is_plain = source.cov.is_classical or not fixed_factors(source.design)  # see `fixed_levels`
        if source.cov.in_batches and is_narrow and is_plain and not is_short:
            _solve_together(source, results, overlapping)
    for fit in np.flatnonzero(results.is_open).tolist():
        _solve_alone(source, results, fit)
    if source.decay:
        _count_effective_rows(results, source.worth[1])
    if len(repeats):
        results.copy(originals, repeats)
    return results


def _count_effective_rows(results: Results, effective: Integers) -> None:
    """Tests have the df that the weights are worth. With none, a fit has only its coefficients."""
    results.df_t[:] = results.df_f[:] = effective - results.rank
    light = np.flatnonzero((effective <= results.rank) & results.has_tests)
    results.errors[:, light], results.has_tests[light] = np.nan, False
    results.explain(light, effective[light], too_light)


def _solve_together(source: SharedRows, results: Results, overlapping: bool) -> None:
    if not (results.is_open.any() and (powers := as_powers(source.design))):
        return
    if source.responses and source.design.model.offsets:  # the response is then no plain column
        return
    columns, is_classical = Columns(source, powers), source.cov.is_classical
    # Under a sandwich, the overall test must be one of some of the coefficients.
    has_test = is_classical or columns.has_ones or not columns.spans_constant
    if not (columns.can_move_back and has_test):
        return
    # `ols` rounds orthogonal polynomials to float64, so more precision would not give its answer.
    stages = list(Stage)[: 2 if columns.polynomials else 3]
    routes = [(solve_directly, stage) for stage in stages]
    if source.responses and is_classical:
        routes = [*((solve_responses, stage) for stage in stages[:2]), routes[-1]]
    if overlapping and (is_classical or isinstance(source.cov, Discounted)):
        # A window that its bundle's preconditioner does not suit may do with one of its own.
        routes = [*((solve_running, stage) for stage in stages), *routes[1:]]
    for route, stage in routes:
        if np.count_nonzero(results.is_open) >= _FEWEST_FOR_A_STAGE:
            route(columns, results, stage)
    if results.is_singular.any() and source.aliased_by_design:
        results.is_open |= results.is_singular & results.has_failed


def _solve_alone(source: SharedRows, results: Results, fit: int) -> None:
    results.is_open[fit] = False
    try:
        state = source.state(fit)
    except LinregError as error:
        results.reasons[fit] = str(error)
        return
    scope, _, categories, _ = source.design.sources
    pairs = zip(state.design.sources.categories, categories, strict=True)
    changed = [a.name for a, b in pairs if a.levels != b.levels and is_learned(scope, b.source)]
    if changed:
        results.reasons[fit] = f"{changed[0]} has other levels here than in all the data."
    elif lost := _lost_columns(source, state):
        results.reasons[fit] = singular(lost[0])
    else:
        _record(results, fit, state, [source.positions[name] for name in state.design.names])


def _lost_columns(source: SharedRows, state: State) -> list[str]:
    """The aliased columns that spoil a fit: all but those within a factor, or aliased by design."""
    within, columns = state.remember(aliases).within, state.design.columns
    names = (columns[i].name for i in aliased_columns(state) if i not in within)
    return [name for name in names if name not in source.aliased_by_design]


def _record(results: Results, fit: int, state: State, columns: list[int]) -> None:
    results.record_design(fit, state)
    results.coefficients[columns, fit] = coefficients.estimates(state)
    results.errors[columns, fit] = coefficients.standard_errors(state)
    results.residual[fit], results.explained[fit] = state.residual_length, state.explained
    own = (columns, fit) if state.covariance.choice.df_vary else (0, fit)
    results.df_t[own], results.df_f[fit] = coefficients.degrees_of_freedom(state), state.df_tests
    if state.covariance.meat is not None:
        results.wald_f[fit], _, results.df_f[fit], _ = regression_f(state)
    if reason := why_no_inference(state):
        results.reasons[fit] = reason
    elif state.covariance.meat is not None and (messages := cautions(state)):
        results.reasons[fit] = " ".join(messages)
    else:
        results.has_tests[fit] = True
