"""The labels of rows: whether they are dates, and copies that a result may rename."""

import pandas as pd

from linreg.data.text import is_iso_date

_DATE_TYPES = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta")


def holds_dates(labels: pd.Index) -> bool:
    """Whether an index of one level has dates, periods, durations, or ISO dates as text."""
    if isinstance(labels, pd.CategoricalIndex):
        labels = labels.categories
    if labels.dtype.kind not in "OU":
        return labels.dtype.kind in "mM"
    first = labels[:100].dropna()
    is_text = 2 * sum(map(is_iso_date, first)) > len(first)
    return is_text or pd.api.types.infer_dtype(labels, skipna=True) in _DATE_TYPES


def own_copy(index: pd.Index) -> pd.Index:
    """A copy that no edit of the original reaches. Copies of a range would share its values."""
    if type(index) is pd.RangeIndex:
        return pd.RangeIndex.from_range(range(index.start, index.stop, index.step), index.name)
    return index.copy(deep=True)
