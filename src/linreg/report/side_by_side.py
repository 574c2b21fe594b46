"""Several fits in one table, as papers print them."""

import math
import numbers
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.design.term_names import coefficient_named, shared_names, term_named
from linreg.errors import OptionError, counted, suggestion
from linreg.formula.parts import spelled
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.model.written import without_level_errors
from linreg.report import table_footer
from linreg.report.coefficient_rows import chosen_names, coefficient_table, heading, long_terms
from linreg.report.document import Notes, TextTable, as_text
from linreg.report.numbers import legend, mark, number, p_value
from linreg.report.report import Report

BELOW = {"se": "Standard errors", "t": "t statistics", "p": "p-values", "ci": "{:.6g}% intervals"}
_EFFECTS = " fixed effects"
_Cell = tuple[str, str]
"""Text, and the mark or closing bracket that follows it, kept apart so that digits line up."""
_BLANK = "", ""


class TableOptions(NamedTuple):
    """The options of `linreg.table`, checked. ``marks`` has the threshold of each mark."""

    rows: Iterable[str] | None
    labels: Mapping[str, str]
    digits: int
    marks: Mapping[str, float]
    fold: bool
    below: str | None
    level: float
    stats: Mapping[str, str] | None
    extra: Mapping[str, Sequence[Any]]
    notes: Sequence[str]
    caption: str


def side_by_side(states: Mapping[str, State], layout: TableOptions) -> Report:
    """A column for each named fit, and a row for each chosen coefficient or for all."""
    fits, designs = states.values(), [state.design for state in states.values()]
    row_of = shared_names(designs)

    def row_named(text: str) -> str:
        names = (coefficient_named(design, text) for design in designs)
        return row_of.get(text) or next((row_of[name] for name in names if name), text)

    def row_of_term(text: str) -> str:
        """A term of one coefficient, such as a factor of two levels, names that row."""
        own = ((design, term) for design in designs if (term := term_named(design, text)))
        rows = {row_of[design.columns[i].name] for design, term in own for i in term.columns}
        return rows.pop() if len(rows) == 1 and text not in row_of else text

    labels = {row_named(row_of_term(name)): text for name, text in layout.labels.items()}
    # Only a name with brackets can bring a folded level back.
    is_folded = layout.fold and layout.rows is None and not any("[" in name for name in labels)
    shown = (without_level_errors(state, long_terms(state.design) * is_folded) for state in fits)
    entries = [_entries(state, row_of, layout) for state in shown]
    known = dict.fromkeys(row for found in entries for row in found)
    terms = [_terms(state, row_of) for state in fits]
    # A term that is long in one fit is folded in all.
    long = {heading(design, term) for design in designs for term in long_terms(design)}
    zeros: set[str] = set()
    if layout.rows is None:
        folded = {row for own in terms for line in long & {*own} for row in own[line]}
        zeros = _unselected(fits, row_of) - folded - {*labels} if layout.fold else set()
        folded |= zeros
        rows = [row for row in known if not (layout.fold and row in folded) or row in labels]
    else:
        chosen = chosen_names("rows", layout.rows, designs, known)
        rows = list(dict.fromkeys(map(row_named, chosen)))

    lines = _left_out(terms, [*rows, *zeros], long)
    stats = table_footer.statistics(fits, layout.stats, layout.digits, labels)
    variables = [design.response.name for design in designs]
    variables += [spelled(term) for design in designs for term in design.model.instruments]
    labels = {
        name if name in known or name in variables else table_footer.FIGURES.get(name, name): text
        for name, text in labels.items()
    }
    _check_labels(labels, [*rows, *lines, *stats, *variables])
    footer = [
        *((labels.get(line, line), cells) for line, cells in lines.items()),
        *((label, [_own(v, layout.digits) for v in row]) for label, row in layout.extra.items()),
        *((labels.get(usual, label), cells) for usual, (label, cells) in stats.items()),
    ]

    has_errors = any(state.supports(Capability.WALD) for state in fits)
    height = 2 if has_errors and layout.below else 1
    names = [text for row in rows for text in (labels.get(row, row), "")[:height]]
    columns, marks = {}, {}
    for i, (name, found) in enumerate(zip(states, entries, strict=True)):
        body = [cell for row in rows for cell in found.get(row, (_BLANK, _BLANK))[:height]]
        columns[name] = [*(text for text, _ in body), *(cells[i] for _, cells in footer)]
        marks[name] = [*(after for _, after in body), *[""] * len(footer)]
    table = TextTable(
        [*names, *(label for label, _ in footer)], columns, "", marks, len(names), is_centred=True
    )
    in_view = set(rows)
    in_view = {name for name, row in row_of.items() if row in in_view}
    notes = table_footer.notes(states, in_view, "Covariance" in stats)
    if zeros:
        notes.append(f"Not shown: {counted(len(zeros), 'coefficient')} of zero.")
    notes = [*(_key(layout) if has_errors else []), *notes, *layout.notes]
    return Report(layout.caption, [table, Notes(notes)])


def _entries(
    state: State, row_of: Mapping[str, str], layout: TableOptions
) -> dict[str, tuple[_Cell, _Cell]]:
    """Each row's estimate, and what goes below it."""
    entries, has_errors = {}, state.supports(Capability.WALD)
    table = coefficient_table(state, layout.level)
    for name, row in zip(table.index, table.to_dict("records"), strict=True):
        estimate = number(row["estimate"], layout.digits), mark(row["p_value"], layout.marks)
        is_bare = row["aliased"] or row["nested"] or not has_errors
        below = _BLANK if is_bare else _below(row, layout, layout.digits)
        entries[row_of[name]] = ("aliased", "") if row["aliased"] else estimate, below
    others = state.estimator.parameter_table(state, layout.level)
    for name, row in zip(others.index, others.to_dict("records"), strict=True):
        digits = layout.digits + 2  # a break is a position, often far from zero
        below = _below(row, layout, digits) if layout.below in ("se", "ci") else _BLANK
        entries[name.capitalize()] = (number(row["estimate"], digits), ""), below
    return entries


def _below(row: Mapping[Any, float], layout: TableOptions, limit_digits: int) -> _Cell:
    if layout.below == "ci":
        return f"[{number(row['lower'], limit_digits)}, {number(row['upper'], limit_digits)}", "]"
    if layout.below == "p":
        return f"({'<0.001' if row['p_value'] < 0.001 else p_value(row['p_value'])}", ")"
    return f"({number(row['t' if layout.below == 't' else 'se'], layout.digits)}", ")"


def _terms(state: State, row_of: Mapping[str, str]) -> dict[str, set[str]]:
    """The rows of a fit's terms, under the line that can stand for them."""
    design = state.design
    # A line is shown unless its rows are, and "" is never among those.
    found = {":".join(sorted(names)) + _EFFECTS: {""} for names in design.model.absorbed}
    for term in design.terms:
        line = heading(design, term) if term.categorical else "Other controls"
        found.setdefault(line, set()).update(row_of[design.columns[i].name] for i in term.columns)
    return found


def _unselected(fits: Iterable[State], row_of: Mapping[str, str]) -> set[str]:
    """The rows that every fit which has them has set to zero, as the lasso does."""
    zeros, others = set(), set()
    for state in fits:
        labels, own = state.design.labels(), state.estimator.unselected_columns(state)
        zeros |= {row_of[name] for name in labels[own]}
        others |= {row_of[name] for name in labels.delete(own)}
    return zeros - others


def _left_out(
    terms: Sequence[Mapping[str, set[str]]], rows: Collection[str], long: Collection[str]
) -> dict[str, list[str]]:
    """A line of "yes" and "no" for the terms that the rows do not show in full."""
    shown = {*rows}
    hidden = [{line: own - shown for line, own in each.items()} for each in terms]
    lines = dict.fromkeys(line for each in hidden for line in each if each[line])
    found = {}
    for line in sorted(lines, key="Other controls".__eq__):
        # A factor is called fixed effects only if some fit absorbs it or it has many levels.
        is_effects = line in long or any("" in each.get(line, ()) for each in terms)
        is_control = line.endswith(_EFFECTS) and not is_effects
        label = f"Controls for {line.removesuffix(_EFFECTS)}" if is_control else line
        holders = hidden if line == "Other controls" else terms
        found[label] = ["yes" if each.get(line) else "no" for each in holders]
    return found


def _check_labels(labels: Iterable[str], rows: Collection[str]) -> None:
    for name in labels:
        if name not in rows:
            raise OptionError(
                f"labels= names {name!r}, which is not a row. {suggestion(name, rows)}"
            )


def _own(value: Any, digits: int) -> str:
    """A value of the user's, as the table writes others of its kind."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, numbers.Real):
        return "" if math.isnan(value) else number(float(value), digits)
    return "" if value is None or value is pd.NA else as_text(value)


def _key(layout: TableOptions) -> list[str]:
    """The notes that say what the brackets and the marks mean."""
    below = layout.below and f"{BELOW[layout.below].format(100 * layout.level)} are in brackets."
    return list(filter(None, (below, legend(layout.marks) if layout.marks else "")))
