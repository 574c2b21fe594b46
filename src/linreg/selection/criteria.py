"""How candidates are scored, on the scales of a fit's own statistics."""

import math
from collections.abc import Sequence

from linreg.errors import check_count
from linreg.model.goodness import akaike, normal_loglik, schwarz
from linreg.selection.candidates import Candidate, Candidates

CRITERIA = ("aic", "bic", "p", "adj_r2")
IN_WORDS = {"aic": "AIC", "bic": "BIC", "p": "p-value", "adj_r2": "adjusted R-squared", "cp": "Cp"}


def check_size(name: str, value: object, least: int) -> int:
    """A whole number from ``least`` up, or an error that says why no less will do."""
    why = ", to leave room for the terms that must stay" if least > 1 else ""
    return check_count(name, value, least, why=why)


class Criteria:
    """The statistics of candidates. As for a fit, a perfect one has no likelihood."""

    def __init__(self, candidates: Candidates) -> None:
        self.state, self.unit = candidates.state, candidates.unit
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
