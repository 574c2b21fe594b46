"""Which remedy each fault gets.

A better formula is sought first, as it may mend several faults at once. If none is found, the
estimator or the errors allow for the fault.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from linreg.arrays import Floats
from linreg.diagnostics.checkup.diagnosis import ALLOWED, PROBLEM, Diagnosis, Fault
from linreg.diagnostics.checkup.verdicts import problems
from linreg.diagnostics.remedies import changes, dropping, errors
from linreg.diagnostics.remedies.changes import Change
from linreg.diagnostics.remedies.refits import Refits, Tried
from linreg.diagnostics.remedies.remedy import Remedy
from linreg.formula.syntax import Node
from linreg.model.state import State
from linreg.terms.expressions import Frame

_OF_SHAPE = Fault.CURVE, Fault.INTERACTION, Fault.BENT_RESPONSE, Fault.LACK_OF_FIT
_OF_SCATTER = Fault.FUNNEL, Fault.UNEQUAL_SCATTER
_OF_ROWS = Fault.OUTLIERS, Fault.LEVERAGE
_OF_DEPENDENCE = Fault.AUTOCORRELATION, Fault.UNIT_ROOT, Fault.WITHIN_UNITS
# If no one variable is blamed, each is tried, but only in a model of so few.
_MOST_VARIABLES = 3
# A variable's upper decile is so many times as far above its median as the lower is below.
_LOPSIDED = 2.0

# For the faults that no call mends, and those for which none was found.
_WORDS = {
    **dict.fromkeys(
        _OF_SHAPE,
        "No simple change of the formula mends this. Look at fit.plot() for a break or a missing "
        "variable; a bounded response may need a nonlinear model.",
    ),
    Fault.NO_INTERCEPT: "Unless the response must be 0 where the predictors are, add an intercept.",
    Fault.LONE_ROWS: (
        "Nothing can check such a row, so what it fixes is only as good as that one measurement. "
        "Get more rows like it, or merge its level with another."
    ),
    Fault.SKEW: (
        "No power of the response mends this. Prediction intervals are unreliable; tests suffer "
        "less, the more rows there are."
    ),
    Fault.LIGHT_TAILS: (
        "Tests suffer little from short tails. Look at fit.plot.qq(): two humps mean that a "
        "grouping is missing."
    ),
    Fault.FEW_VALUES: (
        "The coefficients are changes in its mean, and can be tested with robust errors. To "
        "predict it, use a logistic or ordinal model, which linreg does not fit."
    ),
    Fault.WEAK_INSTRUMENTS: (
        "Use fit.details.anderson_rubin(), which holds however weak the instruments are."
    ),
}
_IF_SLIGHT = {
    Fault.HINGES: "A variable and its hinges overlap by construction; the curve is unharmed.",
    Fault.UNCENTRED: "It comes from powers and products alone, and center=True removes it.",
}


def remedies(state: State, found: Mapping[str, Diagnosis]) -> dict[str, Remedy]:
    """What to do about each diagnosis of a fit. Only a problem can have a call."""
    chosen = {name: Remedy(_remark(state, each)) for name, each in found.items()}
    refits, advised = Refits(state, found), dict[str, Change]()
    for name in problems(found):
        earlier = next((key for key, each in advised.items() if refits.clears(name, each)), None)
        if earlier and (refits.has_all_rows or name != "influence"):
            chosen[name] = Remedy(f"The step for {earlier} mends this too.", advised[earlier].call)
        elif tried := _best_change(state, name, found[name], refits):
            advised[name] = tried.change
            chosen[name] = Remedy(_in_words(tried, found[name]), tried.change.call)
        else:
            chosen[name] = _with_same_formula(state, name, found)
    return chosen


def _remark(state: State, found: Diagnosis) -> str:
    """What is to be said of a departure that needs no remedy."""
    if found.verdict != ALLOWED:
        return _IF_SLIGHT.get(found.fault, "") if found.fault else ""
    if found.fault in _OF_SCATTER:
        return f"The {state.covariance.name} errors allow for it; prediction intervals do not."
    return state.covariance.detail if found.fault in _OF_DEPENDENCE else ""


def _best_change(state: State, name: str, found: Diagnosis, refits: Refits) -> Tried | None:
    if found.fault is Fault.NO_INTERCEPT:
        words = "unless the response must be 0 where the predictors are, add an intercept"
        return refits.best(name, [Change(words, right=". + 1")])
    if found.fault in _OF_SHAPE:
        return refits.best(name, _shapes(state, found))
    if found.fault in (Fault.FUNNEL, Fault.SKEW):
        return refits.best(name, _scales(state))
    if found.fault in _OF_ROWS and refits.has_all_rows:  # the rows may be the tail of a skewed law
        is_skewed = _is_lopsided(state.design.observed(state.rows))
        logs = (
            each for each in _scales(state) if each.power == 1 or (is_skewed and not each.power)
        )
        return refits.best(name, logs, must_clear=True)
    return None


def _scales(state: State) -> Iterator[Change]:
    """Powers of the response, and logs of the predictors that trail off to the right."""
    frame = Frame(state.design.sources.scope, state.rows, slice(10_000))
    skewed = [each for each in state.design.degrees() if _is_lopsided(frame.column(each))]
    yield from changes.of_response(state)
    yield from changes.logs(state, skewed[: 2 * _MOST_VARIABLES])


def _is_lopsided(values: Floats) -> bool:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    return bool(high - middle > _LOPSIDED * (middle - low))


def _shapes(state: State, found: Diagnosis) -> Iterator[Change]:
    numbers: list[Node] = list(state.design.degrees())
    yield from _scales(state)
    if found.fault is Fault.INTERACTION:
        yield from changes.product(state, *found.variables)
        return
    blamed = found.variables[:1] or (numbers if len(numbers) <= _MOST_VARIABLES else ())
    search = state.estimator.knot_search(state)
    for variable in blamed:
        if search and search.along == variable:
            if vars(state.estimator)["breaks"] != "auto":
                yield Change("let the data choose how many breaks", options={"breaks": "auto"})
            continue
        yield from changes.logs(state, [variable])
        yield from changes.curves(state, variable)
    if len(numbers) > 1 and len(blamed) > 1:
        yield from changes.logs(state, blamed)


def _in_words(tried: Tried, found: Diagnosis) -> str:
    words = tried.change.words
    advice = f"{words[0].upper()}{words[1:]}, which {'mends' if tried.clears else 'lessens'} this."
    if found.fault in _OF_ROWS:
        advice = f"Those rows stand out only on this scale. {advice}"
    if tried.change.power != 1:
        advice += " The coefficients are then on that scale."
    return advice


def _with_same_formula(state: State, name: str, found: Mapping[str, Diagnosis]) -> Remedy:
    """The remedy for a problem that no other scale or curve mends."""
    own, serial = found[name], found["independence"]
    is_unequal = found["equal variance"].verdict == PROBLEM
    if own.fault in _OF_DEPENDENCE:
        return errors.for_dependence(state, own, is_unequal=is_unequal)
    if own.fault in _OF_SCATTER:
        if serial.verdict == PROBLEM and serial.fault in _OF_DEPENDENCE:
            call = errors.for_dependence(state, serial, is_unequal=True).call
            if call and call.startswith("fit.with_cov"):
                return Remedy("The errors advised for independence allow for this too.", call)
        return errors.for_scatter(state)
    if own.fault in (Fault.FEW_CLUSTERS, Fault.FEW_TREATED):
        return errors.for_few_clusters(state, own)
    if own.fault in _OF_ROWS:
        return errors.for_rows(state, own)
    if own.fault is Fault.HEAVY_TAILS:
        return errors.for_tails(state)
    if own.fault is Fault.ALIASED:
        return dropping.for_aliases(state)
    if own.fault is Fault.OVERLAP:
        return dropping.for_overlap(state, own)
    assert own.fault is not None
    return Remedy(_WORDS[own.fault])
