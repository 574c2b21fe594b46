"""The labels that results carry. Each result gets an Index of its own, which it may rename."""

import functools

import numpy as np
import pandas as pd

from linreg.data.text import is_iso_date

_DATE_TYPES = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta")


def read_only_labels(names: list[str]) -> pd.Index:
    """An Index that many results can share, each by a ``view()`` of it."""
    labels = pd.Index(names, tupleize_cols=False)
    np.asarray(labels).flags.writeable = False  # pandas 2 lets index.values be written to
    return labels


def fixed_labels(names: tuple[str, ...]) -> pd.Index:
    """A new Index of the library's own names. Copying one is far quicker than building it."""
    return _built(names).copy(deep=True)


@functools.cache
def _built(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names, tupleize_cols=False)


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
        return pd.RangeIndex(index.start, index.stop, index.step, name=index.name)
    return index.copy(deep=True)
