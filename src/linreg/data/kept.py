"""A column that is named after the fit, and so must be one that the fit has kept."""

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.data.variables import Variable
from linreg.errors import DataError, suggestion


def kept_column(rows: Rows, name: str, usage: str) -> tuple[Variable, Floats]:
    """A variable and its stored values.

    ``usage`` shows how to pass values instead, with ``{}`` in their place: ``"order={}"``.
    """
    for variable, values in zip(rows.variables, rows.values, strict=True):
        if variable.name == name:
            return variable, values
    raise DataError(
        f"{name!r} is not a variable of the model, and a fit keeps only the columns that it uses. "
        f"Pass its values, as in {usage.format(f'data[{name!r}]')}. "
        f"{suggestion(name, [*(variable.name for variable in rows.variables), *rows.clusters])}"
    )
