"""What a penalised fit found along its path, and how that is shown and saved."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.model.estimator import Details
from linreg.model.state import State
from linreg.stored.fields import Field, Json, write_numbers

# So many coefficients take about a megabyte of JSON; so few fits still draw a path.
_MOST_SAVED, _FEWEST_FITS = 40_000, 8


class PathFits(NamedTuple):
    """The fits at k falling penalties."""

    penalties: Floats
    coefficients: Floats
    """Shape (k, p), with any intercept. A row that a saved fit left out is NaN."""
    selected: Integers
    """How many of them are not zero, without the intercept."""
    df: Floats
    """The effective number of coefficients, with any intercept."""
    errors: Floats
    """Shape (2, k): the held-out mean squared error and its standard error; NaN if not sought."""
    scales: Floats
    """The standard deviation of each of the p columns."""
    chosen: int
    """The position of the fit's own penalty."""
    folds: int
    """How many were held out: 0 if none were, or if rows were left out one by one."""
    ties: str
    """Which columns were left out for others that they repeat, as a sentence; or nothing."""

    @property
    def penalty(self) -> float:
        return float(self.penalties[self.chosen])

    @property
    def is_validated(self) -> bool:
        return not np.isnan(self.errors[0]).all()


@dataclass(frozen=True)
class PenalizedDetails(Details):
    """The penalty that was given or chosen, and the fits at others."""

    penalty: float
    l1_ratio: float
    df: float
    """The effective number of coefficients, with the intercept: the trace of the hat matrix."""
    selected: list[str] = field(repr=False)
    """The coefficients that are not zero, without the intercept."""
    path: pd.DataFrame = field(repr=False)
    """The coefficients, with a row for each penalty; if saved with many columns, for some."""
    curve: pd.DataFrame = field(repr=False)
    """For each penalty: ``df``, the number ``selected``, and any held-out ``mse`` and ``se``."""
    scales: pd.Series = field(repr=False)
    """The standard deviation of each column, times which its coefficient is penalised."""

    def __repr__(self) -> str:
        return (
            f"PenalizedDetails(penalty={self.penalty:.6g}, l1_ratio={self.l1_ratio:g}, "
            f"df={self.df:.4g}, selected=<{len(self.selected):,} names>, "
            f"path=<{len(self.path)} penalties>, curve=<{', '.join(self.curve.columns)}>, scales)"
        )


def details_of(state: State, l1_ratio: float) -> PenalizedDetails:
    """The state's findings, labelled."""
    found: PathFits = state.estimate.findings
    labels, first = state.design.labels, int(state.design.has_intercept)
    penalties = pd.Index(found.penalties, name="penalty", copy=True)
    curve = {"df": found.df, "selected": found.selected}
    curve |= {"mse": found.errors[0], "se": found.errors[1]} if found.is_validated else {}
    return PenalizedDetails(
        found.penalty,
        l1_ratio,
        float(found.df[found.chosen]),
        labels()[first:][found.coefficients[found.chosen, first:] != 0].tolist(),
        pd.DataFrame(found.coefficients, penalties, labels(), copy=True).dropna(),
        pd.DataFrame(curve, penalties.copy(), copy=True),
        pd.Series(found.scales, labels(), name="sd", copy=True),
    )


def write_findings(found: PathFits) -> Json:
    """The findings as JSON values. Of a large path, evenly spaced fits and the chosen one."""
    is_saved = ~np.isnan(found.coefficients[:, 0])
    if is_saved.all():  # else it was thinned before
        count = len(is_saved) * _MOST_SAVED // max(int(found.selected.sum()), _MOST_SAVED)
        spaced = np.linspace(0, len(is_saved) - 1, max(count, _FEWEST_FITS)).round()
        is_saved = np.isin(np.arange(len(is_saved)), [*spaced, found.chosen])
    rows = zip(found.coefficients, is_saved, strict=True)
    return {
        "penalties": write_numbers(found.penalties),
        "coefficients": [write_numbers(row) if saved else None for row, saved in rows],
        "selected": found.selected.tolist(),
        "df": write_numbers(found.df),
        "errors": list(map(write_numbers, found.errors)),
        "scales": write_numbers(found.scales),
        "chosen": found.chosen,
        "folds": found.folds,
        "ties": found.ties,
    }


def read_findings(saved: Field, width: int) -> PathFits:
    """What `write_findings` wrote for a design of ``width`` columns."""
    count = len(saved.get("penalties").items())
    chosen, rows = saved.get("chosen").whole(0, count - 1), saved.get("coefficients").items(count)
    coefficients = np.full((count, width), np.nan)
    for i, row in enumerate(rows):
        if i == chosen or not row.is_null:
            coefficients[i] = row.numbers(width)
    return PathFits(
        saved.get("penalties").lengths(count),
        coefficients,
        np.array([each.whole(0, width) for each in saved.get("selected").items(count)]),
        saved.get("df").lengths(count),
        saved.get("errors").rows(2, count, finite=False),
        saved.get("scales").lengths(width),
        chosen,
        saved.get("folds").whole(),
        saved.get("ties").text(),
    )
