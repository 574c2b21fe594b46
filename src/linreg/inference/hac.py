"""Errors that allow for autocorrelation."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from linreg.arrays import Floats
from linreg.errors import OptionError, check_count
from linreg.inference.degeneracy import why_no_inference
from linreg.state import Covariance, State


@dataclass(frozen=True)
class HAC:
    """Newey and West's errors, for rows in time order whose errors may be autocorrelated.

    ``lags`` is by default floor(4 (n / 100) ** (2/9)).

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols([1, 2, 3, 4, 5, 6], [1, 2, 4, 5, 9, 7], cov=lr.HAC(lags=1)).se.round(2).tolist()
    [0.55, 0.23]
    """

    lags: int | None = None

    def __post_init__(self) -> None:
        if self.lags is not None:
            check_count("lags", self.lags, 0, why=", or None")


def autocorrelated(state: State, cov: HAC, lagged: Callable[[int], Floats]) -> Covariance:
    n, lags = state.observations, cov.lags
    lags = min(math.floor(4 * (n / 100) ** (2 / 9) + 1e-9), n - 1) if lags is None else int(lags)
    if lags >= n:
        raise OptionError(f"lags={lags} is too many for {n:,} observations.")
    detail = f"Errors are Newey-West, with lags up to {lags} in the order of the rows."
    covariance = Covariance("HAC", None, None, detail, HAC(lags))
    if why_no_inference(state):
        return covariance
    return covariance._replace(meat=lagged(lags) * (n / state.df_resid))
