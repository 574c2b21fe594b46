"""`stepwise`: adding and dropping one term at a time."""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from linreg.errors import (
    ArgumentError,
    ModelError,
    ModelWarning,
    OptionError,
    check_level,
    check_option,
    checks_arguments,
    warn,
)
from linreg.fit.fit import Fit
from linreg.fit.reading import Inputs, Options, fit_call
from linreg.model.degeneracy import warn_if_degenerate
from linreg.model.state import State
from linreg.selection.candidates import Candidate, Candidates, state_of
from linreg.selection.criteria import CRITERIA, Criteria, PartialF
from linreg.selection.marginality import Marginality, names_to_keep
from linreg.selection.result import Choice, Search, Selection, selected
from linreg.selection.submodel import with_subset
from linreg.selection.wide import RowCandidates, Unfitted
from linreg.terms.expressions import Functions

_METHODS = {
    "both": "stepwise search",
    "backward": "backward elimination",
    "forward": "forward selection",
}


@checks_arguments
def stepwise(
    fit: Any,
    direction: Any = None,
    criterion: str | None = None,
    alpha: float = 0.05,
    keep: str | Iterable[str] = (),
    *,
    data: Any = None,
    y: Any = None,
    intercept: bool = True,
    weights: Any = None,
    freq: Any = None,
    missing: str = "drop",
    functions: Functions | None = None,
) -> Selection:
    """Drop or add one term at a time, for as long as that improves the model.

    A factor moves as a whole, and an interaction or a power never stands without its lower terms.
    ``stepwise(formula, data)`` and ``stepwise(X, y)`` search forward without fitting the largest
    model, so there may be more candidates than rows.

    Parameters
    ----------
    fit
        The largest model to consider, or its formula or X.
    direction
        ``"backward"`` drops terms from the fit, and ``"both"``, the default, may also take them
        back. ``"forward"`` adds terms to those in ``keep``. After a formula or X, the data or y.
    criterion
        ``"aic"``, ``"bic"``, ``"adj_r2"``, or ``"p"`` for F tests under the fit's covariance.
        ``"bonferroni"`` is ``"p"`` with ``alpha`` divided by the number of candidate terms. It is
        the default without a fit, and ``"aic"`` is with one.
    alpha
        With ``"p"``, a term leaves above this p-value and enters below it.
    keep
        Terms that stay, with all that they need.
    data, y, intercept, weights, freq, missing, functions
        Without a fit, as for `linreg.ols`.

    Returns
    -------
    Selection
        Its table has the start and each step: ``action`` and ``term``, the resulting model's
        residual ``df``, ``sigma``, ``adj_r2``, ``aic`` and ``bic``, and the term's ``p_value``.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 0, 0, 1], "y": [2, 5, 6, 7, 11, 12]}
    >>> found = lr.stepwise(lr.ols("y ~ x + z", data), "backward", "p")
    >>> found.table["term"].tolist(), found.best.design.formula
    (['', 'z'], 'y ~ x')
    """
    if isinstance(fit, Fit):
        is_changed = intercept is not True or str(missing) != "drop"
        if is_changed or any(each is not None for each in (data, y, weights, freq, functions)):
            raise ArgumentError(
                "stepwise(fit) takes the fit's rows and options. Change them with fit.update()."
            )
        state, defaults = state_of(fit, "stepwise"), ("both", "aic")
        estimator = state.estimator
    else:
        second, direction = (None, direction) if isinstance(direction, str) else (direction, None)
        if direction not in (None, "forward"):
            raise OptionError(f"direction={direction!r} starts from a fit. Without one, omit it.")
        inputs = Inputs(fit, second, None, data, None, y, intercept)
        options = Options(weights=weights, freq=freq, missing=missing, functions=functions)
        estimator = Unfitted()
        state, defaults = fit_call(estimator, inputs, options), ("forward", "bonferroni")
    direction = defaults[0] if direction is None else direction
    criterion = defaults[1] if criterion is None else criterion
    check_option("direction", direction, _METHODS)
    check_option("criterion", criterion, (*CRITERIA, "bonferroni"))
    choose = functools.partial(
        _choose, direction, criterion, check_level(alpha, "alpha"), names_to_keep(keep)
    )
    found = selected(Search(state, estimator, choose, _METHODS[direction], criterion))
    if not isinstance(fit, Fit):
        warn_if_degenerate(found.best._state)
    return found


def _choose(
    direction: str, criterion: str, alpha: float, keep: Iterable[str], state: State
) -> Choice:
    candidates = Candidates(state) if state.has_factor else RowCandidates(state)
    steps = _Steps(candidates, direction, criterion, alpha, keep)
    while (following := steps.following()) is not None:
        steps.path.append(following)
    return Choice(with_subset(state, steps.path[-1].terms), steps.history(), -1)


class _Steps:
    def __init__(
        self,
        candidates: Candidates | RowCandidates,
        direction: str,
        criterion: str,
        alpha: float,
        keep: Iterable[str],
    ) -> None:
        state = candidates.state
        self.state, self.direction, self.criterion, self.alpha = state, direction, criterion, alpha
        self.candidates, self.rules = candidates, Marginality(state)
        self.criteria, self.forced = Criteria(state, candidates.unit), self.rules.forced(keep)
        if criterion == "bonferroni":
            self.alpha /= max(len(state.design.terms) - self.forced.bit_count(), 1)
        self.tests = PartialF(state, functools.partial(with_subset, state), self._added)
        start = self.forced if direction == "forward" else (1 << len(state.design.terms)) - 1
        self.path = [candidates.solve(start)]
        if self.path[0].rank >= state.observations:
            raise ModelError("The terms in keep= leave no degrees of freedom. Keep fewer.")

    def following(self) -> Candidate | None:
        """The model after the next step, or None if no step improves on the last one."""
        model = self.path[-1]
        if self._is_running_away(model):
            warn(
                f"The search was stopped at {model.rank:,} coefficients, halfway to a perfect fit. "
                f"Among so many candidates, criterion={self.criterion!r} keeps taking noise. Use "
                "criterion='bonferroni', or lasso().",
                ModelWarning,
            )
            return None
        drops, adds = self._neighbours(model)
        if redundant := [each for each in drops if each.rank == model.rank]:
            return redundant[-1]
        must_add = self._is_empty(model.terms)
        if self.criterion not in ("p", "bonferroni"):
            loss = functools.partial(self.criteria.loss, self.criterion)
            best = min([*drops, *adds], key=loss, default=model)
            return best if (must_add and adds) or loss(best) < loss(model) else None
        if drops:
            p, best = max((self.tests.deciding_p(each, model), each) for each in drops)
            if p > self.alpha:
                return best
        if adds:
            # The RSS decides among p-values that underflow.
            p, _, best = min((self.tests.deciding_p(model, each), each.rss, each) for each in adds)
            if must_add or p < self.alpha:
                return best
        return None

    def _is_running_away(self, model: Candidate) -> bool:
        """As the df run out, the best of the candidates left always seems to help."""
        count = self.state.observations
        is_wide = not self.state.has_factor and len(self.state.design.columns) >= count
        is_halfway = 2 * model.rank >= count + self.path[0].rank
        return is_wide and is_halfway and model.rss > 0 and self.criterion != "bonferroni"

    def _neighbours(self, model: Candidate) -> tuple[list[Candidate], list[Candidate]]:
        """No model is visited twice, so the search ends even where tests would go in a circle."""
        seen = {each.terms for each in self.path}

        def allowed(terms: list[int]) -> list[int]:
            moves = ((term, model.terms ^ 1 << term) for term in terms)
            return [term for term, to in moves if to not in seen and not self._is_empty(to)]

        into = [] if self.direction == "backward" else self.rules.addable(model.terms)
        if self.direction == "forward":
            return [], self.candidates.with_each(model, into)
        assert isinstance(self.candidates, Candidates)
        out = self.rules.removable(model.terms, self.forced)
        return (
            self.candidates.without_each(model, allowed(out)),
            self.candidates.with_each(model, allowed(into)),
        )

    def _is_empty(self, terms: int) -> bool:
        return not terms and not self.candidates.always

    def _added(self, larger: State, small: int, large: int) -> range:
        """The moved term's columns, which follow those of the terms before it."""
        return larger.design.terms[(large & ((small ^ large) - 1)).bit_count()].columns

    def history(self) -> pd.DataFrame:
        steps = [("start", "", math.nan)]
        for before, after in itertools.pairwise(self.path):
            term = self.state.design.terms[(before.terms ^ after.terms).bit_length() - 1]
            action = "add" if after.terms > before.terms else "drop"
            steps.append((action, term.label, self.tests.p_value(*sorted((before, after)))))
        actions, labels, p_values = zip(*steps, strict=True)
        statistics = self.criteria.table(self.path, "df", "sigma", "adj_r2", "aic", "bic")
        columns = {"action": actions, "term": labels, **statistics, "p_value": p_values}
        return pd.DataFrame(columns, pd.RangeIndex(len(actions), name="step"))
