"""The design that names the coefficients of all fits. No fit uses its means, bases or knots."""

import contextlib
from dataclasses import replace

import numpy as np

from linreg.data.rows import Rows
from linreg.design.dependence import is_learned
from linreg.design.design import Design
from linreg.design.learning import Learner, learn_design
from linreg.errors import DataError
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Chain, children
from linreg.many.spans import Spans
from linreg.terms.expressions import Frame, Functions, Member, Scope

# This many fits are tried at even steps, and as many at growing ones, for windows that expand.
_TRIES = 40


def learn_names(
    model: Model, rows: Rows, functions: Functions, spans: Spans
) -> tuple[Design, Rows]:
    """`learn_design`, where ties or outliers that rule out a basis in some fits spoil no other."""
    try:
        design, rows = learn_design(model, rows, functions)
    except DataError:
        if (scope := _scope_of_any_fit(model, rows, functions, spans)) is None:
            raise
        learner = Learner(model, rows, replace(scope, levels={}))
        design, rows = learner.design(), learner.rows
    _refuse_bad_values(design, rows)
    return design, rows


def _scope_of_any_fit(model: Model, rows: Rows, functions: Functions, spans: Spans) -> Scope | None:
    fits = np.flatnonzero(spans.lengths)
    if not len(fits):
        return None
    steps = np.linspace(1, len(fits), _TRIES), np.geomspace(1, len(fits), _TRIES)
    for fit in fits[np.unique(np.rint(steps)).astype(np.intp) - 1]:
        with contextlib.suppress(DataError):
            return learn_design(model, rows.take(spans.rows_of(fit)), functions)[0].sources.scope
    return None


def _refuse_bad_values(design: Design, rows: Rows) -> None:
    """The log of a negative number is an error in the data, and no failure of one fit."""
    scope = design.sources.scope
    frame = Frame(scope, rows)
    pending = [atom.node for atom in design.sources.atoms if atom.stored_at is None]
    while pending:
        node = pending.pop(0)
        if isinstance(node, Member):
            pending.append(node.argument)
        elif isinstance(node, Call | Chain) and not is_learned(scope, node):
            frame.column(node)
        else:
            pending += children(node)
