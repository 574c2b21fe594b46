"""The single numbers that describe a `Fit`."""

from linreg.model import goodness
from linreg.model.state import State


class ModelFigures:
    """The attributes of `Fit` that are counts, sums of squares and criteria."""

    __slots__ = ()
    _state: State

    @property
    def nobs(self) -> int:
        """The number of observations: the rows used, each as often as its ``freq``.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.ols([1, 2, 3, 4], [2, 3, 5, 6], freq=[1, 1, 1, 7]).nobs
        10
        """
        return self._state.observations

    @property
    def df_model(self) -> int:
        """The number of estimated coefficients, less one if the design spans a constant.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.ols("y ~ g", {"g": list("aabbcc"), "y": [1, 2, 4, 6, 8, 9]}).df_model
        2
        """
        return self._state.df_model

    @property
    def df_resid(self) -> int:
        """The observations less the estimated coefficients.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.nobs, fit.df_resid
        (4, 2)
        """
        return self._state.df_resid

    @property
    def sigma(self) -> float:
        """The residual standard error, sqrt(rss / df_resid).

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.sigma, 4)
        0.3162
        """
        return goodness.sigma(self._state)

    @property
    def r2(self) -> float:
        """ess / tss: centred if the design spans a constant, and uncentred if not.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.r2, 4)
        0.98
        """
        return goodness.r2(self._state)

    @property
    def multiple_r(self) -> float:
        """The root of `r2`: given a constant, the correlation of the response with its fit.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.multiple_r, 4)
        0.9899
        """
        return goodness.multiple_r(self._state)

    @property
    def adj_r2(self) -> float:
        """R² adjusted for the number of coefficients.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.r2, 4), round(fit.adj_r2, 4)
        (0.98, 0.97)
        """
        return goodness.adj_r2(self._state)

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.rss, 4)
        0.2
        """
        return goodness.rss(self._state)

    @property
    def ess(self) -> float:
        """The explained sum of squares.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.ess, 4)
        9.8
        """
        return goodness.ess(self._state)

    @property
    def tss(self) -> float:
        """The total sum of squares, ess + rss.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.tss, 4), round(fit.ess + fit.rss, 4)
        (10.0, 10.0)
        """
        return goodness.tss(self._state)

    @property
    def loglik(self) -> float:
        """The maximised log-likelihood under normal errors.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.loglik, 3)
        0.316
        """
        return goodness.loglik(self._state)

    @property
    def aic(self) -> float:
        """-2 loglik + 2k, for k estimated coefficients. R's is higher by 2.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.aic, 3), round(-2 * fit.loglik + 2 * 2, 3)
        (3.369, 3.369)
        """
        return goodness.aic(self._state)

    @property
    def aicc(self) -> float:
        """The AIC corrected for small samples: aic + 2k(k + 1) / (n - k - 1).

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.aic, 3), round(fit.aicc, 3)
        (3.369, 15.369)
        """
        return goodness.aicc(self._state)

    @property
    def bic(self) -> float:
        """-2 loglik + k ln n. R's is higher by ln n.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> round(fit.bic, 3)
        2.141
        """
        return goodness.bic(self._state)
