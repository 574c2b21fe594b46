"""New data in the shapes that people give for prediction."""

from typing import Any

import pandas as pd

from linreg.data import interchange
from linreg.data.tables import Table, as_table, numbered_names
from linreg.errors import DataError, counted, listing


def as_new_table(
    new: Any, names: tuple[str, ...], offered: tuple[str, ...] = (), *, by_position: bool
) -> Table:
    """A table with the columns ``names``. Unnamed columns count ``by_position``, or if only one.

    They may also be all the columns ``offered``, from which ``names`` were selected.
    """
    offered = offered or names
    fitted_unnamed = by_position and offered == numbered_names(len(offered))
    is_frame = isinstance(new, pd.DataFrame)
    if interchange.is_arrow(new):
        new, columns = interchange.opened(new, "new")
        is_frame = columns is not None
        name = getattr(new, "name", None)
        if not is_frame and (not name or (fitted_unnamed and name not in names)):
            new = interchange.as_column(new, "new")
    if isinstance(new, pd.Series) and str(new.name) not in names:
        if names and set(names) <= set(map(str, new.index)):  # one row of a frame
            return as_table(new.to_frame().T.infer_objects(), "new")
        if fitted_unnamed:
            new = new.rename(None)
    table = as_table([new] if new is not None and pd.api.types.is_scalar(new) else new, "new")
    is_renamed = fitted_unnamed and is_frame and not any(name in table for name in names)
    if not names or (table.is_named and not is_renamed):
        return table
    if not by_position and len(names) > 1:
        raise DataError(
            f"The new data need named columns: give a DataFrame or a dict with {listing(names)}."
        )
    if len(table.names) == len(offered):
        return table.renamed(offered)
    could_be_row = len(table.names) == 1 and not is_frame and table.length > 1
    if could_be_row and table.length in (len(offered), len(names)) and _is_flat(new):
        if len(names) == 1:
            raise DataError(
                f"These {table.length} values could be one row of X, or values of {names[0]!r}. "
                "Give a two-dimensional array, or a dict."
            )
        keys = names if table.length == len(names) else offered
        return as_table(dict(zip(keys, new, strict=True)), "new")
    if len(table.names) != len(names):
        raise DataError(
            f"The new data have {counted(len(table.names), 'column')}, but the fit has "
            f"{counted(len(names), 'predictor')}: {listing(names)}."
        )
    return table.renamed(names)


def _is_flat(values: Any) -> bool:
    return not any(map(pd.api.types.is_list_like, values))
