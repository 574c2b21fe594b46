"""The mean response in bins of one predictor, beside the fit. No bin straddles a jump."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.data.rows import Rows
from linreg.data.variables import Variable
from linreg.design.points import names_in, numeric_names, predictor_names, rows_at
from linreg.errors import OptionError, check_count, check_level
from linreg.formula.syntax import Node, is_condition, walk
from linreg.inference.flags import flag_names
from linreg.model.goodness import sigma
from linreg.model.state import State, residuals
from linreg.prediction.cells import computed_factors
from linreg.prediction.curve import bisect
from linreg.prediction.predict import df_at
from linreg.prediction.profiles import Setting, main_predictor, predictor
from linreg.stats.student import critical_t
from linreg.terms.expressions import Member
from linreg.terms.piecewise import Beyond

_POINTS_ON_PIECE = 101


class Piece(NamedTuple):
    """The bins and the fitted curve from one jump to the next."""

    centres: Floats
    means: Floats
    along: Floats
    curve: Floats
    margin: Floats
    """The half-width of the curve's confidence band."""


class Binned(NamedTuple):
    """What a plot of binned means draws."""

    x: Variable
    held: dict[str, Any]
    jumps: list[float]
    pieces: list[Piece]


def binned(state: State, x: Any, bins: Any, at: Any, level: float) -> Binned:
    """Weighted means of the curve plus the residual, which is the response if nothing is held."""
    check_level(level)
    check_count("bins", bins, 1)
    variable, values = predictor(state, name := _first_amount(state) if x is None else x, "x")
    if variable.is_factor:
        raise OptionError(f"Bins need numbers, and {name!r} has levels. Use curve({name!r}).")
    rows, order = state.rows, np.argsort(values, kind="stable")
    switches = dict(_switches(state, name, order, at))
    setting = Setting(state, [name, *switches], at)
    if name in setting.given:
        raise OptionError(f"at= holds the other predictors. For a range of {name!r}, use set_xlim.")
    moving = {name: values, **switches}
    heights = setting.expected(moving, band=False)[0]
    setting.require_estimable(heights[order], name)
    heights += state.remember(residuals)

    steps = _steps(state, name)

    def sides(some: Rows) -> Floats:
        frame = state.design.frame(some)
        return np.reshape([frame.column(node) for node in steps], (len(steps), some.length))

    def jump_between(left: int, right: int) -> tuple[float, float]:
        """The last value of x on one row's side, and the first on the next row's."""

        def is_left(x: Floats) -> Mask:
            points = setting.points({name: x})
            return np.asarray((sides(rows_at(state.design, points)) == side[:, [left]]).all(axis=0))

        if (side[:, left] == side[:, right]).all():  # a column says which side, and not where
            return values[left], values[right]
        last, first = bisect(is_left, values[[left]], values[[right]])
        return last[0], first[0]

    side = sides(rows)
    changes = np.diff(np.vstack([side, *switches.values()])[:, order]).any(axis=0)
    runs = np.split(order, np.flatnonzero(changes) + 1)
    gaps = [jump_between(before[-1], after[0]) for before, after in itertools.pairwise(runs)]
    ends = np.reshape([values.min(), *itertools.chain(*gaps), values.max()], (-1, 2))
    counts, weights, pieces = rows.frequency_or_ones, rows.weights_or_ones, []
    for run, (start, stop) in zip(runs, ends, strict=True):
        wanted = max(round(bins * counts[run].sum() / rows.observations), 1)
        own = _bins_of(values[run], counts[run], wanted)
        shares = weights[run] / np.bincount(own, weights[run])[own]
        centres, means = np.array([np.bincount(own, shares * v[run]) for v in (values, heights)])
        along = np.linspace(start, stop, _POINTS_ON_PIECE)
        along = np.union1d(along, setting.knots(name, along[1:-1]))
        there = {each: np.full(len(along), moving[each][run[0]]) for each in moving} | {name: along}
        curve, variance = setting.expected(there)
        critical = critical_t(df_at(state, rows_at(state.design, setting.points(there))), level)
        pieces.append(Piece(centres, means, along, curve, critical * sigma(state) * variance**0.5))
    return Binned(variable, setting.held, [last / 2 + first / 2 for last, first in gaps], pieces)


def _first_amount(state: State) -> str:
    """`main_predictor`, but any other number comes before a flag."""
    names = [main_predictor(state), *numeric_names(state.design)]
    return min(names, key=state.remember(flag_names).__contains__)


def _bins_of(values: Floats, counts: Floats, wanted: int) -> Integers:
    """The bin of each of some sorted values. Counts are about equal, and ties stay together."""
    distinct = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(distinct, counts)
    if len(sizes) <= wanted:
        return distinct
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return np.unique(np.floor(middles * wanted), return_inverse=True)[1][distinct]


def _steps(state: State, name: str) -> list[Node]:
    """The jumps, comparisons and computed factors in this predictor alone."""

    def is_step(node: Node) -> bool:
        if isinstance(node, Member):
            return isinstance(node.family, Beyond) and node.family.is_step
        return is_condition(node)

    parts = (part for atom in state.design.sources.atoms for part in walk(atom.node))
    steps = [*filter(is_step, parts), *computed_factors(state.design).values()]
    return [node for node in dict.fromkeys(steps) if names_in(node) == {name}]


def _switches(state: State, name: str, order: Integers, at: Any) -> Iterator[tuple[str, Floats]]:
    """The other predictors that change once along this one, as a treatment does at its cutoff."""
    x = predictor(state, name, "x").values[order]
    for other in predictor_names(state.design):
        values = predictor(state, other, "x").values
        changes = np.flatnonzero(np.diff(values[order]))
        is_held = other == name or (isinstance(at, dict) and other in at)
        if not is_held and len(changes) == 1 and x[changes[0]] < x[changes[0] + 1]:
            yield other, values
