"""Text to tree, by precedence climbing."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from linreg.errors import FormulaError
from linreg.formula import dialects
from linreg.formula.calls import CONSTANTS
from linreg.formula.syntax import (
    NAME_PATTERN,
    PRECEDENCE,
    PREFIX_PRECEDENCE,
    Call,
    Chain,
    Items,
    Name,
    Node,
    Number,
    Prefix,
    Text,
    children,
    error_at,
    in_backticks,
)

LONGEST_FORMULA = 100_000
DEEPEST_NESTING = 100

_TOKENS = rf"""
      (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<name>{NAME_PATTERN})
    | (?P<quoted>(?:`[^`]*`)+)
    | (?P<text>"[^"]*"|'[^']*')
    | (?P<symbol>\*\*|%in%|[=!<>]=|[-+*/:^~(),=<>&|!\[\]])
    | (?P<end>\Z)
    | (?P<unknown>.)
"""
_BAR = PRECEDENCE["|"]
_BACKTICK_ADVICE = "A column name with spaces or symbols needs backticks around it."


class _Token(NamedTuple):
    kind: str
    text: str
    at: int


class Formula(NamedTuple):
    """``response ~ terms | absorbed | endogenous ~ instruments``; None for what is left out."""

    response: Node | None
    terms: Node
    absorbed: Node | None = None
    endogenous: Node | None = None
    instruments: Node | None = None


def parse(text: str, columns: Collection[str] = ()) -> Formula:
    """The trees of a formula. ``pi`` is the number, unless it is one of the ``columns``."""
    parser = _Parser(text, None)
    parser.constants = {name: value for name, value in CONSTANTS.items() if name not in columns}
    response = None
    if any(token.text == "~" for token in parser.tokens):
        response = None if parser.sees("~") else parser.side()
        if not parser.takes("~"):
            raise parser.unexpected("an operator")
    terms = parser.side(_BAR)
    absorbed = endogenous = instruments = None
    if parser.takes("|"):
        absorbed = parser.side(_BAR)
        if parser.takes("|"):
            endogenous = parser.side(_BAR)
        elif parser.sees("~"):
            absorbed, endogenous = None, absorbed
    if endogenous:
        if not parser.takes("~"):
            raise error_at(text, parser.token.at, dialects.PARTS)
        instruments = parser.side(_BAR)
        if parser.sees("|"):
            raise error_at(text, parser.token.at, dialects.PARTS)
    parser.finish()
    return Formula(response, terms, absorbed, endogenous, instruments)


def parse_equations(text: str, names: Collection[str]) -> list[list[Node]]:
    """The sides of each equation. Names such as ``g[b]`` and ``x:I(z^2)`` need no backticks."""
    squeezed = _squeeze(text)
    keys = {name: _squeeze(name) for name in names if set(name) & set("[(:")}
    counts = Counter(keys.values())  # levels that differ only by spaces do need them
    whole = {key: name for name, key in keys.items() if counts[key] == 1 and key in squeezed}
    parser = _Parser(text, whole)
    found: list[list[Node]] = []
    while not found or parser.takes(","):
        found.append([parser.side(PRECEDENCE["=="])])
        while parser.takes("=") or parser.takes("=="):
            found[-1].append(parser.side(PRECEDENCE["=="]))
    parser.finish()
    return found


def _squeeze(text: str) -> str:
    return "".join(text.split())


def _tokens(text: str, whole: Mapping[str, str]) -> Iterator[_Token]:
    """``whole`` are names, keyed without their spaces, that are one token whatever they hold."""
    longest_first = sorted(whole, key=len, reverse=True)
    known = "|".join(r"\s*".join(map(re.escape, key)) for key in longest_first) or "(?!)"
    pattern = rf"\s*(?:(?P<known>(?:{known})(?![\w.\[]))|{_TOKENS})"
    for match in re.finditer(pattern, text, re.VERBOSE | re.DOTALL):
        kind = str(match.lastgroup)
        found, at = match[kind], match.start(kind)
        if kind == "known":
            yield _Token("quoted", in_backticks(whole[_squeeze(found)]), at)
        else:
            yield _Token(kind, "^" if found == "**" else found, at)


class _Parser:
    def __init__(self, text: str, whole_names: Mapping[str, str] | None) -> None:
        """Equations come with ``whole_names``, and a formula with None."""
        if len(text) > LONGEST_FORMULA:
            raise FormulaError(
                f"The formula has {len(text):,} characters, and the limit is {LONGEST_FORMULA:,}. "
                "Write '.' for all other columns, or pass X and y."
            )
        self.text, self.is_formula = text, whole_names is None
        self.tokens = list(_tokens(text, whole_names or {}))
        self.constants: Mapping[str, float] = {}
        self.position = 0
        self.brackets = 0

    @property
    def token(self) -> _Token:
        return self.tokens[self.position]

    def advance(self) -> _Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def sees(self, symbol: str) -> bool:
        return self.token.text == symbol

    def takes(self, symbol: str) -> bool:
        if seen := self.sees(symbol):
            self.position += 1
        return seen

    def unexpected(self, expected: str) -> FormulaError:
        kind, text, at = self.token
        if kind == "end":
            message = f"The formula ends where {expected} should follow."
        elif text == "[":
            message = (
                "No coefficient has this level in its name, and a column takes no index. Name a "
                "column alone; for slopes by level, write x:C(g)."
            )
        elif kind == "unknown" and text in "`'\"":
            message = f"This {text} is never closed."
        else:
            advice = _BACKTICK_ADVICE
            if self.is_formula and (known := dialects.FOR_SYMBOLS.get(text)):
                advice = f"{known} {advice}" if kind == "unknown" else known
            elif self.is_formula and kind == "name":
                advice = f"Terms are joined by +, as in y ~ x + z. {advice}"
            message = f"Expected {expected} here, not {text[:30]!r}. {advice}"
        return error_at(self.text, at, message)

    def too_deep(self, at: int) -> FormulaError:
        return error_at(self.text, at, f"The formula is nested more than {DEEPEST_NESTING} deep.")

    def finish(self) -> None:
        if self.token.kind != "end":
            raise self.unexpected("an operator")

    def side(self, above: int = 0) -> Node:
        tree = self.expression(above, 0)
        level: list[Node] = [tree]
        for _ in range(DEEPEST_NESTING + 2):
            if not (level := [child for node in level for child in children(node)]):
                return tree
        raise self.too_deep(level[0].at)

    def expression(self, above: int, depth: int) -> Node:
        """Parse for as long as operators bind tighter than ``above``."""
        # Within the limit, each level is at most a bracket and an operator.
        if depth > 2 * DEEPEST_NESTING + 2:
            raise self.too_deep(self.token.at)
        node = self.operand(depth + 1)
        while (precedence := PRECEDENCE.get(self.token.text, 0)) > above:
            at, operators, operands = self.token.at, [], [node]
            while PRECEDENCE.get(self.token.text) == precedence:
                operators.append(self.advance().text)
                # A power groups to the right.
                operands.append(self.expression(precedence - (operators[-1] == "^"), depth + 1))
            node = Chain(at, tuple(operators), tuple(operands))
        return node

    def operand(self, depth: int) -> Node:
        kind, text, at = self.token
        if kind in ("end", "unknown") or (kind == "symbol" and text not in "([+-!"):
            raise self.unexpected("a name or a number")
        self.advance()
        if kind == "number":
            return Number(at, float(text), text)
        if kind == "text":
            return Text(at, text[1:-1])
        if kind == "quoted":
            return Name(at, text[1:-1].replace("``", "`"), quoted=True)
        if text in PREFIX_PRECEDENCE:
            return Prefix(at, text, self.expression(PREFIX_PRECEDENCE[text], depth))
        if kind == "name" and not self.takes("("):
            is_constant = text in self.constants
            return Number(at, self.constants[text], text) if is_constant else Name(at, text)
        self.brackets += 1
        if self.brackets > DEEPEST_NESTING:
            raise self.too_deep(at)
        node: Node
        if text == "[":
            node, closing = self.items(at, depth), "]"
        else:
            node = self.call(text, at, depth) if kind == "name" else self.expression(0, depth)
            closing = ")"
        if not self.takes(closing):
            raise self.unexpected(f"an operator or '{closing}'")
        self.brackets -= 1
        return node

    def items(self, at: int, depth: int) -> Items:
        items = []
        while not self.sees("]"):
            items.append(self.expression(0, depth))
            if not self.takes(","):
                break
        return Items(at, tuple(items))

    def call(self, function: str, at: int, depth: int) -> Call:
        arguments: list[Node] = []
        keywords: dict[str, Node] = {}
        while not self.sees(")"):
            if self.token.kind == "name" and self.tokens[self.position + 1].text == "=":
                keyword = self.advance()
                self.advance()
                if keyword.text in keywords:
                    raise error_at(self.text, keyword.at, f"{keyword.text}= is given twice.")
                keywords[keyword.text] = self.expression(0, depth)
            else:
                arguments.append(self.expression(0, depth))
            if not self.takes(","):
                break
        return Call(at, function, tuple(arguments), tuple(keywords.items()))
