"""`select_degree`: how many powers of one predictor a model needs."""

import functools
import itertools
import math
from typing import Any

import pandas as pd

from linreg.design.design import Design
from linreg.errors import (
    ModelError,
    OptionError,
    check_level,
    check_option,
    checks_arguments,
    suggestion,
)
from linreg.fit.fit import Fit
from linreg.formula.calls import WHOLE_TERMS, bind, builtin_name
from linreg.formula.syntax import Call, Name, Node, label, number, raised
from linreg.model.state import State
from linreg.selection.candidates import Candidate, Candidates, state_of
from linreg.selection.criteria import CRITERIA, Criteria, PartialF, check_size
from linreg.selection.marginality import powers_in
from linreg.selection.result import Choice, Search, Selection, selected
from linreg.selection.submodel import Parts, with_terms
from linreg.terms.polynomial import HIGHEST_DEGREE, distinct_values

_USUAL_DEGREE = 5


@checks_arguments
def select_degree(
    fit: Fit,
    on: str | None = None,
    max_degree: int | None = None,
    direction: str = "forward",
    criterion: str = "p",
    alpha: float = 0.05,
) -> Selection:
    """Choose the degree of the polynomial in one predictor, with the other terms left as they are.

    Parameters
    ----------
    fit
        A model with the predictor as a term, as powers or in ``poly()``.
    on
        The predictor, such as ``"x"`` or ``"log(x)"``; by default the only numeric one.
    max_degree
        By default the fit's own degree; if that is 1, then 5 or as many as the data allow.
    direction
        ``"forward"`` raises the degree from 1 until a power does not help. ``"backward"`` lowers
        it from ``max_degree`` until one does, and so is not stopped by a gap in the powers.
    criterion
        ``"p"`` for tests under the fit's covariance, ``"aic"``, ``"bic"`` or ``"adj_r2"``.
    alpha
        With ``"p"``, a power helps if its p-value is below this.

    Returns
    -------
    Selection
        Its table is indexed by degree, with the residual ``df``, ``sigma``, ``adj_r2``, ``aic``,
        ``bic``, and the ``p_value`` of the highest power.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [1, 5, 9, 15, 26, 36, 48, 65]}
    >>> lr.select_degree(lr.ols("y ~ x", data), max_degree=4).best.design.formula
    'y ~ x + I(x^2)'
    """
    state = state_of(fit, "select_degree")
    check_option("direction", direction, ("forward", "backward"))
    check_option("criterion", criterion, CRITERIA)
    alpha = check_level(alpha, "alpha")
    choose = functools.partial(_choose, on, max_degree, direction, criterion, alpha)
    method = f"{direction} selection of the degree"
    return selected(Search(state, state.estimator, choose, method, criterion))


def _choose(
    on: Any, max_degree: Any, direction: str, criterion: str, alpha: float, state: State
) -> Choice:
    polynomial = _AnyDegree(state, on)
    degrees = range(polynomial.lowest, polynomial.highest(max_degree) + 1)
    largest = polynomial.fit(degrees[-1])
    candidates = Candidates(largest, [[column] for column in polynomial.columns(largest)])
    criteria = Criteria(candidates.state, candidates.unit)
    tests = PartialF(
        state,
        lambda terms: polynomial.fit(terms.bit_length()),
        lambda larger, *_: polynomial.columns(larger)[-1:],
    )
    models = [candidates.solve((1 << degree) - 1) for degree in degrees]
    pairs = list(itertools.pairwise(models))

    def helps(pair: tuple[Candidate, Candidate]) -> bool:
        if criterion == "p":
            return tests.deciding_p(*pair) < alpha
        lower, higher = map(functools.partial(criteria.loss, criterion), pair)
        return pair[0].rank < pair[1].rank and higher < lower

    if direction == "forward":
        steps = len(list(itertools.takewhile(helps, pairs)))
    else:
        steps = next((i for i in range(len(pairs), 0, -1) if helps(pairs[i - 1])), 0)
    # Below the lowest degree lies no model if other terms rest on its highest power.
    first = math.nan if polynomial.is_needed else tests.p_value(candidates.solve(0), models[0])
    table = pd.DataFrame(
        criteria.table(models, "df", "sigma", "adj_r2", "aic", "bic")
        | {"p_value": [first, *itertools.starmap(tests.p_value, pairs)]},
        pd.Index(degrees, name="degree"),
    )
    best = largest if degrees[steps] == degrees[-1] else polynomial.fit(degrees[steps])
    return Choice(best, table, steps)


class _AnyDegree:
    """A fit with its polynomial in one predictor at any degree, written as the fit writes it."""

    def __init__(self, state: State, on: Any) -> None:
        self.state, design = state, state.design
        terms = [term.parts for term in design.terms]
        numeric = [term.parts for term in design.terms if not term.categorical]
        polynomials = {parts: each for parts in numeric if (each := _polynomial(design, parts))}
        self.on = _chosen({label(base): base for base, _ in polynomials.values()}, on)
        own = {parts: degree for parts, (base, degree) in polynomials.items() if base == self.on}
        self.degree = max(own.values())
        self.poly = next((part for (part,) in own if _is_poly(design, part)), None)
        self.others = [parts for parts in terms if parts not in own]
        self.place = terms.index(next(iter(own)))
        for part in itertools.chain(*self.others):
            if isinstance(part, Call) and _is_poly(design, part) and self.on in part.arguments:
                raise ModelError(
                    f"{label(part)} joins {label(self.on)} with other predictors, so it has no "
                    "degree of its own. Write the powers as I(x^2), and use stepwise()."
                )
        needed = max((powers_in(design, parts)[self.on] for parts in self.others), default=0)
        self.lowest, self.is_needed = max(needed, 1), bool(needed)

    def highest(self, max_degree: Any) -> int:
        """Each power takes a distinct value and a degree of freedom, and one df must be left."""
        design, wanted = self.state.design, self.degree if self.degree > 1 else _USUAL_DEGREE
        if max_degree is not None:
            wanted = check_size("max_degree", max_degree, self.lowest)
        if self.state.kept_rows is None:
            if wanted > self.degree:
                raise self.state.lacks_rows(f"A degree above the fit's own, {self.degree},")
            return wanted
        x = design.frame(self.state.rows).column(self.on)
        own = [i for term in design.terms if term.parts not in self.others for i in term.columns]
        room = self.state.df_resid + int(self.state.is_kept[own].sum()) - 1
        possible = min(distinct_values(x, HIGHEST_DEGREE + 1) - 1, room, HIGHEST_DEGREE)
        if max_degree is None:
            return max(min(wanted, possible), self.lowest)
        if wanted > possible:
            raise OptionError(
                f"max_degree={wanted} is too high: the rows and the distinct values of "
                f"{label(self.on)} allow at most {possible}."
            )
        return wanted

    def fit(self, degree: int) -> State:
        on, design = self.on, self.state.design
        own: list[Node]
        if isinstance(self.poly, Call):
            is_raw = bind(design.formula, self.poly, design.sources.scope.functions)[1]["raw"]
            keywords = (("raw", Name(0, "True")),) if is_raw else ()
            own = [Call(0, self.poly.function, (on, number(degree)), keywords)]
        else:
            own = [raised(on, power) for power in range(1, degree + 1)]
        before, after = self.others[: self.place], self.others[self.place :]
        return with_terms(self.state, [*before, *((part,) for part in own), *after])

    def columns(self, state: State) -> list[int]:
        """The columns of the powers in a state that `fit` gave, from the first power up."""
        terms = state.design.terms
        own = terms[self.place : self.place + len(terms) - len(self.others)]
        return [column for term in own for column in term.columns]


def _is_poly(design: Design, part: Node) -> bool:
    return builtin_name(part, design.sources.scope.functions) == "poly"


def _polynomial(design: Design, parts: Parts) -> tuple[Node, int] | None:
    """The variable and degree of a term that is a power of one variable, or its ``poly()``."""
    part, functions = parts[0], design.sources.scope.functions
    if len(parts) > 1:
        return None
    if isinstance(part, Call) and _is_poly(design, part):
        values, options = bind(design.formula, part, functions)
        return (values[0], int(options["degree"])) if len(values) == 1 else None
    powers = powers_in(design, parts)
    if builtin_name(part, functions) in WHOLE_TERMS or len(powers) > 1:
        return None
    return powers.popitem()


def _chosen(choices: dict[str, Node], on: Any) -> Node:
    if not choices:
        raise ModelError("The fit has no numeric term whose degree could be chosen. Add one.")
    if on is None and len(choices) > 1:
        raise OptionError(f"Say whose degree to choose with on=. {suggestion('', choices)}")
    if on is not None and str(on) not in choices:
        raise OptionError(f"on={on!r} is not a numeric term. {suggestion(str(on), choices)}")
    return next(iter(choices.values())) if on is None else choices[str(on)]
