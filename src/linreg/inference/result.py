"""The one result of every hypothesis test."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class HypothesisTest:
    """A test's statistic and p-value. A small p-value is evidence against ``null``.

    Attributes
    ----------
    name, null, note
        In words: the test, its null hypothesis, and any remark, such as why the result is NaN.
    symbol, statistic, p_value
        The statistic's name, such as ``"t"``, its value and its p-value.
    df
        A number for t and chi-squared, a pair for F, and None where there is none.
    estimate, se, lower, upper
        For a t test, the estimate with its error and interval. A test of the residuals may give
        the size of the departure as ``estimate``; Durbin-Watson's limits are the bounds dL and dU.
    table
        For lack of fit, the ``df, sum_sq, mean_sq`` of the misfit, the pure error and their total.

    Examples
    --------
    >>> import linreg as lr
    >>> test = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}).test("x = 1")
    >>> test.symbol, test.df, round(test.statistic, 2), round(test.p_value, 3)
    ('t', 2, 2.83, 0.106)
    """

    name: str
    null: str
    symbol: str
    statistic: float
    p_value: float
    df: float | tuple[float, float] | None = None
    estimate: float | None = None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    note: str = ""
    table: pd.DataFrame | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        df = () if self.df is None else self.df if isinstance(self.df, tuple) else (self.df,)
        df_text = f"({', '.join(f'{round(each, 3):.10g}' for each in df)})" if df else ""
        return (
            f"{self.name}\n"
            f"Null hypothesis: {self.null}\n"
            f"{self.symbol}{df_text} = {self.statistic:.5g}, p = {self.p_value:.4g}\n"
            f"{self.note}"
        ).rstrip()
