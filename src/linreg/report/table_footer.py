"""The statistics and notes under the coefficients of several fits."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from linreg.covariance.nested_effects import takes_in_nested
from linreg.errors import OptionError, listing
from linreg.formula.parts import Product, spelled
from linreg.model import goodness
from linreg.model.effects import r2_within
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.report.numbers import criterion, fraction, number, p_value
from linreg.report.summary import glance

FIGURES = {
    "nobs": "Observations",
    "r2": "R-squared",
    "adj_r2": "Adj. R-squared",
    "r2_within": "Within R-squared",
    "sigma": "Sigma",
    "df_model": "Model df",
    "df_resid": "Residual df",
    "f": "F statistic",
    "p_value": "p-value of F",
    "rss": "Residual sum of squares",
    "ess": "Explained sum of squares",
    "tss": "Total sum of squares",
    "loglik": "Log-likelihood",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
}
"""The label of each figure, by its name in `glance` or in a fit's details."""
_USUAL = ("nobs", "r2", "adj_r2", "r2_within", "sigma")
_OF_LIKELIHOOD = ("loglik", "aic", "aicc", "bic")
_Row = tuple[str, list[str]]


def figures(state: State, names: Collection[str]) -> dict[str, float]:
    """The values of the `FIGURES` with these ``names``, as far as the fit has them."""
    found = {"nobs": state.observations, "sigma": goodness.sigma(state)}
    if state.supports(Capability.SUMS_OF_SQUARES):
        found |= {"r2": goodness.r2(state), "adj_r2": goodness.adj_r2(state)}
        found |= {"r2_within": r2_within(state)} if state.absorbed else {}
    if any(name not in _USUAL for name in names):  # the F test can be costly
        found |= {str(name): value for name, value in glance(state).items()}
    return {name: found[name] for name in names if name in found}


def qualifier(state: State, name: str) -> str:
    """What follows a figure's label if it cannot be compared with that of other fits."""
    if name in ("r2", "adj_r2") and not state.spans_constant:
        return " (uncentred)"
    own = state.estimator.likelihood(state) if name in _OF_LIKELIHOOD else None
    return " (REML)" if own and own.is_restricted else ""


def method(state: State, labels: Mapping[str, str] = {}) -> dict[str, str]:
    """How a fit was estimated, by the label of each row; "" where a row does not apply."""
    model, weighting = state.design.model, state.counts.weighting

    def listed(terms: Iterable[Product]) -> str:
        names = [labels.get(name, name) for name in map(spelled, terms)]
        return names[0] if len(names) == 1 else listing(names, 3, str)  # one may be `Latex`

    return {
        "Estimator": state.estimator.name.upper(),
        "Instrumented": listed(model.endogenous),
        "Instruments": listed(model.instruments),
        **state.estimator.footer(state),
        "Weighted": weighting.text if weighting else "yes" * state.counts.has_precision,
        "Centred": "yes" if state.design.sources.centers else "",
    }


def statistics(
    states: Collection[State],
    stats: Mapping[str, str] | None,
    digits: int,
    labels: Mapping[str, str],
) -> dict[str, _Row]:
    """The label and cells of each row, by its usual label.

    ``stats`` has the names or usual labels of the rows to show, each with a new label or "".
    ``labels`` renames the variables in the cells.
    """
    named = {label: name for name, label in FIGURES.items()}
    wanted = _USUAL if stats is None else [named.get(name, name) for name in stats]
    wanted = [name for name in wanted if name in FIGURES]
    cells: dict[str, list[str]] = {}
    for part in zip(*(_parts(state, wanted, digits, labels) for state in states), strict=True):
        filled = dict.fromkeys(label for own in part for label in own if own[label])
        cells |= {label: [own.get(label, "") for own in part] for label in filled}
    if stats is None:
        if set(cells["Estimator"]) == {"OLS"}:
            del cells["Estimator"]
        return {label: (label, row) for label, row in cells.items()}
    rows = {}
    for name, new in stats.items():
        usual = FIGURES.get(name, name)
        if not (found := [each for each in cells if usual in (each, each.partition(" (")[0])]):
            held = [each for state in states for each in figures(state, FIGURES)]
            valid = dict.fromkeys([*held, *(each for each in cells if each not in named)])
            raise OptionError(
                f"stats= names {name!r}, which none of these fits has. Use {listing(valid, 40)}."
            )
        for each in found:
            rest = each.removeprefix(usual)
            rows[each] = (new + rest if rest else new) if new else each, cells[each]
    return rows


def _parts(
    state: State, names: Collection[str], digits: int, labels: Mapping[str, str]
) -> Iterator[dict[str, str]]:
    """A fit's rows in parts, so that one that only a later fit has still goes among its like."""
    y = state.design.response.name
    yield {"Response": labels.get(y, y if len(y) <= 30 else f"{y[:27]}...")}
    yield method(state, labels)
    found = figures(state, names)
    for name in names:
        label = FIGURES[name] + qualifier(state, name)
        yield {label: _formatted(name, found[name], digits)} if name in found else {}
    yield {"Covariance": state.covariance.name if state.supports(Capability.WALD) else ""}


def _formatted(name: str, value: float, digits: int) -> str:
    if name in ("nobs", "df_model", "df_resid"):
        return f"{round(value, 2):,.15g}"
    if "r2" in name:
        return fraction(value, digits)
    if name in _OF_LIKELIHOOD:
        return criterion(value)
    return p_value(value) if name == "p_value" else number(value, digits)


def notes(states: Mapping[str, State], shown: Collection[str], names_covariance: bool) -> list[str]:
    """Each note once, after the names of its fits unless it holds for all.

    ``shown`` has the coefficients with a row, and ``names_covariance`` says whether a row names
    the kind of errors.
    """
    holders: dict[str, list[str]] = {}
    has_any_errors = any(state.supports(Capability.WALD) for state in states.values())
    for name, state in states.items():
        estimator, covariance, labels = state.estimator, state.covariance, state.design.labels()
        detail = covariance.detail.removesuffix(covariance.warning).strip()
        applies = not covariance.doubted or any(each in shown for each in covariance.doubted)
        own = [state.note, detail, covariance.warning * applies, estimator.caution(state)]
        if not state.supports(Capability.WALD):
            own += ["These estimates have no standard errors or tests."] * has_any_errors
        elif not (names_covariance or covariance.detail):
            own.append(f"The covariance is {covariance.name}.")
        for blank, why in (
            (state.remember(takes_in_nested), covariance.choice.why_nested),
            (estimator.untested_columns(state), estimator.why_untested),
        ):
            own += [why] * any(each in shown for each in labels[blank])
        for note in filter(None, own):
            holders.setdefault(note, []).append(name)
    return [
        note if len(names) == len(states) else f"{', '.join(names)}: {note}"
        for note, names in holders.items()
    ]
