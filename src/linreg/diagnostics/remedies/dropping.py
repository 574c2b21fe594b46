"""Remedies for terms that repeat or overlap others."""

import numpy as np

from linreg.design.columns import Term
from linreg.diagnostics.checkup import collinearity
from linreg.diagnostics.checkup.diagnosis import Diagnosis
from linreg.diagnostics.checkup.influence import fit_without
from linreg.diagnostics.remedies.changes import of_terms, root_and_square
from linreg.diagnostics.remedies.refits import helps, is_short, redundant, refit
from linreg.diagnostics.remedies.remedy import Remedy
from linreg.errors import listing
from linreg.formula.syntax import Name, walk
from linreg.inference.coefficients import t_values
from linreg.model.aliasing import is_aliased
from linreg.model.state import State

# A term whose t is larger has an effect of its own, which dropping it would put on the others.
_LARGEST_T = 2.0
_MOST_TRIED = 3


def for_aliases(state: State) -> Remedy:
    """Drop the terms that have no coefficient at all. A formula cannot drop part of a term."""
    aliased, droppable = is_aliased(state), state.design.model.exogenous
    terms = [t for t in state.design.terms if t.parts in droppable and aliased[t.columns].all()]
    change = of_terms("", [term.parts for term in terms])
    new = refit(state, change) if terms else None
    # Without a term, those that contain it are coded anew, and may bring its columns back.
    if new and new.hat_rank == state.hat_rank and redundant(new) < redundant(state):
        names = listing([term.label for term in terms], 4, str)
        advice = f"Drop {names}, which the other terms already hold. The fit stays the same."
        return Remedy(advice, change.call)
    return Remedy(
        "The fitted values are unharmed, and no formula drops just those columns. fit.summary() "
        "shows what they repeat; if they are empty cells, merge levels or drop the interaction."
    )


def for_overlap(state: State, found: Diagnosis, far_rows: tuple[int, ...]) -> Remedy:
    """Drop a term that adds nothing to the others, if that narrows their intervals."""
    rest = fit_without(state, np.array(far_rows)) if far_rows and is_short(state) else None
    if rest and helps(found, collinearity.check(rest)):
        return Remedy("Much of it comes from the rows named under influence: see to those first.")
    advice = "Predictions are unharmed, and fit.test(...) can test these terms together."
    by_label, t = {term.label: term for term in state.design.terms}, t_values(state)
    terms = [by_label[name] for name in found.terms if name in by_label]
    weak = [x for x in terms if _stands_alone(state, x) and abs(t[x.columns[0]]) < _LARGEST_T]
    for term in weak[:_MOST_TRIED]:
        change = of_terms("", [term.parts])
        if (new := refit(state, change)) and helps(found, collinearity.check(new)):
            return Remedy(
                f"{advice} {term.label} adds little to the others (t = {t[term.columns[0]]:.1f}). "
                "Unless you need to hold it fixed, drop it, and they will take in its effect.",
                change.call,
            )
    return Remedy(f"{advice} To tell different variables apart takes more varied data.")


def _stands_alone(state: State, term: Term) -> bool:
    """Whether it is one column whose variables are in no other term, so none can bring it back."""
    names = {node for part in term.parts for node in walk(part) if isinstance(node, Name)}
    others = (part for each in state.design.terms if each is not term for part in each.parts)
    is_shared = any(node in names for part in others for node in walk(part))
    is_shared = is_shared or any(root_and_square(state, name)[1] for name in names)
    return len(term.columns) == 1 and term.parts in state.design.model.exogenous and not is_shared
