"""The attributes by which the maketables package reads a `Fit`, for Word and Typst."""

import pandas as pd

from linreg.inference.coefficients import tidy
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.model.written import without_level_errors
from linreg.report.coefficient_rows import heading, long_terms, outside
from linreg.report.table_footer import FIGURES, figures, method, qualifier

_COLUMNS = {"estimate": "b", "p_value": "p", "lower": "ci95l", "upper": "ci95u"}
_OUR_NAMES = {"N": "nobs", "ll": "loglik", "fvalue": "f", "f_pvalue": "p_value"}


class TablePlugIn:
    """What ``maketables.ETable`` asks of a model. Nothing here imports that package."""

    __slots__ = ()
    _state: State

    @property
    def __maketables_coef_table__(self) -> pd.DataFrame:
        """A row for each coefficient outside the fixed effects, and for each break."""
        state = self._state
        folded = long_terms(state.design)
        table = tidy(without_level_errors(state, folded), 0.95).iloc[outside(state.design, folded)]
        if len(others := state.estimator.parameter_table(state, 0.95)):
            table = pd.concat([table, others.rename(index=str.capitalize)])
        return table.rename(columns=_COLUMNS)

    @property
    def __maketables_depvar__(self) -> str:
        return self._state.design.response.name

    @property
    def __maketables_fixef_string__(self) -> str | None:
        """The absorbed factors and those with many levels, joined by +."""
        design = self._state.design
        names = [":".join(sorted(names)) for names in design.model.absorbed]
        names += [heading(design, t).removesuffix(" fixed effects") for t in long_terms(design)]
        # A + within a name would split it, so it becomes the full-width sign.
        return "+".join(name.replace("+", "\uff0b") for name in names) or None

    @property
    def __maketables_vcov_info__(self) -> dict[str, str]:
        state = self._state
        return {"vcov_type": state.covariance.name} if state.supports(Capability.WALD) else {}

    @property
    def __maketables_stat_labels__(self) -> dict[str, str]:
        labels = {name: label for name, label in FIGURES.items() if "r2" not in name}
        return labels | {"r2 (uncentred)": "R² (uncentred)"}

    @property
    def __maketables_default_stat_keys__(self) -> list[str]:
        state = self._state
        own = [label for label, text in method(state).items() if text not in ("", "OLS")]
        shares = [name + qualifier(state, name) for name in figures(state, ["r2", "r2_within"])]
        return ["N", "se_type", *shares, *own]

    def __maketables_stat__(self, key: str) -> float | str | None:
        """A figure by its name there or in `glance`, or a row of `linreg.table` by its label.

        An uncentred R² or a restricted likelihood answers only to a key that says so, such as
        ``"r2 (uncentred)"`` or ``"aic (REML)"``.
        """
        state, stem = self._state, key.partition(" (")[0]
        name = _OUR_NAMES.get(stem, stem)
        if name not in FIGURES:
            return method(state).get(key) or None
        return figures(state, [name]).get(name) if key == stem + qualifier(state, name) else None
