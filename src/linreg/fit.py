"""`Fit`, the one result, and `from_json`. Each member is a docstring and a call."""

from typing import Any, Literal, NoReturn, overload

import pandas as pd

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.design.expressions import Functions
from linreg.errors import ReadOnlyError, checks_arguments
from linreg.fit_diagnostics import Diagnostics
from linreg.fit_plots import Plots
from linreg.inference import (
    aliasing,
    breakpoints,
    calibration,
    coefficients,
    goodness,
    prediction,
    scoring,
    segments,
    standardization,
)
from linreg.inference.anova import anova
from linreg.inference.back_transform import on_scale
from linreg.inference.covariance import HAC, Cluster, with_covariance
from linreg.inference.digest import require_rows
from linreg.inference.effects import effect
from linreg.inference.hypotheses import test
from linreg.inference.means import Means, marginal_means
from linreg.inference.optimum import Optimum, optimum
from linreg.inference.result import HypothesisTest
from linreg.refitting import uncentered
from linreg.report import summary
from linreg.report.report import Report
from linreg.state import State, residuals
from linreg.stored.document import from_text, to_text


class Fit:
    """A fitted linear model, as `linreg.ols` returns it.

    A fit never changes. It keeps its own copy of the columns that it uses, and each Series or
    DataFrame that it returns is the caller's to edit. It can be pickled, and shared by threads.

    Examples
    --------
    >>> import linreg as lr
    >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
    >>> fit
    Fit: y ~ x
    n = 4, R-squared = 0.9800, sigma = 0.3162
    Intercept = 0.5, x = 1.4
    """

    __slots__ = ("_state",)
    _state: State

    def __init__(self, state: State) -> None:
        object.__setattr__(self, "_state", state)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise ReadOnlyError(f"A Fit cannot be changed, so {name!r} cannot be set or deleted.")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._state,)

    def __repr__(self) -> str:
        return summary.one_look(self._state)

    def _per_coefficient(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, self._state.design.labels(), name=name, copy=False)

    # Per coefficient

    @property
    def coef(self) -> pd.Series:
        """The estimated coefficients; NaN for an aliased one."""
        return self._per_coefficient(coefficients.estimates(self._state), "estimate")

    @property
    def se(self) -> pd.Series:
        """The standard errors of the coefficients."""
        return self._per_coefficient(coefficients.standard_errors(self._state), "se")

    @property
    def t_values(self) -> pd.Series:
        """Each coefficient over its standard error."""
        return self._per_coefficient(coefficients.t_values(self._state), "t")

    @property
    def p_values(self) -> pd.Series:
        """Two-sided p-values for each coefficient being zero."""
        return self._per_coefficient(coefficients.p_values(self._state), "p_value")

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance matrix of the coefficients."""
        labels = self._state.design.labels
        return pd.DataFrame(coefficients.covariance(self._state), labels(), labels())

    @checks_arguments
    def conf_int(self, level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals for the coefficients, in columns ``lower`` and ``upper``."""
        return coefficients.intervals(self._state, level)

    # Per row

    @property
    def fitted(self) -> pd.Series:
        """The fitted values of the rows used, with the data's labels."""
        require_rows(self._state, "fitted")
        return self.predict().rename("fitted")

    @property
    def residuals(self) -> pd.Series:
        """The response less the fitted values, unweighted, with the data's labels."""
        values = require_rows(self._state, "residuals").remember(residuals)
        return pd.Series(values, self._state.rows.labels(), name="residual", copy=True)

    @property
    def robust_weights(self) -> pd.Series:
        """The weight, from 0 to 1, that `linreg.rlm` ended up giving each row."""
        weights = self._state.robust.weights
        labels = require_rows(self._state, "robust_weights").rows.labels()
        return pd.Series(weights, labels, name="robust_weight", copy=True)

    # Per model

    @property
    def nobs(self) -> int:
        """The number of observations: the rows used, each as often as its ``freq``."""
        return self._state.observations

    @property
    def df_model(self) -> int:
        """The number of estimated coefficients, less one if the design spans a constant."""
        return self._state.df_model

    @property
    def df_resid(self) -> int:
        """The observations less the estimated coefficients."""
        return self._state.df_resid

    @property
    def sigma(self) -> float:
        """The residual standard error, sqrt(rss / df_resid)."""
        return goodness.sigma(self._state)

    @property
    def r2(self) -> float:
        """ess / tss: centred if the design spans a constant, and uncentred if not."""
        return goodness.r2(self._state)

    @property
    def adj_r2(self) -> float:
        """R² adjusted for the number of coefficients."""
        return goodness.adj_r2(self._state)

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares."""
        return goodness.rss(self._state)

    @property
    def ess(self) -> float:
        """The explained sum of squares."""
        return goodness.ess(self._state)

    @property
    def tss(self) -> float:
        """The total sum of squares, ess + rss."""
        return goodness.tss(self._state)

    @property
    def loglik(self) -> float:
        """The maximised log-likelihood under normal errors."""
        return goodness.loglik(self._state)

    @property
    def aic(self) -> float:
        """-2 loglik + 2k, for k estimated coefficients. R's is higher by 2."""
        return goodness.aic(self._state)

    @property
    def aicc(self) -> float:
        """The AIC corrected for small samples: aic + 2k(k + 1) / (n - k - 1)."""
        return goodness.aicc(self._state)

    @property
    def bic(self) -> float:
        """-2 loglik + k ln n. R's is higher by ln n."""
        return goodness.bic(self._state)

    # What happened

    @property
    def terms(self) -> list[str]:
        """The model's terms in order, without the intercept. A term may have several columns."""
        return [term.label for term in self._state.design.terms]

    @property
    def aliased(self) -> list[str]:
        """The coefficients that are NaN because earlier columns determine their column."""
        return aliasing.aliased_names(self._state)

    @property
    def dropped_rows(self) -> pd.Index:
        """The labels of the rows left out, for a missing value or a weight of zero."""
        return require_rows(self._state, "dropped_rows").rows.dropped_labels()

    @property
    def centers(self) -> pd.Series:
        """The mean that ``center=`` subtracted from each predictor; empty without it."""
        return self._state.design.centers

    @property
    def solver(self) -> str:
        """How the fit was solved: ``"normal"`` (the normal equations) or ``"qr"``."""
        return self._state.solution.method

    @property
    def converged(self) -> bool:
        """Whether an iterative fit converged. Least squares needs no iteration, so it is True."""
        return self._state.robustness is None or self._state.robustness.converged

    @property
    def design(self) -> Design:
        """The model's columns and what was learned to make them."""
        return self._state.design

    @property
    def diagnostics(self) -> Diagnostics:
        """Checks of the model's assumptions. Start with ``fit.diagnostics.summary()``."""
        return Diagnostics(self._state)

    @property
    def plot(self) -> Plots:
        """``fit.plot()`` draws the diagnostic panel; ``fit.plot.qq()`` and so on, one plot each."""
        return Plots(self._state)

    # Tables

    @checks_arguments
    def summary(self, level: float = 0.95) -> Report:
        """The coefficients, the fit and the residuals on one page, as text or in a notebook."""
        return summary.summary(self._state, level)

    @checks_arguments
    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each coefficient: ``estimate, se, t, p_value, lower, upper``."""
        return coefficients.tidy(self._state, level)

    @checks_arguments
    def glance(self) -> pd.Series:
        """The per-model figures, with the overall F test as ``f`` and ``p_value``."""
        return summary.glance(self._state)

    @checks_arguments
    def metrics(self, data: Any = None) -> pd.Series:
        """``mae, mse, rmse, mape, smape, r2`` of the predictions, on the model's scale.

        Parameters
        ----------
        data
            A table that holds the response too, or ``(X, y)`` for a fit of arrays. By default,
            the fitted rows. Precision weights play no part.
        """
        return scoring.score(self._state, data)

    # Prediction

    @overload
    def predict(
        self,
        new: Any = None,
        interval: None = None,
        level: float = 0.95,
        weights: None = None,
        scale: str = "model",
    ) -> pd.Series: ...

    @overload
    def predict(
        self,
        new: Any = None,
        interval: Literal["confidence", "prediction"] = ...,
        level: float = 0.95,
        weights: Any = None,
        scale: str = "model",
    ) -> pd.DataFrame: ...

    @checks_arguments
    def predict(
        self,
        new: Any = None,
        interval: str | None = None,
        level: float = 0.95,
        weights: Any = None,
        scale: str = "model",
    ) -> pd.Series | pd.DataFrame:
        """Predict the response, for new data in their own units.

        Parameters
        ----------
        new
            A DataFrame, or a dict of columns or of single values; for a fit of arrays, also an
            array. By default, the fitted rows.
        interval
            ``"confidence"`` for the mean response, or ``"prediction"`` for one new response.
        level
            The interval's coverage.
        weights
            The new rows' precision weights, which a prediction interval from a weighted fit
            needs: a column name, values or one number.
        scale
            ``"model"`` for the response as the formula has it, such as ``log(y)``, or
            ``"original"`` for ``y`` itself. That gives the median of ``y``, and not its mean.

        Returns
        -------
        Series or DataFrame
            One row for each of ``new``, NaN where it has a missing value. With an interval, the
            columns are ``fit, se, lower, upper, extrapolated``. ``se`` is the one behind the
            interval, and ``extrapolated`` marks rows with a predictor outside its fitted range.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.predict({"x": 2.5}, interval="prediction").round(2)
           fit    se  lower  upper  extrapolated
        0  4.0  0.35   2.48   5.52         False
        """
        state = self._state
        return on_scale(state, scale, prediction.predict(state, new, interval, level, weights))

    # Saving

    @checks_arguments
    def to_json(self) -> str:
        """The fit as JSON text, which `linreg.from_json` reads in this and every later release.

        It holds no rows and no code. The fit that is read back predicts, with intervals, exactly
        as this one does, and answers whatever else needs no rows.

        Examples
        --------
        >>> import json, linreg as lr
        >>> text = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}).to_json()
        >>> json.loads(text)["model"]["columns"]
        ['Intercept', 'x']
        """
        return to_text(self._state)

    # Inference

    @checks_arguments
    def test(self, *hypotheses: Any, value: Any = None, level: float = 0.95) -> HypothesisTest:
        """Test linear hypotheses jointly; with none, that no predictor matters.

        One equation gives a t test, with the estimate and its interval. Several give an F test.

        Parameters
        ----------
        hypotheses
            Equations in the coefficients' names, such as ``"2*x + g[b] = 1"``; a term's name, for
            all its coefficients being zero; or a matrix with a column for each coefficient.
        value
            What each row of a matrix is said to equal; by default zero.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}).test("x = 1")
        t test
        Null hypothesis: x = 1
        t(2) = 2.8284, p = 0.1056
        Estimate of x: 1.4 (se 0.1414), 95% interval 0.791513 to 2.00849
        """
        return test(self._state, hypotheses, value, level)

    @checks_arguments
    def anova(self, type: int | str = 2, *, effect_sizes: bool = False) -> pd.DataFrame:
        """The analysis of variance: ``df, sum_sq, mean_sq, f, p_value`` for each term.

        Parameters
        ----------
        type
            1 tests each term after those before it; 2, after all that do not contain it; 3, after
            all others, whatever the coding. ``"overall"`` gives regression, residuals and total.
        effect_sizes
            Whether to add ``eta_sq``, ``partial_eta_sq`` and ``omega_sq``.
        """
        return anova(self._state, type, effect_sizes)

    @checks_arguments
    def with_cov(self, cov: str | Cluster | HAC) -> "Fit":
        """The same fit with another covariance, as ``cov=`` of `linreg.ols` takes it.

        A fit holds only the columns that it uses, so give any other cluster by its values.
        """
        return Fit(with_covariance(self._state, cov))

    @checks_arguments
    def means(self, factor: Any, by: Any = None, *, at: Any = None, level: float = 0.95) -> Means:
        """Model-based marginal means of a factor's levels, as R's emmeans.

        Other factors are averaged over with equal weight, and numeric predictors are held at their
        means. The result is a DataFrame, whose ``pairs()`` compares the levels.

        Parameters
        ----------
        factor
            A categorical predictor's name, or several names for their combinations.
        by
            Other categorical predictors, within whose levels the means are given and compared.
        at
            Values at which to hold other predictors, such as ``{"dose": 1}``.
        """
        return marginal_means(self._state, factor, by, at, level)

    @checks_arguments
    def inverse_predict(
        self,
        y: Any,
        *,
        interval: str = "prediction",
        level: float = 0.95,
        weights: Any = None,
        at: Any = None,
    ) -> pd.DataFrame:
        """The value of the predictor that would give the response ``y``: a calibration.

        The interval holds the values whose band contains ``y``. If the curve is too flat to bound
        them, it says so. ``y`` is on the model's scale: for ``log(y) ~ x``, a logarithm.

        Parameters
        ----------
        interval
            ``"prediction"`` if ``y`` is an observed response, or ``"confidence"`` if it is a mean.
        weights
            The precision weights of ``y``; m for the mean of m readings.
        at
            The values of all predictors but the one to be found.
        """
        return calibration.inverse_predict(self._state, y, interval, level, weights, at)

    # Reading the model

    @checks_arguments
    def effect(
        self, name: str, delta: float = 1, at: Any = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """The change in the expected response when one predictor moves, through all its terms.

        Parameters
        ----------
        name
            A numeric column of the data.
        delta
            How far it moves, in its own units. With 0, the result is the slope, per unit.
        at
            Where it starts: a value or values of ``name``; a dict of predictors' values, for all
            their combinations; or a table, row by row. The rest are held as `means` holds them.
        level
            The interval's coverage.

        Returns
        -------
        DataFrame
            ``estimate, se, t, p_value, lower, upper`` for each point, on the model's scale.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x + I(x^2)", {"x": [1, 2, 3, 4, 5], "y": [1, 5, 7, 6, 3]})
        >>> fit.effect("x", at=[1, 4])[["estimate", "se"]].round(2)
           estimate    se
        x
        1      4.14  0.15
        4     -3.14  0.15
        """
        return effect(self._state, name, delta, at, level)

    @checks_arguments
    def optimum(self, *, at: Any = None, level: float = 0.95) -> Optimum:
        """The stationary point of a second-order model, in raw units, and what kind it is.

        Parameters
        ----------
        at
            A dict of single values at which to hold predictors, those of the surface included.
            Other covariates and factors are held as `means` holds them.
        level
            The coverage of the interval for the expected response at the point.

        Examples
        --------
        >>> import linreg as lr
        >>> best = lr.ols("y ~ poly(x, 2)", {"x": [1, 2, 3, 4, 5], "y": [1, 5, 7, 6, 3]}).optimum()
        >>> best.kind, best.point.round(2).to_dict(), round(best.value, 2)
        ('maximum', {'x': 3.21}, 6.88)
        """
        return optimum(self._state, at, level)

    @property
    def breakpoints(self) -> pd.DataFrame:
        """The estimated breakpoints: ``estimate, se, lower, upper``.

        It is empty unless the fit is from `linreg.segmented`.
        """
        return breakpoints.breakpoints(self._state)

    @checks_arguments
    def segments(self, on: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """The range, intercept and slope of each straight piece, with errors and intervals.

        The knots may be known or estimated.
        """
        return segments.segments(self._state, on, level)

    @checks_arguments
    def standardized(self, level: float = 0.95) -> pd.DataFrame:
        """`tidy` with each coefficient in standard deviations of its column and of the response."""
        return standardization.standardized(self._state, level)

    @checks_arguments
    def uncentered(self) -> "Fit":
        """The same model with coefficients for the predictors in their raw units.

        It is an error if centering changed the model itself, as it does without an intercept.
        """
        return Fit(uncentered(self._state))


@checks_arguments
def from_json(text: str | bytes, *, functions: Functions | None = None) -> Fit:
    """Read a fit that `Fit.to_json` wrote. Nothing in the text is run.

    The fit holds no rows, so what needs them, such as ``residuals``, raises `ModelError`. Text
    that is damaged, edited or in a newer format raises `DataError`.

    Parameters
    ----------
    text
        The JSON itself, not the name of a file. It may have been indented or had its keys sorted.
    functions
        Your own functions that the formula calls, as they were given to `linreg.ols`.

    Examples
    --------
    >>> import linreg as lr
    >>> text = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}).to_json()
    >>> lr.from_json(text).predict({"x": 2.5}).round(2).tolist()
    [4.0]
    """
    return Fit(from_text(text, functions))
