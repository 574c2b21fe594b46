"""Choosing the penalty by the errors on rows that are held out."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pandas.api.types import is_list_like

from linreg.arrays import Floats, Integers
from linreg.data.folds import partitions, read_labels
from linreg.data.rows import Rows
from linreg.data.time_order import UNIT
from linreg.errors import ModelError, OptionError
from linreg.estimators.penalized.paths import fold_errors, leave_one_out
from linreg.estimators.penalized.sample import ReducedSample
from linreg.progress import progress_bar

_FOLDS = 10
_MOST_FOLDS = 2000


def held_as(role: str) -> str:
    """The name by which a fit's rows hold the ``folds`` or ``groups`` that were given as values."""
    return f"<{role}>"


class Validation(NamedTuple):
    """Which rows are held out together."""

    rows: Rows
    """They hold any labels that were given as values, which so follow them into every refit."""
    options: dict[str, Any]
    """``folds`` and ``groups``, with the name by which the rows hold them in place of values."""
    codes: Integers | None
    """Each row's fold; None for ridge's leave-one-out, which needs no refit."""
    ordered: bool
    tested: int
    """How many folds are predicted."""

    @classmethod
    def of(cls, rows: Rows, estimator: Any) -> "Validation":
        """Read an estimator's ``folds``, ``groups``, ``ordered`` and ``seed``."""
        options, given = {}, {}
        # Named groups were read as a panel's units, which a later fit must not take them for.
        names = {key: key.removesuffix(UNIT) for key in estimator.columns()}
        if names:
            rows = replace(rows, clusters={names.get(k, k): v for k, v in rows.clusters.items()})
        for role in ("folds", "groups"):
            options[role] = given[role] = getattr(estimator, role)
            key = held_as(role)
            if is_list_like(given[role]):
                codes = read_labels(rows, given[role], role)[0]
                rows, options[role] = replace(rows, clusters={**rows.clusters, key: codes}), key
            if isinstance(options[role], str) and options[role] == key:
                if key not in rows.clusters:
                    raise OptionError(f"The fit has {role}=, but not for these rows. Give it too.")
                given[role] = rows.clusters[key]
        folds, groups, ordered = given["folds"], given["groups"], estimator.ordered
        if rows.length < 3:
            raise ModelError("Choosing a penalty takes three rows or more. Give one in penalty=.")
        is_ridge = not estimator.l1_ratio
        if folds is None and is_ridge and groups is None and not ordered:
            folds = "loo"
        elif folds is None:
            units = rows.length if groups is None else len(read_labels(rows, groups, "groups")[1])
            folds = min(_FOLDS, units - ordered)
        (found,) = partitions(rows, folds, 1, groups, ordered, estimator.seed)
        if found.one_by_one and is_ridge:
            return cls(rows, options, None, False, 0)
        if len(found.labels) > _MOST_FOLDS or (found.one_by_one and rows.frequency is not None):
            raise OptionError(
                "The path would be fitted again for each fold, which takes at most "
                f"{_MOST_FOLDS:,} folds of whole rows. Use folds=10."
            )
        return cls(rows, options, found.codes, found.ordered, len(found.tested))


def held_out_errors(
    sample: ReducedSample,
    l1_ratio: float,
    penalties: Floats,
    validation: Validation,
    progress: bool,
) -> Floats:
    """The weighted mean squared error at each of k penalties, and its standard error: (2, k)."""
    rows, _, codes, ordered, count = validation
    if codes is None:
        return np.array(leave_one_out(sample, penalties, rows.frequency))
    with progress_bar(progress, total=count, unit="fold", leave=False) as report:
        errors = fold_errors(sample, l1_ratio, penalties, ordered, report)
    weights = np.bincount(codes, rows.weights)[-count:]
    means = np.average(errors, axis=0, weights=weights)
    units = np.where(means, means, 1.0)  # or the response's fourth power could overflow
    variances = np.average(np.square((errors - means) / units), axis=0, weights=weights)
    return np.array([means, units * np.sqrt(variances / (count - 1 or np.nan))])


def best_position(errors: Floats, rule: str) -> int:
    """Where the rule ``"cv"`` or ``"cv1se"`` stops among falling penalties."""
    means, spreads = errors
    if not np.isfinite(means).any():
        raise ModelError(
            "Some row cannot be predicted without itself, so no penalty can be chosen. Take a term "
            "that rests on one row out of keep=, or give a number for penalty=."
        )
    best = int(np.nanargmin(means))
    if rule == "cv":
        return best
    if np.isnan(spreads[best]):
        raise OptionError("penalty='cv1se' needs two folds or more to be held out.")
    return int(np.argmax(means <= means[best] + spreads[best]))
