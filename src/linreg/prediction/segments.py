"""The straight pieces of a model with hinges or jumps."""

import math

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.columns import Column
from linreg.design.degree import degrees_in
from linreg.design.design import Design
from linreg.design.knots import knot_of
from linreg.design.points import names_in
from linreg.errors import ModelError, OptionError, listing, suggestion
from linreg.formula.syntax import Name, Node, Number, children, label, render
from linreg.inference.combinations import df_of, errors_of
from linreg.inference.estimable import is_estimable
from linreg.inference.subspaces import combine_coefficients
from linreg.model.row_facts import extreme_rows, require_rows
from linreg.model.state import State
from linreg.prediction.back_transform import is_monotone
from linreg.stats.student import critical_t
from linreg.terms.categorical import Code
from linreg.terms.expressions import Frame
from linreg.terms.piecewise import Knot


def segments(state: State, on: str | None, level: float) -> pd.DataFrame:
    """Past a knot t, the slope gains b_hinge, and the intercept b_jump - t * b_hinge."""
    state.refuse_absorbed("segments()")
    variable, knots = _knots(state, on)
    rows = ends = extreme_rows(state)
    if not is_monotone(state, variable):
        rows = require_rows(state, f"segments() along {label(variable)}").rows
    x = state.design.frame(rows).column(variable)
    lowest, highest = float(x.min()), float(x.max())
    inside = {knot.at for knot in knots.values() if lowest <= knot.at < highest}
    starts = sorted({lowest, *inside})
    intercepts, slopes = np.zeros((2, len(starts), len(state.design.columns)))
    intercepts[:], slopes[:] = _first_line(state.design, variable, ends)
    offsets = _offset_line(state.design, variable, ends)
    for column, (_, at, degree) in knots.items():
        past = np.array(starts) >= at
        intercepts[past, column], slopes[past, column] = (-at, 1) if degree else (1, 0)
    table = {"start": np.array(starts), "end": np.array([*starts[1:], highest])}
    for name, weights, offset in zip(
        ("intercept", "slope"), (intercepts, slopes), offsets, strict=True
    ):
        combined = combine_coefficients(state, weights).high
        combined[~is_estimable(state, weights)] = np.nan
        estimate, se = combined[:, -1] + offset, errors_of(state, combined[:, :-1])
        margin = critical_t(df_of(state, combined[:, :-1]), level) * se
        table |= {name: estimate, f"{name}_se": se}
        table |= {f"{name}_lower": estimate - margin, f"{name}_upper": estimate + margin}
    return pd.DataFrame(table, pd.RangeIndex(1, len(starts) + 1, name="segment"))


def _knots(state: State, on: str | None) -> tuple[Node, dict[int, Knot]]:
    """The variable, and its knots by column. A hidden column, x > t, counts as a jump."""
    design, search = state.design, state.estimator.knot_search(state)
    found: dict[Node, dict[int, Knot]] = {} if search is None else {search.along: {}}
    for term in design.terms:
        if len(term.parts) == 1 and (knot := knot_of(design, term.parts[0])):
            found.setdefault(knot.argument, {})[term.columns.start] = knot
    for column, node in enumerate(design.hidden_expressions, design.coefficient_count):
        argument, at = children(node)
        assert isinstance(at, Number)
        found[argument][column] = Knot(argument, at.value, 0)
    by_name = {label(node): node for node in found}
    if not found:
        raise ModelError(
            "The model has no segments. Add hinge() or jump() as a term of its own, or use "
            "lr.segmented."
        )
    if on is None and len(found) > 1 and search is None:
        raise OptionError(f"There are knots in {listing(by_name)}. Choose one with on=.")
    if on is not None and str(on) not in by_name:
        raise OptionError(f"There is no knot in {on!r}. {suggestion(str(on), by_name)}")
    variable = next(iter(found)) if on is None else by_name[str(on)]
    return variable, found[variable]


def _first_line(design: Design, variable: Node, ends: Rows) -> Floats:
    """The weights that give the intercept and the slope before any knot.

    Other numeric terms are at 0, and factors at their baseline.
    """
    inputs, line = names_in(variable), np.zeros((2, len(design.columns)))
    line[0, 0] = design.model.intercept
    for term in design.terms:
        own = tuple(part for part in term.parts if names_in(part) & inputs)
        if any(part not in own and part not in term.categorical for part in term.parts):
            continue
        if not term.categorical.isdisjoint(own):
            raise _not_straight(variable, term.label)
        knot = knot_of(design, term.parts[0]) if len(term.parts) == 1 else None
        if knot is not None and knot.argument == variable and knot.degree <= 1:
            continue
        for position in term.columns:
            column = design.columns[position]
            share = math.prod(_at_baseline(design, code) for code in column.codes)
            centers = [design.sources.centers.get(atom, 0.0) for atom, _ in column.powers]
            is_shifted = not any(centers) or sum(power for _, power in column.powers) == 1
            if not (share and own):
                line[0, position] = share
            elif own == (variable,) and is_shifted:
                line[:, position] = -share * centers[0] * column.scale, share
            elif len(term.parts) == 1 and _is_line(design, variable, own[0], column.name):
                line[:, position] = _through(design, variable, ends, _values(design, column, ends))
            else:
                raise _not_straight(variable, term.label)
    return line


def _at_baseline(design: Design, code: Code) -> float:
    """A code's value at the reference level; under other contrasts, its mean over the levels."""
    category = design.sources.categories[code.category]
    if category.contrast == "treatment":
        return code.number == category.reference
    return code.is_indicator / len(category.levels)


def _offset_line(design: Design, variable: Node, ends: Rows) -> Floats:
    """What the offsets in the variable add to every intercept and slope."""
    line, frame = np.zeros(2), design.frame(ends)
    for node in design.model.offsets:
        if names_in(node) & names_in(variable):
            name = f"offset({render(node)})"
            if node != variable and not _is_line(design, variable, node, name):
                raise _not_straight(variable, name)
            line += _through(design, variable, ends, frame.column(node))
    return line


def _is_line(design: Design, variable: Node, node: Node, name: str) -> bool:
    """Whether a column or offset only shifts and scales the variable, as ``scale(x)`` does."""
    if not isinstance(variable, Name) or names_in(node) != {variable.name}:
        return False
    return degrees_in(design, [variable.name])[name] <= 1


def _values(design: Design, column: Column, ends: Rows) -> Floats:
    """One numeric column alone, since the others need not be defined at the ``ends``."""
    scope, atoms, _, centers = design.sources
    values = np.full(ends.length, column.scale)
    for atom, power in column.powers:
        values *= (Frame(scope, ends).column(atoms[atom].node) - centers.get(atom, 0.0)) ** power
    return values


def _through(design: Design, variable: Node, ends: Rows, values: Floats) -> Floats:
    """The intercept and slope of the line that has these values at the two ``ends``."""
    lowest, highest = design.frame(ends).column(variable)
    slope = (values[1] - values[0]) / (highest - lowest or math.nan)
    return np.array([values[0] - slope * lowest, slope])


def _not_straight(variable: Node, term: str) -> ModelError:
    return ModelError(
        f"The pieces are not straight lines in {label(variable)} alone, since the model has "
        f"{term}. For the slope at a point, use effect(name, 0, at)."
    )
