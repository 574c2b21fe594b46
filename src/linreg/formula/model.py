"""A formula resolved against a table's column names."""

import functools
import itertools
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from linreg.data.variables import Request
from linreg.errors import FormulaError, UnknownColumnError, column_advice
from linreg.formula import dialects
from linreg.formula.algebra import MOST_COLUMNS, Expansion, too_many_columns
from linreg.formula.calls import WHOLE_TERMS, bind, builtin_name, truth_value
from linreg.formula.parser import parse
from linreg.formula.parts import Product, absorbed_terms, check_roles, terms_after_bar
from linreg.formula.syntax import (
    Call,
    Chain,
    Items,
    Name,
    Node,
    children,
    constant_of,
    error_at,
    label,
    quote,
    render,
    walk,
)


@dataclass(frozen=True, eq=False)
class Model:
    """What a formula asks for, before any value is seen."""

    text: str
    response: Node | None
    terms: tuple[tuple[Node, ...], ...]
    """Each is a product of parts. They are in R's order: main effects, then by order."""
    offsets: tuple[Node, ...]
    intercept: bool
    requests: tuple[Request, ...]
    """The columns used: those that prediction needs, then the response's, then the instruments'."""
    predictors: tuple[Request, ...]
    from_arrays: bool = False
    offered: tuple[str, ...] = ()
    """The columns of X, of which a selected model may use only some."""
    absorbed: tuple[tuple[str, ...], ...] = ()
    """The names of the columns that each absorbed factor crosses. They are predictors."""
    endogenous: tuple[Product, ...] = ()
    """The terms that are instrumented."""
    instruments: tuple[Product, ...] = ()
    absorbs_terms: bool = False
    """Whether the absorbed factors were written as terms, and so are counted as columns are."""

    @property
    def exogenous(self) -> tuple[Product, ...]:
        return tuple(term for term in self.terms if term not in self.endogenous)

    @property
    def without_instruments(self) -> tuple[Request, ...]:
        """The first of the requests: those of the predictors and the response."""
        if not (self.instruments and self.response):
            return self.requests
        on_left = {Request(node.name) for node in walk(self.response) if isinstance(node, Name)}
        return tuple(each for each in self.requests if each in on_left or each in self.predictors)

    def check_parts(self, caller: str, absorbed: bool = False, instruments: bool = False) -> None:
        """Refuse each part after a bar that the public function ``caller`` does not take."""
        if self.endogenous and not instruments:
            raise FormulaError(
                f"{caller}() takes no instruments. For two-stage least squares, pass the formula "
                "to iv()."
            )
        if self.absorbed and not absorbed:
            factors = (":".join(f"C({quote(name)})" for name in term) for term in self.absorbed)
            raise FormulaError(
                f"{caller}() does not absorb effects. Write them as factors: "
                f"+ {' + '.join(factors)} in place of the bar and what follows it."
            )

    def expressions(self, *, response: bool) -> tuple[Node, ...]:
        """Every part of a term and every offset, and perhaps the response."""
        left = (self.response,) if response and self.response else ()
        return (*(part for term in self.terms for part in term), *self.offsets, *left)

    def nodes(self) -> Iterator[Node]:
        """Every node of every expression, with those of the response and the instruments."""
        for root in itertools.chain(self.expressions(response=True), *self.instruments):
            yield from walk(root)

    @functools.cached_property
    def compared(self) -> frozenset[str]:
        """The columns that are compared with, or subtracted from, another or a long whole number.

        There the digits that float64 lacks can decide the result.
        """
        names: set[str] = set()
        for node in self.nodes():
            is_chain = isinstance(node, Chain) and node.operators[0] not in "*/^&|"
            if is_chain or builtin_name(node, ()) in ("hinge", "jump"):
                own = [each.name for each in children(node) if isinstance(each, Name)]
                if len(own) > 1 or any(type(constant_of(each)) is int for each in children(node)):
                    names.update(own)
        return frozenset(names)


@functools.lru_cache(maxsize=64)
def formula_model(
    text: str,
    names: tuple[str, ...],
    reserved: tuple[str, ...],
    own: frozenset[str],
    index_levels: tuple[str, ...] = (),
) -> Model:
    """Resolve a formula. ``reserved`` columns, such as the weights, are not part of ``.``."""
    formula = parse(text, names)
    response, resolver = formula.response, Resolver(text, names, own, index_levels)
    on_left = dict.fromkeys(resolver.in_arithmetic(response) if response else ())
    if isinstance(response, Chain) and "+" in response.operators and len(on_left) > 1:
        message = "A model has one response. For the sum of several columns, write I(a + b)."
        raise error_at(text, response.at, message)
    if response and not on_left:
        raise error_at(text, response.at, "The response must use a column of the data.")
    after_bars = (node for tree in formula[2:] if tree for node in walk(tree))
    named = (node.name for node in after_bars if isinstance(node, Name))
    taken = {_normal(name) for name in (*reserved, *named, *(name for name, _ in on_left))}
    expansion = Expansion(text, formula.terms, [n for n in names if _normal(n) not in taken], own)
    absorbed = absorbed_terms(text, formula.absorbed, own)
    endogenous, instruments = (terms_after_bar(text, tree, own) for tree in formula[3:])
    parts = itertools.chain(expansion.parts, *absorbed, *endogenous, *instruments)
    uses = {part: list(resolver.in_part(part)) for part in parts}

    for term in (*expansion.terms, *absorbed, *endogenous, *instruments):
        for part in term:
            used = {request.name for request in uses[part]}
            if part == response or (len(on_left) == 1 and next(iter(on_left)).name in used):
                message = "The response cannot also be on the right-hand side."
                raise error_at(text, part.at, message)
            if builtin_name(part, own) == "offset" and len(term) > 1:
                raise error_at(text, part.at, "An offset cannot be part of an interaction.")
    terms, offsets = [], []
    for term in expansion.terms:
        if builtin_name(term[0], own) == "offset":
            offsets.append(children(term[0])[0])
        else:
            terms.append(term)
    if formula.endogenous:
        check_roles(text, terms, endogenous, instruments, uses)
    if not terms and not endogenous and not expansion.intercept:
        raise FormulaError(f"The formula {text!r} has no term and no intercept to estimate.")

    def requested(*terms: Product) -> dict[Request, None]:
        return dict.fromkeys(request for term in terms for part in term for request in uses[part])

    factors = tuple(tuple(map(label, term)) for term in absorbed)
    on_right = requested(*expansion.terms, *endogenous)
    on_right |= dict.fromkeys(Request(name, as_levels=True) for term in factors for name in term)
    return Model(
        text,
        response,
        tuple(sorted([*terms, *endogenous], key=len)),
        tuple(offsets),
        expansion.intercept,
        tuple(on_right | on_left | requested(*instruments)),
        tuple(on_right),
        absorbed=factors,
        endogenous=endogenous,
        instruments=instruments,
    )


@functools.lru_cache(maxsize=64)
def array_model(names: tuple[str, ...], response: str, intercept: bool) -> Model:
    """The model of ``ols(X, y)``: each column of X is a term."""
    if len(names) > MOST_COLUMNS:
        raise too_many_columns(f"{len(names):,}", "X needs a row for each observation.")
    if not names and not intercept:
        raise FormulaError("X has no columns and there is no intercept, so nothing to estimate.")
    parts = [*([] if intercept else ["0"]), *map(quote, names)]
    text = f"{quote(response)} ~ {' + '.join(parts) or '1'}"
    terms = tuple((Name(0, name, quoted=True),) for name in names)
    requests = tuple(map(Request, (*names, response)))
    left = Name(0, response, quoted=True)
    return Model(text, left, terms, (), intercept, requests, requests[:-1], True, offered=names)


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)


class Resolver:
    """Finds the columns that an expression uses, and checks its names and calls on the way."""

    def __init__(
        self,
        text: str,
        names: tuple[str, ...],
        own: Collection[str],
        index_levels: tuple[str, ...] = (),
    ) -> None:
        self.text, self.names, self.own, self.index_levels = text, names, own, index_levels
        self.known = set(map(_normal, names))

    def in_part(self, part: Node) -> Iterator[Request]:
        """The columns that a part of a term uses."""
        function = builtin_name(part, self.own)
        if function not in WHOLE_TERMS:
            yield from self.in_arithmetic(part)
            return
        assert isinstance(part, Call)
        for value in bind(self.text, part, self.own)[0]:
            for request in self.in_arithmetic(value):
                yield request._replace(as_levels=function == "C" and isinstance(value, Name))

    def in_arithmetic(self, root: Node) -> Iterator[Request]:
        """The columns that an expression uses, in which no whole term may stand."""
        pending = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, Name) and truth_value(node) is None:
                self.check_name(node)
                yield Request(node.name)
            elif isinstance(node, Name) and node.name in self.known:
                message = f"{node.name} is a constant. For the column, write `{node.name}`."
                raise error_at(self.text, node.at, message)
            elif isinstance(node, Call) and node.function not in self.own:
                bind(self.text, node, self.own)
                if builtin_name(node, self.own) in WHOLE_TERMS:
                    message = f"{node.function}() is a whole term on the right-hand side."
                    raise error_at(self.text, node.at, f"{message} It cannot stand here.")
            elif isinstance(node, Items):
                message = "A list can only be the value of an option, as in bs(x, knots=[1, 2])."
                raise error_at(self.text, node.at, message)
            elif isinstance(node, Chain) and node.operators[0] == "%in%":
                message = "In arithmetic there is no %in%. Write g == 'a' | g == 'b'."
                raise error_at(self.text, node.at, message)
            elif isinstance(node, Chain) and node.operators[0] == ":":
                message = f"In arithmetic, write * for a product, not {render(node)[:40]}."
                raise error_at(self.text, node.at, message)
            pending.extend(reversed(children(node)))

    def check_name(self, node: Name) -> None:
        if _normal(node.name) not in self.known:
            advice = dialects.for_name(node.name, self.known) or column_advice(
                node.name, self.names, self.index_levels
            )
            message = f"The data have no column {node.name!r}. {advice}"
            if node.name.partition(".")[0] in self.known:
                message += " A formula cannot reach attributes."
            raise UnknownColumnError(*error_at(self.text, node.at, message).args)
