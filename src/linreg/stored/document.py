"""A whole fit, to text and back."""

import math
from collections.abc import Sequence

from linreg.design.design import Design
from linreg.design.large_factors import within_design
from linreg.errors import DataError, LinregError, ModelError
from linreg.model.estimate import fitted_solution
from linreg.model.estimator import Estimator
from linreg.model.solving import estimate_of
from linreg.model.state import State
from linreg.stored.absorbed import read_absorbed, write_absorbed
from linreg.stored.basis import read_basis, write_basis
from linreg.stored.envelope import seal, unseal
from linreg.stored.fields import DamageError, Field, Json, damaged
from linreg.stored.model import choose_functions, read_design, write_design
from linreg.stored.sample import read_row_facts, write_sample
from linreg.stored.solution import (
    read_covariance,
    read_solution_of,
    write_covariance,
    write_solution,
)
from linreg.stored.written import as_saved, read_factors, read_written, write_terms
from linreg.terms.expressions import Functions

_Estimators = Sequence[type[Estimator]]


def to_text(state: State) -> str:
    """The state as JSON, without its rows. It is read back at once, as a check."""
    state = as_saved(state)
    estimator, solved = state.estimator, state.solved
    absorbed: dict[str, Json] = {}
    if solved.absorbed:
        absorbed["absorbed"] = write_absorbed(solved, solved.absorbed)
    if state.written:
        absorbed["absorbed_terms"] = write_terms(state)
    own = estimator.write(state)
    text, content = seal(
        {
            "model": write_design(state.design),
            "sample": write_sample(state),
            "note": state.note,
            "estimator": estimator.name,
            **({estimator.section: own} if estimator.section else {}),
            "covariance": write_covariance(solved),
            "basis": write_basis(solved.basis),
            **absorbed,
            "solution": write_solution(fitted_solution(solved)),
        }
    )
    try:  # now, while the data are still at hand, rather than years later
        _read(content, state.design.sources.scope.functions, [type(estimator)])
    except DataError as error:
        raise ModelError("This fit cannot be saved, as it would not open again.") from error
    return text


def from_text(text: object, functions: object, estimators: _Estimators) -> State:
    """The state that `to_text` wrote, which must be that of one of these estimators."""
    return _read(unseal(text), functions, estimators)


def _read(content: Field, given: object, estimators: _Estimators) -> State:
    functions = choose_functions(content.get("model"), given)
    try:
        return _read_state(content, functions, _estimator(content, estimators))
    except DamageError:
        raise
    except (LinregError, RecursionError) as error:
        reason = str(error).splitlines()[0][:300].rstrip(".")
        raise damaged(f"its model is not valid ({reason})") from None


def _estimator(content: Field, estimators: _Estimators) -> type[Estimator]:
    by_name = {each.name: each for each in estimators}
    if content.has("estimator"):
        return by_name[content.get("estimator").choice(by_name)]
    # Format 1 tells only by the section that is not null.
    marked = (x for x in estimators if x.section and not content.optional(x.section).is_null)
    return next(marked, by_name["ols"])


def _read_state(content: Field, functions: Functions, estimator: type[Estimator]) -> State:
    design = read_design(content.get("model"), functions)
    if not content.has("absorbed_terms"):
        return _read_solved(content, design, estimator)
    factors = read_factors(terms := content.get("absorbed_terms"), design)
    within = _read_solved(content, within_design(design, factors), estimator)
    return read_written(terms, design, factors, within)


def _read_solved(content: Field, design: Design, estimator: type[Estimator]) -> State:
    """The state whose factor is that of this design's columns."""
    basis = read_basis(content.get("basis"), design)
    solution = read_solution_of(content.get("solution"), basis)
    aliased = solution.factor.aliased
    rank = len(design.columns) - len(aliased)
    sample = content.get("sample")
    content.get("solution").require(
        max(aliased, default=-1) < design.coefficient_count, "of full rank"
    )
    spans_constant = sample.get("spans_constant").flag()
    is_known = basis.layout.has_ones or basis.layout.constant or basis.response_origin
    absorbed = read_absorbed(content.get("absorbed"), design) if design.model.absorbed else None
    is_in_accord = (rank or absorbed) if spans_constant else not (is_known or absorbed)
    sample.require(is_in_accord, "in accord with the constant")
    is_implied = spans_constant and not basis.layout.has_ones
    observations, explained = sample.get("observations").whole(1), sample.get("explained_length")
    free = observations - (absorbed.parameters if absorbed else 0)
    state = State(
        design,
        basis,
        solution,
        estimate_of(solution, free, math.nan if explained.is_null else explained.number(0)),
        observations,
        sample.get("total_weight").positive(),
        spans_constant,
        sample.get("sum_log_precision").number(),
        kept_rows=None,
        note=content.get("note").text(),
        row_facts=read_row_facts(sample, design, rank, is_constant_implied=is_implied),
        transform=absorbed,
    )
    content.get("solution").require(state.has_factor or not estimator.capabilities, "a factor")
    state = estimator.read(estimator.section and content.get(estimator.section), state)
    content.get("model").require(
        design.hidden_count <= len(state.estimate.other_parameters), "free of hidden columns"
    )
    sample.get("observations").require(state.df_resid >= 0, "no fewer than the parameters")
    return read_covariance(content.get("covariance"), state)
