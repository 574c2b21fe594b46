"""Several fits in one table, as papers print them."""

from collections.abc import Mapping, Sequence

from linreg.errors import OptionError, suggestion
from linreg.inference import coefficients, goodness
from linreg.inference.breakpoints import breakpoints
from linreg.inference.term_names import term_named
from linreg.report.document import Grid, Notes
from linreg.report.numbers import MARKS_LEGEND, fraction, mark, number
from linreg.report.report import Report
from linreg.state import State

_Entry = tuple[str, str, str]
"""An estimate, its mark and its standard error."""


def side_by_side(
    states: Mapping[str, State],
    shown: Sequence[str] | None,
    labels: Mapping[str, str],
    digits: int,
    marks: bool,
) -> Report:
    entries = {name: _entries(state, digits) for name, state in states.items()}
    rows = _chosen(states, [row for found in entries.values() for row in found], shown)
    for name in labels:
        if name not in rows:
            raise OptionError(
                f"labels= names {name!r}, which is not a row. {suggestion(name, rows)}"
            )
    footers = {name: _footer(state, digits) for name, state in states.items()}
    facts = [
        fact for fact in next(iter(footers.values())) if any(f[fact] for f in footers.values())
    ]
    columns, column_marks = {}, {}
    for name, found in entries.items():
        cells = [found.get(row, ("", "", "")) for row in rows]
        body = [text for estimate, _, se in cells for text in (estimate, se and f"({se}")]
        columns[name] = [*body, *(footers[name][fact] for fact in facts)]
        # The closing bracket stands with the marks, so that the digits line up.
        after = [text for _, stars, se in cells for text in (stars * marks, se and ")")]
        column_marks[name] = [*after, *[""] * len(facts)]
    names = [text for row in rows for text in (str(labels.get(row, row)), "")]
    grid = Grid([*names, *facts], columns, "", column_marks, len(names))
    notes = ["Standard errors are in brackets.", *([MARKS_LEGEND] if marks else [])]
    notes += [
        f"{name}: {note}"
        for name, state in states.items()
        for note in (state.note, state.covariance.detail)
        if note
    ]
    return Report("", [grid, Notes(notes)])


def _entries(state: State, digits: int) -> dict[str, _Entry]:
    table, aliased = coefficients.tidy(state, 0.95), state.solution.factor.aliased
    entries = {
        name: ("aliased", "", "")
        if i in aliased
        else (number(b, digits), mark(p), number(se, digits))
        for i, (name, b, se, p) in enumerate(table[["estimate", "se", "p_value"]].itertuples())
    }
    for i, at, se in breakpoints(state)[["estimate", "se"]].itertuples():
        entries[f"Break {i}"] = number(at, digits + 2), "", number(se, digits)
    return entries


def _chosen(
    states: Mapping[str, State], found: list[str], shown: Sequence[str] | None
) -> list[str]:
    """The rows asked for; a term's name stands for all its coefficients."""
    if shown is None:
        return list(dict.fromkeys(found))
    designs, coefficients = [state.design for state in states.values()], set(found)

    def meaning(name: str) -> list[str]:
        if name in coefficients:
            return [name]
        terms = [(design, term) for design in designs if (term := term_named(design, name))]
        if not terms:
            known = [*(term.label for design in designs for term in design.terms), *found]
            raise OptionError(f"No fit has a coefficient {name!r}. {suggestion(name, known)}")
        return [design.columns[i].name for design, term in terms for i in term.columns]

    return list(dict.fromkeys(row for name in shown for row in meaning(name)))


def _footer(state: State, digits: int) -> dict[str, str]:
    is_least_squares, response = state.robustness is None, state.design.response.name
    r2 = fraction(goodness.r2(state), digits) if is_least_squares else ""
    return {
        "Response": response if len(response) <= 30 else f"{response[:27]}...",
        "Observations": f"{state.observations:,}",
        "R-squared": r2 if state.spans_constant else "",
        "R-squared (uncentred)": "" if state.spans_constant else r2,
        "Adj. R-squared": fraction(goodness.adj_r2(state), digits) if is_least_squares else "",
        "Sigma": number(goodness.sigma(state), digits),
        "Weighted": "yes" if state.counts.has_precision else "",
        "Centred": "yes" if state.design.sources.centers else "",
        "Covariance": state.covariance.name,
    }
