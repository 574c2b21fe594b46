"""The estimates with their errors."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import OptionError, check_option, listing, suggestion
from linreg.inference import standardization
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.plot.canvas import BLUE, GUIDE, Axes, axes, legend, name_axes, plain, set_names
from linreg.report.coefficient_rows import (
    chosen_names,
    coefficient_table,
    heading,
    long_terms,
    outside,
)

_MOST_COEFFICIENTS = 50


def coefficients(state: State, terms: Any, intercept: bool, standardized: bool, ax: Any) -> Axes:
    """Draw each estimate with bars of one and two standard errors."""
    design, table, title = state.design, coefficient_table(state, 0.95), "Coefficients"
    check_option("standardized", standardized, (True, False))
    if standardized:
        if intercept or len(table) == design.has_intercept:
            raise OptionError("The intercept has no standardized value. Leave out standardized=.")
        scaled = standardization.standardized(state, 0.95)
        table[["estimate", "se"]] = scaled[["estimate", "se"]]
    first = int(design.has_intercept and not intercept and len(table) > 1)
    if terms is not None:
        asked = ["Intercept"] if intercept and design.has_intercept else []
        asked += chosen_names("terms", terms, [design], table.index)
        if not asked:
            raise OptionError("terms= is empty. Name a coefficient or a term.")
        table = table.loc[list(dict.fromkeys(asked))]
    elif (folded := long_terms(design)) and (rest := outside(design, folded)[first:]):
        title += f", without {listing([heading(design, term) for term in folded], 3, str)}"
        table = table.iloc[rest]
    elif 0 < len(zeros := state.estimator.unselected_columns(state)) < len(table) - first:
        title += f", without {len(zeros):,} of zero"
        table = table.drop(table.index[zeros]).iloc[first:]
    else:
        table = table.iloc[first:]
    if len(table) > _MOST_COEFFICIENTS:
        column, size = ("estimate", "size") if table["t"].isna().all() else ("t", "|t|")
        title = f"The {_MOST_COEFFICIENTS} of {len(table):,} coefficients with the largest {size}"
        order = np.argsort(-table[column].abs().to_numpy(), kind="stable")
        table = table.iloc[np.sort(order[:_MOST_COEFFICIENTS])]
    values, se, y = table["estimate"].to_numpy(), table["se"].to_numpy(), np.arange(len(table))
    drawn = axes(ax, (6.4, max(2.4, 1.4 + 0.24 * len(table))))
    drawn.plot(values, y, "o", color=BLUE, markerfacecolor=drawn.get_facecolor(), zorder=3)
    if state.supports(Capability.WALD):
        entries = [
            (drawn.hlines(y, values - k * se, values + k * se, BLUE, linewidth=width), f"±{k} SE")
            for k, width in ((1, 3.5), (2, 1))
        ]
        legend(drawn, entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    drawn.axvline(0, **GUIDE)
    remarks = np.select([table["aliased"], table["nested"]], [" (aliased)", " (no SE)"], "")
    drawn.set_yticks(y, [plain(n, 40) + r for n, r in zip(table.index, remarks, strict=True)])
    drawn.set_ylim(len(table) - 0.4, -0.6)
    name_axes(drawn, "Standardized estimate" if standardized else "Estimate", "", title)
    return drawn


def across_fits(states: Sequence[State], names: Sequence[Any], coefficient: str, ax: Any) -> Axes:
    """Draw one coefficient with its 95% intervals: as a band if the fits' names are numbers."""
    tables = [coefficient_table(state, 0.95) for state in states]
    known = list(dict.fromkeys(label for table in tables for label in table.index))
    if not isinstance(coefficient, str) or coefficient not in known:
        raise OptionError(
            f"No fit has the coefficient {coefficient!r}. {suggestion(str(coefficient), known)}"
        )
    table = pd.concat([each.reindex([coefficient]) for each in tables])
    figures = table[["estimate", "lower", "upper"]].to_numpy(float).T
    drawn = axes(ax)
    if all(isinstance(name, Real) for name in names):
        along, (values, lower, upper) = np.sort(names), figures[:, np.argsort(names)]
        drawn.fill_between(along, lower, upper, color=BLUE, alpha=0.2, linewidth=0)
        drawn.plot(along, values, "o-", color=BLUE, markersize=4)
    else:
        along, (values, lower, upper) = np.arange(len(names)), figures
        drawn.vlines(along, lower, upper, BLUE)
        drawn.plot(along, values, "o", color=BLUE)
        set_names(drawn.xaxis, along, [plain(name, 40) for name in names])
    if drawn.get_ylim()[0] < 0 < drawn.get_ylim()[1]:
        drawn.axhline(0, **GUIDE)
    quantiles = [vars(state.estimator).get("q") for state in states]
    title = "Estimates and 95% intervals" if np.isfinite(lower).any() else "Estimates"
    name_axes(drawn, "Quantile" if quantiles == list(names) else "", coefficient, title)
    return drawn
