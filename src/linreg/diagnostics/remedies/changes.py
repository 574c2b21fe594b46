"""Changes to a formula that are valid for its data, and that might mend a fault.

Each leads one way: a log is taken only of a plain variable, and degrees and knots only grow, up to
a limit. So a user who follows one after another comes to an end.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.design.knots import arguments_of, knot_of
from linreg.diagnostics.checkup.evidence import in_words
from linreg.diagnostics.checkup.order import step_of
from linreg.diagnostics.remedies.remedy import call_of, literal
from linreg.errors import counted
from linreg.formula.calls import bind, builtin_name
from linreg.formula.parts import Product, spelled
from linreg.formula.syntax import Call, Chain, Name, Node, children, label, number, raised, walk
from linreg.model.state import State
from linreg.terms.expressions import Frame

# Beyond a cubic, a polynomial swings at the ends, and a spline is the better curve.
_HIGHEST_DEGREE = 3
_SPLINE_DF, _MOST_SPLINE_DF, _ROWS_PER_SPLINE_DF = (4, 6, 9), 15, 8
# Over a narrower ratio of its ends, a log or a root is all but a straight line.
_NARROWEST_RATIO = 2
# No power spreads out tied values, so it is of no use to a short scale or to a heap at zero.
_FEWEST_VALUES, _MOST_ZEROS = 8, 0.2
_ROWS_SEEN = 2000
_NAMED_AS_LOG = re.compile(r"log|ln", re.IGNORECASE)
_WAVES, _MOST_HARMONICS = ("sin", "cos"), 4
_DEGREES = {2: "square", 3: "cube"}


class Change(NamedTuple):
    """An argument of `Fit.update`."""

    words: str
    """What it does, as a command without its capital."""
    left: str = "."
    right: str = "."
    power: float = 1.0
    """That of the response, where 0 is its log."""
    logs: int = 0
    """How many predictors it takes the log of."""
    options: Mapping[str, Any] = {}

    @property
    def formula(self) -> str:
        return f"{self.left} ~ {self.right}"

    @property
    def call(self) -> str:
        arguments = [] if self.left == self.right == "." else [literal(self.formula)]
        return call_of("fit.update", *arguments, **self.options)


def of_terms(words: str, dropped: Sequence[Product] = (), added: Sequence[Product] = ()) -> Change:
    """The change that drops some terms and adds others."""
    right = [".", *(f"- {spelled(t)}" for t in dropped), *(f"+ {spelled(t)}" for t in added)]
    return Change(words, right=" ".join(right))


def of_response(state: State) -> Iterator[Change]:
    """The log, the square root and the reciprocal of the response, as far as they are valid."""
    model = state.design.model
    assert model.response is not None
    # An offset is in the response's units, and without a constant a log depends on those units.
    if model.offsets or not state.spans_constant or not _is_amount(state, model.response):
        return
    values, name = state.design.observed(state.rows), label(model.response)
    own = state.design.sources.scope.functions
    if _takes_log(values) and "log" not in own:
        yield Change(f"take the log of {name}", "log(.)", power=0)
    if not isinstance(model.response, Name) or not is_varied(values):
        return
    is_wide = 0 <= _NARROWEST_RATIO * values.min() <= values.max()
    if is_wide and np.mean(values == 0) <= _MOST_ZEROS and "sqrt" not in own:
        yield Change(f"take the square root of {name}", "sqrt(.)", power=0.5)
    if _takes_log(values):
        yield Change(f"take the reciprocal of {name}", "I(1/.)", power=-1)


def logs(state: State, variables: Sequence[Node]) -> Iterator[Change]:
    """The logs of those ``variables`` that can take one, without and with the response's."""
    model, frame = state.design.model, Frame(state.design.sources.scope, state.rows)
    parts = {*model.expressions(response=False), *(p for t in model.instruments for p in t)}
    chosen = {
        part: Call(0, "log", part.arguments if isinstance(part, Call) else (part,))
        for part in dict.fromkeys(raised(each, 1) for each in variables)
        if any(part in term for term in model.exogenous)
        and _is_amount(state, part)
        and not any(names_in(part) & names_in(other) for other in parts - {part})
        and _takes_log(frame.column(part))
        and root_and_square(state, part) == (part, None)
    }
    if chosen and state.spans_constant and "log" not in state.design.sources.scope.functions:
        names = in_words(list(map(label, chosen)))
        change = _substituted(state, f"take the log of {names}", chosen)._replace(logs=len(chosen))
        yield change
        for other in (each for each in of_response(state) if each.power == 0):
            yield change._replace(words=f"{other.words} and of {names}", left=other.left, power=0)


def curves(state: State, variable: Node) -> Iterator[Change]:
    """Freer curves than the model has in one of its numeric expressions."""
    design, own = state.design, state.design.sources.scope.functions
    if builtin_name(variable, own) in _WAVES:
        yield from _harmonics(state)
        return
    variable, square = root_and_square(state, variable)
    name, plain = label(variable), raised(variable, 1)
    degree = max(design.degrees()[variable], 2 if square else 0)
    terms = [t for t in design.model.exogenous if any(variable in walk(part) for part in t)]
    parts = {part for term in terms for part in term if variable in walk(part)}
    only = next(iter(parts)) if len(parts) == 1 and not square else None
    kind = builtin_name(only, own) if only else None
    if isinstance(only, Call) and kind in ("bs", "ns"):
        yield from _more_knots(state, only, name)
    if variable in arguments_of(design, "spline"):
        return
    if not degree:
        yield of_terms(f"let the response slope in {name} between its jumps", added=[(plain,)])
    is_poly = isinstance(only, Call) and kind == "poly"
    is_whole = only == plain or (is_poly and bind("", only, own)[0] == (variable,))  # type: ignore[arg-type]
    for higher in range(degree + 1, _HIGHEST_DEGREE + 1) if degree else ():
        if only and is_whole and (is_poly or terms == [(only,)]):
            poly = Call(0, "poly", (variable, number(higher)))
            yield _substituted(state, f"replace {label(only)} with {label(poly)}", {only: poly})
        else:
            powers = range(degree + 1, higher + 1)
            words = f"add the {' and '.join(map(_DEGREES.__getitem__, powers))} of {name}"
            yield of_terms(words, added=[(raised(variable, k),) for k in powers])
    # A spline takes the place of all the powers, unless they are in products with other terms.
    # Hinges and jumps stay, since they may be what the model is about.
    powers_of = {raised(variable, k) for k in range(1, degree + 1)}
    smooth = [term for term in terms if not knot_of(design, term[0])]
    for df in (df for df in _SPLINE_DF if degree < df <= _most_df(state)):
        spline = Call(0, "ns", (variable,), (("df", number(df)),))
        words = f"fit a spline of {df} df in {name}"
        if only and is_whole:
            yield _substituted(state, words, {only: spline})
        elif all(len(term) == 1 and term[0] in powers_of for term in smooth):
            yield of_terms(words, [*smooth, *([(square,)] if square else [])], [(spline,)])


def product(state: State, first: Node, second: Node) -> Iterator[Change]:
    """The interaction of two predictors, each as it stands alone in the model if it does."""
    alone = [term[0] for term in state.design.model.exogenous if len(term) == 1]
    own = state.design.sources.scope.functions
    pair = []
    for variable in (first, second):
        bases = (p for p in alone if builtin_name(p, own) in ("poly", "bs", "ns"))
        plain = raised(variable, 1)
        basis = next((each for each in bases if variable in walk(each)), plain)
        pair.append(plain if plain in alone else basis)
    words = f"let the effect of {label(first)} depend on {label(second)}"
    yield of_terms(words, added=[tuple(pair)])


def seasons(state: State, clock: Node, period: int) -> Iterator[Change]:
    """Ever more harmonics of a cycle of ``period`` steps, up to a mean for each place in it."""
    scope = state.design.sources.scope
    if any(builtin_name(each, scope.functions) in _WAVES for each in state.design.degrees()):
        yield from _harmonics(state)
        return
    step = step_of(np.sort(Frame(scope, state.rows).column(clock)))
    name, waves = spelled((raised(clock, 1),)), list[str]()
    for k in range(1, period // 2 + 1) if step else ():
        angle = f"{2 * k} * pi * {name} / {period * step:.5g}".removesuffix(" / 1")
        # At half the period, the sine is 0 at every step.
        waves += [f"{wave}({angle})" for wave in _WAVES[2 * k == period :]]
        yield Change(f"add the season as {counted(k, 'harmonic')}", right=" + ".join([".", *waves]))


def _harmonics(state: State) -> Iterator[Change]:
    """The next multiple of the frequency of the model's first wave."""
    own = state.design.sources.scope.functions
    waves = [each for each in state.design.degrees() if builtin_name(each, own) in _WAVES]
    angles = list(dict.fromkeys(children(wave)[0] for wave in waves))
    if len(angles) < _MOST_HARMONICS:
        angle = Chain(0, ("*",), (number(len(angles) + 1), angles[0]))
        yield of_terms("add the next harmonic", added=[(Call(0, f, (angle,)),) for f in _WAVES])


def _more_knots(state: State, spline: Call, name: str) -> Iterator[Change]:
    (argument,), options = bind("", spline, state.design.sources.scope.functions)
    width = state.design.sources.scope.splines[spline].width
    kept = tuple(pair for pair in spline.keywords if pair[0] not in ("df", "knots"))
    for df in (df for df in (width + 2, 2 * width) if df <= _most_df(state)):
        freer = replace(spline, arguments=(argument,), keywords=(("df", number(df)), *kept))
        where = ", at its quantiles" if options["knots"] is not None else ""
        yield _substituted(state, f"give the spline in {name} more knots{where}", {spline: freer})


def _most_df(state: State) -> int:
    return min(_MOST_SPLINE_DF, state.df_resid // _ROWS_PER_SPLINE_DF + 2)


def _substituted(state: State, words: str, new: Mapping[Any, Node]) -> Change:
    """The change that puts other parts in the place of some, in every term that has them."""
    terms = [term for term in state.design.model.exogenous if any(part in new for part in term)]
    return of_terms(words, terms, [tuple(new.get(part, part) for part in term) for term in terms])


def root_and_square(state: State, variable: Node) -> tuple[Node, Node | None]:
    """A column and its square, if the model has both as columns and this is one; else it alone."""
    frame = some_rows(state)
    names = [each for each in state.design.degrees() if isinstance(each, Name) and each != variable]
    for other in names if isinstance(variable, Name) else ():
        for root, square in ((variable, other), (other, variable)):
            x, y = frame.column(root), frame.column(square)
            expected = np.square(x / (np.abs(x).max() or 1)) * y.max()
            # A stored square may have been rescaled, and rounded.
            if np.allclose(expected, y, rtol=1e-4, atol=0) and len(np.unique(y)) > 2:
                return root, square
    return variable, None


def some_rows(state: State) -> Frame:
    """Evenly spaced rows, enough to show the shape of a variable."""
    step = state.rows.length // _ROWS_SEEN | 1
    return Frame(state.design.sources.scope, state.rows, slice(None, None, step))


def is_tied(state: State) -> bool:
    """Whether a third of the responses are equal, as those of a flag or a rare count are."""
    assert state.design.model.response is not None
    values = some_rows(state).column(state.design.model.response)
    return bool(np.unique(values, return_counts=True)[1].max() > max(len(values) / 3, 2))


def names_in(node: Node) -> set[str]:
    return {each.name for each in walk(node) if isinstance(each, Name)}


def _is_amount(state: State, node: Node) -> bool:
    """Whether it is a column of numbers, or a product or ratio of several, and no log by name."""
    inner = node.arguments[0] if isinstance(node, Call) and node.function == "I" else node
    is_ratio = isinstance(inner, Chain) and inner.operators[0] in "*/" and len(names_in(inner)) > 1
    numbers = {each.name for each in state.rows.variables if each.kind == "numbers"}
    return (
        (isinstance(inner, Name) or is_ratio)
        and not any(isinstance(each, Call) for each in walk(inner))
        and all(name in numbers and not _NAMED_AS_LOG.match(name) for name in names_in(inner))
    )


def is_varied(values: Floats) -> bool:
    """Whether there are too many distinct values for a short scale or a small count."""
    distinct = np.unique(values[:: len(values) // _ROWS_SEEN | 1])
    return len(distinct) >= min(_FEWEST_VALUES, len(values))


def _takes_log(values: Floats) -> bool:
    least = values.min()
    is_wide = least > 0 and values.max() >= _NARROWEST_RATIO * least
    return bool(is_wide and np.any((values > least) & (values < values.max())))
