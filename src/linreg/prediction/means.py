"""Marginal means (Searle, Speed and Milliken, 1980), and their pairwise differences."""

import functools
import html
import itertools
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.data.subclassing import KeepsMetadata
from linreg.design.points import check_predictor, names_in, read_at, rows_at
from linreg.errors import (
    ModelError,
    OptionError,
    PredictionWarning,
    check_level,
    check_option,
    checks_arguments,
    listing,
    suggestion,
    warn,
)
from linreg.inference.combinations import (
    df_of,
    quiet_errors_of,
    warn_of_lost_errors,
    with_own_tests,
)
from linreg.linalg.extended import Pair, add
from linreg.model.aliasing import dependencies
from linreg.model.state import State
from linreg.prediction.differences import differences
from linreg.prediction.extra_variance import has_extra_variance, positions, with_extra_variance
from linreg.prediction.level_means import every_level, means_with_levels
from linreg.prediction.multiplicity import ADJUSTMENTS, adjusted, with_control
from linreg.prediction.nesting import nested_shares
from linreg.prediction.reference_grid import Averages, ReferenceGrid, axis_names, estimates_of
from linreg.prediction.with_effects import errors_with_mean_effect, for_errors
from linreg.stats.dunnett import MOST_COMPARISONS
from linreg.stats.student import critical_t, t_beyond, t_ratios, two_sided
from linreg.terms.categorical import level_text

_MOST_PAIRS = 1_000_000
_CELLS_AT_ONCE = 1_000_000
# Fewer pairs than this in a group are as quick one by one.
_MANY_PAIRS = 300


class _Origin(NamedTuple):
    """What a table of means was made from. Pairs come from this, and never from the table."""

    state: State
    averages: Averages
    groups: dict[str, list[Any]]
    compared: dict[str, list[Any]]
    level: float
    along: Floats | None
    """With estimated jumps, a column for each mean: the places that it averages over."""


class _Noted(KeepsMetadata, pd.DataFrame):  # type: ignore[misc]
    """A table that prints a note below itself. What is derived from it is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["_note"]
    _note = ""

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self._note}" if self._note else super().__repr__()

    def _repr_html_(self) -> str | None:
        table: str | None = super()._repr_html_()  # type: ignore[misc]
        return f"{table}\n<p>{html.escape(self._note)}</p>" if table and self._note else table

    def round(self, *arguments: Any, **options: Any) -> pd.DataFrame:  # type: ignore[override]
        """As `DataFrame.round`. The result keeps the note, since it is rounded to be read.

        Examples
        --------
        >>> import linreg as lr
        >>> data = {"g": list("aabb"), "h": list("uvuv"), "y": [1, 2, 4, 6]}
        >>> lr.ols("y ~ g + h", data).means("g").round(1)
           estimate   se  df  lower  upper
        g
        a       1.5  0.4   1   -3.0    6.0
        b       5.0  0.4   1    0.5    9.5
        Averaged over h with equal weights.
        """
        return with_note(super().round(*arguments, **options), self._note)


def with_note(table: pd.DataFrame, note: str) -> pd.DataFrame:
    """The table, which then prints any ``note`` below itself."""
    if note:
        table = _Noted(table)
        table._note = note
    return table


class Means(_Noted):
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

    _metadata: ClassVar[list[str]] = ["_origin", "_note"]
    _origin: _Origin | Callable[[], _Origin]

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
        origin = self._origin() if callable(self._origin) else self._origin
        level = origin.level if level is None else check_level(level)
        return with_note(_pairs(origin, adjust, level, control), self._note)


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
    absorbs = _may_absorb(state)
    means = _means(state, factors, groups, held, weights == "proportional", level, absorbs)
    if absorbs and set(factors) & set(itertools.chain(*state.solved.design.model.absorbed)):
        # The effects do not cancel in these pairs, which therefore need the levels' columns.
        arguments = state, factors, groups, held, weights == "proportional", level, False
        means._origin = functools.partial(_origin_of, *arguments)
    return means


def _may_absorb(state: State) -> bool:
    """Whether the means of a fit with large factors can come from the one that absorbs them."""
    return for_errors(state) is not state and state.rank == len(state.design.columns)


def _origin_of(*arguments: Any) -> Any:
    return _means(*arguments)._origin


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
        estimate, se, df, broken = _estimate(state, averages, state.basis.response_origin)
        _warn_if_lost(state, se, broken)
    along = _positions(grid, named, len(se)) if has_extra_variance(state) else None
    if along is not None:
        se = with_extra_variance(state, se, along, 1 / len(along))
    index = product_index(labels)
    warn_if_broken(state, "mean", index, broken)
    margin = critical_t(df, level) * se
    columns = {"estimate": estimate, "se": se, "df": df}
    means = Means({**columns, "lower": estimate - margin, "upper": estimate + margin}, index)
    within, compared = ({name: labels[name] for name in names} for names in (groups, factors))
    means._origin = _Origin(state, averages, within, compared, level, along)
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
    return positions(state, rows).reshape(-1, count)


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


def product_index(labels: dict[str, list[Any]]) -> pd.Index:
    """An index of all combinations of the labels, the last varying fastest."""
    index = pd.MultiIndex.from_product(list(labels.values()), names=list(labels))
    return index if len(labels) > 1 else index.get_level_values(0)


def warn_if_broken(state: State, noun: str, index: pd.Index, broken: Mask) -> None:
    """Warn of the rows of ``index`` that the fit cannot estimate, which ``broken`` marks."""
    if broken.any():
        warn(
            f"The fit cannot estimate the {noun} for {listing(index[broken].tolist(), 4)}, so it "
            f"is NaN. An empty cell is the usual cause: in the fitted data {dependencies(state)}.",
            PredictionWarning,
        )


def _control_among(names: list[str], control: Any) -> int:
    cell = tuple(control) if isinstance(control, tuple | list) else (control,)
    as_numbers = _text(tuple(int(each) if isinstance(each, bool) else each for each in cell))
    text = as_numbers if as_numbers in names else _text(cell)
    if text not in names:
        raise OptionError(f"control={control!r} is not among the means. {suggestion(text, names)}")
    return names.index(text)


def _pairs(origin: _Origin, adjust: str, level: float, control: Any) -> pd.DataFrame:
    state = origin.state
    names = [_text(cell) for cell in itertools.product(*origin.compared.values())]
    starts = np.arange(0, len(origin.averages.offsets), len(names))[:, None]
    count = len(starts) * (math.comb(len(names), 2) if control is None else len(names) - 1)
    if not 0 < count <= _MOST_PAIRS:
        raise ModelError(
            f"These means make {count:,} pairs, and pairs() takes from 1 to {_MOST_PAIRS:,}. "
            "Choose the levels to compare with at=."
        )
    if adjust == "dunnett" and count > MOST_COMPARISONS:
        raise ModelError(
            f"These means make {count:,} comparisons, and Dunnett's adjustment takes up to "
            f"{MOST_COMPARISONS}. Use adjust='holm', or choose levels with at=."
        )
    if control is None:
        first, second = np.triu_indices(len(names), 1)
    else:
        second = np.full(len(names) - 1, _control_among(names, control))
        first = np.delete(np.arange(len(names)), second[0])
    texts = np.array(names, object)
    pairs = ((texts + " - ")[first] + texts[second]).tolist()
    index = product_index({**origin.groups, "pair_" if "pair" in origin.groups else "pair": pairs})
    places = np.stack([(starts + first).ravel(), (starts + second).ravel()])
    take = origin.averages.take
    estimate, se, df, broken = _estimate_pairs(state, origin.averages, len(names), places)
    _warn_if_lost(state, se, broken)
    if (along := origin.along) is not None:
        weights = np.repeat([[1.0], [-1.0]], len(along), axis=0) / len(along)
        se = with_extra_variance(state, se, np.vstack([along[:, each] for each in places]), weights)
    warn_if_broken(state, "difference", index, broken)

    t = t_ratios(estimate, se)
    columns = {"estimate": estimate, "se": se, "t": t}
    if (has_own_tests := state.covariance.choice.has_own_tests) or adjust == "dunnett":
        whitened = estimates_of(state, take(places[0]).minus(take(places[1]))).whitened
    if has_own_tests:  # what is adjusted is the t that would have each one's p-value
        own = with_own_tests(state, columns, whitened, None)["p_value"]
        t = np.array([*map(t_beyond, df, own)])
    families, df = t.reshape(len(starts), -1), df.reshape(len(starts), -1)
    if adjust == "dunnett":
        p_values, critical = with_control(
            state, families, df, whitened.reshape(*families.shape, -1), level
        )
    else:
        p_values, critical = adjusted(families, len(names), df, adjust, level)
    margin = np.ravel(critical) * se
    columns |= {"p_value": p_values.ravel(), "lower": estimate - margin, "upper": estimate + margin}
    if has_own_tests:
        levels = 1 - two_sided(critical, df).ravel().round(9)
        columns = with_own_tests(state, columns, whitened, levels) | {"p_value": p_values.ravel()}
    return pd.DataFrame(columns, index)


def _estimate_pairs(
    state: State, means: Averages, size: int, places: Integers
) -> tuple[Floats, Floats, Floats, Mask]:
    """`_estimate` for the pairs at ``places`` (2, m), which are alike in each group of ``size``."""
    starts, count = range(0, len(means.offsets), size), places.shape[1]
    first, second = places[:, : count // len(starts)]
    estimate, se, df = np.full((3, count), float(state.df_tests))
    broken, is_left = np.zeros(count, bool), np.ones(count, bool)
    if len(first) > max(_MANY_PAIRS, size) and not state.covariance.choice.df_vary:
        groups = (means.take(start + np.arange(size)) for start in starts)
        found = [differences(state, group, first, second) for group in groups]
        estimate, se, is_left = map(np.concatenate, zip(*found, strict=True))
    left, step = np.flatnonzero(is_left), _CELLS_AT_ONCE // state.basis.layout.width + 1
    for some in (left[i : i + step] for i in range(0, len(left), step)):
        pairs = means.take(places[0, some]).minus(means.take(places[1, some]))
        estimate[some], se[some], df[some], broken[some] = _estimate(state, pairs, 0.0)
    return estimate, se, df, broken


def _warn_if_lost(state: State, se: Floats, broken: Mask) -> None:
    if state.covariance.meat is not None:
        warn_of_lost_errors(state, np.isnan(se) & ~broken)


def _estimate(
    state: State, averages: Averages, origin: float
) -> tuple[Floats, Floats, Floats, Mask]:
    """The value, error and df of each combination of the basis, and which are not estimable."""
    values, whitened, broken = estimates_of(state, averages, origin)
    df = np.full(len(values), df_of(state, whitened))
    return values, quiet_errors_of(state, whitened), df, broken


def _text(cell: tuple[Any, ...]) -> str:
    text = ", ".join(map(level_text, cell))
    return f"({text})" if len(cell) > 1 or " - " in text else text
