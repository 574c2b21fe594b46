"""What the summary of a segmented fit says of its breaks."""

import math

from linreg.diagnostics.davies import break_test
from linreg.estimators.segmented.breakpoints import breakpoints
from linreg.estimators.segmented.breaks import breaks_of
from linreg.model.state import State
from linreg.prediction.profiles import in_own_units
from linreg.report.document import TextTable
from linreg.report.numbers import number_column, p_value
from linreg.report.summary import limit_columns


def break_rows(state: State, level: float) -> TextTable:
    """A row for each break, with its date if it lies along dates."""
    table = breakpoints(state, level)
    # Enough digits to tell the limits apart, however far from zero the break lies.
    ratio = (table["estimate"].abs() / table["se"]).replace(math.inf, math.nan).max()
    digits = min(max(round(math.log10(ratio)) + 3, 5), 15) if ratio > 0 else 7
    columns = {
        "estimate": number_column(table["estimate"], digits),
        "se": number_column(table["se"], 4),
        **limit_columns(table, level, digits),
    }
    variable = state.design.sources.scope.variable(breaks_of(state).on)
    if variable and variable.holds_dates:
        moments = (in_own_units(variable, days) for days in table["estimate"])
        columns["date"] = [f"{moment:%Y-%m-%d %H:%M:%S}" for moment in moments]
    return TextTable([f"Break {i}" for i in table.index], columns)


def about_breaks(state: State) -> str:
    """The note on whether there is a break at all."""
    why = "Hinges and jumps have no p-values, since the breaks were placed to make them large."
    if state.kept_rows is None:
        return f"{why} Davies's test can say whether there is a break at all, given the rows."
    test = break_test(state, None, None)
    return f"Is there a break at all? Davies's test gives p = {p_value(test.p_value)}. {why}"
