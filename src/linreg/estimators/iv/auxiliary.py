"""The first stages and other auxiliary regressions of an iv fit: least squares on its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.covariance.choice import with_covariance
from linreg.data.rows import Rows
from linreg.data.variables import Request, Variable
from linreg.design.design import Design
from linreg.design.learning import Learner
from linreg.design.preparation import centred_like
from linreg.formula.model import Model, Resolver
from linreg.formula.parts import Product
from linreg.formula.syntax import Name
from linreg.formula.updating import written_out
from linreg.inference.subspaces import Subspace, coefficient_rows, effects
from linreg.model.solving import least_squares
from linreg.model.state import State


def first_stage_terms(model: Model) -> tuple[Product, ...]:
    """The exogenous terms and then the instruments, so that of two alike the instrument is lost."""
    exogenous = set(map(frozenset, model.exogenous))
    excluded = (term for term in model.instruments if frozenset(term) not in exogenous)
    return (*model.exogenous, *excluded)


def columns_of(design: Design, terms: Sequence[Product]) -> Integers:
    """The positions of the columns of some of a design's terms."""
    found = [i for term in design.terms if term.parts in terms for i in term.columns]
    return np.array(found, np.intp)


def last_columns(state: State, earlier: int) -> Integers:
    """The positions of the columns that follow so many ``earlier`` terms."""
    return columns_of(state.design, state.design.model.terms[earlier:])


def last_subspace(state: State, earlier: int) -> Subspace:
    """The hypothesis that only so many ``earlier`` terms matter."""
    some = slice(state.rank - np.count_nonzero(state.is_kept[last_columns(state, earlier)]), None)
    return Subspace(np.eye(state.rank)[some], whitened_response(state)[some], some)


def whitened_response(state: State) -> Floats:
    """Q'y, (r,). Absorbed effects have taken the constant, and the response's origin with it."""
    return state.fitted_factor.triangle[state.is_kept, -1] if state.absorbed else effects(state)


def design_like(example: Design, model: Model, rows: Rows) -> tuple[Design, Rows]:
    """A model's design, with whatever the example has learned or centred already."""
    learner = Learner(model, rows, example.sources.scope)
    return centred_like(example, learner.design()), learner.rows


def reduced_form(design: Design, rows: Rows) -> tuple[Design, Rows]:
    """The design of the response on the exogenous terms and the instruments, and its rows."""
    terms = first_stage_terms(design.model)
    return design_like(
        design, replace(design.model, terms=terms, endogenous=(), instruments=()), rows
    )


def regression(state: State, terms: Sequence[Product], columns: Mapping[str, Floats]) -> State:
    """The last of the new ``columns``, each (n,), on the terms and the others; classical errors."""
    old, rows, scope = state.design.model, state.rows, state.design.sources.scope
    resolver = Resolver(old.text, tuple(dict(old.requests)), scope.functions)
    used = [each for term in terms for part in term for each in resolver.in_part(part)]
    used += [Request(name, as_levels=True) for factor in old.absorbed for name in factor]
    stored = [scope.positions[each] for each in dict.fromkeys(used)]
    requests = (*dict.fromkeys(used), *map(Request, columns))
    *added, response = (Name(0, name, quoted=True) for name in columns)
    model = replace(
        old,
        response=response,
        terms=(*terms, *zip(added)),
        offsets=(),
        requests=requests,
        predictors=requests[:-1],
        from_arrays=False,
        offered=(),
        endogenous=(),
        instruments=(),
    )
    rows = replace(
        rows,
        values=np.array([*(rows.values[i] for i in stored), *columns.values()]),
        variables=(*(rows.variables[i] for i in stored), *map(Variable, columns)),
    )
    model = replace(model, text=written_out(model))
    keywords = {key: value for key, value in state.keywords.items() if key != "center"}
    return replace(least_squares(*design_like(state.design, model, rows)), keywords=keywords)


def on_instruments(state: State, values: Floats, name: str = "(combination)") -> State:
    """The `regression` of values, (n,), on the exogenous terms and the instruments."""
    return regression(state, first_stage_terms(state.design.model), {name: values})


def under_covariance(state: State, other: State) -> State:
    """An ``other`` fit on the same rows, under the state's choice of covariance."""
    return with_covariance(other, state.covariance.choice, quiet=True)


def endogenous_columns(state: State) -> dict[str, int]:
    """The name and position of each endogenous column that is not aliased."""
    design, is_kept = state.design, state.is_kept
    own = columns_of(design, design.model.endogenous).tolist()
    return {design.columns[i].name: i for i in own if is_kept[i]}


def first_stages(state: State) -> dict[str, State]:
    """Each endogenous column's fit on the instruments, with classical errors; to be remembered."""
    design, own = state.design, endogenous_columns(state)
    if not own:
        return {}
    alone = replace(design, columns=tuple(design.columns[i] for i in own.values()), terms=())
    pairs = zip(own, alone.matrix(state.rows).T, strict=True)
    return {name: on_instruments(state, values, name) for name, values in pairs}


def partialled(state: State, column: int) -> Floats:
    """What is left of a column, (n,), after two-stage least squares on the other columns."""
    row = state.remember(coefficient_rows).high[column, :-1]
    length = np.hypot.reduce(row)
    parts = state.map_rows(lambda _, whitened: (row / length) @ whitened, state.is_kept)
    return np.asarray(np.concatenate(parts) / length)
