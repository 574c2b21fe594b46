"""How candidates are scored and tested, on the scales of a fit's own statistics."""

import functools
import math
from collections.abc import Callable, Sequence

from scipy import special

from linreg.errors import ModelError, check_count
from linreg.inference.estimable import dropping
from linreg.inference.hypotheses import why_untestable
from linreg.inference.wald import wald_test
from linreg.model.goodness import akaike, normal_loglik, schwarz
from linreg.model.state import State
from linreg.selection.candidates import Candidate

CRITERIA = ("aic", "bic", "p", "adj_r2")
IN_WORDS = {
    "aic": "AIC",
    "bic": "BIC",
    "p": "p-value",
    "bonferroni": "Bonferroni p-value",
    "adj_r2": "adjusted R-squared",
    "cp": "Cp",
}


def check_size(name: str, value: object, least: int) -> int:
    """A whole number from ``least`` up, or an error that says why no less will do."""
    why = ", to leave room for the terms that must stay" if least > 1 else ""
    return check_count(name, value, least, why=why)


class Criteria:
    """The statistics of candidates. As for a fit, a perfect one has no likelihood."""

    def __init__(self, state: State, unit: float) -> None:
        self.state, self.unit = state, unit
        self.n, self._log_rss_unit = self.state.observations, 2 * math.log(self.unit)

    def df(self, model: Candidate) -> int:
        return self.n - model.rank

    def rss(self, model: Candidate) -> float:
        return model.rss * self.unit * self.unit

    def sigma(self, model: Candidate) -> float:
        return self.unit * math.sqrt(model.rss / self.df(model))

    def adj_r2(self, model: Candidate) -> float:
        """Adjusted R², against the largest model's total, so that all candidates share one."""
        state = self.state
        total = math.hypot(state.explained, state.residual_length)
        if not total:
            return math.nan
        if model.rank == state.basis.layout.has_ones == state.spans_constant:
            return 0.0
        return 1 - (self.sigma(model) / total) ** 2 * (self.n - state.spans_constant)

    def cp(self, model: Candidate) -> float:
        """Mallows's RSS / s² - n + 2k, with s² from the largest model."""
        if not (length := self.state.residual_length / self.unit):
            return math.nan
        return model.rss / length**2 * self.state.df_resid - self.n + 2 * model.rank

    def aic(self, model: Candidate) -> float:
        return akaike(self._loglik(model), model.rank)

    def bic(self, model: Candidate) -> float:
        return schwarz(self._loglik(model), model.rank, self.n)

    def _loglik(self, model: Candidate) -> float:
        if not model.rss:
            return math.nan
        log_variance = math.log(model.rss / self.n) + self._log_rss_unit
        return normal_loglik(log_variance, self.n, self.state.log_precision)

    def loss(self, criterion: str, model: Candidate) -> tuple[bool, float]:
        """Less is better. A perfect fit beats all others, and the smallest such is the best."""
        if not model.rss:
            return False, model.rank
        if criterion == "cp" and not self.state.residual_length:
            return True, model.rss
        return True, getattr(self, "sigma" if criterion == "adj_r2" else criterion)(model)

    def table(self, models: Sequence[Candidate], *names: str) -> dict[str, list[float]]:
        """A column for each named statistic, with a value for each model."""
        return {name: list(map(getattr(self, name), models)) for name in names}


class PartialF:
    """F tests of a candidate against a larger one, under the fit's covariance.

    A sandwich covariance depends on the larger model's residuals, so that model is fitted:
    ``refit`` gives its state, and ``added`` the columns there that the smaller set of terms lacks.
    """

    def __init__(
        self,
        state: State,
        refit: Callable[[int], State],
        added: Callable[[State, int, int], Sequence[int]],
    ) -> None:
        self._state, self._added = state, added
        self._refit = functools.lru_cache(maxsize=1)(refit)

    def p_value(self, small: Candidate, large: Candidate) -> float:
        """The p-value of what ``large`` adds; NaN if that is nothing, or cannot be tested."""
        df, df_resid = large.rank - small.rank, self._state.observations - large.rank
        if not df or not small.rss:
            return math.nan
        if not large.rss:
            return 0.0
        if self._state.covariance.choice.is_classical:
            f = max(small.rss - large.rss, 0.0) / df / (large.rss / df_resid)
            return float(special.fdtrc(df, df_resid, f))
        state = self._refit(large.terms)
        hypothesis = dropping(state, self._added(state, small.terms, large.terms))
        return wald_test(state, hypothesis).p_value

    def deciding_p(self, small: Candidate, large: Candidate) -> float:
        """A p-value to select by: 1 if ``large`` adds nothing, and an error in place of NaN."""
        if small.rank == large.rank or not small.rss:
            return 1.0
        if math.isnan(p := self.p_value(small, large)):
            state = self._refit(large.terms)
            raise ModelError(
                f"A term of {state.design.formula[:200]} has no p-value. {why_untestable(state)} "
                "Choose by another criterion, or use another covariance."
            )
        return p
