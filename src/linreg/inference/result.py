"""The one result of every hypothesis test."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HypothesisTest:
    """A test's statistic and p-value. A small p-value is evidence against ``null``.

    ``df`` is a number for t and chi-squared, a pair for F, and None where there is none. A t test
    also has the ``estimate`` with its ``se`` and its interval, ``lower`` to ``upper``. For the
    Durbin-Watson test, ``lower`` and ``upper`` are the bounds dL and dU.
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

    def __repr__(self) -> str:
        df = () if self.df is None else self.df if isinstance(self.df, tuple) else (self.df,)
        shown_df = f"({', '.join(f'{each:.10g}' for each in df)})" if df else ""
        return (
            f"{self.name}\n"
            f"Null hypothesis: {self.null}\n"
            f"{self.symbol}{shown_df} = {self.statistic:.5g}, p = {self.p_value:.4g}\n"
            f"{self.note}"
        ).rstrip()
