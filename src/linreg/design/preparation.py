"""From what the caller passed to a design and its rows."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from linreg.data.gathering import MISSING_POLICIES, gather
from linreg.data.rows import Counts, Rows
from linreg.data.tables import Table, as_table, unused_name
from linreg.data.totals import refuse_total
from linreg.data.vectors import named_vector
from linreg.data.written import remainder_of
from linreg.design.centering import centered, with_means
from linreg.design.design import Design
from linreg.design.learning import learn_design, recall_design
from linreg.design.weighting import weighting_of, weights_in
from linreg.errors import ArgumentError, DataError, FormulaError, check_option, counted
from linreg.formula.model import Model, array_model, formula_model
from linreg.formula.syntax import Call, Name, Node
from linreg.terms.expressions import Family, Functions
from linreg.terms.polynomial import OrthogonalPolynomials


def to_be_fitted(
    formula: str, data: Any, reserved: tuple[Any, ...], functions: Any
) -> tuple[Model, Table]:
    """`from_formula` for a formula that must have a response."""
    model, table = from_formula(formula, data, reserved, functions)
    if model.response is None:
        raise FormulaError(f"The formula {formula!r} has no response. Write 'y ~ x'.")
    return model, table


def from_formula(
    formula: str, data: Any, reserved: tuple[Any, ...], functions: Any
) -> tuple[Model, Table]:
    """``reserved`` are options that may name columns, which ``.`` then leaves out."""
    if not isinstance(formula, str):
        raise ArgumentError(f"A formula is text such as 'y ~ x', not {type(formula).__name__}.")
    table = None if data is None or isinstance(data, str) else as_table(data, "data")
    if table is None or not table.is_named:
        raise ArgumentError(
            "A formula needs data with named columns: a pandas DataFrame or a dict, not "
            f"{type(data).__name__}. Name arrays in a dict, as in dict(x=x, y=y)."
        )
    return model_of(
        formula, table.names, table.set_aside(reserved), functions, table.index_levels
    ), table


def model_of(
    formula: str,
    names: tuple[str, ...],
    reserved: tuple[str, ...],
    functions: Any,
    index_levels: tuple[str, ...] = (),
) -> Model:
    """A formula's model, given the data's columns, those that ``.`` omits, and ``functions=``."""
    own = frozenset(read_functions(functions))
    return formula_model(formula, names, reserved, own, index_levels)


def read_functions(given: object) -> Functions:
    """The caller's ``functions=``, checked."""
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(map(callable, given.values())):
        raise ArgumentError("functions= is a dict of names and functions: {'tanh': np.tanh}.")
    return given


def from_arrays(X: Any, y: Any, intercept: bool) -> tuple[Model, Table]:
    """The model of a call with X and y, and one table that holds both."""
    table = as_table(X, "X").without_stored_index()
    named, y = named_vector(y, "y")
    response = unused_name("y" if named is None else str(named), table.names)
    table.add(response, y, "y")
    return array_model(table.names, response, intercept), table


def prepare(
    model: Model,
    table: Table,
    *,
    center: Any = False,
    weights: Any = None,
    freq: Any = None,
    groupings: Mapping[str, Any] | None = None,
    missing: str = "drop",
    functions: Functions | None = None,
    for_factor: bool = True,
) -> tuple[Design, Rows]:
    """Gather the complete rows and learn the design from them.

    Rows that are ``for_factor`` may come with their cross products, which least squares uses.
    """
    summed = for_factor and center is False and _is_sum_of_columns(model)
    rows = usable_rows(model, table, weights, freq, groupings, missing, summed)
    design, rows = learn_design(model, rows, called_by(model, functions))
    return design if center is False else centered(design, rows, center), rows


@functools.lru_cache(maxsize=64)
def _is_sum_of_columns(model: Model) -> bool:
    """Whether ``[X y]`` is an intercept and the data's own columns, if those hold numbers."""
    terms = (*model.terms, (model.response,))
    are_names = all(len(term) == 1 and isinstance(term[0], Name) for term in terms)
    return are_names and model.intercept and not (model.offsets or model.absorbed)


def usable_rows(
    model: Model,
    table: Table,
    weights: Any,
    freq: Any,
    groupings: Mapping[str, Any] | None,
    missing: str,
    summed: bool = False,
) -> Rows:
    """The model's complete rows, of which there must be some. `copy_complete` has ``summed``."""
    check_option("missing", missing, MISSING_POLICIES)
    weighting = weighting_of(weights, table)
    rows = gather(
        table,
        model.requests,
        weights=weights_in(table, weighting) if weighting else weights,
        freq=freq,
        groupings=groupings,
        missing=missing,
        compared=model.compared,
        inspect=refuse_total if model.response else None,
        summed=summed,
    )
    if not rows.length:
        raise too_few_rows(rows.counts, 0, len(model.terms) + model.intercept)
    rows.weighting = weighting
    return rows


def learn_like(example: Design, model: Model, rows: Rows) -> tuple[Design, Rows]:
    """Learn a design with the example's functions, and centre what the example centres."""
    design, rows = learn_design(model, rows, called_by(model, example.sources.scope.functions))
    if centred := {example.sources.atoms[atom].node for atom in example.sources.centers}:
        atoms = enumerate(design.sources.atoms)
        design = with_means(design, rows, [i for i, atom in atoms if atom.node in centred])
    return design, rows


def rows_for(model: Model, old: Design, rows: Rows) -> Rows:
    """The rows of an ``old`` design, with only the variables that another model requests."""
    stored = [old.sources.scope.positions[request] for request in model.requests]
    variables = tuple(rows.variables[i] for i in stored)
    needed = set(map(remainder_of, model.compared))
    computed = {key: values for key, values in rows.computed.items() if key in needed}
    return replace(rows, values=rows.values[stored], variables=variables, computed=computed)


def recall_like(example: Design, model: Model) -> Design:
    """`learn_like` without rows, for a model that needs no more than the example has learned."""
    scope = example.sources.scope
    polynomials: dict[tuple[Node, int], Family] = {
        (node, lower): family.up_to(lower)
        for (node, degree), family in scope.polynomials.items()
        for lower in range(1, degree + 1)
        if isinstance(family, OrthogonalPolynomials)
    }
    scope = replace(scope, functions=called_by(model, scope.functions), polynomials=polynomials)
    variables = tuple(scope.variables[scope.positions[request]] for request in model.requests)
    return centred_like(example, recall_design(model, variables, scope))


def centred_like(example: Design, design: Design) -> Design:
    """The design with the example's centres, for the expressions that both have."""
    means = {example.sources.atoms[i].node: mean for i, mean in example.sources.centers.items()}
    own = enumerate(design.sources.atoms)
    return design.with_centers({i: means[atom.node] for i, atom in own if atom.node in means})


def called_by(model: Model, functions: Functions | None) -> Functions:
    """Only these are kept, so that an unused one cannot make a fit unpicklable."""
    if not functions:
        return {}
    names = {node.function for node in model.nodes() if isinstance(node, Call)}
    return {name: function for name, function in functions.items() if name in names}


def too_few_rows(
    counts: Counts, observations: int, coefficients: int, repeats: int = 0
) -> DataError:
    """``repeats`` of the coefficients need no row, as their columns are zero or repeat others."""
    dropped = counts.source_length - counts.length
    reason = f"missing values in {counts.missing_text}" if counts.missing_count else "zero weights"
    cause = f" after {dropped:,} were dropped for {reason}" if dropped else ""
    needed = f", of which {coefficients - repeats:,} are for distinct columns" if repeats else ""
    other = ", fit with a penalty by ridge or lasso, or choose terms by stepwise(formula, data)"
    other = other if observations > 1 else ""
    return DataError(
        f"The data have {counted(observations, 'usable row')}{cause}, but the model has "
        f"{counted(coefficients, 'coefficient')}{needed}. Use more rows or fewer terms{other}."
    )
