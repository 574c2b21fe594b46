"""Which of many fits speaks for a new row."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.data.tables import Table
from linreg.errors import DataError, OptionError, counted, listing
from linreg.many.keys import read_groups
from linreg.many.timeline import Timeline


class Pairing(NamedTuple):
    """What the fits are, and which of them speaks for a row."""

    noun: str
    groups: pd.Index | None = None
    """The keys of ``by=``."""
    columns: list[str] | None = None
    """`Groups.columns`."""
    line: Timeline | None = None
    """The order of windows."""
    predictors: Table | None = None
    """For forecasts, which a row that lacks only its response has too."""

    def fits_for(self, table: Table, by: Any, count: int) -> Integers:
        """Each new row's fit or -1, (n, 1); or all ``count`` responses, (1, k)."""
        _, groups, columns, line, _ = self
        latest = line.latest() if line else np.arange(count)
        if groups is None and by is not None:
            raise OptionError("by= is for fits that were made with by=.")
        if groups is None and line is None:
            return latest[None]
        if groups is None:
            return np.full((table.length, 1), latest[0])
        if by is None:
            if not columns or not all(name in table for name in columns):
                named = f"{listing(columns)} in the new data, or " if columns else ""
                raise DataError(
                    f"Each new row is predicted by its own group's fit. Give {named}each row's "
                    "group as by=."
                )
            by = columns
        own = read_groups(by, table)
        if own.keys.nlevels != groups.nlevels:
            raise OptionError(f"by= needs {counted(groups.nlevels, 'key')} for each row.")
        if ((found := groups.get_indexer(own.keys)) < 0).any():
            raise DataError(
                f"The new data have the group {own.keys[found < 0].tolist()[0]!r} of "
                f"{listing(own.keys.names)}, which is not among {listing(groups[:6].tolist())}"
                f"{', ...' if len(groups) > 6 else ''}. Correct it, or drop its rows."
            )
        return np.append(latest[found], -1)[own.of_rows, None]
