"""`best_subsets`: the model with the least residual sum of squares at each size."""

import functools
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask
from linreg.errors import ModelError, check_option, checks_arguments
from linreg.fit.fit import Fit
from linreg.model.state import State
from linreg.progress import progress_bar
from linreg.selection.candidates import Candidate, Candidates, state_of
from linreg.selection.criteria import Criteria, check_size
from linreg.selection.marginality import Marginality, members, names_to_keep
from linreg.selection.result import Choice, Search, Selection, selected
from linreg.selection.submodel import with_subset
from linreg.selection.tree import WIDEST, Tree

# In cells of a matrix: a few minutes on one core.
_MOST_WORK = 1e10
_MOST_TREES = 1024
# Up to here, trying every subset is quicker than finding good ones to start from.
_FEW_TERMS = 8
# A tree decides a column at a time, so a term wider than this is decided before it.
_WIDEST_TERM = 30
# Differences in RSS below this are rounding, and the model that was found first stays.
_TIE = 1e-13


@checks_arguments
def best_subsets(
    fit: Fit,
    criterion: str = "bic",
    keep: str | Iterable[str] = (),
    max_size: int | None = None,
    progress: bool = False,
) -> Selection:
    """Find the best model of each size exactly, and choose among them.

    A factor moves as a whole, and an interaction or a power never stands without its lower terms.
    A model's size is its number of coefficients besides the intercept. A search that would take
    more than a few minutes is refused at the start.

    Parameters
    ----------
    fit
        The largest model to consider.
    criterion
        ``"bic"``, ``"aic"``, ``"cp"`` or ``"adj_r2"``.
    keep
        Terms that stay, with all that they need.
    max_size
        The largest size to consider, with the kept terms counted in it.
    progress
        Whether to show a progress bar, which needs ``linreg[progress]``.

    Returns
    -------
    Selection
        Its table is indexed by size, with ``terms, rss, adj_r2, cp, aic, bic``. It leaves out a
        size at which no model fits as well as a smaller one does.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 0, 1, 0], "y": [2, 5, 6, 7, 11, 12]}
    >>> lr.best_subsets(lr.ols("y ~ x + z", data)).table["terms"].tolist()
    [(), ('x',), ('x', 'z')]
    """
    state = state_of(fit, "best_subsets")
    check_option("criterion", criterion, ("bic", "aic", "cp", "adj_r2"))
    check_option("progress", progress, (True, False))
    choose = functools.partial(_choose, criterion, names_to_keep(keep), max_size, progress)
    return selected(Search(state, state.estimator, choose, "best subsets", criterion))


def _choose(
    criterion: str, keep: Iterable[str], max_size: int | None, progress: bool, state: State
) -> Choice:
    candidates, rules = Candidates(state), Marginality(state)
    forced, constant = rules.forced(keep), len(candidates.always)
    most = state.rank
    if max_size is not None:
        smallest = max(candidates.solve(forced).rank, 1) - constant
        most = min(most, check_size("max_size", max_size, smallest) + constant)
    options = {"total": 100, "desc": "best subsets", "bar_format": "{l_bar}{bar}| {elapsed}"}
    with progress_bar(progress, **options) as show:
        search = _BestOfEachSize(candidates, rules, most)
        models = search.run(forced, lambda share: show(int(100 * share)))
    if not models:
        raise ModelError("No term fits within that size. Raise max_size, or add the intercept.")

    criteria = Criteria(candidates.state, candidates.unit)
    labels = [tuple(state.design.terms[i].label for i in members(each.terms)) for each in models]
    table = pd.DataFrame(
        {"terms": labels, **criteria.table(models, "rss", "adj_r2", "cp", "aic", "bic")},
        pd.Index([each.rank - constant for each in models], name="size"),
    )
    best = min(models, key=functools.partial(criteria.loss, criterion))
    return Choice(with_subset(state, best.terms), table, models.index(best))


class _BestOfEachSize:
    """The record for each rank up to ``most``, which all the trees share."""

    def __init__(self, candidates: Candidates, rules: Marginality, most: int) -> None:
        self.candidates, self.rules, self.most = candidates, rules, most
        self.records: dict[int, Candidate] = {}
        self.to_beat = np.where(np.arange(len(candidates.state.is_kept)) <= most, np.inf, 0.0)

    def run(self, forced: int, show: Callable[[float], object]) -> list[Candidate]:
        """The best models, by rank, with the ``forced`` terms. ``show`` is told the share done."""
        if _FEW_TERMS < len(self.candidates.groups) <= WIDEST:
            self._start_greedily(forced)
        searches, expected = [], 0.0
        for tree in self._trees(forced):
            work, search = tree.plan(_MOST_WORK - expected)
            searches.append(search)
            self._require((expected := expected + work) <= _MOST_WORK)
        done = 0
        for search in searches:
            for work in search:
                self._require((done := done + work) <= 4 * _MOST_WORK)  # an estimate can be low
                show(min(done / expected, 0.99))
        show(1.0)
        models: list[Candidate] = []
        for _, record in sorted(self.records.items()):
            model = self.candidates.solve(record.terms)
            if not models or model.rss < models[-1].rss * (1 + _TIE):
                models.append(model)
        return models

    def _require(self, is_feasible: bool) -> None:
        if not is_feasible:
            raise ModelError(
                f"An exact search among these {len(self.candidates.groups):,} terms would take "
                "too long. Give a small max_size=, settle some terms with keep=, start from "
                "fewer terms, or use stepwise()."
            )

    def _record(self, model: Candidate) -> None:
        if not model.rank or model.rank > self.most:
            return
        held = self.records.get(model.rank)
        if held is None or model.rss < held.rss * (1 - _TIE):
            self.records[model.rank] = model
            # A model that a smaller one beats wins by no criterion. Without this, a size that
            # the factors cannot add up to would never be settled.
            later = self.to_beat[model.rank :]
            np.minimum(later, model.rss * (1 - _TIE), out=later)

    def _start_greedily(self, forced: int) -> None:
        """Good records from the start are what lets the bounds cut."""
        candidates, rules = self.candidates, self.rules
        for start, neighbours in (
            (forced, lambda at: candidates.with_each(at, rules.addable(at.terms))),
            (
                candidates.everything,
                lambda at: candidates.without_each(at, rules.removable(at.terms, forced)[::-1]),
            ),
        ):
            options = [candidates.solve(start)]
            while options:
                model = min(options, key=lambda each: each.rss)
                # With aliasing it may hold a term that adds nothing, which the trees never do.
                if model.rank == len(candidates.columns(model.terms)):
                    self._record(model)
                options = neighbours(model)  # type: ignore[no-untyped-call]

    def _trees(self, forced: int) -> list[Tree]:
        """Decide terms one way and the other until those left open are narrow and independent."""
        candidates, rules = self.candidates, self.rules
        trees, pending, count = [], [(forced, candidates.everything & ~forced)], 0
        while pending:
            fixed, free = pending.pop()
            base = candidates.independent(candidates.columns(fixed))
            if len(base) > self.most:
                continue
            owners = {
                column: i
                for i in members(free)
                for column in candidates.independent([*base, *candidates.groups[i]])[len(base) :]
            }
            aliased = owners.keys() - candidates.independent([*base, *owners])
            wide = [i for i in members(free) if len(candidates.groups[i]) > _WIDEST_TERM]
            if awkward := wide or [owners[column] for column in sorted(aliased)]:
                self._require((count := count + 1) < _MOST_TREES)
                below, above = rules.below[awkward[0]], rules.above[awkward[0]]
                pending += [(fixed | below, free & ~below), (fixed, free & ~above)]
                continue
            self._record(candidates.solve(fixed))
            if owners:
                trees.append(self._tree(fixed, base, owners))
        return trees

    def _tree(self, fixed: int, base: list[int], owners: dict[int, int]) -> Tree:
        """The search among open columns, with the ``base`` columns partialled out."""
        terms, rank = list(owners.values()), len(base)
        below = np.zeros((len(terms), len(self.candidates.groups)), dtype=bool)
        for row, term in zip(below, terms, strict=True):
            row[list(members(self.rules.below[term]))] = True

        def offer(included: Mask, rss: Floats) -> None:
            ranks = rank + included.sum(axis=1)
            rss = np.where(rss > self.candidates.floor, rss, 0.0)
            better = np.flatnonzero(rss < self.to_beat[ranks])
            for i in better[np.lexsort((rss[better], ranks[better]))].tolist():
                if rss[i] < self.to_beat[ranks[i]]:
                    chosen = sum({1 << terms[j] for j in included[i].nonzero()[0].tolist()})
                    whole = self.rules.with_lower_terms(fixed | chosen)
                    self._record(Candidate(whole, int(ranks[i]), float(rss[i])))

        triangle = self.candidates.triangle([*base, *owners])[rank:, rank:]
        return Tree(triangle, below[:, terms], self.to_beat[rank:], offer)
