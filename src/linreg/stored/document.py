"""A whole fit, to text and back."""

from linreg.errors import DataError, LinregError, ModelError
from linreg.model.state import State
from linreg.stored.basis import read_basis, write_basis
from linreg.stored.envelope import seal, unseal
from linreg.stored.estimators import read_breaks, read_robustness, write_breaks, write_robustness
from linreg.stored.fields import DamageError, Field, damaged
from linreg.stored.model import choose_functions, read_design, write_design
from linreg.stored.sample import read_row_facts, write_sample
from linreg.stored.solution import (
    read_covariance,
    read_solution_of,
    with_nested,
    write_covariance,
    write_solution,
)
from linreg.terms.expressions import Functions


def to_text(state: State) -> str:
    text, content = seal(
        {
            "model": write_design(state.design),
            "sample": write_sample(state),
            "note": state.note,
            "robust": None if state.robustness is None else write_robustness(state.robustness),
            "breaks": None if state.breaks is None else write_breaks(state.breaks),
            "covariance": write_covariance(state.covariance),
            "basis": write_basis(state.basis),
            "solution": write_solution(state.solution),
        }
    )
    try:  # now, while the data are still at hand, rather than years later
        _read(content, state.design.sources.scope.functions)
    except DataError as error:
        raise ModelError("This fit cannot be saved, as it would not open again.") from error
    return text


def from_text(text: object, functions: object) -> State:
    return _read(unseal(text), functions)


def _read(content: Field, given: object) -> State:
    functions = choose_functions(content.get("model"), given)
    try:
        return _read_state(content, functions)
    except DamageError:
        raise
    except (LinregError, RecursionError) as error:
        reason = str(error).splitlines()[0][:300].rstrip(".")
        raise damaged(f"its model is not valid ({reason})") from None


def _read_state(content: Field, functions: Functions) -> State:
    design = read_design(content.get("model"), functions)
    basis = read_basis(content.get("basis"), design)
    solution = read_solution_of(content.get("solution"), basis)
    aliased = solution.factor.aliased
    rank = len(design.columns) - len(aliased)
    sample, robust, breaks = map(content.get, ("sample", "robust", "breaks"))
    breaks.require(
        not (breaks.is_null and design.hidden_count), "given, as there are hidden columns"
    )
    content.get("solution").require(
        max(aliased, default=-1) < design.coefficient_count, "of full rank"
    )
    spans_constant = sample.get("spans_constant").flag()
    is_known = basis.layout.has_ones or basis.layout.constant or basis.response_origin
    sample.require(rank if spans_constant else not is_known, "in accord with the constant")
    is_implied = spans_constant and not basis.layout.has_ones
    state = State(
        design,
        basis,
        solution,
        sample.get("observations").whole(1),
        sample.get("total_weight").positive(),
        spans_constant,
        sample.get("explained_length").number(0),
        sample.get("sum_log_precision").number(),
        kept_rows=None,
        covariance=read_covariance(content.get("covariance"), rank),
        robustness=None if robust.is_null else read_robustness(robust),
        breaks=None if breaks.is_null else read_breaks(breaks, design),
        note=content.get("note").text(),
        row_facts=read_row_facts(sample, design, rank, is_constant_implied=is_implied),
    )
    sample.get("observations").require(state.df_resid >= 0, "no fewer than the parameters")
    return with_nested(state, content.get("covariance"))
