"""A fit's response, rows and options with other terms."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from linreg.covariance.choice import with_covariance
from linreg.data.variables import Request
from linreg.design.preparation import learn_like, recall_like, rows_for
from linreg.formula.calls import builtin_name, truth_value
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Name, Node, render, walk
from linreg.formula.updating import right_side
from linreg.model.refitting import from_factor
from linreg.model.state import State
from linreg.selection.marginality import members
from linreg.terms.expressions import Functions

Parts = tuple[Node, ...]


def with_subset(state: State, terms: int) -> State:
    """The fit again with a set of its own terms, a bit for each."""
    return with_terms(state, [state.design.terms[i].parts for i in members(terms)])


def with_terms(state: State, terms: Iterable[Parts]) -> State:
    """The fit again with other terms in its variables. Variables that go unused are let go."""
    old, functions = state.design, state.design.sources.scope.functions
    model = _model(old.model, terms, functions)
    if state.kept_rows is None:
        return from_factor(state, recall_like(old, model), "selection")
    rows = rows_for(model, old, state.rows)
    solved = replace(state.estimator.fit(*learn_like(old, model, rows)), keywords=state.keywords)
    return with_covariance(solved, state.covariance.choice)


def _model(old: Model, given: Iterable[Parts], functions: Functions) -> Model:
    assert old.response is not None
    given = sorted(given, key=len)
    # Parts go in the order of their first mention, as they would if the text were read again.
    order = {part: i for i, part in enumerate(dict.fromkeys(p for term in given for p in term))}
    terms = tuple(tuple(sorted(term, key=order.__getitem__)) for term in given)
    predictors = dict.fromkeys(_requests((*order, *old.offsets), functions))
    return replace(
        old,
        text=f"{render(old.response)} ~ {right_side(terms, old.offsets, old.intercept)}",
        terms=terms,
        requests=tuple(predictors | dict.fromkeys(_requests([old.response], functions))),
        predictors=tuple(predictors),
    )


def _requests(roots: Iterable[Node], functions: Functions) -> Iterator[Request]:
    for root in roots:
        is_declared = isinstance(root, Call) and builtin_name(root, functions) == "C"
        for node in walk(root):
            if isinstance(node, Name) and truth_value(node) is None:
                is_whole = isinstance(root, Call) and root.arguments[:1] == (node,)
                yield Request(node.name, is_declared and is_whole)
