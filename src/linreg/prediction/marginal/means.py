"""Marginal means (Searle, Speed and Milliken, 1980)."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.subclassing import NotedTable, with_note
from linreg.design.points import check_predictor, names_in, read_at, rows_at
from linreg.errors import OptionError, check_level, check_option, checks_arguments, listing
from linreg.linalg.extended import Pair, add
from linreg.model.state import State
from linreg.prediction.extra_variance import has_extra_variance, uncertain_x, with_extra_variance
from linreg.prediction.marginal.averages import (
    estimates_of,
    product_index,
    warn_if_broken,
    warn_if_lost,
    with_errors,
)
from linreg.prediction.marginal.level_means import every_level, means_with_levels
from linreg.prediction.marginal.multiplicity import ADJUSTMENTS
from linreg.prediction.marginal.nesting import nested_shares
from linreg.prediction.marginal.pairs import MeansSource, pair_table
from linreg.prediction.marginal.reference_grid import ReferenceGrid, axis_names
from linreg.prediction.with_effects import errors_with_mean_effect, state_for_errors
from linreg.stats.student import critical_t


class Means(NotedTable):
    """Marginal means, in columns ``estimate, se, df, lower, upper``, as `Fit.means` returns them.

    What is derived from it, by slicing or sorting, is a plain DataFrame without `pairs`.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"g": list("aabbcc"), "y": [1, 2, 4, 6, 8, 9]}
    >>> lr.ols("y ~ g", data).means("g").round(2)
       estimate    se  df  lower  upper
    g
    a       1.5  0.71   3  -0.75   3.75
    b       5.0  0.71   3   2.75   7.25
    c       8.5  0.71   3   6.25  10.75
    """

    _metadata: ClassVar[list[str]] = ["_source", "_note"]
    _source: MeansSource | Callable[[], MeansSource]

    @checks_arguments
    def pairs(
        self, adjust: str | None = None, level: float | None = None, *, control: Any = None
    ) -> pd.DataFrame:
        """The difference of each two means, or of each from a control, within each group of ``by``.

        Parameters
        ----------
        adjust
            How p-values and intervals allow for the comparisons of a group: ``"tukey"``, the
            default for all pairs; ``"dunnett"``, the default with a control; ``"bonferroni"``;
            ``"holm"`` (with Bonferroni's intervals) or ``"none"``.
        level
            The intervals' coverage; by default, that of the means.
        control
            The level to subtract from each of the others; of several factors, a tuple of levels.

        Returns
        -------
        DataFrame
            ``estimate, se, t, p_value, lower, upper``, for all the means that were asked of the
            fit, whatever has been done to this table since.

        Examples
        --------
        >>> import linreg as lr
        >>> data = {"g": list("aabbcc"), "y": [1, 2, 4, 6, 8, 9]}
        >>> lr.ols("y ~ g", data).means("g").pairs().round(3)
               estimate   se    t  p_value   lower  upper
        pair
        a - b      -3.5  1.0 -3.5    0.078  -7.679  0.679
        a - c      -7.0  1.0 -7.0    0.012 -11.179 -2.821
        b - c      -3.5  1.0 -3.5    0.078  -7.679  0.679
        """
        usual, unsuited = ("tukey", "dunnett") if control is None else ("dunnett", "tukey")
        adjust = usual if adjust is None else adjust
        check_option("adjust", adjust, ADJUSTMENTS)
        if adjust == unsuited:
            raise OptionError(
                "Tukey's adjustment is for all pairs, and Dunnett's for comparisons with the level "
                "that control= names. Leave out adjust= to get the one that suits."
            )
        source = self._source() if callable(self._source) else self._source
        level = source.level if level is None else check_level(level)
        return with_note(pair_table(source, adjust, level, control), self._note)


def marginal_means(
    state: State, factor: Any, by: Any, at: Any, weights: str, level: float
) -> Means:
    """l'b with error sqrt(l'Vl), where l averages the design's rows over the reference grid."""
    level = check_level(level)
    check_option("weights", weights, ("equal", "proportional"))
    known = axis_names(state.design)
    factors, groups = _names("factor", factor, known), _names("by", by, known)
    named = [*groups, *factors]
    if not factors or len(set(named)) < len(named):
        raise OptionError("Name at least one factor, and none twice in factor= and by=.")
    held = read_at(at, known)
    for name in itertools.chain(*state.design.model.absorbed):
        if name in (*named, *held):
            raise OptionError(
                f"{name!r} is absorbed, and means average over its effects. See details.effects, "
                f"or write it as a factor: + C({name})."
            )
    # The means of a fit with large factors may come from the one that absorbs them.
    absorbs = state_for_errors(state) is not state and not state.has_aliases
    arguments = state, factors, groups, held, weights == "proportional", level
    means = _means(*arguments, absorbs)
    if absorbs and set(factors) & set(itertools.chain(*state.solved.design.model.absorbed)):
        # The effects do not cancel in these pairs, which therefore need the levels' columns.
        means._source = functools.partial(_source_of, *arguments, False)
    return means


def _source_of(*arguments: Any) -> Any:
    return _means(*arguments)._source


def _means(
    state: State,
    factors: list[str],
    groups: list[str],
    held: dict[str, Any],
    is_proportional: bool,
    level: float,
    absorbs: bool,
) -> Means:
    named = [*groups, *factors]
    if absorbs:
        state = state.solved
        held = every_level(state) | held
    grid = ReferenceGrid(state, held, named)
    labels = {name: _labels(grid, name) for name in named}
    averaged = grid.averaged_over(named)
    if is_proportional:
        grid.proportional = [name for name in averaged if grid.is_factor(name)]
    grid.nested = nested_shares(grid, factors, groups, is_proportional)
    averages = grid.averages(named)
    if absorbs:
        estimate, se, df = means_with_levels(grid, named, averages)
        broken = np.zeros(len(se), dtype=bool)
    elif state.absorbed:
        centred = add(averages.columns, Pair(-state.absorbed.means[:, None]))
        averages = averages._replace(columns=centred)
        estimate, whitened, broken = estimates_of(state, averages, state.basis.response_origin)
        se, df = errors_with_mean_effect(state, whitened)
    else:
        estimate, se, df, broken = with_errors(state, averages, state.basis.response_origin)
        warn_if_lost(state, se, broken)
    along = _positions(grid, named, len(se)) if has_extra_variance(state) else None
    if along is not None:
        se = with_extra_variance(state, se, along, 1 / len(along))
    index = product_index(labels)
    warn_if_broken(state, "mean", index, broken)
    margin = critical_t(df, level) * se
    columns = {"estimate": estimate, "se": se, "df": df}
    means = Means({**columns, "lower": estimate - margin, "upper": estimate + margin}, index)
    within, compared = ({name: labels[name] for name in names} for names in (groups, factors))
    means._source = MeansSource(state, averages, within, compared, level, along)
    means._note = _note_of_weights(grid, averaged)
    return means


def _note_of_weights(grid: ReferenceGrid, averaged: list[str]) -> str:
    def in_words(name: str) -> str:
        outer = grid.nested[name].names[:-1] if name in grid.nested else []
        return f"{name} (within {' and '.join(outer)})" if outer else name

    kinds = {"proportional": grid.proportional}
    kinds["equal"] = [name for name in averaged if name not in grid.proportional]
    parts = [
        f"over {listing(map(in_words, names), 6, str)} with {kind} weights"
        for kind, names in kinds.items()
        if names
    ]
    if (absorbed := grid.state.absorbed) and not grid.state.design.model.absorbs_terms:
        parts.append(f"over the effects of {listing(absorbed.names, 6, str)} as in the fitted rows")
    return f"Averaged {', and '.join(parts)}." if parts else ""


def _positions(grid: ReferenceGrid, named: list[str], count: int) -> Floats:
    state = grid.state
    along = state.estimator.uncertain_along(state)
    assert along is not None
    averaged = sorted(names_in(along) & grid.axes.keys() - {*named})
    rows = rows_at(state.design, grid.points([*averaged, *named]))
    return uncertain_x(state, rows).reshape(-1, count)


def _names(option: str, given: Any, known: list[str]) -> list[str]:
    if given is None:
        return []
    names = list(map(str, given if pd.api.types.is_list_like(given) else [given]))
    spelled = {f"{call}({name})": name for name in known for call in ("C", "factor")}
    names = [name if name in known else spelled.get(name, name) for name in names]
    for name in names:
        check_predictor(option, name, known)
    return names


def _labels(grid: ReferenceGrid, name: str) -> list[Any]:
    labels = grid.axes[name].labels
    if labels is None:
        raise OptionError(
            f"{name!r} is numeric in this model, so it has no levels. Write C({name}) in the "
            f"formula, or choose values of it: at={{{name!r}: [...]}}."
        )
    return labels
