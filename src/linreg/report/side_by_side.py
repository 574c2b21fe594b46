"""Several fits in one table, as papers print them."""

from collections.abc import Collection, Iterable, Mapping

from linreg.covariance.nested_effects import takes_in_nested
from linreg.design.term_names import coefficient_named, shared_names
from linreg.errors import OptionError, listing, suggestion
from linreg.formula.parts import spelled
from linreg.model import goodness
from linreg.model.effects import r2_within
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.model.written import without_level_errors
from linreg.report.coefficient_rows import chosen_names, coefficient_table, heading, long_terms
from linreg.report.document import Notes, TextTable
from linreg.report.numbers import MARKS_LEGEND, fraction, mark, number
from linreg.report.report import Report

_Entry = tuple[str, str, str]
"""An estimate, its mark and its standard error."""
_ALIASED = "aliased", "", ""


def side_by_side(
    states: Mapping[str, State],
    chosen: Iterable[str] | None,
    labels: Mapping[str, str],
    digits: int,
    marks: bool,
    fold: bool,
) -> Report:
    """A column for each named fit, and a row for each ``chosen`` coefficient or for all."""
    designs = [state.design for state in states.values()]
    row_of = shared_names(designs)
    # Only a name with brackets can bring a folded level back.
    is_folded = fold and chosen is None and not any("[" in str(name) for name in labels)
    entries = {
        name: _entries(without_level_errors(s, long_terms(s.design) * is_folded), row_of, digits)
        for name, s in states.items()
    }
    known = dict.fromkeys(row for found in entries.values() for row in found)
    effects = {name: _effects(state, row_of) for name, state in states.items()}
    terms = [pair for each in effects.values() for pair in each.items()]

    def row_named(text: str) -> str:
        spelled = (coefficient_named(design, text) for design in designs)
        return row_of.get(text) or next((row_of[name] for name in spelled if name), text)

    labels = {row_named(str(name)): text for name, text in labels.items()}
    if chosen is None:
        # A term that is long in one fit is folded in all.
        long = {heading(design, term) for design in designs for term in long_terms(design) if fold}
        folded = {row for line, own in terms if line in long for row in own}
        rows = [row for row in known if row not in folded or row in labels]
    else:
        rows = list(dict.fromkeys(map(row_named, chosen_names("rows", chosen, designs, known))))
    # A line stands for each term that the rows do not show in full.
    lines = list(dict.fromkeys(line for line, own in terms if not own.issubset(rows)))
    for name in labels:
        if name not in (*rows, *lines):
            raise OptionError(
                f"labels= names {name!r}, which is not a row. {suggestion(name, [*rows, *lines])}"
            )
    footers = {name: _footer(state, digits) for name, state in states.items()}
    every = dict.fromkeys(fact for footer in footers.values() for fact in footer)
    facts = [fact for fact in every if any(footer.get(fact) for footer in footers.values())]
    columns, column_marks = {}, {}
    for name, found in entries.items():
        cells = [found.get(row, ("", "", "")) for row in rows]
        body = [text for estimate, _, se in cells for text in (estimate, se and f"({se}")]
        footer = ["yes" if line in effects[name] else "no" for line in lines]
        footer += [footers[name].get(fact, "") for fact in facts]
        columns[name] = [*body, *footer]
        # The closing bracket stands with the marks, so that the digits line up.
        after = [text for _, stars, se in cells for text in (stars * marks, se and ")")]
        column_marks[name] = [*after, *[""] * len(footer)]
    names = [text for row in rows for text in (str(labels.get(row, row)), "")]
    below = [*(str(labels.get(line, line)) for line in lines), *facts]
    table = TextTable([*names, *below], columns, "", column_marks, len(names))
    notes = ["Standard errors are in brackets.", *([MARKS_LEGEND] if marks else [])]
    if not any(state.supports(Capability.WALD) for state in states.values()):
        notes = []
    return Report("", [table, Notes([*notes, *_notes(states, rows, row_of)])])


def _entries(state: State, row_of: Mapping[str, str], digits: int) -> dict[str, _Entry]:
    table = coefficient_table(state, 0.95)[["estimate", "se", "p_value", "aliased", "nested"]]
    entries, has_errors = {}, state.supports(Capability.WALD)
    for name, b, se, p, aliased, nested in table.itertuples():
        error = number(se, digits) if has_errors and not nested else ""
        entries[row_of[name]] = _ALIASED if aliased else (number(b, digits), mark(p), error)
    others = state.estimator.parameter_table(state, 0.95)
    for name, at, se in others[["estimate", "se"]].itertuples():
        entries[name.capitalize()] = number(at, digits + 2), "", number(se, digits)
    return entries


def _effects(state: State, row_of: Mapping[str, str]) -> dict[str, set[str]]:
    """The coefficients of each term with levels, under the line that can stand for them."""
    design = state.design
    # A line is shown unless its coefficients are, and "" is never among those.
    absorbed = {f"{':'.join(sorted(names))} fixed effects": {""} for names in design.model.absorbed}
    return absorbed | {
        heading(design, term): {row_of[design.columns[i].name] for i in term.columns}
        for term in design.terms
        if term.categorical
    }


def _notes(
    states: Mapping[str, State], rows: Collection[str], row_of: Mapping[str, str]
) -> list[str]:
    """Each note once, after the names of its fits unless it holds for all."""
    holders: dict[str, list[str]] = {}
    for name, state in states.items():
        nested = state.design.labels()[state.remember(takes_in_nested)]
        is_blank = nested.map(row_of).isin(rows).any()
        why_blank = state.covariance.choice.why_nested if is_blank else ""
        caution = state.estimator.caution(state)
        for note in filter(None, (state.note, state.covariance.detail, caution, why_blank)):
            holders.setdefault(note, []).append(name)
    return [
        note if len(names) == len(states) else f"{', '.join(names)}: {note}"
        for note, names in holders.items()
    ]


def _footer(state: State, digits: int) -> dict[str, str]:
    has_sums, response = state.supports(Capability.SUMS_OF_SQUARES), state.design.response.name
    is_within = has_sums and state.absorbed
    r2 = fraction(goodness.r2(state), digits) if has_sums else ""
    return {
        "Response": response if len(response) <= 30 else f"{response[:27]}...",
        **state.estimator.footer(state),
        "Instrumented": listing(map(spelled, state.design.model.endogenous), 3, str),
        "Observations": f"{state.observations:,}",
        "R-squared": r2 if state.spans_constant else "",
        "R-squared (uncentred)": "" if state.spans_constant else r2,
        "Adj. R-squared": fraction(goodness.adj_r2(state), digits) if has_sums else "",
        "Within R-squared": fraction(r2_within(state), digits) if is_within else "",
        "Sigma": number(goodness.sigma(state), digits),
        "Weighted": "yes" if state.counts.has_precision else "",
        "Centred": "yes" if state.design.sources.centers else "",
        "Covariance": state.covariance.name,
    }
