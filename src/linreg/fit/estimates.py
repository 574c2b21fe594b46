"""What a `Fit` has for each coefficient and for each row."""

import pandas as pd

from linreg.arrays import Floats
from linreg.covariance.choice import warn_of_levels
from linreg.errors import ModelError
from linreg.inference import coefficients
from linreg.model.estimator import Capability
from linreg.model.row_facts import require_rows
from linreg.model.state import State, residuals
from linreg.prediction.predict import expected


class Estimates:
    """The attributes of `Fit` that are labelled by coefficient or by row."""

    __slots__ = ()
    _state: State

    def _per_coefficient(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, self._state.design.labels(), name=name, copy=False)

    def _with_errors(self, what: str) -> State:
        self._state.require(Capability.WALD, what).remember(warn_of_levels)
        return self._state

    # Per coefficient

    @property
    def coef(self) -> pd.Series:
        """The estimated coefficients; NaN for an aliased one.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.coef.round(2).to_dict()
        {'Intercept': 0.5, 'x': 1.4}
        """
        return self._per_coefficient(coefficients.estimates(self._state), "estimate")

    @property
    def se(self) -> pd.Series:
        """The standard errors of the coefficients.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.se.round(3).to_dict()
        {'Intercept': 0.387, 'x': 0.141}
        """
        return self._per_coefficient(coefficients.standard_errors(self._with_errors("se")), "se")

    @property
    def t_values(self) -> pd.Series:
        """Each coefficient over its standard error.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.t_values.round(2).to_dict()
        {'Intercept': 1.29, 'x': 9.9}
        """
        return self._per_coefficient(coefficients.t_values(self._with_errors("t_values")), "t")

    @property
    def p_values(self) -> pd.Series:
        """Two-sided p-values for each coefficient being zero.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.p_values.round(3).to_dict()
        {'Intercept': 0.326, 'x': 0.01}
        """
        return self._per_coefficient(
            coefficients.p_values(self._with_errors("p_values")), "p_value"
        )

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance matrix of the coefficients.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.vcov.round(2)
                   Intercept     x
        Intercept       0.15 -0.05
        x              -0.05  0.02
        """
        labels = self._state.design.labels
        return pd.DataFrame(coefficients.covariance(self._with_errors("vcov")), labels(), labels())

    # Per row

    @property
    def fitted(self) -> pd.Series:
        """The fitted values of the rows used, with the data's labels.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.fitted.round(2).tolist()
        [1.9, 3.3, 4.7, 6.1]
        """
        state = require_rows(self._state, "fitted")
        values, _ = expected(state, state.rows)
        return pd.Series(values, state.rows.labels(), name="fitted", copy=False)

    @property
    def residuals(self) -> pd.Series:
        """The response less the fitted values, unweighted, with the data's labels.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
        >>> fit.residuals.round(2).tolist()
        [0.1, -0.3, 0.3, -0.1]
        """
        values = require_rows(self._state, "residuals").remember(residuals)
        return pd.Series(values, self._state.rows.labels(), name="residual", copy=True)

    @property
    def robust_weights(self) -> pd.Series:
        """The weight, from 0 to 1, that `linreg.rlm` ended up giving each row.

        Examples
        --------
        >>> import linreg as lr
        >>> fit = lr.rlm([1, 2, 3, 4, 5, 6, 7], [1.1, 1.9, 3.1, 40, 4.9, 6.1, 6.9])
        >>> fit.robust_weights.round(1).tolist()
        [1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0]
        """
        if (weights := self._state.estimator.row_weights(self._state)) is None:
            name = self._state.estimator.name
            raise ModelError(f"A fit from {name} has no robust weights. Use rlm(fit).")
        labels = require_rows(self._state, "robust_weights").rows.labels()
        return pd.Series(weights, labels, name="robust_weight", copy=True)
