"""`correlations`: the correlation of each pair of a table's columns, with its test."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data import columns
from linreg.data.gathering import MISSING_POLICIES, gather
from linreg.data.numbers import read_weights
from linreg.data.rows import Rows
from linreg.data.tables import Table, as_table
from linreg.data.text import refuse_disguised
from linreg.data.totals import refuse_total
from linreg.data.variables import Variable, plain_requests
from linreg.errors import (
    DataError,
    DataWarning,
    OptionError,
    check_option,
    checks_arguments,
    counted,
    listing,
    warn,
)
from linreg.stats import association

METHODS = ("pearson", "spearman", "kendall")


@dataclass(frozen=True, eq=False, repr=False)
class Correlations:
    """What `correlations` returns.

    Attributes
    ----------
    r, p_values, n
        Square DataFrames: the coefficients, the two-sided p-values for their being zero (NaN on
        the diagonal), and the number of observations behind each.
    method
        ``"pearson"``, ``"spearman"`` or ``"kendall"``.
    skipped
        The columns that were left out because they hold labels.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.correlations({"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}).r["x"].round(2).to_dict()
    {'x': 1.0, 'y': 0.99}
    """

    r: pd.DataFrame
    p_values: pd.DataFrame
    n: pd.DataFrame
    method: str
    skipped: tuple[str, ...]

    def __repr__(self) -> str:
        least, most = self.n.to_numpy().min(), self.n.to_numpy().max()
        count = f"{least:,}" if least == most else f"{least:,} to {most:,}"
        lines = [f"{self.method.title()} correlations, n = {count}", repr(self.r.round(3))]
        if self.skipped:
            lines.append(f"Skipped, as they hold labels: {listing(self.skipped, 10, str)}")
        return "\n".join(lines)

    @checks_arguments
    def tidy(self) -> pd.DataFrame:
        """A row for each pair of columns: ``r, p_value, n``.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.correlations({"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}).tidy().round(3)
                         r  p_value  n
        first second
        x     y       0.99     0.01  4
        """
        places = np.triu_indices(len(self.r), 1)
        names = [self.r.index[each] for each in places]
        tables = {"r": self.r, "p_value": self.p_values, "n": self.n}
        return pd.DataFrame(
            {name: table.to_numpy()[places] for name, table in tables.items()},
            pd.MultiIndex.from_arrays(names, names=["first", "second"]),
        )


@checks_arguments
def correlations(
    data: Any,
    method: str = "pearson",
    *,
    weights: Any = None,
    freq: Any = None,
    missing: str = "pairwise",
) -> Correlations:
    """The correlation of each pair of columns, with a p-value for its being zero.

    Parameters
    ----------
    data
        A table of pandas, polars or Arrow, a dict of columns, or an array with a column for each
        variable. Columns of labels are skipped, and dates count as days.
    method
        ``"pearson"``, ``"spearman"`` or ``"kendall"`` (tau-b).
    weights
        Precision weights, for Pearson's r only: a column name or values.
    freq
        Frequency weights, with the same results as repeating the rows.
    missing
        ``"pairwise"`` uses for each pair the rows that have both, ``"drop"`` only the rows that
        have every column, and ``"raise"`` refuses a missing value.

    Returns
    -------
    Correlations
        With the square DataFrames ``r``, ``p_values`` and ``n``, and ``tidy()`` for the pairs.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.correlations({"x": [1, 2, 3, 4], "y": [2, 3, 5, 6], "z": [4, 1, 3, 2]})
    Pearson correlations, n = 4
          x      y      z
    x  1.00  0.990 -0.400
    y  0.99  1.000 -0.283
    z -0.40 -0.283  1.000
    """
    check_option("method", method, METHODS)
    check_option("missing", missing, ("pairwise", *MISSING_POLICIES))
    if weights is not None and method != "pearson":
        raise OptionError(
            "Ranks have no precision, so weights= applies only to method='pearson'. "
            "For counts of repeated rows, use freq=."
        )
    table = as_table(data, "data")
    readings, skipped = _choose_columns(table, table.set_aside((weights, freq)))
    names = tuple(readings)
    if missing == "pairwise":
        values, combined, frequency = _read_pairwise(table, readings, weights, freq)
    else:
        rows = gather(
            table,
            plain_requests(names),
            weights=weights,
            freq=freq,
            missing=missing,
            inspect=refuse_total,
        )
        values, combined, frequency = rows.values, rows.weights, rows.frequency
    counts = association.pair_counts(values, frequency)
    if counts.max() < 2:
        raise DataError(
            f"The data have {counted(counts.max(), 'usable row')}, and a correlation needs 2."
        )
    if method == "kendall":
        r, p_values = association.kendall(values, frequency)
    else:
        r = (association.pearson if method == "pearson" else association.spearman)(values, combined)
        p_values = association.t_test(r, counts)
    np.fill_diagonal(p_values, np.nan)
    _warn_of_undefined(names, r)
    labels = pd.Index(names)
    r_table, p_table, n_table = (
        pd.DataFrame(each, labels.copy(deep=True), labels.copy(deep=True), copy=False)
        for each in (r, p_values, counts.astype(int))
    )
    return Correlations(r_table, p_table, n_table, method, skipped)


def _choose_columns(
    table: Table, reserved: tuple[str, ...]
) -> tuple[dict[str, columns.Reading], tuple[str, ...]]:
    """The columns to correlate, and the names of those of labels."""
    readings: dict[str, columns.Reading] = {}
    skipped = []
    for name in table.names:
        if name in reserved:
            continue
        reading = columns.read(name, table.column(name))
        if not isinstance(reading, columns.Labels):
            readings[name] = reading
            continue
        if not reading.declared:
            refuse_disguised(name, reading.levels)
        skipped.append(name)
    if len(readings) < 2:
        labels = f" These hold labels: {listing(skipped)}." if skipped else ""
        raise DataError(
            f"Correlations need 2 numeric columns, and the data have {len(readings)}.{labels}"
        )
    return readings, tuple(skipped)


def _read_pairwise(
    table: Table, readings: dict[str, columns.Reading], weights: Any, freq: Any
) -> tuple[Floats, Floats | None, Floats | None]:
    """The values with NaN for missing, the product of the weights, and the frequencies."""
    given = {
        role: read_weights(table, each, role)
        for role, each in (("weights", weights), ("freq", freq))
        if each is not None
    }
    combined = np.prod(list(given.values()), axis=0) if given else None
    values = np.empty((len(readings), table.length))
    for row, (name, reading) in zip(values, readings.items(), strict=True):
        if isinstance(reading, np.ndarray) and not np.isinf(reading).any():
            row[:] = reading
        else:  # dates become days, and an infinity is refused unless its row has no weight
            rows = gather(table, plain_requests((name,)), weights=combined, quiet=True)
            row[:] = rows.spread(rows.values[0])
    # Dates are days here, and the sum of those is no date.
    is_number = [isinstance(reading, np.ndarray) for reading in readings.values()]
    numbers = tuple(Variable(name) for name in itertools.compress(readings, is_number))
    as_rows = Rows(
        values if all(is_number) else values[is_number], numbers, table.length, table.index
    )
    refuse_total(as_rows, np.flatnonzero([] if combined is None else ~(combined > 0)))
    gaps = {role: np.isnan(each).sum() for role, each in given.items()}
    frequency = given.get("freq")
    if combined is not None:
        kept = combined > 0
        values, combined = values[:, kept], combined[kept]
        frequency = None if frequency is None else frequency[kept]
    counts = [*zip(readings, map(np.count_nonzero, np.isnan(values)), strict=True), *gaps.items()]
    if found := [f"{name} ({count:,})" for name, count in counts if count]:
        warn(
            f"Dropped rows pair by pair for missing values in {listing(found, 6, str)}; see .n. "
            "For one set of rows throughout, use missing='drop'.",
            DataWarning,
        )
    return values, combined, frequency


def _warn_of_undefined(names: tuple[str, ...], r: Floats) -> None:
    undefined = np.isnan(r)
    constant = undefined.diagonal()
    pairs = np.argwhere(np.triu(undefined & ~constant & ~constant[:, None]))
    found = [repr(names[i]) for i in np.flatnonzero(constant)]
    found += [f"{names[i]!r} with {names[j]!r}" for i, j in pairs]
    if found:
        warn(
            f"Correlations are NaN for {listing(found, 6, str)}: a column is constant, or empty, "
            "in the rows used.",
            DataWarning,
        )
