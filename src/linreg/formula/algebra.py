"""R's operators on terms: from the right-hand side's tree to a list of products."""

import functools
import operator
from collections.abc import Collection, Iterable, Sequence

from linreg.errors import FormulaError
from linreg.formula import dialects
from linreg.formula.calls import WHOLE_TERMS, bind, builtin_name, standard_spelling
from linreg.formula.syntax import Call, Chain, Name, Node, Number, Prefix, error_at, render, walk

MOST_COLUMNS = 10_000
# Products that mostly repeat stay under the limit on terms while still taking very long.
_MOST_PRODUCTS = 3_000_000

# An ordered set of terms. A term has a bit for each of its parts.
_Terms = dict[int, None]


def too_many_columns(count: str, cause: str) -> FormulaError:
    """The error for a model of more than `MOST_COLUMNS` columns."""
    return FormulaError(
        f"The model would have {count} columns, and the limit is {MOST_COLUMNS:,}. {cause}"
    )


class Expansion:
    """The terms of a right-hand side. ``others`` are the columns that ``.`` stands for."""

    def __init__(self, text: str, tree: Node, others: Sequence[str], own: Collection[str]) -> None:
        self._text, self._others, self._own = text, others, own
        self._products = 0
        self.parts: dict[Node, int] = {}
        """Every part that is mentioned, even if only to remove it, in order, with its bit."""
        self._first_spellings: dict[str, Node] = {}
        self.intercept = True
        bits = sorted(self._expand(tree, adding=True), key=int.bit_count)
        nodes = list(self.parts)
        self.terms = tuple(tuple(nodes[i] for i in _set_bits(term)) for term in bits)

    def _expand(self, node: Node, *, adding: bool) -> _Terms:
        if isinstance(node, Number) and node.value in (0, 1):
            self.intercept = (node.value == 1) == adding
            return {}
        if is_dot(node):
            return self._singly(Name(node.at, name, quoted=True) for name in self._others)
        if builtin_name(node, self._own) == "quadratic":
            assert isinstance(node, Call)
            return self._quadratic(node)
        if isinstance(node, Name | Call):
            return self._singly([node])
        if isinstance(node, Prefix) and node.operator != "!":
            terms = self._expand(node.operand, adding=adding == (node.operator == "+"))
            return terms if node.operator == "+" else {}
        if isinstance(node, Chain) and node.operators[0] == "^":
            return self._power(node, adding)
        if isinstance(node, Chain) and node.operators[0] in ("+", "-", "*", "/", ":", "%in%"):
            return self._chain(node, adding)
        raise self._not_a_term(node)

    def _not_a_term(self, node: Node) -> FormulaError:
        advice = dialects.for_term(node) or (
            "Arithmetic and comparisons go inside I(), and a column name with spaces or symbols "
            "goes between backticks."
        )
        return error_at(self._text, node.at, f"{render(node)[:40]} is not a term. {advice}")

    def _singly(self, nodes: Iterable[Node]) -> _Terms:
        terms: _Terms = {}
        for node in nodes:
            terms[1 << self.parts.setdefault(self._as_first_spelled(node), len(self.parts))] = None
            self._check_size(terms)
        return terms

    def _as_first_spelled(self, node: Node) -> Node:
        """So that ``- log(x)`` removes ``np.log(x)``."""
        if not isinstance(node, Call):
            return node
        return self._first_spellings.setdefault(standard_spelling(render(node), self._own), node)

    def _check_size(self, terms: _Terms) -> None:
        if len(terms) > MOST_COLUMNS or self._products > _MOST_PRODUCTS:
            raise too_many_columns(f"over {MOST_COLUMNS:,}", "Use fewer terms or interactions.")

    def _chain(self, node: Chain, adding: bool) -> _Terms:
        if node.operators[0] not in "+-":
            for operand in node.operands:
                if isinstance(operand, Number | Prefix):
                    raise self._not_a_term(operand)
        terms = self._expand(node.operands[0], adding=adding)
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            right = self._expand(operand, adding=adding != (symbol == "-"))
            if symbol == "+":
                terms.update(right)
            elif symbol == "-":
                for term in right:
                    terms.pop(term, None)
            elif len(terms) == 1 and terms == right and not dots_in(node):
                raise self._power_of_one(node, operand, 2)
            elif symbol == "*":
                terms = terms | right | self._cross(terms, right)
            elif symbol == ":":
                terms = self._cross(terms, right)
            elif symbol == "/":
                terms = terms | self._cross(_all_parts(terms), right)
            else:
                terms = self._cross(terms, _all_parts(right))
            self._check_size(terms)
        return terms

    def _cross(self, left: _Terms, right: _Terms) -> _Terms:
        products: _Terms = {}
        for term in left:
            products.update(dict.fromkeys(term | other for other in right))
            self._products += len(right)
            self._check_size(products)
        return products

    def _power(self, node: Chain, adding: bool) -> _Terms:
        base, exponent = node.operands
        terms = self._expand(base, adding=adding)
        is_single = not isinstance(base, Chain) or base.operators[0] == ":"
        if len(terms) == 1 and is_single and not dots_in(base):
            raise self._power_of_one(node, base, render(exponent))
        if not (isinstance(exponent, Number) and exponent.value.is_integer() and exponent.value):
            message = "The order of interactions is a whole number from 1. Powers go inside I()."
            raise error_at(self._text, exponent.at, message)
        result = terms
        for _ in range(min(int(exponent.value), len(terms)) - 1):
            result = self._cross(terms, result)
        return result

    def _power_of_one(self, node: Node, base: Node, exponent: object) -> FormulaError:
        term = render(base, 10)[:40]
        return error_at(
            self._text,
            node.at,
            f"Outside I(), this crosses {term} with itself, which adds nothing. For a power of a "
            f"number write I({term}^{exponent}); for a polynomial, poly({term}, {exponent}).",
        )

    def _quadratic(self, call: Call) -> _Terms:
        values, options = bind(self._text, call, self._own)
        for value in values:
            if builtin_name(value, self._own) in WHOLE_TERMS:
                term = render(value)[:40]
                message = f"quadratic() takes numeric variables. Add the term beside it: + {term}."
                raise error_at(self._text, value.at, message)
        two = Number(call.at, 2.0, "2")
        linear = self._singly(
            value if isinstance(value, Name | Call) else Call(call.at, "I", (value,))
            for value in values
        )
        squares = self._singly(
            Call(call.at, "I", (Chain(call.at, ("^",), (value, two)),)) for value in values
        )
        return linear | squares | (self._cross(linear, linear) if options["interactions"] else {})


def is_dot(node: Node) -> bool:
    """Whether this is the ``.`` that stands for other columns or terms."""
    return isinstance(node, Name) and node.name == "." and not node.quoted


def dots_in(root: Node) -> list[int]:
    """Where each ``.`` is. It may happen to stand for one column, and crossing it is no mistake."""
    return [node.at for node in walk(root) if is_dot(node)]


def _all_parts(terms: _Terms) -> _Terms:
    return {functools.reduce(operator.or_, terms): None} if terms else {}


def _set_bits(term: int) -> Iterable[int]:
    while term:
        lowest = term & -term
        yield lowest.bit_length() - 1
        term ^= lowest
