"""The labels that results carry. Each result gets an Index of its own, which it may rename."""

import functools

import numpy as np
import pandas as pd


@functools.lru_cache(maxsize=64)
def shared_labels(names: tuple[str, ...]) -> pd.Index:
    """An Index that is built once, since that is slow. Hand out only a ``view()`` of it."""
    labels = pd.Index(names, tupleize_cols=False)
    np.asarray(labels).flags.writeable = False  # pandas 2 lets index.values be written to
    return labels


def own_copy(index: pd.Index) -> pd.Index:
    """A copy that no edit of the original reaches. A range has no values to be edited."""
    return index.view() if type(index) is pd.RangeIndex else index.copy(deep=True)
