"""Which remedy each fault gets.

A better formula is sought first, as it may mend several faults at once. If none is found, the
estimator or the errors allow for the fault.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from linreg.arrays import Floats
from linreg.diagnostics.checkup.diagnosis import ALLOWED, PROBLEM, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import DECISIVE_GAIN
from linreg.diagnostics.checkup.variance import WEIGHTS_AT_FAULT
from linreg.diagnostics.checkup.verdicts import problems
from linreg.diagnostics.remedies import changes, dependence, dropping, resisting
from linreg.diagnostics.remedies.changes import Change
from linreg.diagnostics.remedies.refits import Refits, Tried, is_short
from linreg.diagnostics.remedies.remedy import Remedy
from linreg.formula.syntax import Node
from linreg.model.state import State

_OF_SHAPE = Fault.CURVE, Fault.INTERACTION, Fault.BENT_RESPONSE, Fault.SEASON, Fault.LACK_OF_FIT
_OF_SCATTER = Fault.FUNNEL, Fault.UNEQUAL_SCATTER
_OF_SCALE = Fault.FUNNEL, Fault.SKEW
# These come from the response's scale less often.
_OF_SPREAD = Fault.UNEQUAL_SCATTER, Fault.HEAVY_TAILS
_OF_ROWS = Fault.OUTLIERS, Fault.LEVERAGE
_OF_CORRELATION = Fault.AUTOCORRELATION, Fault.ROW_ORDER, Fault.UNIT_ROOT, Fault.WITHIN_UNITS
# If no one variable is blamed, each is tried, but only in a model of so few.
_MOST_VARIABLES = 3
# A variable's upper decile is so many times as far above its median as the lower is below.
_LOPSIDED = 2.0
# Beside a curve that explains this much, other faults may only be what a trial curve misses of it.
_OVERWHELMING = 0.9
_DRIFT = (
    " But a series in time that drifts looks the same, and no curve will forecast it. If the"
    " correlation stays, fit the changes from row to row instead: data.diff()."
)

# For the faults that no call mends, and those for which none was found.
_WORDS = {
    **dict.fromkeys(
        _OF_SHAPE,
        "No simple change of the formula mends this. Look at fit.plot() for a break or a missing "
        "variable; a bounded response may need a nonlinear model.",
    ),
    Fault.LACK_OF_FIT: (
        "If the rows at a setting share a subject or a batch, they are no true replicates: use "
        "lr.Cluster(groups). Otherwise look at fit.plot() for a break or a missing variable."
    ),
    Fault.SEASON: "Add a factor for the place in the cycle, such as the month.",
    Fault.NO_INTERCEPT: "Unless the response must be 0 where the predictors are, add an intercept.",
    Fault.LONE_ROWS: (
        "Nothing can check such a row, so what it fixes is only as good as that one measurement. "
        "Get more rows like it, or leave out the term that rests on it."
    ),
    Fault.SKEW: (
        "Prediction intervals are unreliable; tests suffer less, the more rows there are. A "
        "response that is a count, or piles up at a limit, needs a model for that."
    ),
    Fault.LIGHT_TAILS: (
        "Tests suffer little from short tails. Look at fit.plot.qq(): two humps mean that a "
        "grouping is missing."
    ),
    Fault.FEW_VALUES: (
        "The coefficients are changes in its mean, and with many rows their tests hold. To "
        "predict it, use a logistic or ordinal model, which linreg does not fit."
    ),
    Fault.WEAK_INSTRUMENTS: (
        "Use fit.details.anderson_rubin(), which holds however weak the instruments are."
    ),
}


def remedies(state: State, found: Mapping[str, Diagnosis]) -> dict[str, Remedy]:
    """What to do about each diagnosis of a fit. Only a problem can have a call."""
    chosen = {name: Remedy(_remark(state, each)) for name, each in found.items()}
    refits, advised = Refits(state, found), dict[str, Change]()
    is_bent = found["linearity"].size > _OVERWHELMING
    for name in problems(found):
        own = found[name]
        # On a sample, a change may seem to mend rows or a correlation that the sample lacks.
        may_share = is_short(state) or own.fault in (*_OF_SHAPE, *_OF_SCATTER, *_OF_SCALE)
        if own.terms == WEIGHTS_AT_FAULT and own.fault in _OF_SCATTER:
            chosen[name] = dependence.for_weights()
        # A change of scale that happens to lower a VIF has not told the predictors apart.
        elif (
            may_share and name != "collinearity" and (shared := _shared(name, own, advised, refits))
        ):
            chosen[name] = shared
        elif name not in ("linearity", "collinearity") and is_bent and "linearity" in advised:
            advice = "Mend the shape first: this may only be what is left of it."
            may_drift = own.fault is Fault.AUTOCORRELATION and own.size > 0.5
            chosen[name] = Remedy(advice + _DRIFT if may_drift else advice)
        elif tried := _best_change(state, name, own, refits, advised):
            advised[name] = tried.change
            chosen[name] = Remedy(_in_words(tried, own), tried.change.call)
        else:
            chosen[name] = _with_same_formula(state, name, found, chosen)
            if own.fault is Fault.OUTLIERS and not advised:
                refits = Refits(state, found, own.rows)
    return chosen


def _shared(
    name: str, found: Diagnosis, advised: Mapping[str, Change], refits: Refits
) -> Remedy | None:
    """An earlier step, if it mends this problem too, or lessens one that calls for such a step."""
    for earlier, change in advised.items():
        tried = refits.effect(name, change)
        calls_for = (*_OF_SHAPE, *_OF_SCALE, *(_OF_SPREAD if change.power != 1 else ()))
        if tried and (tried.clears or found.fault in calls_for):
            advice = f"As for {earlier}, {change.words}, which {_verb(tried)} this too."
            return Remedy(advice, change.call)
    return None


def _remark(state: State, found: Diagnosis) -> str:
    """What is to be said of a departure that needs no remedy."""
    if found.verdict != ALLOWED:
        return ""
    choice = state.covariance.choice
    if found.fault in _OF_SCATTER and choice.allows_unequal_variance:
        return f"The {state.covariance.name} errors allow for it; prediction intervals do not."
    is_allowed = found.fault in _OF_CORRELATION and choice.allows_dependence
    return state.covariance.detail if is_allowed else ""


def _best_change(
    state: State, name: str, found: Diagnosis, refits: Refits, advised: Mapping[str, Change]
) -> Tried | None:
    candidates: Iterable[Change] = ()
    least_gain = 0.0
    if found.fault is Fault.NO_INTERCEPT:
        words = "unless the response must be 0 where the predictors are, add an intercept"
        candidates = [Change(words, right=". + 1")]
    elif found.fault in _OF_SHAPE:
        candidates = _shapes(state, found)
    elif found.fault in _OF_SCALE:
        candidates = _scales(state)
    elif found.fault in _OF_SPREAD and is_short(state):
        candidates = (each for each in _scales(state) if each.power == 0)
        least_gain = DECISIVE_GAIN
    elif found.fault in _OF_ROWS and is_short(state):
        # They may be the tail of a skewed variable, if a log gains half of what their loss would.
        is_skewed = _is_lopsided(state.design.observed(state.rows))
        candidates = (x for x in _scales(state) if x.power == 1 or (is_skewed and x.power == 0))
        if found.fault is Fault.LEVERAGE:  # which no scale of the response changes
            candidates = (each for each in candidates if each.logs)
        least_gain = max(found.gain / 2, DECISIVE_GAIN)
    # One page advises one scale for the response.
    power = next((each.power for each in advised.values() if each.power != 1), None)
    agreeing = (each for each in candidates if power is None or each.power in (1, power))
    tried = refits.best(name, agreeing, least_gain)
    if tried and found.fault is Fault.BENT_RESPONSE:
        return _slopes_instead(state, tried, refits) or tried
    # Any free curve takes up some of the differences between subjects that pass for lack of fit.
    return None if found.fault is Fault.LACK_OF_FIT and tried and not tried.clears else tried


def _slopes_instead(state: State, curve: Tried, refits: Refits) -> Tried | None:
    """A slope for each group, in place of a curve that fits no better by more than chance.

    If the bend is in no one predictor, lines are the plainer account, and safer at the ends.
    """
    if curve.change.power != 1 or curve.change.logs:
        return None
    factors = {part for term in state.design.terms for part in term.categorical}
    pairs = (pair for pair in _pairs(state) if len(factors.intersection(pair)) == 1)
    slopes = [each for pair in pairs for each in changes.product(state, *pair)]
    if curve.change in slopes:
        return None
    tried = refits.best("linearity", (x for x in slopes if refits.is_as_good(x, curve.change)))
    return tried._replace(rival=curve.change) if tried and tried.clears else None


def _pairs(state: State) -> list[tuple[Node, Node]]:
    """The pairs of main effects, if they are few. A pair in one variable would only be a power."""
    alone = [term[0] for term in state.design.model.exogenous if len(term) == 1]
    pairs = itertools.combinations(alone if len(alone) <= _MOST_VARIABLES else (), 2)
    return [(a, b) for a, b in pairs if changes.names_in(a) != changes.names_in(b)]


def _scales(state: State) -> Iterator[Change]:
    """Powers of the response, logs of predictors that trail off to the right, and a power law."""
    frame = changes.some_rows(state)
    numbers = [each for each in state.design.degrees() if changes.is_varied(frame.column(each))]
    skewed = [each for each in state.design.degrees() if _is_lopsided(frame.column(each))]
    yield from changes.of_response(state)
    yield from changes.logs(state, skewed[: 2 * _MOST_VARIABLES])
    if len(numbers) <= _MOST_VARIABLES:
        yield from (each for each in changes.logs(state, numbers) if each.power == 0)


def _is_lopsided(values: Floats) -> bool:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    return bool(high - middle > _LOPSIDED * (middle - low))


def _shapes(state: State, found: Diagnosis) -> Iterator[Change]:
    numbers: list[Node] = list(state.design.degrees())
    if found.fault is Fault.SEASON:  # which is there on any scale
        yield from changes.seasons(state, found.variables[0], found.period)
        return
    yield from _scales(state)
    if found.fault is Fault.INTERACTION:
        yield from changes.product(state, *found.variables)
        return
    if not found.variables:  # an interaction bends the fit too
        for pair in _pairs(state):
            yield from changes.product(state, *pair)
    blamed = found.variables[:1] or (numbers if len(numbers) <= _MOST_VARIABLES else ())
    search = state.estimator.knot_search(state)
    for variable in blamed:
        if search and search.along == variable:
            if vars(state.estimator)["breaks"] != "auto":
                yield Change("let the data choose how many breaks", options={"breaks": "auto"})
            continue
        yield from changes.logs(state, [variable])
        yield from changes.curves(state, variable)
    yield from changes.logs(state, found.variables or blamed)


def _verb(tried: Tried) -> str:
    return "mends" if tried.clears else "lessens"


def _in_words(tried: Tried, found: Diagnosis) -> str:
    words = tried.change.words
    advice = f"{words[0].upper()}{words[1:]}, which {_verb(tried)} this."
    if found.fault in _OF_ROWS:
        skew = "They may be the tail of skewed data" if tried.clears else "Skew is only part of it"
        advice = f"Check those rows for mistakes. {skew}. {advice}"
    if tried.rival:
        advice = f"It fits about as well to {tried.rival.words}, so choose by subject. {advice}"
    if found.fault is Fault.INTERACTION and tried.change.power != 1:
        advice = f"An interaction can come from the response's scale. {advice}"
    if tried.change.power != 1:
        advice += " Effects are then on that scale."
    return advice


def _with_same_formula(
    state: State, name: str, found: Mapping[str, Diagnosis], chosen: Mapping[str, Remedy]
) -> Remedy:
    """The remedy for a problem that no other scale or curve mends."""
    own, serial = found[name], found["independence"]
    is_unequal, is_correlated = (x.verdict == PROBLEM for x in (found["equal variance"], serial))
    if own.fault in _OF_CORRELATION:
        return dependence.for_correlation(state, own, is_unequal=is_unequal)
    if own.fault in _OF_SCATTER:
        if is_correlated and serial.fault in _OF_CORRELATION:
            call = dependence.for_correlation(state, serial, is_unequal=True).call
            if call and call.startswith("fit.with_cov"):
                return Remedy("Use errors that allow for both this and the correlation.", call)
            return Remedy("Mend independence, and then check this again.")
        return dependence.for_scatter(state)
    if own.fault in (Fault.FEW_CLUSTERS, Fault.FEW_TREATED):
        return dependence.for_few_clusters(state, own)
    if own.fault in _OF_ROWS:
        return resisting.for_rows(state, own)
    if own.fault is Fault.HEAVY_TAILS:
        is_alone = not (is_unequal or is_correlated)
        if is_alone and chosen["influence"].call == resisting.MM_CALL:
            return Remedy("The step for influence allows for this too.", resisting.MM_CALL)
        return resisting.for_tails(state, is_alone=is_alone)
    if own.fault is Fault.ALIASED:
        return dropping.for_aliases(state)
    if own.fault is Fault.OVERLAP:
        return dropping.for_overlap(state, own, found["influence"].rows)
    assert own.fault is not None
    return Remedy(_WORDS[own.fault])
