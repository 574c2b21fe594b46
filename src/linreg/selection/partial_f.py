"""Whether a candidate fits significantly worse than a larger one."""

import functools
import math
from collections.abc import Callable, Sequence

from scipy import special

from linreg.errors import ModelError
from linreg.inference.estimable import dropping
from linreg.inference.hypotheses import why_untestable
from linreg.inference.wald import wald_test
from linreg.model.state import State
from linreg.selection.candidates import Candidate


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
