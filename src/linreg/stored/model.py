"""The ``model`` section: variables, terms and what they learned, from which columns follow."""

from dataclasses import replace

from linreg.data.columns import DURATIONS, LOCAL_DATES, ZONED_DATES
from linreg.data.variables import Request, Variable
from linreg.design.design import Design
from linreg.design.learning import recall_design
from linreg.design.preparation import read_functions
from linreg.errors import ArgumentError, FormulaError, listing
from linreg.formula.algebra import MOST_COLUMNS
from linreg.formula.model import Model, Resolver
from linreg.formula.syntax import Call
from linreg.stored.expressions import (
    read_expression,
    read_expressions,
    write_expression,
    write_expressions,
)
from linreg.stored.fields import Field, Json, write_number
from linreg.stored.learned import read_learned, write_learned
from linreg.stored.levels import read_levels, write_levels
from linreg.terms.expressions import Functions, Scope

_KINDS = {
    "numbers": "numbers",
    "labels": "labels",
    "durations": DURATIONS,
    "dates": LOCAL_DATES,
    "zoned dates": ZONED_DATES,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}
_BITS = {"float16": 16, "float32": 32}
# Seconds from 1970, within which pandas can hold a date.
_FURTHEST_DATE = 2**53


def write_design(design: Design) -> Json:
    """The ``model`` section of a design."""
    model, (scope, atoms, _, centers) = design.model, design.sources
    assert model.response is not None
    variables = list(map(_write_variable, model.requests, scope.variables))
    called = {node.function for node in model.nodes() if isinstance(node, Call)}
    is_whole = model.offered == tuple(name for name, _ in model.predictors)
    hidden = design.hidden_expressions
    return {
        "formula": model.text,
        "predictors": variables[: len(model.predictors)],
        "response_variables": variables[len(model.predictors) :],
        "from_arrays": model.from_arrays,
        "array_columns": list(model.offered) if model.from_arrays and not is_whole else None,
        "functions": sorted(called.intersection(scope.functions)),
        "response": write_expression(model.response),
        "intercept": model.intercept,
        "terms": list(map(write_expressions, model.terms)),
        "offsets": write_expressions(model.offsets),
        **({"absorbed": list(map(list, model.absorbed))} if model.absorbed else {}),
        "learned": write_learned(model, scope),
        "centers": [
            {"of": write_expression(atoms[atom].node), "mean": write_number(mean)}
            for atom, mean in centers.items()
        ],
        "columns": design.names,
        "hidden_columns": write_expressions(tuple(hidden)),
    }


def _write_variable(request: Request, variable: Variable) -> Json:
    written: Json = {"name": request.name, "kind": _KIND_NAMES[variable.kind]}
    if variable.is_factor:
        written["declared"] = request.as_levels
        written["levels"] = write_levels(variable.name, variable.levels)
    elif variable.start is not None:
        written["origin"] = list(map(int, variable.origin))
    elif variable.bits < 64:
        written["floats"] = f"float{variable.bits}"
    elif variable.is_boolean:
        written["boolean"] = True
    return written


def _read_variable(field: Field) -> tuple[Request, Variable]:
    name, kind = field.get("name").text(), _KINDS[field.get("kind").choice(_KINDS)]
    if kind == "labels":
        levels = read_levels(field.get("levels"))
        return Request(name, field.get("declared").flag()), Variable(name, kind, levels)
    origin = 0, 0
    if kind in (LOCAL_DATES, ZONED_DATES):
        seconds, nanoseconds = field.get("origin").items(2)
        origin = seconds.whole(-_FURTHEST_DATE, _FURTHEST_DATE), nanoseconds.whole(0, 10**9 - 1)
    bits = _BITS[field.get("floats").choice(_BITS)] if field.has("floats") else 64
    is_boolean = field.has("boolean") and field.get("boolean").flag()
    return Request(name), Variable(name, kind, (), origin, bits, is_boolean)


def choose_functions(field: Field, given: object) -> Functions:
    """The ``given`` functions that the saved formula calls. Others must not hide a built-in."""
    given = read_functions(given)
    names = field.get("functions").texts()
    if absent := [name for name in names if name not in given]:
        raise ArgumentError(
            f"The formula calls your own {listing(absent)}, and a saved fit holds no code. Pass "
            f"the same again: from_json(text, functions={{{absent[0]!r}: ...}})."
        )
    return {name: given[name] for name in names}


def read_design(field: Field, functions: Functions) -> Design:
    """The design in a ``model`` section. Terms that make no sense fail as in a formula."""
    model, variables = _read_model(field, functions)
    scope = Scope({}, (), functions).for_columns(model.requests, variables)
    read_learned(field.get("learned"), model, scope)
    design = recall_design(model, variables, scope)
    names = [each.text() for each in field.get("columns").items(len(design.columns))]
    field.get("columns").require(len(set(names)) == len(names), "different names")
    if names != design.names:  # the saved ones stand: another pandas may print a level otherwise
        pairs = zip(design.columns, names, strict=True)
        design = replace(design, columns=tuple(each._replace(name=name) for each, name in pairs))
    places = {atom.node: i for i, atom in enumerate(design.sources.atoms) if atom.can_center}
    centers = {}
    for entry in field.get("centers").items():
        node = read_expression(entry.get("of"))
        entry.require(node in places, "about a numeric predictor")
        centers[places[node]] = entry.get("mean").number()
    design = design.with_centers(centers) if centers else design
    hidden = read_expressions(field.get("hidden_columns"))
    return design.with_hidden(hidden) if hidden else design


def _read_model(field: Field, functions: Functions) -> tuple[Model, tuple[Variable, ...]]:
    right, left = (
        list(map(_read_variable, field.get(side).items()))
        for side in ("predictors", "response_variables")
    )
    predictors = tuple(request for request, _ in right)
    requests = tuple(request for request, _ in right + left)
    field.require(len(set(requests)) == len(requests), "a model whose variables differ")
    terms = tuple(map(read_expressions, field.get("terms").items()))
    intercept = field.get("intercept").flag()
    is_sized = 0 < len(terms) + intercept <= MOST_COLUMNS + 1
    field.get("terms").require(is_sized and all(terms), "a list of terms")
    from_arrays, offered = field.get("from_arrays").flag(), field.get("array_columns")
    names = tuple(name for name, _ in predictors)
    if not offered.is_null:
        offered.require({*names} <= {*offered.texts()}, "a list with every predictor in it")
        names = offered.texts()
    response = read_expression(field.get("response"))
    factors = field.get("absorbed").items() if field.has("absorbed") else []
    levelled = {request for request, variable in right if variable.is_factor}
    for each in factors:
        is_known = all(Request(name, as_levels=True) in levelled for name in each.texts())
        each.require(is_known and each.texts(), "the names of predictors with levels")
    model = Model(
        field.get("formula").text(),
        response,
        terms,
        read_expressions(field.get("offsets")),
        intercept,
        requests,
        predictors,
        from_arrays,
        names if from_arrays else (),
        absorbed=tuple(each.texts() for each in factors),
    )
    resolver = Resolver(model.text, tuple(name for name, _ in requests), functions)
    on_left = set(resolver.in_arithmetic(response))
    on_right = {request for term in terms for part in term for request in resolver.in_part(part)}
    on_right.update(*map(resolver.in_arithmetic, model.offsets))
    if not (on_left and on_left <= {*requests} and on_right <= {*predictors}):
        raise FormulaError("Its expressions use other variables than it lists")
    return model, tuple(variable for _, variable in right + left)
