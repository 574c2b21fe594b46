"""`stepwise`: adding and dropping one term at a time."""

import functools
import itertools
import math
from collections.abc import Iterable

import pandas as pd

from linreg.errors import check_level, check_option, checks_arguments
from linreg.fit.fit import Fit
from linreg.model.state import State
from linreg.selection.candidates import Candidate, Candidates, state_of
from linreg.selection.criteria import CRITERIA, Criteria, PartialF
from linreg.selection.marginality import Marginality
from linreg.selection.result import Selection, selected
from linreg.selection.submodel import with_subset

_METHODS = {
    "both": "stepwise search",
    "backward": "backward elimination",
    "forward": "forward selection",
}


@checks_arguments
def stepwise(
    fit: Fit,
    direction: str = "both",
    criterion: str = "aic",
    alpha: float = 0.05,
    keep: str | Iterable[str] = (),
) -> Selection:
    """Drop or add one term at a time, for as long as that improves the model.

    A factor moves as a whole, and an interaction or a power never stands without its lower terms.

    Parameters
    ----------
    fit
        The largest model to consider.
    direction
        ``"backward"`` drops terms from the fit, and ``"both"`` may also take them back.
        ``"forward"`` adds terms to those in ``keep``.
    criterion
        ``"aic"``, ``"bic"``, ``"adj_r2"``, or ``"p"`` for F tests under the fit's covariance.
    alpha
        With ``"p"``, a term leaves above this p-value and enters below it.
    keep
        Terms that stay, with all that they need.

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
    state = state_of(fit, "stepwise")
    check_option("direction", direction, _METHODS)
    check_option("criterion", criterion, CRITERIA)
    steps = _Steps(state, direction, criterion, check_level(alpha, "alpha"), keep)
    while (following := steps.following()) is not None:
        steps.path.append(following)
    best = with_subset(state, steps.path[-1].terms)
    return selected(best, steps.history(), -1, _METHODS[direction], criterion)


class _Steps:
    def __init__(
        self, state: State, direction: str, criterion: str, alpha: float, keep: object
    ) -> None:
        self.state, self.direction, self.criterion, self.alpha = state, direction, criterion, alpha
        self.candidates, self.rules = Candidates(state), Marginality(state)
        self.criteria, self.forced = Criteria(self.candidates), self.rules.forced(keep)
        self.tests = PartialF(state, functools.partial(with_subset, state), self._added)
        start = self.forced if direction == "forward" else self.candidates.everything
        self.path = [self.candidates.solve(start)]

    def following(self) -> Candidate | None:
        """The model after the next step, or None if no step improves on the last one."""
        model = self.path[-1]
        drops, adds = self._neighbours(model)
        if redundant := [each for each in drops if each.rank == model.rank]:
            return redundant[-1]
        must_add = self._is_empty(model.terms)
        if self.criterion != "p":
            loss = functools.partial(self.criteria.loss, self.criterion)
            best = min([*drops, *adds], key=loss, default=model)
            return best if must_add or loss(best) < loss(model) else None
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

    def _neighbours(self, model: Candidate) -> tuple[list[Candidate], list[Candidate]]:
        """No model is visited twice, so the search ends even where tests would go in a circle."""
        seen = {each.terms for each in self.path}

        def allowed(terms: list[int]) -> list[int]:
            moves = ((term, model.terms ^ 1 << term) for term in terms)
            return [term for term, to in moves if to not in seen and not self._is_empty(to)]

        out = [] if self.direction == "forward" else self.rules.removable(model.terms, self.forced)
        into = [] if self.direction == "backward" else self.rules.addable(model.terms)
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
