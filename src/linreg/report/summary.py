"""What ``summary()``, ``glance()`` and ``repr`` show of a fit."""

import math

import pandas as pd

from linreg.data.time_order import is_ambiguous
from linreg.diagnostics import autocorrelation, collinearity, normality
from linreg.errors import check_option, counted, listing
from linreg.inference import coefficients
from linreg.inference.coefficients import degrees_of_freedom
from linreg.inference.hypotheses import overall_f
from linreg.model import aliasing, goodness
from linreg.model.degeneracy import why_no_inference
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.model.written import without_level_errors
from linreg.report.coefficient_rows import coefficient_table, heading, long_terms, outside
from linreg.report.document import Facts, Notes, Section, TextTable
from linreg.report.numbers import (
    criterion,
    fraction,
    legend,
    mark,
    number,
    number_column,
    p_value,
    t_value,
)
from linreg.report.report import Report
from linreg.report.text import wrap

# A penalised fit is for prediction: a thousand estimates would only bury its figures.
_MOST_UNTESTED = 50


def glance(state: State) -> pd.Series:
    """The figures of the whole model, as far as its estimator has them."""
    figures = {
        "nobs": state.observations,
        "df_model": state.df_model,
        "df_resid": state.df_resid,
        "sigma": goodness.sigma(state),
    }
    if has_sums := state.supports(Capability.SUMS_OF_SQUARES):
        figures |= {"r2": goodness.r2(state), "adj_r2": goodness.adj_r2(state)}
    if state.supports(Capability.WALD):
        overall = overall_f(state)
        figures |= {"f": overall.statistic, "p_value": overall.p_value}
    names = ["rss", "ess", "tss"] * has_sums
    names += ["loglik", "aic", "aicc", "bic"] * state.supports(Capability.LIKELIHOOD)
    return pd.Series(figures | {name: getattr(goodness, name)(state) for name in names})


def one_look(state: State) -> str:
    """The formula, the size, the fit and the first coefficients that a penalty has not zeroed."""
    pairs = enumerate(zip(state.design.names, coefficients.estimates(state), strict=True))
    zeros = {*state.estimator.unselected_columns(state)}
    first = listing((f"{name} = {b:.5g}" for i, (name, b) in pairs if i not in zeros), 6, str)
    if state.supports(Capability.SUMS_OF_SQUARES):
        fit = f"{_r2_label(state)} = {fraction(goodness.r2(state))}"
    else:
        fit = state.estimator.in_brief(state) + ", NOT CONVERGED" * (not state.estimate.converged)
    lines = [
        f"Fit: {formula_text(state, 150)}",
        f"n = {state.observations:,}, {fit}, sigma = {number(goodness.sigma(state), 4)}",
        first,
    ]
    return "\n".join(part for line in lines for part in wrap(line))


def summary(state: State, level: float, fold: bool) -> Report:
    """A fit's figures, coefficients with intervals at ``level``, residuals and notes."""
    check_option("fold", fold, (True, False))
    folded = long_terms(state.design) if fold else []
    table = coefficient_table(shown := without_level_errors(state, folded), level)
    if state.covariance.choice.df_vary:
        table["df"] = degrees_of_freedom(shown)
    zeros = state.estimator.unselected_columns(state) if fold else []
    table = table.iloc[sorted({*outside(state.design, folded)} - {*zeros})]
    hidden = [f"the {len(term.columns):,} coefficients of {term.label}" for term in folded]
    hidden += [f"{counted(len(zeros), 'coefficient')} of zero"] if len(zeros) else []
    if fold and not state.supports(Capability.WALD) and len(table) > _MOST_UNTESTED:
        hidden.append(f"the last {counted(len(table) - _MOST_UNTESTED, 'coefficient')}")
        table = table[:_MOST_UNTESTED]
    lines = [heading(state.design, term) for term in folded]
    grid, key = _coefficients(table, lines, level), [legend()]
    if not state.supports(Capability.WALD):
        grid, key = TextTable([*table.index, *lines], {"estimate": grid.columns["estimate"]}), []
    sections: list[Section] = [_overview(state), grid, *state.estimator.sections(state, level)]
    if state.kept_rows is not None:
        sections.append(_residuals(state))
    sections.append(Notes([*key, *_omissions(state, table, hidden), *_notes(state)]))
    return Report(f"{state.estimator.heading(state)}: {formula_text(state, 400)}", sections)


def formula_text(state: State, longest: int) -> str:
    """The formula on one line, cut after ``longest`` characters."""
    text = " ".join(state.design.formula.split())
    return text if len(text) <= longest else f"{text[:longest]}..."


def _r2_label(state: State) -> str:
    return "R-squared" if state.spans_constant else "R-squared (uncentred)"


def _overview(state: State) -> Facts:
    size = [
        ("Observations", f"{state.observations:,}"),
        ("Model df", f"{round(state.df_model, 2):,}"),
        ("Residual df", f"{round(state.df_resid, 2):,}"),
        ("Sigma", number(goodness.sigma(state), 4)),
    ]
    fit, method = [], state.estimator.facts(state)
    if state.supports(Capability.SUMS_OF_SQUARES):
        fit.append((_r2_label(state), fraction(goodness.r2(state))))
        fit.append(("Adj. R-squared", fraction(goodness.adj_r2(state))))
    last = []
    if state.supports(Capability.LIKELIHOOD):
        criteria = {"Log-likelihood": goodness.loglik, "AIC": goodness.aic, "BIC": goodness.bic}
        last += [(name, criterion(of(state))) for name, of in criteria.items()]
    if state.supports(Capability.WALD):
        overall = overall_f(state)
        (fit or last).append(("F statistic", number(overall.statistic, 4)))
        (fit or last).append(("p-value of F", p_value(overall.p_value)))
        last.append(("Covariance", state.covariance.name))
    return Facts([column for column in (size, fit + method, last) if column])


def _coefficients(table: pd.DataFrame, lines: list[str], level: float) -> TextTable:
    """A row for each coefficient in the table, and then the ``lines`` that stand for others."""
    columns = {
        "estimate": number_column(table["estimate"]),
        "se": number_column(table["se"], 4),
        "t": list(map(t_value, table["t"])),
        **({"df": [f"{df:.1f}" for df in table["df"]]} if "df" in table else {}),
        "p-value": list(map(p_value, table["p_value"])),
        **limit_columns(table, level, 4),
    }
    flags = list(zip(table["aliased"], table["nested"], strict=True))
    for name, cells in columns.items():
        is_estimate = name == "estimate"
        for position, (aliased, nested) in enumerate(flags):
            if aliased or (nested and not is_estimate):
                cells[position] = "aliased" if is_estimate else ""
        cells += ["yes" if is_estimate else ""] * len(lines)
    marks = [f" {mark(p)}".rstrip() for p in table["p_value"]] + [""] * len(lines)
    return TextTable([*table.index, *lines], columns, marks={"p-value": marks})


def _omissions(state: State, table: pd.DataFrame, hidden: list[str]) -> list[str]:
    notes = [f"Not shown: {listing(hidden, 6, str)}. fold=False shows them."] if hidden else []
    return [*notes, state.covariance.choice.why_nested] if table["nested"].any() else notes


def limit_columns(table: pd.DataFrame, level: float, digits: int) -> dict[str, list[str]]:
    """A table's ``lower`` and ``upper`` as text, each under its percentage."""
    return {
        f"{50 * (1 - level):.6g}%": number_column(table["lower"], digits),
        f"{50 * (1 + level):.8g}%": number_column(table["upper"], digits),
    }


def _residuals(state: State) -> Facts:
    names = ("Minimum", "Lower quartile", "Median", "Upper quartile", "Maximum")
    # A quantile's fit passes through some rows, whose residuals are only rounding.
    zero = 1e-13 * state.scale if state.estimator.fits_quantile else 0
    values = normality.residual_quartiles(state)
    quartiles = [number(0.0 if abs(value) < zero else value, 4) for value in values]
    title = "Residuals" if state.rows.precision is None else "Weighted residuals"
    title = "Innovations, scaled to sigma" if state.estimator.has_innovations else title
    spread = list(zip(names, quartiles, strict=True))
    if not state.supports(Capability.SUMS_OF_SQUARES):
        return Facts([spread], title)
    omnibus, jarque_bera = normality.omnibus(state), normality.jarque_bera(state)
    skew, kurtosis = state.remember(normality.shape)
    tests = [
        ("Omnibus", number(omnibus.statistic, 4)),
        ("  p-value", p_value(omnibus.p_value)),
        ("Jarque-Bera", number(jarque_bera.statistic, 4)),
        ("  p-value", p_value(jarque_bera.p_value)),
    ]
    others = [
        ("Skew", t_value(skew)),
        ("Kurtosis", t_value(kurtosis)),
        ("Durbin-Watson", t_value(autocorrelation.durbin_watson_in_time(state))),
        ("Condition number", number(collinearity.condition_number(state), 3)),
    ]
    return Facts([spread, tests, others], title)


def _of_absorbed(state: State) -> list[str]:
    if not (absorbed := state.absorbed):
        return []
    sizes = (f"{each.name} ({counted(each.size, 'level')})" for each in absorbed.groupings)
    notes = [f"Absorbed: {listing(sizes, 10, str)}. F tests the slopes alone."]
    if not absorbed.is_rank_exact:
        notes.append(
            "The residual df are a lower bound, as some absorbed effects may repeat others. So "
            "sigma and the standard errors may be a little too large."
        )
    return notes


def _notes(state: State) -> list[str]:
    design, about_f = state.design, ""
    if state.supports(Capability.WALD) and (overall := overall_f(state)).note:
        about_f = f"F tests that {overall.null}. " * math.isnan(overall.statistic) + overall.note
    notes = [note for note in (state.note, state.covariance.detail, about_f) if note]
    has_sums = state.supports(Capability.SUMS_OF_SQUARES)
    if has_sums and state.kept_rows is not None and is_ambiguous(state.rows):
        notes.append("Durbin-Watson is NaN, as their dates give the rows no one order.")
    counts = state.counts
    if counts.missing_count:
        notes.append(
            f"Dropped {counted(counts.missing_count, 'row')} with missing values "
            f"in {counts.missing_text}."
        )
    if weightless := counts.source_length - counts.length - counts.missing_count:
        notes.append(f"Dropped {counted(weightless, 'row')} of zero weight.")
    if counts.weighting:
        notes.append(f"The weights are {counts.weighting.text}.")
    if counts.has_frequency:
        notes.append(f"Frequency weights: the observations are in {counted(counts.length, 'row')}.")
    notes += _of_absorbed(state)
    singletons = state.observations - state.sandwich_observations
    if singletons and (state.absorbed or state.has_sandwich):
        notes.append(
            f"Fitted exactly by their own effects: {counted(singletons, 'singleton')}, which no "
            "standard error of a slope counts."
        )
    if state.has_aliases:
        notes.append(f"Aliased, and so not estimated: {aliasing.dependencies(state)}.")
    reason = why_no_inference(state)
    notes += [reason] if reason else state.estimator.notes(state)
    if design.sources.centers:
        means = (f"{name} at {mean:.7g}" for name, mean in design.centers.items())
        notes.append(f"Centred: {listing(means, 10, str)}.")
    notes += [f"{name} is in days since {start}." for name, start in design.date_origins.items()]
    if design.model.offsets and has_sums:
        notes.append("R-squared and F are those of the response less the offset.")
    return notes
