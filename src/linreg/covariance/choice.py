"""The covariances that ``cov=`` may name, and a fit under any of them."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.arrays import Mask
from linreg.covariance.bootstrap import Bootstrap
from linreg.covariance.cluster import CR1, Cluster
from linreg.covariance.cluster_leverage import CR2, CR3
from linreg.covariance.driscoll_kraay import DriscollKraay, LaggedPeriods
from linreg.covariance.fixed_levels import FixedLevels, LevelCells
from linreg.covariance.hac import HAC, NeweyWest
from linreg.covariance.heteroskedastic import Heteroskedastic
from linreg.covariance.nested_effects import takes_in_nested
from linreg.covariance.pairs import PairsBootstrap
from linreg.covariance.sums import HeldSums, Sums
from linreg.covariance.wild import WildBootstrap
from linreg.covariance.written import can_stay_absorbed, fixed_effects
from linreg.data.clusters import clusters_of
from linreg.design.large_factors import fixed_factors
from linreg.errors import ModelWarning, OptionError, listing, warn
from linreg.inference.coefficients import standard_errors
from linreg.model.aliasing import is_aliased
from linreg.model.covariance import CLASSICAL, CovarianceType
from linreg.model.estimate import with_scale
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.model.written import Written, without_level_errors

Cov = str | Cluster | HAC | DriscollKraay | Bootstrap
"""What a caller may give as ``cov=``."""

_NAMED = {each.name: each for each in (CLASSICAL, *(Heteroskedastic(f"HC{i}") for i in range(4)))}
_WITH_SETTINGS = (CR1, CR2, CR3, NeweyWest, LaggedPeriods, PairsBootstrap, WildBootstrap)
TYPES = _NAMED | {each.name: each() for each in _WITH_SETTINGS}
"""One of each type that a saved fit may name, to be given its settings."""


def covariance_type(cov: Any) -> CovarianceType:
    """Check a caller's ``cov=``, and return what it stands for."""
    if cov is None:
        return CLASSICAL
    if isinstance(cov, CovarianceType):
        return cov
    if isinstance(cov, Cluster):
        return {"CR1": CR1, "CR2": CR2, "CR3": CR3}[cov.kind](cov.by)
    if isinstance(cov, DriscollKraay):
        return LaggedPeriods(time=cov.time, lags=cov.lags)
    if isinstance(cov, HAC):
        return NeweyWest(cov.lags, cov.time, cov.unit)
    if isinstance(cov, Bootstrap):
        kind = PairsBootstrap if cov.kind == "pairs" else WildBootstrap
        return kind(cov.cluster, int(cov.draws), int(cov.seed), cov.progress)
    if isinstance(cov, str) and cov in _NAMED:
        return _NAMED[cov]
    raise OptionError(
        f"cov={cov!r} is not valid. Use one of {listing(_NAMED)}, Cluster(by, kind), HAC(), "
        "DriscollKraay(time) or Bootstrap()."
    )


def groupings_of(cov: Any) -> dict[str, Any]:
    """The groupings that a caller's ``cov=`` needs, by name: a column's name or its values each."""
    return covariance_type(cov).columns()


def as_stored(cov: Any) -> CovarianceType:
    """A caller's ``cov=``, for rows that were gathered with its groupings and so hold them."""
    choice = covariance_type(cov)
    return choice.with_keys(list(choice.columns()))


def with_covariance(state: State, cov: Any, *, quiet: bool = False) -> State:
    """The fit under a caller's ``cov=``; if ``quiet``, without its `cautions` as warnings."""
    choice = covariance_type(cov)
    state.require_factor("A covariance")
    if not choice.refits:
        state.require(Capability.SANDWICH, "A covariance other than Bootstrap('pairs')")
    if written := state.written:
        state = _on_written(state, written, choice)
        return state if quiet else _with_warnings(state)
    groupings = choice.columns()
    if state.kept_rows is None and not choice.is_classical:
        raise state.lacks_rows("Another covariance")
    if groupings or choice.allows_dependence:  # an earlier choice's must not order the rows
        clusters, held = clusters_of(state.rows, groupings), state.rows.clusters
        if list(clusters) != list(held) or any(clusters[key] is not held[key] for key in held):
            state = replace(state, kept_rows=replace(state.rows, clusters=clusters))
        choice = choice.with_keys(list(clusters))
    state = with_scale(state) if choice.refits else state
    return with_sandwich(state, choice, HeldSums(), quiet=quiet)


def _on_written(state: State, written: Written, choice: CovarianceType) -> State:
    """`with_covariance`, quietly, for a fit that absorbs large factors among its terms."""
    if written.saved and len(written.factors) > 1:
        raise state.lacks_rows("Another covariance")
    if can_stay_absorbed(choice):
        within = with_covariance(written.within, choice, quiet=True)
        again = functools.partial(
            with_sandwich, choice=within.covariance.choice, sums=HeldSums(), quiet=True
        )
        changed = replace(written, within=within, with_sandwich=again, saved=None)
        changed.fixed_effects = fixed_effects(changed)
        return changed.state(state.note, state.keywords)
    whole = replace(written.written_out, note=state.note, keywords=state.keywords)
    return with_covariance(whole, choice, quiet=True)


def with_sandwich(
    state: State, choice: CovarianceType, sums: Sums, *, quiet: bool = False
) -> State:
    """The fit under a covariance whose columns its rows hold, which ``sums`` reads."""
    if not choice.is_classical and fixed_factors(state.design):
        state = replace(state, fixed_levels=FixedLevels.of(sums.add_up(state, LevelCells)))
    state = replace(state, covariance=choice.estimate(state.estimator.scoring(state), sums))
    return state if quiet else _with_warnings(state)


def _with_warnings(state: State) -> State:
    if state.has_sandwich:
        for message in cautions(state):
            warn(message, ModelWarning)
    return state


def cautions(state: State) -> list[str]:
    """What the user must be told of the coefficients' errors under a sandwich; usually nothing."""
    state = without_level_errors(state, fixed_factors(state.design))
    messages = [state.covariance.warning] if state.covariance.warning else []
    return messages + _of_nan_errors(state, ~_are_costly_levels(state))


def warn_of_levels(state: State) -> None:
    """The cautions of several large factors' levels, which wait until their errors are read."""
    if state.has_sandwich and (levels := _are_costly_levels(state)).any():
        for message in _of_nan_errors(state, levels):
            warn(message, ModelWarning)


def _are_costly_levels(state: State) -> Mask:
    found = np.zeros(state.design.coefficient_count, dtype=bool)
    if len(factors := fixed_factors(state.design)) > 1:
        found[np.concatenate([term.columns for term in factors])] = True
    return found


def _of_nan_errors(state: State, among: Mask) -> list[str]:
    """Why some of these coefficients have no error. Nested fixed effects are meant to have none."""
    covariance, has_error = state.covariance, ~np.isnan(standard_errors(state))
    lost = among & ~has_error & ~is_aliased(state)
    if covariance.fixed_effects is not None and has_error.any():
        lost &= ~covariance.fixed_effects
    if not np.count_nonzero(lost):
        return []
    choice, nested = covariance.choice, state.remember(takes_in_nested)
    return [
        f"The {covariance.name} covariance finds no variance for "
        f"{listing(state.design.labels()[which], 4, str)}, so the standard error is NaN. {why}"
        for which, why in (
            (lost & nested, f"{choice.why_nested} {choice.remedy}"),
            (lost & ~nested, choice.why_no_variance()),
        )
        if which.any()
    ]
